"""A bit's score and its cuts in bins on the test jets, and tight rates through updates on synthetic events.

usage: points.py [ROW...]
The exit status is 1 if a figure misses what it must be.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import rare
from builds import build, decide, retune
from inputs import WORK
from measure import phaze
from physics import TOP_BIT
from tails import LABELLED, TAGGER, TOP, checked, jets, rare_teacher, rate_bits, top_efficiency
from targets import Targets, Z, run_rows
from teachers import Flags, outputs

# The jets' last feature is their multiplicity.
MULTIPLICITY = 15
LEVELS = (16, 48, 80, 112, 144, 176)
SHARES = (1e-2, 3e-3, 1e-3, 3e-4)
BUILD_EVENTS, UPDATES, UPDATE_EVENTS = 200_000, 20, 10_000


def judge_rate(targets: Targets, name: str, passes: Flags, asked: float, setting: float) -> None:
    """The 95% interval allows for the test events, and for the `setting` background events that set the rate."""
    times, error = passes.mean() / asked, Z * np.sqrt((1 - asked) / asked * (1 / setting + 1 / len(passes)))
    measured = f"{times:.2f} times, from {passes.sum():,} events"
    targets.judge(f"{name}: rate over that asked for", measured, f"1 within {error:.2f}", abs(times - 1) <= error)


def light_jets() -> float:
    """The gluons and quarks that a build does not hold out."""
    return 0.8 * float((jets("build")[1] < TOP).sum())


def scores(targets: Targets) -> None:
    name, (events, labels) = "Top at 0.001, with a score", jets("test")
    trigger = checked(targets, name, build(TOP_BIT.format(passing=1e-3) + "score = true\n", model=TAGGER, **LABELLED))
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        np.save(Path(scratch, "events.npy"), events)
        phaze("run", trigger, "--events", Path(scratch, "events.npy"), "--out", Path(scratch, "run.csv"))
        decision, score = np.loadtxt(Path(scratch, "run.csv"), np.int64, delimiter=",", skiprows=1, usecols=(2, 3)).T
    judge_rate(targets, name, decision[labels < TOP] == 1, 1e-3, light_jets())
    targets.at_least(f"{name}: over the teacher's", top_efficiency(decision == 1), 0.85)
    for level in LEVELS:
        judge_rate(
            targets, f"A score of {level} or more", score[labels < TOP] >= level, 2 ** (-level / 16), light_jets()
        )


def bins(targets: Targets) -> None:
    """The edges part the build's gluons and quarks into four equal groups."""
    (built, kinds), (events, labels) = jets("build"), jets("test")
    edges = np.quantile(built[kinds < TOP, MULTIPLICITY], [0.25, 0.5, 0.75]).astype(float).round(2)
    table = f"bins = {{ feature = {MULTIPLICITY}, edges = {edges.tolist()} }}\n"
    first = checked(targets, "Top in four bins", build(TOP_BIT.format(passing=0.01) + table, model=TAGGER, **LABELLED))
    rising = [0.003, 0.01, 0.03, 0.1]
    second = checked(targets, "Retuned", retune(first, TOP_BIT.format(passing=rising) + table, **LABELLED))
    teacher, place = outputs(TAGGER, events)[:, TOP], np.digitize(events[:, MULTIPLICITY], edges)
    for title, trigger, wanted in [("Built", first, [0.01] * 4), ("Retuned", second, rising)]:
        passes, full = decide(trigger, events)[1] == 1, 0
        for index, passing in enumerate(wanted):
            light = (place == index) & (labels < TOP)
            judge_rate(
                targets, f"{title}, bin {index} at {passing:g}", passes[light], passing, light_jets() / len(wanted)
            )
            full += (
                teacher[(place == index) & (labels == TOP)] > np.sort(teacher[light])[-passes[light].sum() - 1]
            ).sum()
        targets.note(f"{title}: efficiency over the teacher's", f"{passes[labels == TOP].sum() / full:.1%}")


def updates(targets: Targets) -> None:
    """A million fresh events measure each rate. The signal lies so near the cuts that its efficiency follows them."""
    built = build(rate_bits(*SHARES), model=rare_teacher(), events=rare.events(BUILD_EVENTS, 0))
    trigger, fresh = checked(targets, "Four rates", built), rare.events(1_000_000, 1)
    signal, setting = fresh[:50_000] + rare.SHIFT / 2, BUILD_EVENTS - built.run.json["heldout"]["events"]
    before = [decide(trigger, events)[1] for events in (fresh, signal)]
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        for index in range(UPDATES):
            np.save(Path(scratch, "batch.npy"), rare.events(UPDATE_EVENTS, 10 + index))
            phaze("update", trigger, "--events", Path(scratch, "batch.npy"), "--out", Path(scratch, str(index)))
            trigger = Path(scratch, str(index))
        after = [decide(trigger, events)[1] for events in (fresh, signal)]
    for bit, passing in enumerate(SHARES):
        for when, (decisions, _) in [("before", before), (f"after {UPDATES} updates", after)]:
            judge_rate(targets, f"At {passing:g}, {when}", decisions >> bit & 1 == 1, passing, setting)
        kept, left = ((decisions >> bit & 1).mean() for _, decisions in (before, after))
        name = f"At {passing:g}: efficiency after them, over that before"
        targets.judge(name, f"{left / kept:.1%}", "Within a tenth", abs(left / kept - 1) <= 0.1)


ROWS: dict[str, Callable[[Targets], None]] = {"scores": scores, "bins": bins, "updates": updates}


def measure(rows: list[str]) -> None:
    run_rows("Scores, bins and updates, simulated on test events", ROWS, rows)


if __name__ == "__main__":
    measure(sys.argv[1:] or list(ROWS))
