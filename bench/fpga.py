"""Routes phaze's Verilog and da4ml's through the same Yosys and nextpnr, on the ECP5.

usage: fpga.py same-weights TRIGGER [--stages 1 2 3]
       fpga.py whole-model QONNX EVENTS LABELS [--stages 1 2 3]
Prints a JSON line for each design. A design has registers on its inputs and outputs.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from da4ml.codegen import RTLModel
from da4ml.trace import FixedVariableArray, HWConfig, comb_trace, to_pipeline
from da4ml.types import CombLogic, Pipeline
from numpy.typing import NDArray
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = {"carry chains": (ROOT / "constraints/ecp5.ys").read_text(), "stock": "synth_ecp5"}
# The layers after the logits, which make the code. da4ml has no part like them.
CODE_LAYERS = 2
# da4ml counts one unit of delay for each adder, and may not add depth to save adders.
ADDERS = HWConfig(1, -1, -1)
FASTEST = {"hard_dc": 0}


def tool(name: str) -> str:
    return shutil.which(name) or str(Path(sys.executable).with_name(f"yowasp-{name}"))


def measure(folder: Path, script: str, stages: int, route: bool) -> dict[str, object]:
    """Implements the module `top` from the Verilog in `folder`."""
    files = " ".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*.v")))
    (folder / "run.ys").write_text(
        f"read_verilog -defer {files}\nhierarchy -top top\n{SCRIPTS[script]}\nwrite_json top.json\n"
    )
    subprocess.run([tool("yosys"), "-q", "-s", "run.ys"], cwd=folder, check=True, stdout=sys.stderr)
    options = (ROOT / "constraints/ecp5-nextpnr.txt").read_text().split()
    options += [
        "--out-of-context",
        "--json",
        "top.json",
        "--report",
        "report.json",
        "--freq",
        "100",
        "-l",
        "nextpnr.log",
    ]
    command = [tool("nextpnr-ecp5"), *options, *([] if route else ["--no-route"])]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    log = (folder / "nextpnr.log").read_text().splitlines()
    fmax = float([line for line in log if "Max frequency" in line][-1].split("': ")[1].split()[0])
    luts = json.loads((folder / "report.json").read_text())["utilization"]["TRELLIS_COMB"]["used"]
    basis = "routed" if route else "placed"
    return {"stages": stages, "script": script, basis: True, "latency_ns": round(1000 * stages / fmax, 1), "luts": luts}


def pipelined(logic: CombLogic, stages: int) -> Pipeline:
    """The most even split of `logic` into at most `stages` cycles."""
    cutoff = max(logic.latency) / stages
    while len((pipeline := to_pipeline(logic, cutoff, verbose=False)).solutions) > stages:
        cutoff += 0.5
    return pipeline


def measure_da4ml(logic: CombLogic, arguments: argparse.Namespace, facts: dict[str, object]) -> None:
    for stages in arguments.stages:
        pipeline = pipelined(logic, stages)
        for script in arguments.scripts:
            with tempfile.TemporaryDirectory() as folder:
                RTLModel(pipeline, "top", folder).write()
                result = measure(Path(folder) / "src", script, len(pipeline.solutions), arguments.route)
            print(json.dumps({"tool": "da4ml"} | facts | result), flush=True)


def same_weights(arguments: argparse.Namespace) -> None:
    """Both generators on one early exit, from its inputs to its logits."""
    network = json.loads((arguments.trigger / "early_exit.json").read_text())["network"]
    low, high = (np.array([bounds[end] for bounds in network["inputs"]], float) for end in ("lo", "hi"))
    inputs = FixedVariableArray.from_lhs(low, high, np.ones_like(low), ADDERS, solver_options=FASTEST)
    events = np.random.default_rng(0).integers(low / 8, high / 8, (1000, len(low))).astype(float)
    values, expected = inputs, events
    layers = network["layers"][:-CODE_LAYERS]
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
    if "phaze" in arguments.tools:
        for stages in arguments.stages:
            with tempfile.TemporaryDirectory() as folder:
                generator = [arguments.generator, arguments.trigger / "early_exit.json", str(len(layers))]
                subprocess.run([*generator, str(stages), folder], check=True)
                result = measure(Path(folder), "carry chains", stages, arguments.route)
            print(json.dumps({"tool": "phaze"} | result), flush=True)
    if "da4ml" in arguments.tools:
        measure_da4ml(logic, arguments, {})


def whole_model(arguments: argparse.Namespace) -> None:
    """da4ml on a QONNX chain of MatMul, Add, Relu and Quant, with inputs of ap_fixed<14,4>."""
    graph = onnx.load(arguments.model).graph
    known: dict[str, NDArray[np.float64]] = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    events = np.clip(np.floor(np.load(arguments.events).astype(float) * 1024), -8192, 8191) / 1024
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
    accuracy = float((logic.predict(events).argmax(1) == np.load(arguments.labels)).mean())
    measure_da4ml(logic, arguments, {"accuracy": accuracy})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    same, whole = commands.add_parser("same-weights"), commands.add_parser("whole-model")
    same.set_defaults(run=same_weights)
    same.add_argument("--place-only", dest="route", action="store_false")
    same.add_argument("trigger", type=Path)
    same.add_argument("--tools", nargs="+", default=["phaze", "da4ml"])
    same.add_argument("--generator", default=ROOT / "target/release/examples/network_verilog")
    whole.set_defaults(run=whole_model, route=False)
    for name in ("model", "events", "labels"):
        whole.add_argument(name, type=Path)
    for command in (same, whole):
        command.add_argument("--stages", nargs="+", type=int, default=[1, 3])
        command.add_argument("--scripts", nargs="+", default=list(SCRIPTS), choices=SCRIPTS)

    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
