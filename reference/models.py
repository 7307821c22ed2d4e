"""Writes the cases on which phaze's importer is compared with onnxruntime and the qonnx package.

Usage: models.py operators|quantisers FOLDER, models.py data FOLDER DATA, or models.py outputs FOLDER
for models that are already there with their events.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx.numpy_helper import from_array

from cases import Floats, save

RNG = np.random.default_rng(0)

# Each graph maps x, of shape [N, 6], to y. The constants are those of `write`.
OPERATORS = {
    ("scaling", 17): """
        a = Sub(x, v) b = Div(a, p) c = Gemm<alpha=0.5, beta=2.0, transB=1>(b, A, v) d = Mul(v, c)
        e = BatchNormalization(d, v, p, v, p) f = Relu(e) g = BatchNormalization(f, p, v, v, p)
        h = Sub(v, g) i = Neg(h) j = MatMul(i, C) y = LogSoftmax(j)""",
    ("residual", 17): """
        a = MatMul(x, A) b = Relu(a) c = Gemm(b, B, v) d = Add(c, x) e = MatMul(d, B) f = Relu(e)
        g = MatMul(f, A) h = Sum(d, g, b) y = MatMul(h, C)""",
    ("branches", 17): """
        a, b = Split<axis=1>(x) c = Relu(a) d = Abs(b) e = Concat<axis=-1>(d, c) f = Mean(e, x) y = MatMul(f, C)""",
    ("piecewise", 17): """
        a = MatMul(x, A) b = LeakyRelu<alpha=0.2>(a) c = MatMul(b, B) d = PRelu(c, v) e = Clip(d, zero, one)
        f = Gemm(e, A, v) g = Max(v, f) h = MatMul(g, B) i = Min(h, p) y = MatMul(i, C)""",
    ("plumbing", 18): """
        s = Shape<end=1>(x) t = Constant<value_ints=[2, -1]>() u = Concat<axis=0>(s, t) a = Reshape(x, u)
        b = Transpose<perm=[0, 2, 1]>(a) c = Flatten(b) m = Constant<value_ints=[-1]>()
        n = Constant<value_ints=[-99]>() d = Slice(c, m, n, m, m) k = Constant<value_ints=[5, 0, -2, 1, 1, 3]>()
        e = Gather<axis=1>(d, k) f = Unsqueeze(e, m) g = MatMul(A, f) h = Squeeze(g, m) i = Dropout(h)
        r = Sqrt(p) q = Reciprocal(r) j = Mul(i, q) l = Relu(j) y = MatMul(l, C)""",
    ("old_opset", 9): """
        a = Unsqueeze<axes=[1]>(x) b = MatMul(a, A) c = Clip<min=0.0, max=6.0>(b) d = Squeeze<axes=[1]>(c)
        e = MatMul(d, B) f = Slice<starts=[1], ends=[5], axes=[1]>(e) y = Softmax(f)""",
}
MODES = ["ROUND", "HALF_EVEN", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"]


def normal(*shape: int) -> Floats:
    return RNG.standard_normal(shape).astype(np.float32)


def write(path: Path, opset: int, body: str, events: Floats, **extra: float) -> None:
    """Saves a case. Every constant is a multiple of 1/8, so that ties are common."""
    body = body.replace(")", ") ").replace("Q.", "qonnx.custom_op.general.")
    imports = f'<ir_version: 8, opset_import: ["": {opset}, "qonnx.custom_op.general": 1]>'
    model = onnx.parser.parse_model(f"{imports} case (float[1, 6] x) => (float[1, K] y) {{ {body} }}")
    constants = {"A": normal(6, 6), "B": normal(6, 6), "C": normal(6, 3), "v": normal(6), "p": abs(normal(6)) + 0.5}
    values = {name: np.round(8 * value) / 8 for name, value in constants.items()} | {"zero": 0, "one": 1} | extra
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        from_array(np.array(values[name], np.float32), name) for name in sorted(used & set(values))
    )
    onnx.save(model, path)
    save(path, events)


def quantisers(folder: Path) -> None:
    """Every rounding mode with every pair of flags, on the input, weights and hidden values."""
    events = (np.round(normal(1000, 6) * 16) / 16).astype(np.float32)
    for mode, signed, narrow in itertools.product(MODES, [0, 1], [0, 1]):
        quant = f'Q.Quant<signed={signed}, narrow={narrow}, rounding_mode="{mode}">'
        weights = f'Q.IntQuant<signed=1, narrow={narrow}, rounding_mode="{mode}">'
        body = (
            f"a = {quant}(x, quarter, zero, four) W = {weights}(A, quarter, zero, four) b = Gemm(a, W, v)"
            f"c = {quant}(b, half, zero, four) d = MatMul(c, B) e = Relu(d) f = {quant}(e, half, zero, four)"
            "y = MatMul(f, C)"
        )
        write(folder / f"exact_{mode}_{signed}{narrow}.onnx", 13, body, events, quarter=0.25, half=0.5, four=4)
    quant = 'Q.Quant<signed=1, narrow=0, rounding_mode="ROUND">'
    bodies = {
        "exact_bipolar": f"""
            a = Q.BipolarQuant(x, half) W = Q.BipolarQuant(A, one) b = MatMul(a, W) c = {quant}(b, one, zero, one)
            y = MatMul(c, C)""",
        "exact_residual": f"""
            a = {quant}(x, half, zero, four) b = MatMul(a, A) c = Relu(b) d = {quant}(c, half, zero, four)
            e = MatMul(d, B) f = Add(e, a) g = {quant}(f, one, zero, four) y = MatMul(g, C)""",
        "exact_zero_point": f"""
            a = {quant}(x, half, one, four) W = {quant}(A, half, one, four) b = MatMul(a, W) c = Relu(b)
            d = {quant}(c, half, one, four) y = MatMul(d, C)""",
    }
    for name, body in bodies.items():
        write(folder / f"{name}.onnx", 13, body, events, half=0.5, four=4)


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
    for name, events in cases.items():
        path = folder / f"{Path(name).name}.onnx"
        path.write_bytes((root / f"{name}.onnx").read_bytes())
        save(path, events, repaired(path) if "_bn_" in name else None)


def main(group: str, folder: Path) -> None:
    if group == "operators":
        for (name, opset), body in OPERATORS.items():
            write(folder / f"{name}.onnx", opset, body, normal(300, 6))
    elif group == "quantisers":
        quantisers(folder)
    elif group == "data":
        data(folder, Path(sys.argv[3]))
    else:
        for path in folder.glob("*.onnx"):
            save(path, np.load(path.with_suffix(".events.npy")).astype(np.float32))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
