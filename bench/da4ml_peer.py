"""Compiles a student of HGQ2's with da4ml, from its inputs to its decision."""

import operator
from dataclasses import dataclass
from functools import reduce
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from da4ml.codegen import RTLModel
from da4ml.converter import trace_model
from da4ml.trace import FixedVariable, FixedVariableArray, HWConfig, comb_trace, to_pipeline
from da4ml.trace.ops import quantize
from da4ml.types import CombLogic
from numpy.typing import NDArray

import hgq_peer
from kept import kept
from teachers import Events

# da4ml counts one unit of delay for each adder, and may not add depth to save adders.
ADDERS = HWConfig(1, -1, -1)
FASTEST = {"hard_dc": 0}


@dataclass
class Compiled:
    logic: CombLogic
    # The sign, integer and fraction bits of each input.
    formats: NDArray[np.int64]
    # The module `top`: one stage between registers, which has the least latency.
    verilog: Path

    @classmethod
    def read(cls, folder: Path) -> "Compiled":
        return cls(CombLogic.load(folder / "logic.json"), np.load(folder / "formats.npy"), folder / "src")

    def decisions(self, events: Events) -> NDArray[np.int64]:
        """A bit for each class, by da4ml's exact model. Inputs saturate as they enter their formats, like phaze's."""
        bits = self.logic.predict(quantize(events.astype(float), *self.formats, "SAT", "TRN").reshape(len(events), -1))
        return bits.astype(np.int64) @ (1 << np.arange(bits.shape[1]))


def winners(logits: list[Any]) -> list[FixedVariable]:
    """An arg-max that is one adder deep: all pairs are compared at once. A tie may go either way, which saves a negation."""
    wins: list[list[FixedVariable]] = [[] for _ in logits]
    for first, second in combinations(range(len(logits)), 2):
        lead: FixedVariable = logits[second] - logits[first]
        wins[first].append(lead.msb_mux(1, 0, zt_sensitive=False))
        wins[second].append(lead.msb_mux(0, 1, zt_sensitive=False))
    return [reduce(operator.and_, each) for each in wins]


def write(student: Path, events: Events, cut: float, folder: Path) -> None:
    model = hgq_peer.load(student)
    sign, whole, fraction = formats = np.array(model.layers[0].iq.quantizer.kif, np.int64)[:, 0]
    # An input that training has pruned needs a bit all the same, which nothing reads.
    inputs = FixedVariableArray.from_kif(sign, whole, np.maximum(fraction, -whole), ADDERS, solver_options=FASTEST)
    outputs = trace_model(model, ADDERS, FASTEST, inputs=inputs)[1]
    # A single logit is set against the cut.
    cuts = int(len(outputs) == 1)
    bits = winners([cut] * cuts + [outputs[index] for index in range(len(outputs))])
    logic = comb_trace(inputs, FixedVariableArray(np.array(bits)))
    logic.save(folder / "logic.json")
    np.save(folder / "formats.npy", formats)
    RTLModel(to_pipeline(logic, max(logic.latency) + 1, retiming=False), "top", folder).write()

    logits = np.pad(model(events), ((0, 0), (cuts, 0)), constant_values=cut)
    untied = (logits == logits.max(1, keepdims=True)).sum(1) == 1
    same = Compiled.read(folder).decisions(events) == 1 << logits.argmax(1)
    assert same[untied].all(), f"da4ml's logic is not the network of {student}"


def compiled(student: Path, events: Events, cut: float) -> Compiled:
    """`student` as logic, which is checked against Keras on `events`. A single logit fires from `cut` up."""
    inputs = [student.read_bytes(), cut, ADDERS, FASTEST, version("da4ml")]
    return Compiled.read(kept("logic", inputs, lambda folder: write(student, events, cut, folder)))
