"""The benchmarks behind docs/performance.md. `make bench` runs them all, and prints Markdown tables.

usage: run.py [commands] [physics] [proving] [mnist] [shares] [device] [ghosts] [fpga]
PHAZE_DATA names the folder of models and events. Parts share the triggers in target/bench.
"""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import physics
from measure import BUILD, ROOT, Run, phaze, row, run, table

DATA = Path(os.environ.get("PHAZE_DATA") or sys.exit("set PHAZE_DATA to the folder of models and events"))
WORK = Path(os.environ.get("PHAZE_WORK", ROOT / "target/bench"))
JETS, MNIST = DATA / "jets", DATA / "mnist"
TAGGER = ["--model", JETS / "tagger.onnx"]
TIMES = ("Time", "CPU", "Peak memory")


def built(name: str, *arguments: object) -> Path:
    """A trigger that several parts use."""
    if not (WORK / name).exists():
        print(f"\nBuilding {name}: {phaze('build', *arguments, '--out', WORK / name)}")
    return WORK / name


def jets() -> Path:
    return built("jets", *TAGGER, "--events", JETS / "sim_build.npy", "--labels", JETS / "sim_build_labels.npy")


def digits() -> Path:
    return built("digits", "--model", MNIST / "mlp_7m.onnx", "--events", f"{MNIST}/mnist.npz:x_train")


def fresh_jets(count: int, seed: int) -> Path:
    """Build jets, drawn again with a little noise."""
    rng, source = np.random.default_rng(seed), np.load(JETS / "sim_build.npy")
    path = WORK / f"jets-{count}-{seed}.npy"
    noise = 0.01 * rng.standard_normal((count, source.shape[1]), np.float32)
    np.save(path, source[rng.integers(len(source), size=count)] + noise)
    return path


def prove(trigger: Path, events: object, threads: int = 0) -> Run:
    for folder in ("certificate", "proving"):
        shutil.rmtree(trigger / folder, ignore_errors=True)
    return phaze("prove", trigger, "--events", events, env={"RAYON_NUM_THREADS": str(threads)})


