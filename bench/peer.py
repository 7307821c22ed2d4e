"""phaze's default trigger beside students that HGQ2 distils and da4ml compiles. docs/comparison.md has the method.

usage: peer.py [--plain] [--long]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import da4ml_peer
import fpga
import hgq_peer
import open_flow
from hgq_peer import Recipe
from inputs import WORK
from kept import kept
from measure import BUILD, phaze, row, table
from open_flow import Part, Routed, Script
from physics import answers
from tasks import Task, jet_tagging, magic

Parts = tuple[Part, ...]


@dataclass
class Sweep:
    task: Callable[[], Task]
    recipes: list[Recipe]
    # For each of these, the shallowest student that agrees so well on held-out events is routed.
    agreements: list[float]
    scripts: tuple[Script, ...] = (Script.CHAINS,)

    def longer(self) -> "Sweep":
        """Adds wider, deeper and longer trainings, and routes more students with both Yosys scripts."""
        shapes = [(128,), (32, 16), (64, 32), (64, 32, 32)]
        more = [replace(self.recipes[0], hidden=hidden, epochs_per_round=40) for hidden in shapes]
        agreements = [self.agreements[0] + step for step in (-0.01, -0.005, 0, 0.005, 0.01)]
        return Sweep(self.task, self.recipes + more, agreements, tuple(Script))


JET_BETAS = (1.25e-7, 2.5e-7, 5e-7, 1e-6, 2e-6, 4e-6)
JET_RECIPES = [
    Recipe((64,), (5e-7, 1e-6, 2e-6, 4e-6, 8e-6), 8),
    Recipe((64,), JET_BETAS, 12),
    Recipe((32,), JET_BETAS, 12),
]
MAGIC_BETAS = (1e-6, 2e-6, 4e-6, 8e-6, 1.6e-5, 3.2e-5)
MAGIC_RECIPES = [Recipe((64,), MAGIC_BETAS, 3)]
SWEEPS = [Sweep(jet_tagging, JET_RECIPES, [0.965]), Sweep(magic, MAGIC_RECIPES, [0.974])]


@dataclass
class Student:
    name: str
    held_out: float
    test: float
    # da4ml's estimates of the logic's depth and size.
    levels: float
    cost: float
    verilog: Path


@dataclass
class Design:
    name: str
    agreement: float
    routes: dict[Part, Routed]


def students(task: Task, recipes: list[Recipe]) -> list[Student]:
    found, samples = [], (hgq_peer.split(task)[0], task.test)
    scaled = [hgq_peer.standardised(task, events) for events in samples]
    table(f"{task.name}: HGQ2's students, simulated", "Student", "Held out", "Test", "Levels", "da4ml's cost")
    for recipe in recipes:
        for beta, file in zip(recipe.betas, hgq_peer.students(task, recipe), strict=True):
            design = da4ml_peer.compiled(file, scaled[0])
            held_out, test = map(task.agreement, samples, map(design.decisions, scaled))
            name = f"HGQ2 {'-'.join(map(str, recipe.hidden))}, {recipe.epochs_per_round} epochs, beta {beta:g}"
            found.append(Student(name, held_out, test, max(design.logic.latency), design.logic.cost, design.verilog))
            row(name, f"{held_out:.2%}", f"{test:.2%}", f"{found[-1].levels:.0f}", f"{found[-1].cost:,.0f}")
    return found


def choose(front: list[Student], agreement: float) -> Student:
    """The shallowest and then smallest student that reaches `agreement`, or else the best. Test events have no say."""
    return min(front, key=lambda student: (max(agreement - student.held_out, 0), student.levels, student.cost))


def peer_design(student: Student, scripts: tuple[Script, ...], parts: Parts) -> Design:
    def fastest(part: Part) -> Routed:
        routes = (open_flow.route(student.verilog, script, part) for script in scripts)
        return min(routes, key=lambda routed: routed.latency_ns)

    return Design(student.name, student.test, {part: fastest(part) for part in parts})


def default_trigger(task: Task) -> Path:
    def build(folder: Path) -> None:
        np.save(folder / "build.npy", task.build)
        phaze("build", "--model", task.teacher, "--events", folder / "build.npy", "--out", folder / "trigger")

    inputs: list[object] = [(BUILD / "phaze").read_bytes(), task.teacher.read_bytes(), task.build.tobytes()]
    return kept("trigger", inputs, build) / "trigger"


def own_design(task: Task, parts: Parts) -> Design:
    trigger = default_trigger(task)
    decisions = answers(trigger, task.test)[1]
    # A binary classifier has one bit, which is set for the second class.
    agreement = task.agreement(task.test, 1 << decisions if task.classes == 2 else decisions)
    return Design("phaze", agreement, {part: fpga.route(trigger, part) for part in parts})


def report(task: Task, own: Design, peers: list[Design]) -> None:
    columns = ["Agreement, simulated", "Part", "Latency, routed", "LUT sites", "Block RAMs"]
    table(f"{task.name}: side by side", "Design", *columns)
    for design in (own, *peers):
        for part, routed in design.routes.items():
            figures = f"{routed.latency_ns:.2f} ns", f"{routed.luts:,}", routed.block_rams
            row(design.name, f"{design.agreement:.2%}", part, *figures)
    rivals, which = [design for design in peers if design.agreement >= own.agreement], "at no worse agreement"
    if not rivals:
        rivals, which = [max(peers, key=lambda design: design.agreement)], "best routed student, which agrees less"
    for part, routed in own.routes.items():
        ratio = routed.latency_ns / min(design.routes[part].latency_ns for design in rivals)
        print(f"\n{part}: phaze's latency is {ratio:.2f} of the peer's {which}.")


def plot(results: dict[str, list[Design]]) -> None:
    """A row for each task. phaze's design is the first of each."""
    figure, rows = plt.subplots(len(results), 2, figsize=(9, 3.2 * len(results)), sharey="row", layout="constrained")
    for (task, designs), (latency, size) in zip(results.items(), rows, strict=True):
        for index, design in enumerate(designs):
            tool, colour = ("HGQ2 with da4ml", "C1") if index else ("phaze", "C0")
            percent, fast = 100 * design.agreement, design.routes[Part.FAST]
            for part, routed in design.routes.items():
                face = colour if part is Part.FAST else "none"
                latency.plot(routed.latency_ns, percent, "o", color=colour, mfc=face, label=f"{tool}, {part}")
            size.plot(fast.luts, percent, "o", color=colour)
            size.annotate(
                f"{fast.block_rams} block RAMs",
                (fast.luts, percent),
                (0, -15 if index else 7),
                textcoords="offset points",
                ha="center",
            )
        latency.set(xlabel="Latency, ns (routed)", ylabel=f"{task}: agreement, % (simulated)")
        size.set(xlabel="LUT sites (routed)")
        percents = [100 * design.agreement for design in designs]
        for axis in (latency, size):
            axis.set(xlim=(0, 1.15 * axis.get_xlim()[1]), ylim=(min(percents) - 1, max(percents) + 1))
            axis.grid(alpha=0.3)
    legend = {line.get_label(): line for latency, _ in rows for line in latency.lines}
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=2)
    figure.savefig(WORK / "comparison.png", dpi=100)


def compare(sweeps: list[Sweep], parts: Parts = (Part.FAST,)) -> None:
    results = {}
    for sweep in sweeps:
        task = sweep.task()
        front = students(task, sweep.recipes)
        chosen = [choose(front, agreement) for agreement in sweep.agreements]
        peers = [peer_design(student, sweep.scripts, parts) for student in front if student in chosen]
        own = own_design(task, parts)
        report(task, own, peers)
        results[task.name] = [own, *peers]
    plot(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="train and route many more students, which takes hours")
    parser.add_argument("--plain", action="store_true", help="route each design on plain grade 8 as well")
    asked = parser.parse_args()
    compare([sweep.longer() if asked.long else sweep for sweep in SWEEPS], tuple(Part) if asked.plain else (Part.FAST,))
