"""How fast the C++ emulator runs."""

import tempfile
from pathlib import Path

import numpy as np

from inputs import WORK, fresh_jets, jets
from measure import ROOT, row, run, table

EVENTS = 1_000_000
BUILDS = {"-O2": ["-O2"], "-O2, sanitized": ["-O2", "-fsanitize=undefined", "-fno-sanitize-recover"]}


def emulator() -> None:
    sources = jets() / "emulator"
    table("The emulator, in million jets a second", "Built with", "Alone", "example.cpp, which parses text")
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        work = Path(folder)
        events = np.load(fresh_jets(EVENTS, 4, work))
        events.tofile(work / "events.bin")
        np.savetxt(work / "events.txt", events, "%.9g")
        for name, flags in BUILDS.items():
            for source in (ROOT / "bench/emulator.cpp", sources / "example.cpp"):
                run("c++", "-std=c++17", "-Wall", "-Werror", *flags, "-I", sources, source, "-o", work / source.stem)
            alone = run(work / "emulator", stdin=work / "events.bin").json[0]
            example = EVENTS / run(work / "example", stdin=work / "events.txt").cpu_seconds
            row(name, f"{alone / 1e6:.2f}", f"{example / 1e6:.2f}")