def commands() -> None:
    """Each command on the usual number of events, and on ten times as many."""
    table("Commands", "Command", "Events", *TIMES)
    for count in (100_000, 1_000_000):
        events, more, trigger, out = fresh_jets(count, 1), fresh_jets(count // 10, 2), WORK / "timed", WORK / "out.csv"
        shutil.rmtree(trigger, ignore_errors=True)
        (WORK / "top.toml").write_text('[[bit]]\nname = "top"\nsignal = [2]\npass_fraction = 0.05')
        steps: dict[str, list[object]] = {
            "inspect": ["inspect", events],
            "infer": ["infer", *TAGGER, "--events", events, "--out", out],
            "audit": ["audit", JETS / "tagger.onnx", "--events", events],
            "build": ["build", *TAGGER, "--events", events, "--out", trigger],
            "retune": ["retune", trigger, "--config", WORK / "top.toml", "--events", events, "--out", WORK / "tuned"],
            "run": ["run", trigger, "--events", events, "--out", out],
            "sim, compiling": ["sim", trigger],
            "sim": ["sim", trigger, "--events", events],
            "device inject, compiling": [
                "device",
                "inject",
                "--device",
                f"sim:{trigger}",
                "--events",
                more,
                "--out",
                out,
            ],
            "patterns": ["patterns", trigger, "--events", more, "--out", WORK / "patterns"],
            "prove": ["prove", trigger, "--events", events],
            "verify": ["verify", trigger / "certificate"],
            "update": ["update", trigger, "--events", more, "--out", WORK / f"updated-{count}"],
        }
        shutil.rmtree(WORK / f"updated-{count}", ignore_errors=True)
        for name, arguments in steps.items():
            size = count // 10 if more in arguments else count if events in arguments or name == "verify" else "-"
            row(name, size, phaze(*arguments))
    grid = ["--depths", "0,1", "--out", WORK / "sweep"]
    row("sweep --depths 0,1", 100_000, phaze("sweep", *TAGGER, "--events", fresh_jets(100_000, 1), *grid))
    row("build", 10_000_000, phaze("build", *TAGGER, "--events", fresh_jets(10_000_000, 3), "--out", WORK / "large"))
    row("sim, the built-in example", "-", phaze("sim", env={"XDG_CACHE_HOME": str(WORK / "cold")}))
    shutil.rmtree(WORK / "cold")
    for path in WORK.glob("jets-*.npy"):
        path.unlink()


def proving() -> None:
    events = JETS / "sim_build.npy"
    table("Proving the jets", "Prover", "Events", *TIMES, "CPU per event")
    peer = run(sys.executable, ROOT / "bench/ezkl_peer.py", JETS / "tagger.onnx", events).json["prove"]
    row("EZKL", 1, "-", f"{peer:.2f} s", "-", f"{1000 * peer:.0f} ms")
    for threads in (1, 2):
        done = prove(jets(), events, threads)
        each = done.cpu_seconds / done.json["events"]
        row(
            f"phaze, {threads} threads",
            done.json["events"],
            done,
            f"{1000 * each:.3f} ms, {peer / each:,.0f} times less",
        )
    row("phaze verify", done.json["events"], phaze("verify", jets() / "certificate"), "-")


def mnist() -> None:
    trigger, arrays = digits(), np.load(MNIST / "mnist.npz")
    table("The 7M model", "Trigger", "Agreement", "Misses", "Accuracy", "Full model's accuracy")
    physics.quality("MNIST", trigger, arrays["x_test"], arrays["y_test"])
    table("The 7M model's steps", "Step", "Events", *TIMES)
    seen = phaze("sim", trigger, "--events", f"{MNIST}/mnist.npz:x_test")
    row(f"sim: {seen.json['mismatches']} mismatches, {seen.json['latency_cycles']} cycles", seen.json["events"], seen)
    shard = phaze("prove", trigger, "--events", f"{MNIST}/mnist.npz:x_train", "--shard", "2/12")
    row("prove --shard 2/12", shard.json["events"], shard)
    shutil.rmtree(trigger / "proving")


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


def device() -> None:
    print(run(BUILD / "examples/packing").output)
    phaze("prove", jets(), "--events", JETS / "sim_build.npy")
    print(run(sys.executable, ROOT / "bench/drift.py", "--trigger", jets(), "--plot", WORK / "drift.svg").output)


def ghosts() -> None:
    table("Ghost weights", "Command", "Effective share", *TIMES)
    for model in (JETS / "tagger.onnx", MNIST / "mlp_7m.onnx"):
        done = phaze("audit", model)
        row(f"audit {model.name}", f"{done.json['effective_macs'] / done.json['declared_macs']:.0%}", done)
        row(f"hollow {model.name}", "-", phaze("hollow", model, "--out", WORK / "hollow.onnx", "--disguise"))
        (WORK / "hollow.onnx").unlink()
    print(run(BUILD / "examples/table2").output)


def fpga() -> None:
    """Takes hours."""
    (WORK / "estrin.toml").write_text('fingerprint = "estrin"')
    estrin = built("estrin", *TAGGER, "--events", JETS / "sim_build.npy", "--config", WORK / "estrin.toml")
    table("Routed", "Trigger", "Cycles", "Clock, MHz", "Reached, MHz", "Latency, ns", "LUT sites", *TIMES)
    for trigger in (jets(), estrin):
        done = phaze("synth", trigger)
        row(
            trigger.name,
            *(done.json[key] for key in ("latency_cycles", "clock_mhz", "fmax_mhz", "latency_ns", "luts")),
            done,
        )
    script = [sys.executable, ROOT / "bench/fpga.py"]
    print(run(*script, "same-weights", jets(), "--generator", BUILD / "examples/network_verilog").output)
    test = [JETS / "sim_test.npy", JETS / "sim_test_labels.npy"]
    print(run(*script, "whole-model", JETS / "tagger_qonnx.onnx", *test).output)


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        part.__name__: part for part in (commands, proving, mnist, shares, device, ghosts, fpga)
    }
    parts = {"physics": lambda: physics.jets(JETS, jets())} | parts
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or parts:
        parts[name]()
