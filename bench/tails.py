"""Real trigger tasks on test events: tight rates, rare signals, anomaly scores and particles.

usage: tails.py [ROW...]
The exit status is 1 if a figure misses what it must be. All settings are the defaults, apart from the `[[bit]]`s.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

import fpga
import rare
from builds import Built, Given, build, decide, retune
from inputs import DATA, JETS, WORK
from measure import phaze
from open_flow import Part
from physics import TOP_BIT
from targets import Estimate, Targets, resampled, run_rows, share
from teachers import Events, cut, outputs, overlap

TAGGER, AUTOENCODER, TRANSFORMER = JETS / "tagger.onnx", JETS / "autoencoder.onnx", DATA / "particles/transformer.onnx"
LABELLED: dict[str, Given] = {"events": JETS / "sim_build.npy", "labels": JETS / "sim_build_labels.npy"}
# The labels below this one are those of gluons and quarks.
TOP = 2
# For each passing share, the efficiency over the teacher's that is a must, and the aim.
TOP_TARGETS = {1e-2: (0.95, 0.99), 1e-3: (0.85, 0.97), 3e-4: (0.75, 0.95)}
UPDATES, UPDATE_EVENTS = 20, 1000
ANOMALY_SHARE = 0.01


def jets(sample: str) -> tuple[Events, NDArray[np.int64]]:
    return np.load(JETS / f"sim_{sample}.npy"), np.load(JETS / f"sim_{sample}_labels.npy").astype(np.int64)


def particle_jets(sample: str) -> tuple[Events, NDArray[np.int64]]:
    arrays = np.load(DATA / f"particles/{sample}.npz")
    return arrays["x"].astype(np.float32), arrays["label"].astype(np.int64)


def rate_bits(*shares: float) -> str:
    return "".join(f'[[bit]]\nname = "at{index}"\npass_fraction = {each}\n' for index, each in enumerate(shares))


def checked(targets: Targets, name: str, built: Built) -> Path:
    """Judges the command's own verdict and its time."""
    for problem in built.run.json["problems"]:
        targets.judge(f"{name}: the command's checks", problem, "Pass", False)
    targets.at_most(f"{name}: CPU time", built.run.cpu_seconds, "s", 300, 60)
    return built.trigger


def top_efficiency(passes: NDArray[np.bool_]) -> Estimate:
    """The efficiency for test tops, over the teacher's when it passes as many test gluons and quarks."""
    events, labels = jets("test")
    scores = outputs(TAGGER, events)[:, TOP]

    def ratio(drawn: NDArray[np.int64]) -> float:
        background, signal = drawn[labels[drawn] < TOP], drawn[labels[drawn] == TOP]
        return passes[signal].sum() / (scores[signal] > cut(scores[background], passes[background].sum())).sum()

    return resampled(ratio, len(labels))


def top(targets: Targets, passing: float, retuned: bool = False) -> None:
    name, (events, labels) = f"Top at {passing:g}" + ", by `retune` alone" * retuned, jets("test")
    if retuned:
        built = retune(build(model=TAGGER, **LABELLED).trigger, TOP_BIT.format(passing=passing), **LABELLED)
    else:
        built = build(TOP_BIT.format(passing=passing), model=TAGGER, **LABELLED)
    passes = decide(checked(targets, name, built), events)[1] == 1
    targets.rate(name, passes[labels < TOP], passing)
    targets.note(f"{name}: efficiency", f"{share(passes[labels == TOP]):.2%}")
    if retuned:
        targets.note(f"{name}: over the teacher's", f"{top_efficiency(passes):.2%}")
    else:
        targets.at_least(f"{name}: over the teacher's", top_efficiency(passes), *TOP_TARGETS[passing])


