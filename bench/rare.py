"""Synthetic events of which one in 10,000 is signal, and the best possible teacher for them."""

from pathlib import Path

import numpy as np

from teachers import Events, write_dense

FEATURES, SIGNAL_SHARE = 16, 1e-4
# Both classes are unit Gaussians. The signal's lies five standard deviations out, most of that along a few features.
DIRECTION = (-0.75) ** np.arange(FEATURES)
SHIFT = (5 * DIRECTION / np.linalg.norm(DIRECTION)).astype(np.float32)


def events(count: int, seed: int, signal_share: float = SIGNAL_SHARE) -> Events:
    rng = np.random.default_rng(seed)
    drawn = rng.standard_normal((count, FEATURES), np.float32)
    drawn[rng.choice(count, round(signal_share * count), replace=False)] += SHIFT
    return drawn


def write_teacher(path: Path) -> None:
    """A model whose output is the probability that an event is signal."""
    bias = np.array([np.log(SIGNAL_SHARE / (1 - SIGNAL_SHARE)) - SHIFT @ SHIFT / 2], np.float32)
    write_dense([[SHIFT[:, None], bias]], "Sigmoid", path)
