"""Drifts the jets' inputs, runs the miss loop on a simulated device, and plots the miss rate on fresh jets.

The loop sees only the build jets, drifted and smeared anew for each pass. Every version that it loads is then
measured on the test jets, drifted the same way, which never vote.
"""

import json
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

from inputs import JETS, WORK, jets
from measure import phaze, row, table

# In the standard-scaled features: every gain rises, every other pedestal moves, and the resolution worsens.
GAIN, PEDESTAL, NOISE = 1.03, 0.02, 0.01
# Each jet is smeared this many times, for the fresh sample and for each pass.
COPIES = 5
ROUND_EVENTS = 200_000
MOST_PASSES = 16
# The drift is known to be real, so the loop may go on through a larger jump than by default.
JUMP = 50


def drifted(events: NDArray[np.float32], seed: int) -> NDArray[np.float32]:
    rng = np.random.default_rng(seed)
    events = np.tile(events, (COPIES, 1))
    pedestals = PEDESTAL * (np.arange(events.shape[1]) % 2)
    return (GAIN * rng.permutation(events) + pedestals + rng.normal(0, NOISE, events.shape)).astype(np.float32)


def plot(points: list[tuple[int, float]], before: float, budget: float) -> None:
    figure, axis = plt.subplots(figsize=(5.6, 3), layout="constrained")
    axis.plot([seen / 1e6 for seen, _ in points], [100 * rate for _, rate in points], marker="o", label="drifted")
    axis.axhline(100 * budget, color="C1", linestyle="--", label="budget")
    axis.axhline(100 * before, color="grey", linestyle="--", label="before the drift")
    axis.set(xlabel="Millions of drifted jets that the device has seen", ylabel="Misses on fresh jets, % (simulated)")
    axis.set_ylim(bottom=0)
    axis.legend()
    figure.savefig(WORK / "drift.png", dpi=100)


def drift() -> None:
    """Ends the benchmark unless the drift breaks the budget and the loop regains it."""
    trigger, build, test = jets(), JETS / "sim_build.npy", JETS / "sim_test.npy"
    phaze("prove", trigger, "--events", build)
    budget = json.loads((trigger / "trigger.json").read_text())["config"]["miss_rate"]
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        fresh, traffic, watch = (Path(folder) / name for name in ("fresh.npy", "traffic.npy", "watch"))

        def misses(version: object, events: Path) -> float:
            return float(phaze("run", version, "--events", events, "--out", Path(folder) / "run.csv").json["miss_rate"])

        np.save(fresh, drifted(np.load(test), seed=0))
        before, points = misses(trigger, test), [(0, misses(trigger, fresh))]
        table(f"The miss loop; {before:.3%} missed before the drift", "Drifted jets seen", "Version", "Misses")
        row(0, 0, f"{points[0][1]:.3%}")
        while points[-1][1] > budget and len(points) <= MOST_PASSES:
            np.save(traffic, events := drifted(np.load(build), seed=len(points)))
            device = ["--device", f"sim:{trigger}", "--events", traffic, "--round-events", ROUND_EVENTS]
            watched = phaze("device", "watch", *device, "--jump", JUMP, "--out", watch).json
            points.append((points[-1][0] + len(events), misses(watched["trigger"], fresh)))
            row(f"{points[-1][0]:,}", watched["version"], f"{points[-1][1]:.3%}")
    plot(points, before, budget)
    if not points[0][1] > budget >= points[-1][1]:
        sys.exit(f"the miss rate did not leave the budget of {budget:.3%} and return to it")
