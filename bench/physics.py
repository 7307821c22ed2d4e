"""What the jet trigger does with unseen, faulty and rescaled events, and with a retrained model."""

import json
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from measure import phaze, row, table

TOP_BIT = """classes = ["g", "q", "t", "W", "Z"]
[[bit]]
name = "top"
signal = ["t"]
background = ["g", "q"]
pass_fraction = {passing}
"""
SEEDS = (0, 1, 2)
RETRAINED_MODELS = 3


def answers(trigger: Path, events: NDArray[np.float32]) -> NDArray[np.int64]:
    """The columns hit, decision and full_decision."""
    np.save(trigger.parent / "events.npy", events)
    phaze("run", trigger, "--events", trigger.parent / "events.npy", "--full", "--out", trigger.parent / "run.csv")
    return np.loadtxt(trigger.parent / "run.csv", np.int64, delimiter=",", skiprows=1, usecols=(1, 2, 3), unpack=True)


def quality(name: str, trigger: Path, events: NDArray[np.float32], labels: NDArray[np.int64]) -> None:
    hit, decision, full = answers(trigger, events)
    truth = 1 << labels.astype(np.int64)
    shares = [(decision == full).mean(), 1 - hit.mean(), (decision == truth).mean(), (full == truth).mean()]
    row(name, *(f"{share:.3%}" for share in shares))


def faults(events: NDArray[np.float32], build: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    """Copies of `events` in which one random input of each is broken."""
    rng = np.random.default_rng(0)
    rows, width = np.arange(len(events)), events.shape[1]
    broken = rng.integers(width, size=len(events))
    other = (broken + rng.integers(1, width, size=len(events))) % width
    value = events[rows, broken]
    changes = {
        "Stuck at its greatest value": build.max(0)[broken],
        "Dead (zero)": 0 * value,
        "Swapped with another": events[rows, other],
        "Doubled": 2 * value,
    }
    copies = {name: events.copy() for name in changes}
    for name, values in changes.items():
        copies[name][rows, broken] = values
    copies["Swapped with another"][rows, other] = value
    return copies


def rescaled_model(model: Path, scales: NDArray[np.float32], out: Path) -> None:
    """`model`, for inputs that were multiplied by `scales`."""
    loaded = onnx.load(model)
    name = loaded.graph.input[0].name
    loaded.graph.input[0].name = "scaled"
    loaded.graph.initializer.append(numpy_helper.from_array(scales, "scales"))
    loaded.graph.node.insert(0, helper.make_node("Div", ["scaled", "scales"], [name]))
    onnx.save(loaded, out)


def moved_model(model: Path, seed: int, out: Path) -> NDArray[np.float32]:
    """Writes `model` with each class's bias moved by up to 1, and returns the moves."""
    loaded = onnx.load(model)
    name = [node for node in loaded.graph.node if node.op_type == "Gemm"][-1].input[2]
    biases = next(tensor for tensor in loaded.graph.initializer if tensor.name == name)
    moves = np.random.default_rng(seed).uniform(-1, 1, biases.dims[0]).astype(np.float32)
    biases.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(biases) + moves, name))
    onnx.save(loaded, out)
    return moves


def fault_misses(trigger: Path, data: Path) -> dict[str, float]:
    broken = faults(np.load(data / "sim_test.npy"), np.load(data / "sim_build.npy"))
    return {name: float(1 - answers(trigger, events)[0].mean()) for name, events in broken.items()}


def top_shares(trigger: Path, data: Path, extra: str = "") -> dict[str, list[float]]:
    """Retunes for top jets at 1%. The shares of background and of signal that the trigger and the full model pass."""
    work, labels = trigger.parent, np.load(data / "sim_test_labels.npy")
    (work / "top.toml").write_text(TOP_BIT.format(passing=0.01) + extra)
    inputs = ["--events", data / "sim_build.npy", "--labels", data / "sim_build_labels.npy"]
    bit = phaze("retune", trigger, "--config", work / "top.toml", *inputs, "--out", work / "top").json["bits"][0]
    held = [bit[who][key]["value"] for key in ("pass_fraction", "efficiency") for who in ("trigger", "full_model")]
    decisions = answers(work / "top", np.load(data / "sim_test.npy"))[1:]
    unseen = [passes[chosen].mean() for chosen in (labels < 2, labels == 2) for passes in decisions]
    return {"held out": held, "test": unseen}


