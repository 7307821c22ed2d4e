"""The classification tasks on which phaze and its peer are compared."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from inputs import DATA, JETS

Events = NDArray[np.float32]
MAGIC_TEST_EVENTS = 4000


@dataclass
class Task:
    name: str
    teacher: Path
    build: Events
    test: Events

    @property
    def classes(self) -> int:
        return self.probabilities(self.build[:1]).shape[1]

    def probabilities(self, events: Events) -> NDArray[np.float64]:
        """The teacher's, by onnxruntime."""
        session = onnxruntime.InferenceSession(self.teacher)
        rows = session.run(None, {session.get_inputs()[0].name: events})[-1]
        # scikit-learn's models give a dictionary of classes for each event.
        return np.array([list(row.values()) for row in rows] if isinstance(rows, list) else rows, float)

    def agreement(self, events: Events, decisions: NDArray[np.int64]) -> float:
        """The share of `decisions`, with a bit for each class, that name the teacher's class and no other."""
        return float((decisions == 1 << self.probabilities(events).argmax(1)).mean())


def jet_tagging() -> Task:
    return Task("Jets", JETS / "tagger.onnx", np.load(JETS / "sim_build.npy"), np.load(JETS / "sim_test.npy"))


def magic() -> Task:
    events = np.loadtxt(DATA / "magic/magic04.csv", np.float32, delimiter=",", skiprows=1, usecols=range(10))
    test, build = np.split(np.random.default_rng(0).permutation(events), [MAGIC_TEST_EVENTS])
    return Task("MAGIC", DATA / "magic/mlp_sklearn.onnx", build, test)
