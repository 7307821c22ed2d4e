"""The benchmarks behind docs/performance.md. `make bench` runs them all, and prints Markdown tables.

usage: run.py [PART...]
PHAZE_DATA names the folder of models and events. Parts share the triggers in target/bench, where the plots go too.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fpga
import ghosts
import hiding
import language
import peer
import physics
import points
import reading
import tails
from commands import commands
from drift import drift
from emulator import emulator
from inference import inference
from inputs import DATA, JETS, MNIST, WORK, digits, forget_proofs, fresh_jets, jets
from measure import BUILD, ROOT, TIMES, phaze, row, run, table
from root_files import root_files


def proving() -> None:
    events = JETS / "sim_build.npy"
    table("Proving the jets", "Prover", "Events", *TIMES, "CPU per event")
    ezkl = run(sys.executable, ROOT / "bench/ezkl_peer.py", JETS / "tagger.onnx", events).json["prove"]
    row("EZKL", 1, "-", f"{ezkl:.2f} s", "-", f"{1000 * ezkl:.0f} ms")
    for threads in (1, 2):
        forget_proofs(jets())
        done = phaze("prove", jets(), "--events", events, "--public", env={"RAYON_NUM_THREADS": str(threads)})
        each = done.cpu_seconds / done.json["events"]
        row(
            f"phaze --public, {threads} threads",
            done.json["events"],
            done,
            f"{1000 * each:.3f} ms, {ezkl / each:,.0f} times less",
        )
    row("phaze verify", done.json["events"], phaze("verify", jets() / "certificate"), "-")


def mnist() -> None:
    trigger, arrays = digits(), np.load(MNIST / "mnist.npz")
    table("The 7M model", "Trigger", "Agreement", "Misses", "Accuracy", "Full model's accuracy")
    physics.quality("MNIST", trigger, arrays["x_test"], arrays["y_test"])
    table("The 7M model's steps", "Step", "Events", *TIMES)
    seen = phaze("sim", trigger, "--events", f"{MNIST}/mnist.npz:x_test")
    row(f"sim: {seen.json['mismatches']} mismatches, {seen.json['latency_cycles']} cycles", seen.json["events"], seen)
    shard = phaze("prove", trigger, "--events", f"{MNIST}/mnist.npz:x_train", "--shard", "2/12", "--public")
    row("prove --public --shard 2/12", shard.json["events"], shard)
    shutil.rmtree(trigger / "proving")
    print(
        f"\nRandom weights of that shape:\n{run(BUILD / 'examples/proving', 8, 1022, 784, 2048, 2048, 512, 10).output}"
    )


def shares() -> None:
    """The PHAZE paper's Figure 1."""
    percents, stages = (5, 20, 35, 50, 65, 80, 95), ("prove", "verify", "fingerprint", "shamir")
    table("Shares of the 7M model", "Share", *(f"{stage}: ms per event, MB" for stage in stages))
    results = []
    for percent in percents:
        command = [BUILD / "examples/model_share", digits(), percent, WORK]
        runs = [run(*command, stage, env={"RAYON_NUM_THREADS": "1"}) for stage in ("cut", *stages)][1:]
        results.append([(done.json, done.megabytes) for done in runs])
        row(f"{percent}%", *(f"{time:.3g}, {memory}" for time, memory in results[-1]))
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for index, (axis, label) in enumerate(zip(axes, ("Time per event, ms", "Peak memory, MB"), strict=True)):
        axis.semilogy(percents, np.array(results)[:, :, index], marker="o", label=stages)
        axis.set(xlabel="Share of the model's weights, %", ylabel=label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(WORK / "model-shares.png", dpi=100)


def formats() -> None:
    with tempfile.TemporaryDirectory(dir=WORK) as work:
        reading.formats(fresh_jets(1_000_000, 1, Path(work)), Path(work))


PARTS: dict[str, Callable[[], object]] = {
    "physics": lambda: physics.jets(JETS, jets()),
    "tails": lambda: tails.measure(list(tails.ROWS)),
    "points": lambda: points.measure(list(points.ROWS)),
    "commands": commands,
    "inference": inference,
    "hiding": lambda: hiding.hiding(list(hiding.CASES)),
    "proving": proving,
    "mnist": mnist,
    "shares": shares,
    "reading": formats,
    "root": root_files,
    "driver": lambda: print(f"\n## The driver\n\n{run(BUILD / 'examples/packing').output}"),
    "emulator": emulator,
    "drift": drift,
    "ghosts": lambda: ghosts.dense(DATA, WORK),
    "language-models": lambda: ghosts.language_models(WORK),
    "defences": lambda: ghosts.defences(DATA),
    "perplexity": lambda: language.perplexity(WORK),
    "language-proofs": lambda: language.proofs(WORK),
    "table-2": language.table2,
    "synth": fpga.triggers,
    "peer": lambda: peer.compare(list(peer.SWEEPS.values()), peer.Flows()),
}

if __name__ == "__main__":
    if unknown := [name for name in sys.argv[1:] if name not in PARTS]:
        sys.exit(f"there is no part called {unknown[0]}; expected some of: {' '.join(PARTS)}")
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
