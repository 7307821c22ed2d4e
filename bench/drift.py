"""Drifts the jets' inputs, runs the miss loop on a simulated device, and plots the miss rate on fresh jets.

The loop sees only the build jets, drifted and smeared anew for each pass. Every version that it loads is then
measured on the test jets, drifted the same way, which never vote. Exits with 1 if the budget is not regained.
"""

import argparse
import json
import math
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from measure import BUILD, ROOT, run

# In the standard-scaled features: every gain rises, every other pedestal moves, and the resolution worsens.
GAIN, PEDESTAL, NOISE = 1.03, 0.02, 0.01
# Each jet is smeared this many times, for the fresh sample and for each pass.
COPIES = 5
ROUND_EVENTS = 200_000
MOST_PASSES = 16
# The drift is known to be real, so the loop may go on through a larger jump than by default.
JUMP = 50
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 560, 300, 64, 540, 34, 252


def drifted(jets: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    jets = np.tile(jets, (COPIES, 1))
    pedestals = PEDESTAL * (np.arange(jets.shape[1]) % 2)
    return (GAIN * rng.permutation(jets) + pedestals + rng.normal(0, NOISE, jets.shape)).astype(np.float32)


def plot(points: list[tuple[int, float]], before: float, budget: float) -> str:
    """The miss rate against the events that the device has seen, on a logarithmic scale."""
    rates = [max(rate, 1e-6) for rate in [before, budget, *(rate for _, rate in points)]]
    low, high = math.log10(min(rates) / 1.5), math.log10(max(rates) * 1.5)
    span = max(points[-1][0], 1)

    def x(events: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * events / span, 1)

    def y(rate: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (math.log10(max(rate, 1e-6)) - low) / (high - low), 1)

    def text(at: float, height: float, anchor: str, words: str) -> str:
        return f'<text x="{at}" y="{height:.1f}" text-anchor="{anchor}">{words}</text>'

    def level(rate: float, style: str) -> str:
        return f'<path d="M{LEFT} {y(rate)}H{RIGHT}" {style}/>'

    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>']
    for tick in (digit * 10.0**power for power in range(-6, 0) for digit in (1, 2, 5)):
        if low <= math.log10(tick) <= high:
            parts += [level(tick, 'stroke="#e5e5e5"'), text(LEFT - 6, y(tick) + 4, "end", f"{100 * tick:g}%")]
    for rate, name, colour in [(budget, "budget", "#d55e00"), (before, "before the drift", "#666")]:
        parts.append(level(rate, f'stroke="{colour}" stroke-dasharray="5 4"'))
        parts.append(text(LEFT + 6, y(rate) + (-5 if rate == max(budget, before) else 14), "start", name))
    line = " ".join(f"{x(events)},{y(rate)}" for events, rate in points)
    parts.append(f'<polyline points="{line}" fill="none" stroke="#0072b2" stroke-width="2"/>')
    for events, rate in points:
        parts.append(f'<circle cx="{x(events)}" cy="{y(rate)}" r="3.5" fill="#0072b2"/>')
        parts.append(text(x(events), BOTTOM + 16, "middle", f"{events / 1e6:g}"))
    parts.append(text((LEFT + RIGHT) / 2, HEIGHT - 12, "middle", "Millions of drifted jets that the device has seen"))
    parts.append(text(LEFT, 20, "start", "Miss rate on fresh drifted jets (simulated)"))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}"'
    return "\n".join([head + ' font-family="sans-serif" font-size="12">', *parts, "</svg>\n"])


def measure(binary: Path, jets: Path, work: Path, trigger: Path | None) -> dict[str, Any]:
    def phaze(*arguments: object) -> dict[str, Any]:
        return json.loads(run(binary, *arguments, "--json").output)

    def judge(folder: object, events: Path) -> dict[str, Any]:
        return phaze("run", folder, "--events", events, "--full", "--out", work / "run.csv")

    build, test, fresh = jets / "sim_build.npy", jets / "sim_test.npy", work / "fresh.npy"
    if trigger is None:
        trigger = work / "jets"
        phaze("build", "--model", jets / "tagger.onnx", "--events", build, "--out", trigger)
        phaze("prove", trigger, "--events", build)
    budget = json.loads((trigger / "trigger.json").read_text())["config"]["miss_rate"]
    np.save(fresh, drifted(np.load(test), seed=0))
    steps = [{"seen": 0, "version": 0, **judge(trigger, fresh)}]
    while steps[-1]["miss_rate"] > budget and len(steps) <= MOST_PASSES:
        traffic = drifted(np.load(build), seed=len(steps))
        np.save(work / "traffic.npy", traffic)
        device = ["--device", f"sim:{trigger}", "--events", work / "traffic.npy", "--round-events", ROUND_EVENTS]
        watched = phaze("device", "watch", *device, "--jump", JUMP, "--out", work / "watch")
        seen = steps[-1]["seen"] + len(traffic)
        steps.append({"seen": seen, "version": watched["version"], **judge(watched["trigger"], fresh)})
    return {"budget": budget, "before": judge(trigger, test), "steps": steps}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phaze", type=Path, default=BUILD / "phaze", help="the binary")
    parser.add_argument("--trigger", type=Path, help="a certified jet trigger, in place of a default build")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/images/drift.svg", help="the plot to write")
    arguments = parser.parse_args()
    if "PHAZE_DATA" not in os.environ:
        parser.error("set PHAZE_DATA to the folder that holds jets/")
    with tempfile.TemporaryDirectory() as work:
        result = measure(arguments.phaze, Path(os.environ["PHAZE_DATA"]) / "jets", Path(work), arguments.trigger)
    points = [(step["seen"], step["miss_rate"]) for step in result["steps"]]
    arguments.plot.write_text(plot(points, result["before"]["miss_rate"], result["budget"]))
    print(json.dumps(result, indent=2))
    return int(not points[0][1] > result["budget"] >= points[-1][1])


if __name__ == "__main__":
    sys.exit(main())
