"""Exports small quantised students, with their frameworks' own outputs.

Usage: students.py FOLDER. The importer's tests hold the results, in import/onnx/tests/files/students.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from cases import outputs, tidy

# Every value lies on the grid of a 12-bit port, and many on a tie of a coarser quantiser.
EVENTS = (np.round(np.random.default_rng(0).standard_normal((500, 12)) * 96) / 64).astype(np.float32)


def hgq2(folder: Path) -> None:
    """A dense network and a deep set, each value of which has a width of its own."""
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    from hgq.config import QuantizerConfig, QuantizerConfigScope
    from hgq.layers import QDense, QSum
    from hgq.utils import trace_minmax

    keras.utils.set_random_seed(0)
    with QuantizerConfigScope(place="datalane", default_q_type="kif", f0=4):
        saturating = QuantizerConfig("kif", "datalane", i0=2, overflow_mode="SAT")
        dense = [keras.Input((12,)), QDense(10, "relu", iq_conf=saturating), QDense(3)]
        deep_set = [keras.Input((4, 3)), QDense(5, "relu"), QSum(axes=1, scale=0.5), QDense(6, "relu"), QDense(3)]
    for name, layers in [("hgq2_dense", dense), ("hgq2_set", deep_set)]:
        model = keras.Sequential(layers)
        for weight in model.trainable_weights:
            weight.assign(weight + keras.random.normal(weight.shape) * (0.3 if weight.name == "bias" else 0.8))
        events = EVENTS.reshape(-1, *model.input_shape[1:])
        # The other events make some values wrap.
        trace_minmax(model, events[:50])
        np.save(folder / f"{name}.outputs.npy", keras.ops.convert_to_numpy(model(events)))
        model.export(str(folder / f"{name}.onnx"), format="onnx", verbose=False)
        tidy(folder / f"{name}.onnx")


def brevitas(folder: Path) -> None:
    """Scales that are powers of two, a skip connection, and logits that stay as wide as they come."""
    from brevitas import nn as qnn
    from brevitas import quant
    from brevitas.export import export_qonnx

    def linear(inputs: int, neurons: int) -> nn.Module:
        kinds = {"weight_quant": quant.Int8WeightPerTensorFixedPoint, "bias_quant": quant.Int16Bias}
        return qnn.QuantLinear(inputs, neurons, weight_bit_width=5, **kinds)

    class Residual(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.port = qnn.QuantIdentity(quant.Int8ActPerTensorFixedPoint, return_quant_tensor=True)
            relus = [qnn.QuantReLU(quant.Uint8ActPerTensorFixedPoint, return_quant_tensor=True) for _ in range(2)]
            self.first, self.second = nn.Sequential(linear(12, 8), relus[0]), relus[1]
            self.inner, self.last = linear(8, 8), linear(8, 4)

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            hidden = self.first(self.port(x))
            return self.last(self.second(self.inner(hidden) + hidden.value))

    model, path = Residual(), folder / "brevitas_residual.onnx"
    model(torch.from_numpy(EVENTS))
    export_qonnx(model.eval(), torch.from_numpy(EVENTS[:1]), str(path), dynamo=False)
    tidy(path)
    np.save(path.with_suffix(".outputs.npy"), outputs(path, EVENTS))


def runtime(folder: Path) -> None:
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    class Reader(CalibrationDataReader):  # type: ignore[misc]
        def __init__(self) -> None:
            self.batches = iter([{"x": event[None]} for event in EVENTS[:50]])

        def get_next(self) -> Any:
            return next(self.batches, None)

    plain = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 3))
    path = folder / "runtime_dense.onnx"
    with tempfile.NamedTemporaryFile() as file:
        torch.onnx.export(plain, (torch.from_numpy(EVENTS[:1]),), file.name, input_names=["x"], dynamo=False)
        quantize_static(file.name, path, Reader(), per_channel=True)
    tidy(path)
    np.save(path.with_suffix(".outputs.npy"), outputs(path, EVENTS))


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    np.save(out / "events.npy", EVENTS)
    torch.manual_seed(0)
    for export in [brevitas, runtime, hgq2]:
        export(out)
