"""Runs the miss loop on a simulated device, on jets that have drifted and on jets with a broken input.

The loop sees only the build jets, smeared anew for each pass. Every version that it loads is then measured on the
test jets, which never vote.
"""

import json
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

from inputs import JETS, WORK, fresh_jets, jets
from measure import phaze, row, table
from physics import faults

# In the standard-scaled features: every gain rises, every other pedestal moves, and the resolution worsens.
GAIN, PEDESTAL, NOISE = 1.045, 0.03, 0.015
# Each jet is smeared this many times, for the fresh sample and for each pass.
COPIES = 5
ROUND_EVENTS = 200_000
MOST_PASSES = 8
# The drift is known to be real, so the loop may go on through a larger jump than by default.
JUMP = 50
# One input is stuck at its greatest value in this share of so many events.
STUCK_INPUT, STUCK_SHARE, STUCK_EVENTS = 3, 0.004, 1_000_000
# So large a jump turns both alarms off.
NO_ALARM = 1000
LEAST_FLAGGING_LEFT = 0.95


def miss_rate(trigger: object, events: Path) -> float:
    return float(phaze("run", trigger, "--events", events, "--out", WORK / "drift.csv").json["miss_rate"])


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


def recovery(trigger: Path) -> None:
    """Ends the benchmark unless the drift breaks the budget and the loop regains it."""
    build, test = JETS / "sim_build.npy", JETS / "sim_test.npy"
    budget = json.loads((trigger / "trigger.json").read_text())["config"]["miss_rate"]
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        fresh, traffic, watch = (Path(folder) / name for name in ("fresh.npy", "traffic.npy", "watch"))
        np.save(fresh, drifted(np.load(test), seed=0))
        before, points = miss_rate(trigger, test), [(0, miss_rate(trigger, fresh))]
        table(f"The miss loop; {before:.3%} missed before the drift", "Drifted jets seen", "Version", "Misses")
        row(0, 0, f"{points[0][1]:.3%}")
        while points[-1][1] > budget and len(points) <= MOST_PASSES:
            np.save(traffic, events := drifted(np.load(build), seed=len(points)))
            device = ["--device", f"sim:{trigger}", "--events", traffic, "--round-events", ROUND_EVENTS]
            watched = phaze("device", "watch", *device, "--jump", JUMP, "--out", watch).json
            points.append((points[-1][0] + len(events), miss_rate(watched["trigger"], fresh)))
            row(f"{points[-1][0]:,}", watched["version"], f"{points[-1][1]:.3%}")
    plot(points, before, budget)
    if not points[0][1] > budget >= points[-1][1]:
        sys.exit(f"the miss rate did not leave the budget of {budget:.3%} and return to it")


def broken_input(trigger: Path) -> None:
    """Ends the benchmark unless the loop names a stuck input, and keeps its flagging even with the alarms off."""
    build, test = np.load(JETS / "sim_build.npy"), np.load(JETS / "sim_test.npy")
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder, same = Path(name), test.copy()
        traffic = fresh_jets(STUCK_EVENTS, 0, folder)
        events = np.load(traffic)
        same[:, STUCK_INPUT] = events[:: round(1 / STUCK_SHARE), STUCK_INPUT] = build[:, STUCK_INPUT].max()
        np.save(traffic, events)
        device = ["device", "watch", "--device", f"sim:{trigger}", "--events", traffic, "--round-events", 100_000]
        stopped = phaze(*device, "--out", folder / "default", status=1).json
        unstopped = phaze(*device, "--jump", NO_ALARM, "--out", folder / "unstopped").json
        print(f"\nBy default, the loop stops at version {stopped['version']}: {stopped['problems'][0]}")

        table(f"Faults flagged after {STUCK_EVENTS:,} events with the alarms off", "Fault", "Before", "After", "Left")
        shares = []
        for fault, copies in {"The one in the traffic": same, **faults(test, build)}.items():
            np.save(folder / "fault.npy", copies)
            before, after = (miss_rate(version, folder / "fault.npy") for version in (trigger, unstopped["trigger"]))
            shares.append(after / before)
            row(fault, f"{before:.1%}", f"{after:.1%}", f"{shares[-1]:.1%}")
    if f"input {STUCK_INPUT}" not in stopped["problems"][0] or min(shares) < LEAST_FLAGGING_LEFT:
        sys.exit(f"the loop did not name input {STUCK_INPUT}, or kept under {LEAST_FLAGGING_LEFT:.0%} of its flagging")


def drift() -> None:
    trigger = jets()
    phaze("prove", trigger, "--events", JETS / "sim_build.npy")
    broken_input(trigger)
    recovery(trigger)
