"""The tasks on which phaze and its peer are compared."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

import waveform
from inputs import DATA, JETS
from kept import kept
from teachers import Events, Floats, outputs, overlap

MAGIC_TEST_EVENTS = 4000
Decisions = NDArray[np.int64]


@dataclass
class Task:
    """The teacher's winning class."""

    name: str
    teacher: Path
    build: Events
    test: Events
    # What `quality` gives.
    figure: ClassVar[str] = "Agreement"
    # The share of the build events that are to get the second of two classes, if the teacher does not say.
    pass_fraction: ClassVar[float | None] = None

    @property
    def classes(self) -> int:
        return self.probabilities(self.build[:1]).shape[1]

    def probabilities(self, events: Events) -> Floats:
        return outputs(self.teacher, events)

    def quality(self, events: Events, decisions: Decisions) -> float:
        """The share of `decisions`, with a bit for each class, that name the teacher's class and no other."""
        return float((decisions == 1 << self.probabilities(events).argmax(1)).mean())

    def lessons(self, events: Events) -> Events:
        """What the peer trains on, if it is given `events`."""
        return events

    def standardised(self, events: Events) -> Events:
        return (events - self.build.mean(0)) / self.build.std(0)


class Anomalies(Task):
    """The events whose score is among the highest hundredth of the build's."""

    figure = "Overlap"
    pass_fraction: ClassVar[float] = 0.01
    COPIES, TAIL, NOISE = 400_000, 0.1, 0.3

    def probabilities(self, events: Events) -> Floats:
        """The odds of passing are the score over the cut."""
        cut = np.quantile(outputs(self.teacher, self.build), 1 - self.pass_fraction)
        scores = outputs(self.teacher, events)
        return np.hstack([np.full_like(scores, cut), scores]) / (cut + scores)

    def quality(self, events: Events, decisions: Decisions) -> float:
        return float(overlap(outputs(self.teacher, events)[:, 0], decisions == 2).mean())

    def lessons(self, events: Events) -> Events:
        """Adds copies from the tail, which are moved and pushed outward. phaze has the teacher label copies too."""
        rng, scores, middle = np.random.default_rng(0), outputs(self.teacher, events)[:, 0], events.mean(0)
        tail = rng.choice(events[scores > np.quantile(scores, 1 - self.TAIL)], self.COPIES)
        moves = rng.uniform(0, self.NOISE, (self.COPIES, 1)) * events.std(0) * rng.standard_normal(tail.shape)
        copies = middle + (tail - middle) * rng.uniform(0.9, 1.3, (self.COPIES, 1)) + moves
        return np.vstack([events, copies]).astype(np.float32)


class Particles(Task):
    """The winning class of a teacher that reads a list of particles, and gives logits."""

    def probabilities(self, events: Events) -> Floats:
        logits = outputs(self.teacher, events)
        weights = np.exp(logits - logits.max(1, keepdims=True))
        return weights / weights.sum(1, keepdims=True)

    def standardised(self, events: Events) -> Events:
        """All particles get one scale, and padding stays zero."""
        return events / self.build.std((0, 1))


def jet_tagging() -> Task:
    return Task("Jets", JETS / "tagger.onnx", np.load(JETS / "sim_build.npy"), np.load(JETS / "sim_test.npy"))


def magic() -> Task:
    events = np.loadtxt(DATA / "magic/magic04.csv", np.float32, delimiter=",", skiprows=1, usecols=range(10))
    test, build = np.split(np.random.default_rng(0).permutation(events), [MAGIC_TEST_EVENTS])
    return Task("MAGIC", DATA / "magic/mlp_sklearn.onnx", build, test)


def waveforms() -> Task:
    teacher = kept("teacher", ["waveform", waveform.HIDDEN], waveform.train_teacher) / "teacher.onnx"
    return Task("Waveforms", teacher, waveform.pulses(120_000, 0)[0], waveform.pulses(40_000, 1)[0])


def anomalies() -> Task:
    light = np.load(JETS / "sim_build.npy")[np.load(JETS / "sim_build_labels.npy") < 2]
    return Anomalies("Anomalies", JETS / "autoencoder.onnx", light, np.load(JETS / "sim_test.npy"))


def particles() -> Task:
    build, test = (np.load(DATA / f"particles/{name}.npz")["x"].astype(np.float32) for name in ("build", "test"))
    return Particles("Particles", DATA / "particles/transformer.onnx", build, test)
