"""Synthetic events on which no default was tuned, and a small dense teacher for them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from teachers import Events, write_dense

FEATURES, CLASSES, HIDDEN = 22, 4, (96, 48)
# Each class is two Gaussian blobs in a space of a few causes, which the features mix, each in units of its own.
CAUSES, NOISE = 6, 0.3
_rng = np.random.default_rng(0)
CENTRES, MIXING = 1.3 * _rng.standard_normal((2 * CLASSES, CAUSES)), _rng.standard_normal((CAUSES, FEATURES))
UNITS = 10 ** _rng.uniform(-1, 1, FEATURES)


def draw(count: int, seed: int) -> tuple[Events, NDArray[np.int32]]:
    """Events and their labels."""
    rng = np.random.default_rng(seed)
    blobs = rng.integers(len(CENTRES), size=count, dtype=np.int32)
    causes = CENTRES[blobs] + rng.standard_normal((count, CAUSES))
    events = UNITS * (causes @ MIXING + NOISE * rng.standard_normal((count, FEATURES)))
    return events.astype(np.float32), blobs % CLASSES


def write_teacher(path: Path) -> None:
    """The hidden layers are random, and the last is fitted by least squares."""
    rng, (values, labels), layers = np.random.default_rng(1), draw(20_000, 2), []
    for width in HIDDEN:
        weights = rng.standard_normal((values.shape[1], width)) / values.std(0)[:, None] / values.shape[1] ** 0.5
        layers.append([weights, -(values @ weights).mean(0)])
        values = np.maximum(values @ weights + layers[-1][1], 0)
    fit = np.linalg.lstsq(np.c_[values, np.ones(len(values))], 8 * np.eye(CLASSES)[labels])[0]
    write_dense(
        [[part.astype(np.float32) for part in layer] for layer in (*layers, [fit[:-1], fit[-1]])], "Softmax", path
    )
