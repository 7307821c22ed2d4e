"""Reading ROOT files, against uproot alone.

Run alone, it is the peer: root_files.py FILE COLUMNS reads those columns into arrays, a part at a time.
"""

import sys
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

FLAT = [f"x{index}" for index in range(16)]
SELECTIONS = {"16 numbers": ",".join(FLAT), "10 jets by 2": "Jet_pt[:10],Jet_eta[:10]"}
CLUSTER = 100_000


def peer(path: str, columns: str) -> None:
    names = [column.removesuffix("[:10]") for column in columns.split(",")]
    for part in uproot.open(path)["Events"].iterate(names, step_size=CLUSTER):
        fields = [part[name] for name in names]
        padded = [field if field.ndim == 1 else ak.fill_none(ak.pad_none(field, 10, clip=True), 0) for field in fields]
        np.stack([ak.to_numpy(field) for field in padded], axis=-1)


def write(path: Path, kind: str, events: int) -> None:
    rng = np.random.default_rng(0)
    counts = rng.poisson(6, CLUSTER)
    part = {name: rng.normal(size=CLUSTER).astype(np.float32) for name in FLAT}
    for name in ("Jet_pt", "Jet_eta"):
        part[name] = ak.unflatten(rng.exponential(30, counts.sum()).astype(np.float32), counts)
    with uproot.recreate(path) as file:
        make = file.mktree if kind == "TTree" else file.mkrntuple
        tree = make("Events", {name: ak.type(values).content for name, values in part.items()})
        for _ in range(events // CLUSTER):
            tree.extend(part)


def root_files(sizes: tuple[int, ...] = (500_000, 2_000_000)) -> None:
    from inputs import WORK
    from measure import phaze, row, run, table

    title = "ROOT files: the CPU time of `inspect`, and of uproot alone"
    table(title, "File", "Columns", "Events", "phaze", "uproot", "Ratio", "Peak memory", "uproot's")
    single = {"PHAZE_PYTHON": sys.executable, "OPENBLAS_NUM_THREADS": "1"}
    for kind in ("TTree", "RNTuple"):
        for events in sizes:
            with tempfile.TemporaryDirectory(dir=WORK) as work:
                write(path := Path(work) / "events.root", kind, events)
                for name, columns in SELECTIONS.items():
                    ours = phaze("inspect", path, "--columns", columns, env=single)
                    theirs = run(sys.executable, Path(__file__), path, columns, env=single)
                    own, alone = ours.cpu_seconds, theirs.cpu_seconds
                    memory = (f"{done.megabytes} MB" for done in (ours, theirs))
                    row(kind, name, f"{events:,}", f"{own:.2f} s", f"{alone:.2f} s", f"{own / alone:.2f}", *memory)


if __name__ == "__main__":
    peer(*sys.argv[1:])
