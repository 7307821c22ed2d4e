"""Figures with 95% intervals, and a table that sets each beside what it must be."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from inputs import WORK
from measure import row, table

Z, RESAMPLES = 1.959964, 200


@dataclass
class Estimate:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def share(flags: NDArray[np.bool_]) -> Estimate:
    """The share of `flags` that are set, with Wilson's interval."""
    hits, count = int(flags.sum()), len(flags)
    if count == 0:
        return Estimate(0, 0, 1)
    middle, half = hits + Z**2 / 2, Z * np.sqrt(hits * (count - hits) / count + Z**2 / 4)
    return Estimate(hits / count, (middle - half) / (count + Z**2), (middle + half) / (count + Z**2))


def resampled(figure: Callable[[NDArray[np.int64]], float], count: int) -> Estimate:
    """`figure` of all `count` events, with the interval that drawing them again gives."""
    rng = np.random.default_rng(0)
    others = [figure(rng.integers(count, size=count)) for _ in range(RESAMPLES)]
    return Estimate(figure(np.arange(count)), *np.quantile(others, [0.025, 0.975]))


@dataclass
class Targets:
    """Prints a row for each figure, and remembers the musts that were missed."""

    missed: list[str] = field(default_factory=list)

    def start(self, title: str) -> None:
        table(title, "Figure", "Measured, with its 95% interval", "Must", "Aim", "Outcome")

    def note(self, name: str, measured: str) -> None:
        row(name, measured, "", "", "")

    def judge(self, name: str, measured: str, must: str, met: bool, aim: str = "") -> None:
        row(name, measured, must, aim, "met" if met else "**missed**")
        if not met:
            self.missed.append(name)

    def at_least(self, name: str, measured: Estimate, must: float, aim: float | None = None) -> None:
        self.judge(name, f"{measured:.2%}", f"{must:.1%}", measured.value >= must, f"{aim:.1%}" if aim else "")

    def at_most(self, name: str, measured: float, unit: str, must: float, aim: float | None = None) -> None:
        self.judge(
            name, f"{measured:.2f} {unit}", f"{must:g} {unit}", measured <= must, f"{aim:g} {unit}" if aim else ""
        )

    def rate(self, name: str, passes: NDArray[np.bool_], asked: float) -> None:
        seen = share(passes)
        times = Estimate(seen.value / asked, seen.low / asked, seen.high / asked)
        measured = f"{times:.3f} times, from {passes.sum():,} events"
        self.judge(f"{name}: rate over that asked for", measured, "1 within the interval", times.low <= 1 <= times.high)


def run_rows(title: str, known: dict[str, Callable[[Targets], None]], rows: list[str]) -> None:
    """Measures some of the `known` rows, and exits with 1 if a figure misses what it must be."""
    if unknown := [name for name in rows if name not in known]:
        sys.exit(f"there is no row called {unknown[0]}; expected some of: {' '.join(known)}")
    WORK.mkdir(parents=True, exist_ok=True)
    targets = Targets()
    targets.start(title)
    for name in rows:
        known[name](targets)
    if targets.missed:
        sys.exit("\nMissed:\n" + "\n".join(targets.missed))
