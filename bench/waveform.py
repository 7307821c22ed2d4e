"""Breiman's waveforms: pulses of three kinds in 21 noisy samples, and a dense teacher for them."""

import os
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np
from numpy.typing import NDArray

from teachers import write_dense

SAMPLES, CLASSES, HIDDEN = 21, 3, (128, 128, 64)


def pulses(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Events and their labels. Each class mixes two of three triangles in a random proportion, and adds unit noise."""
    rng = np.random.default_rng(seed)
    triangles = np.maximum(6 - abs(np.arange(SAMPLES) - np.array([[6], [14], [10]])), 0)
    labels, share = rng.integers(CLASSES, size=count), rng.random((count, 1))
    first, second = triangles[np.array([[0, 0, 1], [1, 2, 2]])[:, labels]]
    return (share * first + (1 - share) * second + rng.standard_normal((count, SAMPLES))).astype(np.float32), labels


def train_teacher(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    layers = [*(keras.layers.Dense(width, "relu") for width in HIDDEN), keras.layers.Dense(CLASSES, "softmax")]
    model = keras.Sequential([keras.Input((SAMPLES,)), *layers])
    rate = keras.optimizers.schedules.CosineDecay(2e-3, 2000)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", steps_per_execution=50)
    model.fit(*pulses(512 * 2000, 2), 512, shuffle=False, verbose=0)
    write_dense([layer.get_weights() for layer in layers], "Softmax", folder / "teacher.onnx")
