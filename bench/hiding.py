"""What hiding proofs cost for three models: each step of a certificate of one batch.

usage: hiding.py [MODEL...]
The exit status is 1 if a batch misses what it must cost.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inputs import DATA, JETS, MNIST, WORK
from measure import phaze, row, table


class Case(NamedTuple):
    model: Path
    events: Callable[[], NDArray[Any]]
    batch: int
    # The CPU milliseconds that an event must and should take at most.
    must: float
    aim: float


CASES = {
    "jets": Case(JETS / "tagger.onnx", lambda: np.load(JETS / "sim_build.npy"), 8192, 0.30, 0.15),
    "7M": Case(MNIST / "mlp_7m.onnx", lambda: np.load(MNIST / "mnist.npz")["x_train"], 1024, 9.2, 4.6),
    "particles": Case(
        DATA / "particles/transformer.onnx", lambda: np.load(DATA / "particles/build.npz")["x"], 64, 90, 40
    ),
}
# The early exit has no part in a proof's cost, so it is hardly trained. Its build may then fail its checks.
SETTINGS = "fingerprint = 'barycentric'\n[early_exit]\nsteps = 100\n[proof]\nbatch_size = {}\n"
ONE_THREAD = {"RAYON_NUM_THREADS": "1"}


def measure(name: str, work: Path) -> bool:
    case, trigger, events, settings = CASES[name], work / name, work / "events.npy", work / "phaze.toml"
    np.save(events, case.events()[: case.batch])
    settings.write_text(SETTINGS.format(case.batch))
    phaze("build", "--model", case.model, "--events", events, "--config", settings, "--out", trigger, status=(0, 1))
    # Of two shards of one batch, the first is the registration.
    registration, batch, merge = (
        phaze("prove", trigger, "--events", events, *step, env=ONE_THREAD)
        for step in (["--shard", "1/2"], ["--shard", "2/2"], ["--merge"])
    )
    verified = phaze("verify", trigger / "certificate", env=ONE_THREAD)
    each = 1000 * batch.cpu_seconds / case.batch
    size = sum(file.stat().st_size for file in (trigger / "certificate").iterdir())
    seconds = (f"{step.cpu_seconds:.2f} s" for step in (registration, merge, verified))
    costs = f"{each:.3g} ms", f"{case.must} and {case.aim} ms", f"{batch.megabytes} MB"
    row(name, case.batch, *costs, *seconds, f"{size / 1e6:.1f} MB")
    return each <= case.must


def hiding(names: list[str]) -> bool:
    if unknown := [name for name in names if name not in CASES]:
        sys.exit(f"there is no model called {unknown[0]}; expected some of: {' '.join(CASES)}")
    costs = "CPU per event", "Must and aim", "Peak memory"
    table("Hiding proofs", "Model", "Events", *costs, "Registration", "Merge", "Verifying", "Certificate")
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as work:
        met = [measure(name, Path(work)) for name in names]
    return all(met)


if __name__ == "__main__":
    sys.exit(not hiding(sys.argv[1:] or list(CASES)))