def updates(targets: Targets) -> None:
    """Some test jets update the tightest top trigger, one batch after another, and the others measure it."""
    events, labels = jets("test")
    trigger = build(TOP_BIT.format(passing=min(TOP_TARGETS)), model=TAGGER, **LABELLED).trigger
    voters, others = np.split(np.random.default_rng(0).permutation(len(events)), [UPDATES * UPDATE_EVENTS])
    tops = events[others[labels[others] == TOP]]
    passes = [decide(trigger, tops)[1] == 1]
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        for index, batch in enumerate(np.split(voters, UPDATES)):
            np.save(Path(scratch, "batch.npy"), events[batch])
            phaze("update", trigger, "--events", Path(scratch, "batch.npy"), "--out", Path(scratch, str(index)))
            trigger = Path(scratch, str(index))
            passes.append(decide(trigger, tops)[1] == 1)
    worst = max(passes[1:], key=lambda after: abs(after.mean() - passes[0].mean()))
    ratio = resampled(lambda drawn: worst[drawn].sum() / max(passes[0][drawn].sum(), 1), len(tops))
    name = f"Efficiency after the worst of {UPDATES} updates, over that before"
    targets.judge(name, f"{ratio:.1%}", "Within a tenth", abs(ratio.value - 1) <= 0.1)


def rare_teacher() -> Path:
    rare.write_teacher(WORK / "rare.onnx")
    return WORK / "rare.onnx"


