"""Writes the cases on which phaze's importer is compared with onnxruntime and the qonnx package.

Usage: models.py operators|quantisers FOLDER, models.py data FOLDER DATA, or models.py outputs FOLDER
for models that are already there with their events.
"""

import itertools
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnx.parser
from onnx.numpy_helper import from_array

from cases import Floats, runtime_outputs, save
from operators import DENSE, GRAPHS

RNG = np.random.default_rng(0)

MODES = ["ROUND", "HALF_EVEN", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"]


def normal(*shape: int) -> Floats:
    return RNG.standard_normal(shape).astype(np.float32)


def constant(name: str) -> npt.NDArray[Any]:
    """The constant that `name` spells, as operators.py explains. Weights are multiples of 1/8, so ties are common."""
    kind, *words = name.split("_")
    numbers = [float(word.replace("m", "-").replace("p", ".")) for word in words]
    if kind in "WP":
        weights = np.round(8 * normal(*map(int, numbers))) / 8
        return abs(weights) + 0.5 if kind == "P" else weights / (4 if weights.size > 100 else 1)
    return np.array(numbers if kind == "I" else numbers[0], np.float32 if kind == "F" else np.int64)


def write(path: Path, opset: int, body: str, events: Floats) -> None:
    """Saves a case."""
    body = body.replace(")", ") ").replace("Q.", "qonnx.custom_op.general.").replace("M.", "ai.onnx.ml.")
    trees = 5 if "TreeEnsemble<" in body else 3
    imports = f'<ir_version: 10, opset_import: ["": {opset}, "ai.onnx.ml": {trees}, "qonnx.custom_op.general": 1]>'
    constants = {name: from_array(constant(name), name) for name in re.findall(r"\b[WPISF]_\w+", body)}

    def parsed(ending: str) -> onnx.ModelProto:
        signature = f"(float[1, {events.shape[1]}] x) => (float[1, K] y)"
        model = onnx.parser.parse_model(f"{imports} case {signature} {{ {body} {ending} }}")
        model.graph.initializer.extend(constants.values())
        return model

    ending = ""
    if not re.search(r"\by =", body):
        size = runtime_outputs(parsed("y = Flatten(t)"), events[:1]).size
        constants["last"] = from_array(normal(size, 3) / np.float32(size**0.5), "last")
        ending = "flat = Flatten(t) y = MatMul(flat, last)"
    onnx.save(parsed(ending), path)
    save(path, events)


def operators(folder: Path) -> None:
    events = normal(600, 24)
    # The first of six tokens is never padding.
    events[:, 0] = abs(events[:, 0]) * RNG.integers(2, size=len(events))
    for prefix, graphs in [("dense_", DENSE), ("", GRAPHS)]:
        for (name, opset), body in graphs.items():
            write(folder / f"{prefix}{name}.onnx", opset, body, events)


def quantisers(folder: Path) -> None:
    """Every rounding mode with every pair of flags, on the input, weights and hidden values."""
    events = (np.round(normal(1000, 6) * 16) / 16).astype(np.float32)
    for mode, signed, narrow in itertools.product(MODES, [0, 1], [0, 1]):
        quant = f'Q.Quant<signed={signed}, narrow={narrow}, rounding_mode="{mode}">'
        weights = f'Q.IntQuant<signed=1, narrow={narrow}, rounding_mode="{mode}">'
        body = (
            f"a = {quant}(x, F_0p25, F_0, F_4) W = {weights}(W_6_6, F_0p25, F_0, F_4) b = Gemm(a, W, W_6)"
            f"c = {quant}(b, F_0p5, F_0, F_4) d = MatMul(c, W_6_6) e = Relu(d) f = {quant}(e, F_0p5, F_0, F_4)"
            "y = MatMul(f, W_6_3)"
        )
        write(folder / f"exact_{mode}_{signed}{narrow}.onnx", 13, body, events)
    quant = 'Q.Quant<signed=1, narrow=0, rounding_mode="ROUND">'
    bodies = {
        "exact_bipolar": f"""
            a = Q.BipolarQuant(x, F_0p5) W = Q.BipolarQuant(W_6_6, F_1) b = MatMul(a, W) c = {quant}(b, F_1, F_0, F_1)
            y = MatMul(c, W_6_3)""",
        "exact_residual": f"""
            a = {quant}(x, F_0p5, F_0, F_4) b = MatMul(a, W_6_6) c = Relu(b) d = {quant}(c, F_0p5, F_0, F_4)
            e = MatMul(d, W_6_6) f = Add(e, a) g = {quant}(f, F_1, F_0, F_4) y = MatMul(g, W_6_3)""",
        "exact_zero_point": f"""
            a = {quant}(x, F_0p5, F_1, F_4) W = {quant}(W_6_6, F_0p5, F_1, F_4) b = MatMul(a, W) c = Relu(b)
            d = {quant}(c, F_0p5, F_1, F_4) y = MatMul(d, W_6_3)""",
    }
    for name, body in bodies.items():
        write(folder / f"{name}.onnx", 13, body, events)


def repaired(path: Path) -> onnx.ModelProto:
    """A model without the axis juggling around BatchNormalization that onnxruntime refuses."""
    model = onnx.load(path)
    for node in model.graph.node:
        if node.op_type in ["Transpose", "Squeeze", "Unsqueeze"]:
            node.op_type = "Identity"
        kept = [attribute for attribute in node.attribute if attribute.name in ["epsilon", "transB"]]
        del node.attribute[:]
        node.attribute.extend(kept)
    del model.graph.value_info[:]
    model.opset_import[0].version = 13
    return model


def data(folder: Path, root: Path) -> None:
    """The outside models, on their own test events or else on random ones."""
    pixels = np.load(root / "mnist/mnist.npz")["x_test"].reshape(-1, 784).astype(np.float32)
    jets = np.load(root / "jets/sim_test.npy")
    magic = np.loadtxt(root / "magic/magic04.csv", np.float32, delimiter=",", skiprows=1, usecols=range(10))
    cases = {
        "jets/tagger": jets,
        "jets/tagger_qonnx": jets,
        "magic/mlp_sklearn": RNG.permutation(magic),
        "mnist/mlp_7m": pixels,
        "mnist/TFC_1W1A": pixels / 255,
        "mnist/TFC_2W2A": pixels / 255,
        "exports/kwsmlp_w3a3": 20 * normal(8000, 490),
        "exports/unsw_nb15-mlp-w2a2": np.sign(normal(8000, 600) - 0.5),
        "exports/bnn_model_fc_1layer": normal(8000, 3),
        "exports/two_layer_keras": normal(8000, 10),
        "exports/two_layer_pytorch": normal(8000, 10),
    }
    taggers = ["dense_big_keras", "three_layer_keras", "three_layer_pytorch"]
    cases |= {f"exports/{name}": jets for name in [*taggers, "three_layer_bn_keras", "three_layer_bn_pytorch"]}
    particles = np.load(root / "particles/test.npz")["x"].reshape(-1, 96).astype(np.float32)
    cases |= {"particles/transformer": particles, "particles/deepset": particles}
    cases |= {"mnist/cnn": pixels, "jets/bdt": jets, "jets/autoencoder": jets}
    for name, events in cases.items():
        path = folder / f"{Path(name).name}.onnx"
        path.write_bytes((root / f"{name}.onnx").read_bytes())
        save(path, events, repaired(path) if "_bn_" in name else None)


def main(group: str, folder: Path) -> None:
    if group == "operators":
        operators(folder)
    elif group == "quantisers":
        quantisers(folder)
    elif group == "data":
        data(folder, Path(sys.argv[3]))
    else:
        for path in folder.glob("*.onnx"):
            save(path, np.load(path.with_suffix(".events.npy")).astype(np.float32))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
