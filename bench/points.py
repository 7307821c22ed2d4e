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
from targets import Targets, share
from teachers import outputs

# The jets' last feature is their multiplicity.
MULTIPLICITY = 15
LEVELS = (16, 48, 80, 112, 144, 176)
SHARES = (1e-2, 3e-3, 1e-3, 3e-4)
UPDATES, UPDATE_EVENTS = 20, 10_000


def scores(targets: Targets) -> None:
    name, (events, labels) = "Top at 0.001, with a score", jets("test")
    trigger = checked(targets, name, build(TOP_BIT.format(passing=1e-3) + "score = true\n", model=TAGGER, **LABELLED))
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        np.save(Path(scratch, "events.npy"), events)
        phaze("run", trigger, "--events", Path(scratch, "events.npy"), "--out", Path(scratch, "run.csv"))
        decision, score = np.loadtxt(Path(scratch, "run.csv"), np.int64, delimiter=",", skiprows=1, usecols=(2, 3)).T
    targets.rate(name, decision[labels < TOP] == 1, 1e-3)
    targets.at_least(f"{name}: over the teacher's", top_efficiency(decision == 1), 0.85)
    for level in LEVELS:
        targets.rate(f"A score of {level} or more", score[labels < TOP] >= level, 2 ** (-level / 16))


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
            targets.rate(f"{title}, bin {index} at {passing:g}", passes[light], passing)
            full += (
                teacher[(place == index) & (labels == TOP)] > np.sort(teacher[light])[-passes[light].sum() - 1]
            ).sum()
        targets.note(f"{title}: efficiency over the teacher's", f"{passes[labels == TOP].sum() / full:.1%}")


def updates(targets: Targets) -> None:
    """A million fresh events measure each rate far more closely than the 200,000 that set it could."""
    built = build(rate_bits(*SHARES), model=rare_teacher(), events=rare.events(200_000, 0))
    trigger, fresh = checked(targets, "Four rates", built), rare.events(1_000_000, 1)
    signal = rare.events(20_000, 2, signal_share=1)
    before = [decide(trigger, events)[1] for events in (fresh, signal)]
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        for index in range(UPDATES):
            np.save(Path(scratch, "batch.npy"), rare.events(UPDATE_EVENTS, 10 + index))
            phaze("update", trigger, "--events", Path(scratch, "batch.npy"), "--out", Path(scratch, str(index)))
            trigger = Path(scratch, str(index))
        after = [decide(trigger, events)[1] for events in (fresh, signal)]
    for bit, passing in enumerate(SHARES):
        low, high = built.run.json["bits"][bit]["trigger"]["pass_fraction"]["interval"]
        (old, kept), (new, left) = ([share(each >> bit & 1 == 1).value for each in both] for both in (before, after))
        measured = f"{old / passing:.2f} and {new / passing:.2f} times"
        must = f"The report's {low / passing:.2f} to {high / passing:.2f}"
        within = all(low <= rate <= high for rate in (old, new))
        targets.judge(f"At {passing:g}: rate before and after {UPDATES} updates", measured, must, within)
        name = f"At {passing:g}: efficiency after them, over that before"
        targets.judge(name, f"{left / kept:.1%}", "Within a tenth", abs(left / kept - 1) <= 0.1)


ROWS: dict[str, Callable[[Targets], None]] = {"scores": scores, "bins": bins, "updates": updates}


def measure(rows: list[str]) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    targets = Targets()
    targets.start("Scores, bins and updates, simulated on test events")
    for name in rows:
        ROWS[name](targets)
    if targets.missed:
        sys.exit("\nMissed:\n" + "\n".join(targets.missed))


if __name__ == "__main__":
    measure(sys.argv[1:] or list(ROWS))
