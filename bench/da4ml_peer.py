"""Gives networks to da4ml, and has it write their Verilog."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from da4ml.codegen import RTLModel
from da4ml.trace import FixedVariableArray, HWConfig, comb_trace, to_pipeline
from da4ml.types import CombLogic
from numpy.typing import NDArray
from onnx import numpy_helper

# da4ml counts one unit of delay for each adder, and may not add depth to save adders.
ADDERS = HWConfig(1, -1, -1)
FASTEST = {"hard_dc": 0}


def early_exit(ranges: list[dict[str, int]], layers: list[dict[str, Any]]) -> CombLogic:
    """The `layers` of an early_exit.json, whose inputs lie in `ranges`. The last layer's clamp is never reached."""
    low, high = (np.array([bounds[end] for bounds in ranges], float) for end in ("lo", "hi"))
    inputs = FixedVariableArray.from_lhs(low, high, np.ones_like(low), ADDERS, solver_options=FASTEST)
    events = np.random.default_rng(0).integers(low / 8, high / 8, (1000, len(low))).astype(float)
    values, expected = inputs, events
    for layer in layers:
        neurons = layer["neurons"]
        bias, multiplier, shift = (
            np.array([n[key] for n in neurons], float) for key in ("bias", "multiplier", "shift")
        )
        low, high = (np.array([n["clamp"][end] for n in neurons], float) for end in ("lo", "hi"))
        scale = multiplier / 2**shift
        weights = np.array(layer["weights"], float).reshape(len(neurons), -1).T * scale
        expected = np.clip(np.floor(expected @ weights + bias * scale), low, high)
        sums = values @ weights + bias * scale
        if (low == 0).all():
            sums = sums.relu()
        overflow = "WRAP" if layer is layers[-1] else "SAT"
        values = sums.quantize((low < 0).astype(int), np.log2(high + 1).astype(int), 0, overflow, "TRN")
    logic = comb_trace(inputs, values)
    assert (logic.predict(events) == expected).all(), "da4ml was given another network"
    return logic


def qonnx(model: Path, events: NDArray[np.float32]) -> tuple[CombLogic, NDArray[np.int64]]:
    """A chain of MatMul, Add, Relu and Quant with inputs of ap_fixed<14,4>, and its class for each of `events`."""
    graph = onnx.load(model).graph
    known: dict[str, NDArray[np.float64]] = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    ones = np.ones(events.shape[1], int)
    values = inputs = FixedVariableArray.from_kif(ones, 3 * ones, 10 * ones, ADDERS, solver_options=FASTEST)
    for node in graph.node:
        if node.op_type == "Quant":
            step, bits = float(known[node.input[1]]), int(known[node.input[3]])
            if node.input[0] in known:
                limit = 2 ** (bits - 1)
                known[node.output[0]] = step * np.clip(np.round(known[node.input[0]] / step), -limit, limit - 1)
            else:
                fraction = -int(np.log2(step))
                values = values.quantize(0, bits - fraction, fraction, "SAT", "RND")
        elif node.op_type == "MatMul":
            values = values @ known[node.input[1]]
        elif node.op_type == "Add":
            values = values + known[node.input[1]]
        elif node.op_type == "Relu":
            values = values.relu()
    logic = comb_trace(inputs, values)
    return logic, logic.predict(np.clip(np.floor(events.astype(float) * 1024), -8192, 8191) / 1024).argmax(1)


def write(logic: CombLogic, stages: int, folder: Path) -> int:
    """Writes the module `top`, split as evenly as it can be into at most `stages` cycles. Returns how many."""
    cutoff = max(logic.latency) / stages
    while len((pipeline := to_pipeline(logic, cutoff, verbose=False)).solutions) > stages:
        cutoff += 0.5
    RTLModel(pipeline, "top", folder).write()
    return len(pipeline.solutions)
