"""Exports small models of every architecture, with each framework's own exporter.

Usage: architectures.py FOLDER. The importer's tests hold the results, in import/onnx/tests/files/architectures.
Every model takes the same 24 features: six particles with four each, or an image of 4 by 3 with two channels.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from cases import outputs, tidy

RNG = np.random.default_rng(0)
PARTICLES = RNG.standard_normal((200, 6, 4)).astype(np.float32)
PARTICLES[:, :, 0] = np.exp(2 + PARTICLES[:, :, 0])
PARTICLES[np.arange(6) > RNG.integers(1, 6, (200, 1))] = 0
EVENTS = PARTICLES.reshape(200, 24)
THREE, TWO = EVENTS[:, 1:4].argmax(axis=1), (EVENTS[:, 1] + EVENTS[:, 10] > 0).astype(int)


class Transformer(nn.Module):
    """A class token, a padding mask and an encoder layer."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.token, self.last = nn.Linear(4, 8), nn.Parameter(torch.randn(1, 1, 8)), nn.Linear(8, 3)
        self.layer = nn.TransformerEncoderLayer(8, 2, 8, activation="gelu", batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        padding = nn.functional.pad(x[:, :, 0] == 0, (1, 0))
        tokens = self.embed(torch.cat([torch.log1p(x[:, :, :1]), x[:, :, 1:]], dim=2))
        tokens = torch.cat([self.token.expand(x.shape[0], -1, -1), tokens], dim=1)
        return torch.softmax(self.last(self.layer(tokens, src_key_padding_mask=padding)[:, 0]), dim=1)


class DeepSet(nn.Module):
    """Momentum fractions, angles, an embedding, and masked pools."""

    def __init__(self) -> None:
        super().__init__()
        self.kind, self.each, self.last = nn.Embedding(3, 2), nn.Linear(6, 6), nn.Linear(12, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pt, eta, phi, charge = x.unbind(dim=2)
        real = (pt > 0).unsqueeze(2)
        made = [pt / pt.sum(1, keepdim=True), torch.log(pt.clamp(min=1e-6)), (eta**2 + phi**2) ** 0.5, torch.cos(phi)]
        each = nn.functional.silu(self.each(torch.cat([torch.stack(made, 2), self.kind(charge.sign().long() + 1)], 2)))
        pools = [(each * real).sum(1) / real.sum(1), each.masked_fill(~real, -torch.inf).amax(1)]
        return torch.sigmoid(self.last(torch.cat(pools, dim=1))).squeeze(1)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer, self.last = nn.GRU(4, 4, batch_first=True), nn.Linear(4, 3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.last(self.layer(x)[0][:, -1])
        return logits


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        down = [
            nn.Conv2d(2, 4, 3, padding=1, padding_mode="circular"),
            nn.GroupNorm(2, 4),
            nn.AdaptiveAvgPool2d((2, 3)),
        ]
        self.layers = nn.Sequential(*down, nn.PReLU(4), nn.Upsample(scale_factor=(2, 1)), nn.ConvTranspose2d(4, 2, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return ((self.layers(x) - x) ** 2).flatten(1).mean(1)


def pytorch(folder: Path) -> None:
    """The old exporter fixes the batch at the example's, and the new one leaves it open."""
    models: list[nn.Module] = [Transformer(), DeepSet(), Recurrent(), Autoencoder()]
    for model in models:
        example = (torch.from_numpy(EVENTS[:2].reshape((2, 2, 4, 3) if isinstance(model, Autoencoder) else (2, 6, 4))),)
        name = type(model).__name__.lower()
        torch.onnx.export(model.eval(), example, folder / f"script_{name}.onnx", dynamo=False, opset_version=14)
        path = folder / f"dynamo_{name}.onnx"
        torch.onnx.export(model, example, path, dynamic_shapes=({0: "batch"},), dynamo=True, external_data=False)


def quantised(folder: Path) -> None:
    from brevitas import nn as qnn
    from brevitas.export import export_onnx_qcdq, export_qonnx
    from onnxruntime.quantization import CalibrationDataReader, QuantFormat, quantize_static

    images = torch.from_numpy(EVENTS.reshape(-1, 2, 4, 3))
    first = [qnn.QuantIdentity(bit_width=8), qnn.QuantConv2d(2, 4, 2, weight_bit_width=4), nn.BatchNorm2d(4)]
    model = nn.Sequential(*first, qnn.QuantReLU(bit_width=4), nn.MaxPool2d(2), nn.Flatten(), qnn.QuantLinear(4, 3))
    model(images)
    export_onnx_qcdq(model.eval(), images[:1], str(folder / "brevitas_qcdq.onnx"), dynamo=False)
    export_qonnx(model, images[:1], str(folder / "brevitas_qonnx.onnx"), dynamo=False)

    class Reader(CalibrationDataReader):  # type: ignore[misc]
        def __init__(self) -> None:
            self.batches = iter([{"x": image[None].numpy()} for image in images])

        def get_next(self) -> Any:
            return next(self.batches, None)

    plain = nn.Sequential(nn.Conv2d(2, 4, 2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(4, 3))
    with tempfile.NamedTemporaryFile() as file:
        torch.onnx.export(plain, (images[:1],), file.name, input_names=["x"], dynamo=False)
        for form in QuantFormat:
            quantize_static(file.name, folder / f"runtime_{form.name.lower()}.onnx", Reader(), form, per_channel=True)


def keras(folder: Path) -> None:
    os.environ["KERAS_BACKEND"] = "torch"
    from keras import Input, Model, layers

    image, particles = Input((4, 3, 2)), Input((6, 4))
    maps = layers.SeparableConv2D(4, 2, padding="same", activation="selu")(layers.ZeroPadding2D(1)(image))
    maps = layers.BatchNormalization()(layers.MaxPooling2D(2, padding="same")(maps))
    tokens = layers.BatchNormalization()(layers.Conv1D(4, 1, activation="gelu")(particles))
    tokens = layers.GlobalAveragePooling1D()(layers.MultiHeadAttention(2, 2)(tokens, tokens) + tokens)
    for name, given, last in [("cnn", image, layers.Flatten()(maps)), ("attention", particles, tokens)]:
        model = Model(given, layers.Dense(3, activation="softmax")(last))
        model(EVENTS.reshape(-1, *given.shape[1:]))
        model.export(folder / f"keras_{name}.onnx", format="onnx")


def classical(folder: Path) -> None:
    import lightgbm
    import onnxmltools
    import xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from skl2onnx import to_onnx
    from sklearn import ensemble, linear_model, naive_bayes, preprocessing
    from sklearn.pipeline import make_pipeline

    small: dict[str, Any] = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
    scaled = [preprocessing.MaxAbsScaler(), preprocessing.Normalizer()]
    models = {
        "forest": (ensemble.RandomForestClassifier(**small), TWO),
        "extra_trees": (make_pipeline(preprocessing.StandardScaler(), ensemble.ExtraTreesClassifier(**small)), THREE),
        "boosting": (ensemble.GradientBoostingClassifier(**small), TWO),
        "adaboost": (ensemble.AdaBoostClassifier(n_estimators=4, random_state=0), TWO),
        "regression": (ensemble.GradientBoostingRegressor(**small), EVENTS[:, 0]),
        "bayes": (naive_bayes.GaussianNB(), THREE),
        "normalised": (make_pipeline(*scaled, linear_model.LogisticRegression()), THREE),
    }
    exported = {f"sklearn_{name}": to_onnx(model.fit(EVENTS, y), EVENTS[:1]) for name, (model, y) in models.items()}
    types = [("x", FloatTensorType([None, 24]))]
    for name, y in [("binary", TWO), ("classes", THREE)]:
        exported[f"xgboost_{name}"] = onnxmltools.convert_xgboost(
            xgboost.XGBClassifier(**small).fit(EVENTS, y), "", types
        )
        boosted = lightgbm.LGBMClassifier(**small, verbose=-1).fit(EVENTS, y)
        exported[f"lightgbm_{name}"] = onnxmltools.convert_lightgbm(boosted, "", types)
    for name, model in exported.items():
        onnx.save(model, folder / f"{name}.onnx")


def main(folder: Path) -> None:
    torch.manual_seed(0)
    for export in [pytorch, quantised, keras, classical]:
        export(folder)
    np.save(folder / "events.npy", EVENTS)
    for path in folder.glob("*.onnx"):
        tidy(path)
        np.save(path.with_suffix(".outputs.npy"), outputs(path, EVENTS, batch=2 if "script" in path.name else 1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
