"""Triggers on the ECP5, and phaze's Verilog beside da4ml's through the same Yosys and nextpnr."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from da4ml.types import CombLogic

import da4ml_peer
from inputs import JETS, TAGGER, WORK, built, jets
from measure import BUILD, ROOT, TIMES, phaze, row, run, table

SCRIPTS = {"phaze's": (ROOT / "constraints/ecp5.ys").read_text(), "stock": "synth_ecp5"}
NEXTPNR = (ROOT / "constraints/ecp5-nextpnr.txt").read_text().split()
# How long Yosys and nextpnr may each take for one design.
LIMIT_SECONDS = 1200
# An early exit up to its logits: narrowing, the hidden layer and the outputs. da4ml has nothing like the code.
HEAD_LAYERS = 3


@dataclass
class Design:
    """The module `top`, with registers on its inputs and outputs."""

    generator: str
    stages: int
    script: str
    folder: Path


def tool(name: str, folder: Path, *arguments: str) -> bool:
    """Runs a program of the open flow, and says whether it succeeded in time."""
    program = shutil.which(name) or Path(sys.executable).with_name(f"yowasp-{name}")
    with suppress(subprocess.SubprocessError), (folder / f"{name}.log").open("w") as log:
        subprocess.run([program, *arguments], cwd=folder, check=True, stdout=log, stderr=log, timeout=LIMIT_SECONDS)
        return True
    return False


def implement(design: Design, route: bool) -> list[object]:
    """The design's latency at the highest clock that it meets, and its LUT sites."""
    folder = design.folder
    files = " ".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*.v")))
    script = f"read_verilog -defer {files}\nhierarchy -top top\n{SCRIPTS[design.script]}\nwrite_json top.json\n"
    (folder / "run.ys").write_text(script)
    if not tool("yosys", folder, "-s", "run.ys"):
        return ["Yosys did not finish", "-"]
    options = [*NEXTPNR, "--out-of-context", "--json", "top.json", "--report", "report.json", "--freq", "100"]
    if not tool("nextpnr-ecp5", folder, *options, *([] if route else ["--no-route"])):
        return ["nextpnr did not finish", "-"]
    log = (folder / "nextpnr-ecp5.log").read_text().splitlines()
    fmax = float([line for line in log if "Max frequency" in line][-1].split("': ")[1].split()[0])
    luts = json.loads((folder / "report.json").read_text())["utilization"]["TRELLIS_COMB"]["used"]
    return [f"{1000 * design.stages / fmax:.1f} ns, {'routed' if route else 'placed'}", luts]


def compare(title: str, designs: list[Design], route: bool) -> None:
    table(title, "Generator", "Stages", "Yosys script", "Latency", "LUT sites")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for design, result in zip(designs, pool.map(lambda design: implement(design, route), designs), strict=True):
            row(design.generator, design.stages, design.script, *result)


def empty_folder(name: str) -> Path:
    shutil.rmtree(WORK / name, ignore_errors=True)
    (WORK / name).mkdir(parents=True)
    return WORK / name


def by_da4ml(name: str, logic: CombLogic, stages: int, script: str) -> Design:
    folder = empty_folder(f"{name}/da4ml-{stages}-{script[:5]}")
    return Design("da4ml", da4ml_peer.write(logic, stages, folder), script, folder / "src")


def same_weights() -> None:
    """Both generators on the jets' early exit, from its inputs to its logits."""
    file = jets() / "early_exit.json"
    network = json.loads(file.read_text())["network"]
    logic, designs = da4ml_peer.early_exit(network["inputs"], network["layers"][:HEAD_LAYERS]), []
    for stages in (1, 2, 3):
        folder = empty_folder(f"same-weights/phaze-{stages}")
        run(BUILD / "examples/network_verilog", file, HEAD_LAYERS, stages, folder)
        designs.append(Design("phaze", stages, "phaze's", folder))
        designs += [by_da4ml("same-weights", logic, stages, script) for script in SCRIPTS]
    compare("The same weights", designs, route=True)


def whole_model() -> None:
    """da4ml on the whole quantised tagger, which is too dense to route."""
    logic, classes = da4ml_peer.qonnx(JETS / "tagger_qonnx.onnx", np.load(JETS / "sim_test.npy"))
    accuracy = (classes == np.load(JETS / "sim_test_labels.npy")).mean()
    designs = [by_da4ml("whole-model", logic, stages, "phaze's") for stages in (2, 3)]
    compare(f"The whole tagger, with an accuracy of {accuracy:.2%}", designs, route=False)


def triggers() -> None:
    """`phaze synth` on the jets, with each engine."""
    estrin = built("estrin", *TAGGER, "--events", JETS / "sim_build.npy", "--fingerprint", "estrin")
    keys = ("latency_cycles", "clock_mhz", "fmax_mhz", "latency_ns", "luts", "block_rams", "seed")
    table("Routed triggers", "Trigger", *keys, "Netlist", *TIMES)
    for trigger in (jets(), estrin):
        done = phaze("synth", trigger)
        netlist = "{mismatches} mismatches in {events} events".format_map(done.json["netlist"])
        row(trigger.name, *(f"{done.json[key]:.5g}" for key in keys), netlist, done)