def kept_signal(
    targets: Targets, name: str, built: Built, signal: Events, scores: NDArray[np.float64], bit: int
) -> None:
    """`signal` are the signal events that the teacher keeps, and `scores` say how clearly."""
    hit, decision = decide(checked(targets, name, built), signal[np.argsort(-scores)])
    passes = decision >> bit & 1 == 1
    targets.at_least(f"{name}: share of the teacher's kept", share(passes), 0.95, 0.99)
    targets.at_least(f"{name}: of its clearest tenth", share(passes[: len(passes) // 10]), 0.99, 1)
    targets.note(f"{name}: misses among the teacher's", f"{share(~hit):.2%}")


def rare_signal(targets: Targets) -> None:
    name, teacher, signal = "Synthetic signal at 1 in 10,000", rare_teacher(), rare.events(20_000, 1, signal_share=1)
    built, signal = build(model=teacher, events=rare.events(500_000, 0)), signal[outputs(teacher, signal)[:, 0] > 0.5]
    kept_signal(targets, name, built, signal, (signal @ rare.SHIFT).astype(float), 0)
    # Firing on everything would keep the signal too.
    background = rare.events(1_000_000, 2, signal_share=0)
    own, full = decide(built.trigger, background)[1].sum(), (outputs(teacher, background) > 0.5).sum()
    targets.note(f"{name}: passing of {len(background):,} background events", f"{own:,}; the teacher passes {full:,}")


def rare_tops(targets: Targets) -> None:
    (events, labels), (test, truth) = jets("build"), jets("test")
    light = events[labels < TOP]
    built = build(model=TAGGER, events=np.vstack([light, events[labels == TOP][: round(1e-4 * len(light))]]))
    scores = outputs(TAGGER, test)
    chosen = (truth == TOP) & (scores.argmax(1) == TOP)
    kept_signal(targets, "Tops at 1 in 10,000", built, test[chosen], scores[chosen, TOP], TOP)


def scaled_autoencoder(factor: float) -> Path:
    model = onnx.load(AUTOENCODER)
    model.graph.initializer.append(numpy_helper.from_array(np.array(factor, np.float32), "factor"))
    model.graph.node.append(helper.make_node("Mul", [model.graph.output[0].name, "factor"], ["scaled"]))
    model.graph.output[0].name = "scaled"
    onnx.save(model, WORK / "autoencoder.onnx")
    return WORK / "autoencoder.onnx"


def anomaly_trigger(by: str = "model", factor: float = 1) -> Built:
    events, labels = jets("build")
    light, model = events[labels < TOP], AUTOENCODER if factor == 1 else scaled_autoencoder(factor)
    teacher: Given = model if by == "model" else outputs(model, light).astype(np.float32)
    return build(rate_bits(ANOMALY_SHARE), events=light, **{by: teacher})


def anomalies(targets: Targets, by: str, factor: float) -> None:
    name, (events, labels) = f"Autoencoder by `--{by}`" + f", times {factor:,}" * (factor != 1), jets("test")
    passes = decide(checked(targets, name, anomaly_trigger(by, factor)), events)[1] == 1
    scores, light = outputs(AUTOENCODER, events)[:, 0], labels < TOP
    targets.rate(name, passes[light], ANOMALY_SHARE)
    must = 0.8 if by == "model" else 0.72
    chosen = scores > cut(scores[light], passes[light].sum())
    targets.at_least(f"{name}: overlap, at the same rate of g and q", share(passes[chosen]), must, 0.92)
    targets.at_least(f"{name}: overlap, at the same rate of all jets", share(overlap(scores, passes)), must, 0.92)


def particle_trigger() -> Built:
    return build(model=TRANSFORMER, events=particle_jets("build")[0])


def particles(targets: Targets) -> None:
    (events, labels), trigger = particle_jets("test"), checked(targets, "Particles", particle_trigger())
    (hit, decision), full = decide(trigger, events), outputs(TRANSFORMER, events).argmax(1)
    targets.at_least("Particles: accuracy", share(decision == 1 << labels), 0.7, 0.725)
    targets.note("Particles: the teacher's accuracy", f"{share(full == labels):.2%}")
    targets.note("Particles: agreement", f"{share(decision == 1 << full):.2%}")
    targets.note("Particles: misses", f"{share(~hit):.3%}")


def boosted(targets: Targets) -> None:
    """Each particle of the test tops has three times its pT."""
    events, labels = particle_jets("test")
    tops = events[labels == TOP] * np.array([3, 1, 1], np.float32)
    (hit, decision), full = decide(particle_trigger().trigger, tops), outputs(TRANSFORMER, tops).argmax(1)
    targets.note("Tops boosted threefold: misses", f"{share(~hit):.2%}")
    targets.note(
        "Tops boosted threefold: share of the teacher's kept", f"{share(decision[full == TOP] == 1 << TOP):.2%}"
    )


def trees(targets: Targets) -> None:
    trigger, events = checked(targets, "Trees", build(model=JETS / "bdt.onnx", **LABELLED)), jets("test")[0]
    agrees = decide(trigger, events)[1] == 1 << outputs(JETS / "bdt.onnx", events).argmax(1)
    targets.at_least("Trees: agreement", share(agrees), 0.955, 0.97)


def routed(targets: Targets, name: str, trigger: Callable[[], Built], must: float, aim: float) -> None:
    design = fpga.route(trigger().trigger, Part.FAST)
    targets.at_most(f"{name}: latency, routed on the ECP5", design.latency_ns, "ns", must, aim)
    targets.note(f"{name}: size, with the shell", f"{design.luts:,} LUT sites, {design.block_rams} block RAMs")


def ten_million(targets: Targets) -> None:
    shares = (1e-2, 1e-3, 1e-4)
    small, large = (build(rate_bits(*shares), model=rare_teacher(), events=rare.events(10**n, n)) for n in (6, 7))
    decisions = decide(checked(targets, "Ten million events", large), rare.events(10**6, 0))[1]
    for bit, passing in enumerate(shares):
        targets.rate(f"Ten million events, at {passing:g}", decisions >> bit & 1 == 1, passing)
    targets.note("Ten million events: peak memory", f"{large.run.megabytes:,} MB")
    targets.at_most("CPU time over that for one million", large.run.cpu_seconds / small.run.cpu_seconds, "times", 10)
    targets.at_most("Peak memory over that for one million", large.run.megabytes / small.run.megabytes, "times", 10)


ROWS: dict[str, Callable[[Targets], None]] = {
    **{f"top-{passing:g}": partial(top, passing=passing) for passing in TOP_TARGETS},
    **{f"retuned-{passing:g}": partial(top, passing=passing, retuned=True) for passing in TOP_TARGETS},
    "updates": updates,
    "rare": rare_signal,
    "rare-tops": rare_tops,
    "anomalies": partial(anomalies, by="model", factor=1),
    "anomalies-x1000": partial(anomalies, by="model", factor=1000),
    "scores": partial(anomalies, by="scores", factor=1),
    "scores-x1000": partial(anomalies, by="scores", factor=1000),
    "particles": particles,
    "boosted": boosted,
    "trees": trees,
    "ten-million": ten_million,
    "anomalies-routed": partial(routed, name="Autoencoder", trigger=anomaly_trigger, must=50, aim=25),
    "particles-routed": partial(routed, name="Particles", trigger=particle_trigger, must=75, aim=50),
}


def measure(rows: list[str]) -> None:
    run_rows("Real trigger tasks, simulated on test events", ROWS, rows)


if __name__ == "__main__":
    measure(sys.argv[1:] or list(ROWS))
