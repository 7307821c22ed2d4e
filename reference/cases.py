"""Saves a model's outputs, from onnxruntime or the qonnx package, for the importer's tests.

A case is `NAME.onnx`, `NAME.events.npy` and `NAME.outputs.npy`.
"""

import warnings
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime

Floats = npt.NDArray[np.float32]

onnxruntime.set_default_logger_severity(4)
warnings.filterwarnings("ignore", "Some old-style domain")


def runtime_outputs(model: onnx.ModelProto, events: Floats, batch: int = 256) -> Floats:
    """The last output of onnxruntime, for a model with one input that can take a `batch` of so many events."""
    constants = {tensor.name for tensor in model.graph.initializer}
    [features] = [value for value in model.graph.input if value.name not in constants]
    shape = [-1] + [dim.dim_value for dim in features.type.tensor_type.shape.dim[1:]]
    for value in [features, *model.graph.output]:
        for dim in value.type.tensor_type.shape.dim[:1]:
            dim.dim_param = "batch"
    del model.graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    rows = []
    for start in range(0, len(events), batch):
        output = session.run(None, {features.name: events[start : start + batch].reshape(shape)})[-1]
        rows += [list(row.values()) for row in output] if isinstance(output, list) else list(output)
    return np.array(rows, dtype=np.float32).reshape(len(events), -1)


def qonnx_outputs(path: Path, events: Floats) -> Floats:
    """The outputs of the qonnx package, before any Softmax."""
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx
    from qonnx.transformation.change_batchsize import ChangeBatchSize
    from qonnx.transformation.infer_shapes import InferShapes
    from qonnx.util.cleanup import cleanup_model

    model = cleanup_model(ModelWrapper(str(path)))
    model = model.transform(ChangeBatchSize(len(events))).transform(InferShapes())
    name, last = model.graph.input[0].name, model.graph.node[-1]
    context = execute_onnx(model, {name: events.reshape(model.get_tensor_shape(name))}, return_full_exec_context=True)
    outputs: Floats = context[last.input[0] if last.op_type == "Softmax" else last.output[0]]
    return outputs.reshape(len(events), -1).astype(np.float32)


def outputs(path: Path, events: Floats, stand_in: onnx.ModelProto | None = None, batch: int = 256) -> Floats:
    """The outputs of the model at `path`. onnxruntime runs `stand_in`, if there is one."""
    model = stand_in or onnx.load(path)
    quantised = any(node.op_type.endswith("Quant") for node in model.graph.node)
    return qonnx_outputs(path, events) if quantised else runtime_outputs(model, events, batch)


def save(path: Path, events: Floats, stand_in: onnx.ModelProto | None = None) -> None:
    """Completes the case whose model is at `path`."""
    np.save(path.with_suffix(".events.npy"), events)
    np.save(path.with_suffix(".outputs.npy"), outputs(path, events, stand_in))


def tidy(path: Path) -> None:
    """Removes the source paths that PyTorch records, and the shapes that can be inferred."""
    model = onnx.load(path, load_external_data=False)
    del model.graph.value_info[:]
    for part in [model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())
