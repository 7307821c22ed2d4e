"""phaze's default trigger beside students that HGQ2 distils and da4ml compiles. docs/comparison.md has the method.

usage: peer.py [--plain] [--nextpnr] [--long] [TASK...]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.pyplot as plt

import da4ml_peer
import fpga
import hgq_peer
import open_flow
import tasks
from builds import build, decide
from hgq_peer import Recipe
from inputs import WORK
from measure import row, table
from open_flow import Part, Routed, Router, Script
from tasks import Task


@dataclass
class Sweep:
    task: Callable[[], Task]
    recipes: list[Recipe]

    def longer(self) -> "Sweep":
        """Adds narrower, wider, deeper and longer trainings."""
        shapes = [(32,), (128,), (32, 16), (64, 32), (64, 32, 32)]
        more = [replace(self.recipes[0], hidden=hidden, epochs_per_round=40) for hidden in shapes]
        return Sweep(self.task, self.recipes + more)


@dataclass
class Flows:
    """The ways in which each design is routed."""

    parts: tuple[Part, ...] = (Part.FAST,)
    routers: tuple[Router, ...] = (Router.PHAZE,)
    scripts: tuple[Script, ...] = (Script.CHAINS,)


def doubling(first: float, rounds: int = 6) -> tuple[float, ...]:
    return tuple(first * 2**index for index in range(rounds))


SWEEPS = {
    "jets": Sweep(tasks.jet_tagging, [Recipe((64,), doubling(1.25e-7), 12)]),
    "waveforms": Sweep(tasks.waveforms, [Recipe((32,), doubling(5e-7), 5)]),
    "magic": Sweep(tasks.magic, [Recipe((64,), doubling(1e-6), 3)]),
    "anomalies": Sweep(tasks.anomalies, [Recipe((48, 16), doubling(2.5e-7), 5, temperature=0.15, least_weight=0.02)]),
    "particles": Sweep(
        tasks.particles, [Recipe((24,), doubling(2.5e-7, 4), 2, temperature=1, least_weight=1, each_object=(8, 8))]
    ),
}


@dataclass
class Student:
    name: str
    quality: float
    # da4ml's estimates of the logic's depth and size.
    levels: float
    cost: float
    verilog: Path


@dataclass
class Design:
    name: str
    quality: float
    routes: dict[Part, Routed]
    router: Router = Router.PHAZE


def students(task: Task, recipes: list[Recipe]) -> list[Student]:
    found, scaled = [], task.standardised(task.test)
    table(f"{task.name}: HGQ2's students, simulated", "Student", task.figure, "Levels", "da4ml's cost")
    for recipe in recipes:
        for beta, file in zip(recipe.betas, hgq_peer.students(task, recipe), strict=True):
            design = da4ml_peer.compiled(file, scaled, hgq_peer.cut(task, file))
            quality = task.quality(task.test, design.decisions(scaled))
            name = f"HGQ2 {recipe}, {recipe.epochs_per_round} epochs, beta {beta:g}"
            found.append(Student(name, quality, max(design.logic.latency), design.logic.cost, design.verilog))
            row(name, f"{quality:.2%}", f"{found[-1].levels:.0f}", f"{found[-1].cost:,.0f}")
    return found


def choose(front: list[Student], quality: float) -> Student:
    """The shallowest and then smallest student that reaches `quality`, or else the best."""
    return min(front, key=lambda student: (max(quality - student.quality, 0), student.levels, student.cost))


def peer_design(student: Student, router: Router, flows: Flows) -> Design:
    def fastest(part: Part) -> Routed:
        routes = (open_flow.route(student.verilog, script, part, router) for script in flows.scripts)
        return min(routes, key=lambda routed: routed.latency_ns)

    return Design(student.name, student.quality, {part: fastest(part) for part in flows.parts}, router)


def own_design(task: Task, flows: Flows) -> Design:
    settings = f'[[bit]]\nname = "anomaly"\npass_fraction = {task.pass_fraction}' if task.pass_fraction else ""
    trigger = build(settings, model=task.teacher, events=task.build).trigger
    decisions = decide(trigger, task.test)[1]
    # A choice between two classes has one bit, which is set for the second.
    quality = task.quality(task.test, 1 << decisions if task.classes == 2 else decisions)
    return Design("phaze", quality, {part: fpga.route(trigger, part) for part in flows.parts})


def report(task: Task, own: Design, peers: list[Design]) -> None:
    columns = [f"{task.figure}, simulated", "Part", "Routed by", "Latency", "LUT sites", "Block RAMs"]
    table(f"{task.name}: side by side", "Design", *columns)
    for design in (own, *peers):
        for part, routed in design.routes.items():
            figures = f"{routed.latency_ns:.2f} ns", f"{routed.luts:,}", routed.block_rams
            row(design.name, f"{design.quality:.2%}", part, design.router.value, *figures)
    which = "that is no worse" if peers[0].quality >= own.quality else "that is best, but worse"
    for part, routed in own.routes.items():
        ratio = routed.latency_ns / min(design.routes[part].latency_ns for design in peers)
        print(f"\n{part}: phaze's latency is {ratio:.2f} of that of the student {which}.")


def plot(results: dict[str, list[Design]]) -> None:
    """A row for each task, by its title. phaze's design is the first of each."""
    figure, rows = plt.subplots(
        len(results), 2, figsize=(9, 3.2 * len(results)), sharey="row", squeeze=False, layout="constrained"
    )
    for (task, designs), (latency, size) in zip(results.items(), rows, strict=True):
        for index, design in enumerate(designs):
            peer = f"Peer routed by {design.router.value}", "C1" if design.router is Router.PHAZE else "C2"
            tool, colour = peer if index else ("phaze", "C0")
            percent, fast = 100 * design.quality, design.routes[Part.FAST]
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
        latency.set(xlabel="Latency, ns (routed)", ylabel=f"{task}, % (simulated)")
        size.set(xlabel="LUT sites (routed)")
        percents = [100 * design.quality for design in designs]
        for axis in (latency, size):
            axis.set(xlim=(0, 1.15 * axis.get_xlim()[1]), ylim=(min(percents) - 1, max(percents) + 1))
            axis.grid(alpha=0.3)
    legend = {line.get_label(): line for latency, _ in rows for line in latency.lines}
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=2)
    figure.savefig(WORK / "comparison.png", dpi=100)


def compare(sweeps: list[Sweep], flows: Flows) -> None:
    results = {}
    for sweep in sweeps:
        task = sweep.task()
        own = own_design(task, flows)
        student = choose(students(task, sweep.recipes), own.quality)
        peers = [peer_design(student, router, flows) for router in flows.routers]
        report(task, own, peers)
        results[f"{task.name}: {task.figure.lower()}"] = [own, *peers]
    plot(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"some of: {' '.join(SWEEPS)}")
    parser.add_argument("--plain", action="store_true", help="route each design on plain grade 8 as well")
    parser.add_argument("--nextpnr", action="store_true", help="route the peer with nextpnr as well")
    parser.add_argument("--long", action="store_true", help="train many more students, and try both Yosys scripts")
    asked, usual = parser.parse_args(), Flows()
    if unknown := set(asked.tasks) - set(SWEEPS):
        parser.error(f"there is no task called {unknown.pop()}")
    compare(
        [SWEEPS[name].longer() if asked.long else SWEEPS[name] for name in asked.tasks or SWEEPS],
        Flows(
            tuple(Part) if asked.plain else usual.parts,
            tuple(Router) if asked.nextpnr else usual.routers,
            tuple(Script) if asked.long else usual.scripts,
        ),
    )
