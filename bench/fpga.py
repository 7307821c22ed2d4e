"""phaze's triggers on the ECP5."""

import json
import shutil
from pathlib import Path

from inputs import JETS, TAGGER, built, jets
from kept import kept
from measure import TIMES, phaze, row, table
from open_flow import Part, Routed, place_and_route, tool


def triggers() -> None:
    """`phaze synth` on the jets, with each engine."""
    estrin = built("estrin", *TAGGER, "--events", JETS / "sim_build.npy", "--fingerprint", "estrin")
    keys = ("latency_cycles", "clock_mhz", "fmax_mhz", "cautious_fmax_mhz", "latency_ns", "luts", "block_rams", "seed")
    table("Routed triggers", "Trigger", *keys, "Netlist", *TIMES)
    for trigger in (jets(), estrin):
        done = phaze("synth", trigger)
        netlist = "{mismatches} mismatches in {events} events".format_map(done.json["netlist"])
        row(trigger.name, *(f"{done.json[key]:.5g}" for key in keys), netlist, done)


def synthesise(trigger: Path, folder: Path) -> None:
    shutil.copytree(trigger, folder / "trigger")
    (folder / "result.json").write_text(phaze("synth", folder / "trigger", "--skip-netlist-check").output)


def route_plain(sources: Path, folder: Path) -> None:
    """The steps that docs/synthesis.md gives for plain grade 8."""
    shutil.copytree(sources, folder, dirs_exist_ok=True)
    [pins] = folder.glob("*_ecp5.lpf")
    tool("yosys", folder, "-q", "-s", "synth.ys")
    place_and_route(folder, Part.PLAIN, ["--json", "design.json", "--lpf", pins.name], ["--lpf", "clocks.lpf"])


def route(trigger: Path, part: Part) -> Routed:
    """A trigger from a kept folder, in its shell. It gets no credit for a clock above its own."""
    synthesised = kept("synth", [trigger.parent.name], lambda folder: synthesise(trigger, folder))
    result = json.loads((synthesised / "result.json").read_text())
    fmax = result["fmax_mhz"]
    if part is Part.PLAIN:
        sources = synthesised / "trigger/synth/ecp5-5g-evn"
        plain = kept("plain", [synthesised.name], lambda folder: route_plain(sources, folder))
        fmax = json.loads((plain / "report.json").read_text())["fmax"]["$glbnet$clk"]["achieved"]
    return Routed(
        1000 * result["latency_cycles"] / min(fmax, result["clock_mhz"]), result["luts"], result["block_rams"]
    )
