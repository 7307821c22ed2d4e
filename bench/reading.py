"""How fast each format of event file is read."""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import uproot
from pyarrow import csv, parquet

from measure import TIMES, phaze, row, table


def formats(events: Path, work: Path) -> None:
    """Saves the matrix in the npy file `events` in each format, with its library's defaults, and times `inspect`."""
    matrix = np.load(events)
    columns = pa.table({f"x{index}": column for index, column in enumerate(matrix.T)})

    def hdf5(path: Path, compression: str | None = None) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("events", data=matrix, compression=compression)

    def packed_csv(path: Path) -> None:
        with pa.CompressedOutputStream(str(path), "zstd") as file:
            csv.write_csv(columns, file)

    def root(path: Path) -> None:
        with uproot.recreate(path) as file:
            tree = file.mktree("Events", dict.fromkeys(columns.column_names, matrix.dtype))
            for start in range(0, len(matrix), 20_000):
                tree.extend(dict(zip(columns.column_names, matrix[start : start + 20_000].T, strict=True)))

    writers: dict[str, Callable[[Path], None]] = {
        "npy": lambda path: np.save(path, matrix),
        "npz": lambda path: np.savez(path, events=matrix),
        "CSV": lambda path: csv.write_csv(columns, path),
        "CSV with Zstandard": packed_csv,
        "Parquet": lambda path: parquet.write_table(columns, path),
        "HDF5": hdf5,
        "HDF5 with gzip": lambda path: hdf5(path, "gzip"),
        "ROOT": root,
    }
    title = f"Reading {len(matrix):,} events of {matrix.shape[1]} features"
    table(title, "Format", "File", *TIMES, "Million events a CPU-second")
    for name, write in writers.items():
        path = work / f"reading.{name.split()[0].lower()}"
        write(path)
        done, size = phaze("inspect", path), path.stat().st_size
        path.unlink()
        # GNU time counts in hundredths of a second.
        row(name, f"{size / 1e6:.0f} MB", done, f"{done.json['events'] / max(done.cpu_seconds, 0.01) / 1e6:.1f}")
