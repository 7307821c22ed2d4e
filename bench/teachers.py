"""Small teachers, a teacher's own outputs by onnxruntime, and how well a selection follows them."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Events = NDArray[np.float32]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
BATCH = 4096


def outputs(model: Path, events: Events) -> Floats:
    """The model's last output, with a row for each event."""
    session = onnxruntime.InferenceSession(model)
    name, parts = session.get_inputs()[0].name, []
    for start in range(0, len(events), BATCH):
        rows = session.run(None, {name: events[start : start + BATCH]})[-1]
        # scikit-learn's models give a dictionary of classes for each event.
        parts.append(np.array([list(row.values()) for row in rows] if isinstance(rows, list) else rows, float))
    return np.concatenate(parts).reshape(len(events), -1)


def cut(scores: Floats, passing: int) -> float:
    """The score that `passing` of `scores` exceed."""
    return float(np.append(np.sort(scores)[::-1], -np.inf)[passing])


def overlap(scores: Floats, passes: Flags) -> Flags:
    """Of as many events with the highest `scores` as pass, which do pass."""
    return passes[np.argsort(-scores)[: passes.sum()]]


def write_dense(layers: list[list[Events]], last: str, path: Path) -> None:
    """Writes a model from each layer's weights and biases. ReLUs lie between them, and the operator `last` ends it."""
    constants: list[TensorProto] = []
    nodes, given = [], "events"
    for index, layer in enumerate(layers):
        names = [f"weights{index}", f"biases{index}"]
        constants += map(numpy_helper.from_array, layer, names)
        nodes.append(helper.make_node("Gemm", [given, *names], [f"sums{index}"]))
        given = f"layer{index}"
        nodes.append(helper.make_node(last if layer is layers[-1] else "Relu", [f"sums{index}"], [given]))
    ports = (("events", len(layers[0][0])), (given, len(layers[-1][1])))
    inputs, results = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width])] for name, width in ports)
    graph = helper.make_graph(nodes, path.stem, inputs, results, constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
