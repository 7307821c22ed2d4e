"""Distils a teacher with HGQ2. One training, in which the price of a bit rises, gives a front of students."""

import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np
from hgq.config import LayerConfigScope, QuantizerConfig, QuantizerConfigScope
from hgq.layers import QDense, QSum
from hgq.utils import trace_minmax
from hgq.utils.sugar import BetaScheduler

from kept import kept
from tasks import Task
from teachers import Events

HELD_OUT_SHARE = 0.1
BATCH, BATCHES_PER_EPOCH = 512, 1000
# A sum over objects is shifted, which costs nothing, so that it starts out as large as other values.
POOLING_SCALE = 1 / 16


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    # HGQ2's price of a bit operation in each round. A round ends at a low learning rate, with a student.
    betas: tuple[float, ...]
    epochs_per_round: int
    # The first round starts from random weights, and is this many times as long.
    first_round: int = 3
    learning_rate: float = 1e-2
    temperature: float = 0.3
    # An event is drawn in proportion to the teacher's doubt about it, plus this.
    least_weight: float = 0.05
    # Layers that are applied to each object. Their outputs are added over the objects, before `hidden`.
    each_object: tuple[int, ...] = ()

    def __str__(self) -> str:
        return "-".join(map(str, [*self.each_object, *(["sum"] if self.each_object else []), *self.hidden]))


def training_events(task: Task) -> Events:
    """The build events without those that a user would hold out to choose among students. phaze holds out more."""
    return np.random.default_rng(0).permutation(task.build)[int(HELD_OUT_SHARE * len(task.build)) :]


def network(shape: tuple[int, ...], recipe: Recipe, classes: int) -> keras.Model:
    """Values are truncated, since rounding would cost an adder in each layer. Two classes share one logit."""
    with (
        QuantizerConfigScope(place=("weight", "bias"), default_q_type="kbi", b0=7, i0=2, overflow_mode="SAT_SYM"),
        QuantizerConfigScope(place="datalane", default_q_type="kif", f0=6, round_mode="TRN"),
        LayerConfigScope(enable_ebops=True, beta0=0),
    ):
        saturating = QuantizerConfig("kif", "datalane", i0=3, overflow_mode="SAT")
        first, *others = *recipe.each_object, *recipe.hidden
        layers = [QDense(first, "relu", iq_conf=saturating), *(QDense(width, "relu") for width in others)]
        if recipe.each_object:
            layers.insert(len(recipe.each_object), QSum(axes=1, scale=POOLING_SCALE))
        return keras.Sequential([keras.Input(shape), *layers, QDense(classes if classes > 2 else 1)])


def train(task: Task, recipe: Recipe, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    events = task.lessons(training_events(task))
    targets = task.probabilities(events) ** (1 / recipe.temperature)
    targets = (targets / targets.sum(1, keepdims=True)).astype(np.float32)
    weights = recipe.least_weight + 1 - targets.max(1).astype(float)
    events, classes = task.standardised(events), targets.shape[1]
    loss = keras.losses.CategoricalCrossentropy if classes > 2 else keras.losses.BinaryCrossentropy
    targets = targets if classes > 2 else targets[:, 1:]

    model, rng = network(events.shape[1:], recipe, classes), np.random.default_rng(0)
    rounds = np.array([recipe.first_round] + [1] * (len(recipe.betas) - 1)) * recipe.epochs_per_round
    model.compile(keras.optimizers.Adam(), loss(from_logits=True), steps_per_execution=50)
    for index, (beta, epochs) in enumerate(zip(recipe.betas, rounds, strict=True)):
        for progress in (np.arange(epochs) + 0.8) / epochs:
            model.optimizer.learning_rate = recipe.learning_rate * (1 + np.cos(np.pi * progress)) / 2
            drawn = rng.choice(len(events), BATCH * BATCHES_PER_EPOCH, p=weights / weights.sum())
            price = BetaScheduler(lambda _, beta=beta: beta)
            model.fit(events[drawn], targets[drawn], BATCH, shuffle=False, verbose=0, callbacks=[price])
        # Hidden values wrap, so they get the integer bits that the training events need.
        trace_minmax(model, events, batch_size=16 * BATCH)
        model.save(folder / f"{index}.keras")


def students(task: Task, recipe: Recipe) -> list[Path]:
    """A Keras file for each of the recipe's betas."""
    inputs = [task.teacher.read_bytes(), task.build.tobytes(), recipe, HELD_OUT_SHARE, BATCH, BATCHES_PER_EPOCH]
    folder = kept("training", [*inputs, version("hgq2")], lambda folder: train(task, recipe, folder))
    return [folder / f"{index}.keras" for index in range(len(recipe.betas))]


def load(student: Path) -> keras.Model:
    return keras.models.load_model(student, compile=False)


def cut(task: Task, student: Path) -> float:
    """The value of a single logit from which the second class is chosen. A rate is set on the build events."""
    if task.pass_fraction is None:
        return 0
    logits = np.array(load(student)(task.standardised(task.build)))
    return float(np.quantile(logits, 1 - task.pass_fraction, method="higher"))
