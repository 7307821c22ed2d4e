"""Exports tiny networks with PyTorch, Brevitas, Keras and scikit-learn, as their users would.

Usage: exporters.py FOLDER. The importer's tests hold the results, in import/onnx/tests/files.
"""

import os
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cases import save, tidy

EVENTS = np.random.default_rng(0).standard_normal((64, 6)).astype(np.float32)
EXAMPLE = (torch.from_numpy(EVENTS[:2]),)


class Residual(nn.Module):
    """Scaling, a view, batch normalisation, dropout and a skip connection."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(6, 20), nn.BatchNorm1d(20), nn.ReLU(), nn.Dropout(0.1))
        self.block = nn.Sequential(nn.Linear(20, 16), nn.LeakyReLU(0.1), nn.Linear(16, 20))
        self.last = nn.Linear(20, 3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        stream = self.first((x.view(x.size(0), -1) - 0.5) / 2)
        return torch.softmax(self.last(stream + self.block(stream)), dim=1)


def pytorch(folder: Path) -> None:
    model, images = Residual(), (EXAMPLE[0].reshape(2, 2, 3),)
    model(torch.from_numpy(EVENTS))
    model.eval()
    torch.onnx.export(model, images, folder / "torch_dynamo.onnx", dynamic_shapes=({0: "batch"},), dynamo=True)
    torch.onnx.export(
        model, images, folder / "torch_script.onnx", input_names=["x"], dynamic_axes={"x": {0: "batch"}}, dynamo=False
    )


def brevitas(folder: Path) -> None:
    from brevitas import nn as qnn
    from brevitas.export import export_qonnx

    model = nn.Sequential(
        qnn.QuantIdentity(bit_width=8),
        qnn.QuantLinear(6, 12, weight_bit_width=4),
        nn.BatchNorm1d(12),
        qnn.QuantReLU(bit_width=4),
        qnn.QuantLinear(12, 3, weight_bit_width=4),
    )
    model(torch.from_numpy(EVENTS))
    export_qonnx(model.eval(), EXAMPLE[0][:1], str(folder / "brevitas.onnx"), dynamo=False)


def keras(folder: Path) -> None:
    os.environ["KERAS_BACKEND"] = "torch"
    from keras import Input, Sequential, layers

    scaling = layers.Normalization(mean=0.5, variance=2.0)
    hidden = [layers.Dense(8), layers.BatchNormalization(), layers.ReLU()]
    model = Sequential([Input((6,)), scaling, *hidden, layers.Dense(3, activation="softmax")])
    model(EVENTS)
    model.export(folder / "keras3.onnx", format="onnx")


def scikit_learn(folder: Path) -> None:
    from skl2onnx import to_onnx
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

    three, two = np.array(["b", "c", "top"])[EVENTS[:, :3].argmax(axis=1)], (EVENTS[:, 0] > 0).astype(int)
    pipelines = {
        "sklearn_named": (make_pipeline(MinMaxScaler(), PCA(4), MLPClassifier((8,), random_state=0)), three),
        "sklearn_binary": (make_pipeline(RobustScaler(), MLPClassifier((8, 4), random_state=0)), two),
        "sklearn_linear": (make_pipeline(StandardScaler(), LogisticRegression()), two),
    }
    for name, (pipeline, labels) in pipelines.items():
        (folder / f"{name}.onnx").write_bytes(to_onnx(pipeline.fit(EVENTS, labels), EVENTS[:1]).SerializeToString())


def main(folder: Path) -> None:
    torch.manual_seed(0)
    for export in [pytorch, brevitas, keras, scikit_learn]:
        export(folder)
    for path in folder.glob("*.onnx"):
        tidy(path)
        save(path, EVENTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