def seeds(data: Path, work: Path) -> None:
    """The default build's figures must not be the luck of a seed."""
    columns = ("Build, CPU", "Cycles", "Agreement", "Misses", "Faults flagged", "Top at 1% over the full model")
    table("Default builds of the jets, on the test jets", "Seed", *columns)
    for seed in SEEDS:
        trigger, inputs = (
            work / f"jets-seed-{seed}",
            ["--model", data / "tagger.onnx", "--events", data / "sim_build.npy"],
        )
        built = phaze("build", *inputs, "--seed", seed, "--out", trigger)
        hit, decision, full = answers(trigger, np.load(data / "sim_test.npy"))
        top, flagged = top_shares(trigger, data)["test"], np.mean(list(fault_misses(trigger, data).values()))
        cycles = json.loads((trigger / "report.json").read_text())["latency_cycles"]
        shares = (
            f"{(decision == full).mean():.2%}",
            f"{1 - hit.mean():.3%}",
            f"{flagged:.1%}",
            f"{top[2] / top[3]:.1%}",
        )
        row(seed, f"{built.cpu_seconds:.1f} s", cycles, *shares)


def retrained(data: Path, trigger: Path) -> None:
    """Gives the trigger a new map for a model whose biases have moved. Its Verilog stays."""
    work, test = trigger.parent, np.load(data / "sim_test.npy")
    phaze("prove", trigger, "--events", data / "sim_build.npy")
    before = answers(trigger, test)[1]
    table("Agreement with a retrained model", "Its biases moved by", "The old map", "After `update --model`")
    for seed in range(RETRAINED_MODELS):
        moves = moved_model(data / "tagger.onnx", seed, work / "moved.onnx")
        phaze("update", trigger, "--model", work / "moved.onnx", "--out", work / f"moved-{seed}")
        _, after, full = answers(work / f"moved-{seed}", test)
        row(", ".join(f"{move:+.2f}" for move in moves), *(f"{(own == full).mean():.2%}" for own in (before, after)))


def heavy_tails(data: Path, trigger: Path) -> None:
    """Each feature becomes log-normal, with its own scale and offset. The teacher's scores stay the same."""
    work, build, test = trigger.parent, np.load(data / "sim_build.npy"), np.load(data / "sim_test.npy")
    scales = np.logspace(-2, 3, build.shape[1], dtype=np.float32)
    offsets = 20 * (np.arange(build.shape[1], dtype=np.float32) % 3)
    for name, events in (("heavy", build), ("heavy_test", test)):
        np.save(work / f"{name}.npy", scales * (np.exp(0.8 * events) + offsets))
    phaze("infer", "--model", data / "tagger.onnx", "--events", data / "sim_build.npy", "--out", work / "scores.csv")
    np.save(
        work / "scores.npy", np.loadtxt(work / "scores.csv", np.float32, delimiter=",", skiprows=1, usecols=range(5))
    )
    phaze("build", "--scores", work / "scores.npy", "--events", work / "heavy.npy", "--out", work / "heavy")
    phaze("run", work / "heavy", "--events", work / "heavy_test.npy", "--out", work / "heavy.csv")
    hit, decision = np.loadtxt(work / "heavy.csv", np.int64, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)
    agreement = (decision == answers(trigger, test)[2]).mean()
    row("Jets, with heavy tails and offsets, by `--scores`", f"{agreement:.3%}", f"{1 - hit.mean():.3%}", "-", "-")


def jets(data: Path, trigger: Path) -> None:
    """Prints the figures of `trigger`, the default build of the jets."""
    work = trigger.parent
    build, test = np.load(data / "sim_build.npy"), np.load(data / "sim_test.npy")
    labels = np.load(data / "sim_test_labels.npy")
    table("Unseen events", "Trigger", "Agreement", "Misses", "Accuracy", "Full model's accuracy")
    quality("Jets", trigger, test, labels)
    scales = np.logspace(-2, 3, build.shape[1], dtype=np.float32)
    rescaled_model(data / "tagger.onnx", scales, work / "scaled.onnx")
    np.save(work / "scaled.npy", build * scales)
    phaze("build", "--model", work / "scaled.onnx", "--events", work / "scaled.npy", "--out", work / "scaled")
    quality("Jets, features scaled by 0.01 to 1,000", work / "scaled", test * scales, labels)
    heavy_tails(data, trigger)

    table("Faults", "One input is", "Misses")
    misses = fault_misses(trigger, data)
    misses["Mean of these"] = float(np.mean(list(misses.values())))
    misses["Sound, in a four-prong jet"] = 1 - answers(trigger, np.load(data / "sim_unseen.npy"))[0].mean()
    for name, share in misses.items():
        row(name, f"{share:.1%}")

    table("Top jets at 1% of g and q", "Score", "Events", "Passing", "Full model", "Efficiency", "Full model", "Ratio")
    for score, extra in (("t against all", ""), ("t against g and q", 'against = ["g", "q"]')):
        for events, shares in top_shares(trigger, data, extra).items():
            row(score, events, *(f"{share:.2%}" for share in [*shares, shares[2] / shares[3]]))

    seeds(data, work)
    retrained(data, trigger)
