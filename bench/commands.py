"""Every command beside its call from Python: on few events, on the usual number, and on ten times as many.

usage: commands.py [EVENTS...]
`synth` and the steps for language models have parts of their own. Each figure is that of a whole process, so Python's
include its start, and loading the arrays that the call is given.
"""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import blobs
from inputs import WORK, forget_proofs
from measure import BUILD, ROOT, TIMES, Run, Status, row, run, table

FEW, USUAL, MANY = 1_000, 100_000, 1_000_000
SIZES = (FEW, USUAL, MANY)
PRELUDE = "import phaze; from numpy import load; "
RATE = '[[bit]]\nname = "rare"\nsignal = [2]\npass_fraction = 0.05\n'


class Step(NamedTuple):
    """A star in the name means `tenth.npy`: a tenth as many events, but no fewer than `FEW`."""

    name: str
    command: str
    call: str = ""
    # The most events at which the command, and the call, are worth their time.
    limits: tuple[float, float] = (np.inf, np.inf)
    status: Status = 0


MODEL, EVENTS, TENTH = "--model teacher.onnx", "--events events.npy", "--events tenth.npy"
LABELS, DEVICE = "--labels labels.npy", "--device sim:trigger"
TRIGGER, ARRAY = "phaze.load('trigger')", "load('events.npy')"
ONCE, USUALLY, ONE_INTERFACE = (FEW, FEW), (USUAL, USUAL), (np.inf, USUAL)
# In the order in which they need each other's files.
STEPS = [
    Step("start", "--version", "phaze.__version__", ONCE),
    Step("doctor", "doctor", limits=ONCE),
    Step("completions", "completions bash", limits=ONCE),
    Step("example", "example", limits=ONCE),
    Step("hollow", "hollow teacher.onnx --out hollow.onnx", limits=ONCE),
    Step("inspect a model", "inspect teacher.onnx", limits=ONCE),
    Step("inspect events", "inspect events.npy"),
    Step("infer", f"infer {MODEL} {EVENTS} --out out.csv"),
    Step("audit", f"audit teacher.onnx {EVENTS}", f"phaze.audit('teacher.onnx', {ARRAY})"),
    Step(
        "audit --ablate", f"audit teacher.onnx {EVENTS} --ablate", f"phaze.audit('teacher.onnx', {ARRAY}, ablate=True)"
    ),
    Step("build", f"build {MODEL} {EVENTS} --out trigger", f"phaze.build('teacher.onnx', {ARRAY}, 'b')", ONE_INTERFACE),
    Step("sweep *", f"sweep {MODEL} {TENTH} --depths 0,1 --code-bits 12 --activation-bits 2", limits=USUALLY),
    Step("inspect a trigger", "inspect trigger", f"{TRIGGER}.report"),
    Step("run", f"run trigger {EVENTS} --out out.csv", f"{TRIGGER}.run({ARRAY})"),
    Step("run --full", f"run trigger {EVENTS} --full --out out.csv", f"{TRIGGER}.run({ARRAY}, full=True)"),
    Step(
        "evaluate",
        f"evaluate trigger {EVENTS} {LABELS} --versus 0 --out report",
        f"{TRIGGER}.evaluate({ARRAY}, labels=load('labels.npy'), versus='0', out='e')",
    ),
    Step(
        "retune",
        f"retune trigger {EVENTS} {LABELS} --config rate.toml --out tuned",
        f"{TRIGGER}.retune({ARRAY}, labels=load('labels.npy'), config='rate.toml', out='r', check=False)",
        # The work is the same if the code is too coarse for the rate.
        status=(0, 1),
    ),
    Step("sim, compiling", "sim trigger"),
    Step("sim", f"sim trigger {EVENTS}", f"{TRIGGER}.sim({ARRAY})"),
    Step("patterns *", f"patterns trigger {TENTH} --out patterns"),
    Step("sim --patterns *", "sim trigger --patterns patterns/input.txt --out captured.txt"),
    Step("patterns compare *", "patterns compare patterns/expected.txt captured.txt"),
    Step("prove", f"prove trigger {EVENTS}", f"{TRIGGER}.prove({ARRAY})", USUALLY),
    *(Step(f"prove {part}", f"prove trigger {EVENTS} {part}") for part in ("--shard 1/2", "--shard 2/2", "--merge")),
    Step("verify a certificate", "verify trigger/certificate", "phaze.verify('trigger/certificate')", USUALLY),
    Step("verify a trigger", "verify trigger", f"{TRIGGER}.verify()"),
    Step(
        "update *",
        f"update trigger {TENTH} --out updated",
        f"{TRIGGER}.update(load('tenth.npy'), out='u')",
        ONE_INTERFACE,
    ),
    Step("device status, compiling", f"device status {DEVICE}"),
    Step("device status", f"device status {DEVICE}"),
    Step("device set", f"device set {DEVICE} --miss-prescale 1"),
    Step("device load", f"device load {DEVICE}"),
    Step("device inject", f"device inject {DEVICE} {EVENTS} --out out.csv"),
    Step("device misses", f"device misses {DEVICE} {EVENTS} --out misses.npy"),
    Step("device watch *", f"device watch {DEVICE} {TENTH} --admit 1 --out watch"),
    Step("device rollback", f"device rollback {DEVICE} watch --to 0"),
    Step("device split", "device split trigger --shards 4 --out shards"),
]


def prepare(count: int) -> None:
    """Fills the current folder with the steps' inputs, and with the Python package of this build."""
    blobs.write_teacher(Path("teacher.onnx"))
    events, labels = blobs.draw(count, 3)
    for name, array in {"events": events, "labels": labels, "tenth": blobs.draw(max(count // 10, FEW), 4)[0]}.items():
        np.save(name, array)
    Path("rate.toml").write_text(RATE)
    shutil.copytree(ROOT / "python/phaze", "phaze")
    shutil.copy(BUILD / "lib_native.so", "phaze/_native.abi3.so")


def timed(step: Step, *command: object, status: Status = 0) -> Run:
    if step.name in ("prove", "prove --shard 1/2"):
        forget_proofs(Path("trigger"))
    env = {"XDG_CACHE_HOME": str(Path("cache").resolve()), "OPENBLAS_NUM_THREADS": "1"}
    return run(*command, env=env, status=status)


def on_events(count: int) -> None:
    columns = (f"{side}: {name}" for side in ("Command", "Python") for name in TIMES)
    table(f"Commands and calls on {count:,} events", "Step", *columns)
    absent = " | ".join("-" for _ in TIMES)
    for step in (step for step in STEPS if count <= step.limits[0]):
        command = timed(step, BUILD / "phaze", *step.command.split(), status=step.status)
        is_called = step.call and count <= step.limits[1]
        row(step.name, command, timed(step, sys.executable, "-c", PRELUDE + step.call) if is_called else absent)


def commands(sizes: Sequence[int] = SIZES) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    for count in sizes:
        with tempfile.TemporaryDirectory(dir=WORK) as work, contextlib.chdir(work):
            prepare(count)
            on_events(count)


if __name__ == "__main__":
    commands([int(count) for count in sys.argv[1:]] or SIZES)
