"""What the jet trigger does with unseen, faulty and rescaled events."""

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
pass_fraction = 0.01
"""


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

    table("Faults", "One input is", "Misses")
    misses = {name: 1 - answers(trigger, events)[0].mean() for name, events in faults(test, build).items()}
    misses["Mean of these"] = np.mean(list(misses.values()))
    misses["Sound, in a four-prong jet"] = 1 - answers(trigger, np.load(data / "sim_unseen.npy"))[0].mean()
    for name, share in misses.items():
        row(name, f"{share:.1%}")

    table("Top jets at 1% of g and q", "Score", "Events", "Passing", "Full model", "Efficiency", "Full model", "Ratio")
    for score, extra in (("t against all", ""), ("t against g and q", 'against = ["g", "q"]')):
        (work / "top.toml").write_text(TOP_BIT + extra)
        inputs = ["--events", data / "sim_build.npy", "--labels", data / "sim_build_labels.npy"]
        bit = phaze("retune", trigger, "--config", work / "top.toml", *inputs, "--out", work / "top").json["bits"][0]
        held = [bit[who][key]["value"] for key in ("pass_fraction", "efficiency") for who in ("trigger", "full_model")]
        decisions = answers(work / "top", test)[1:]
        unseen = [passes[chosen].mean() for chosen in (labels < 2, labels == 2) for passes in decisions]
        for events, shares in (("held out", held), ("test", unseen)):
            row(score, events, *(f"{share:.2%}" for share in [*shares, shares[2] / shares[3]]))
