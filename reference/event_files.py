"""Writes the same events in every layout that phaze reads, with the libraries that users have.

Usage: event_files.py FOLDER ROWS [--frames]. `--frames` adds a pandas HDF5 file and needs PyTables.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd


def write(folder: Path, rows: int, frames: bool) -> None:
    """Row i holds (7 i + 13 j) % 101 / 4 - 10 in column j, class i % 3 and weight i % 5 - 1."""
    index = np.arange(rows)
    matrix = (7 * index[:, None] + 13 * np.arange(4)) % 101 / 4 - 10
    classes, weights = index % 3, index % 5 - 1.0
    names = np.array(["b", "c", "top"])[classes]
    columns = dict(zip(["pt", "eta", "phi", "mass"], matrix.T, strict=True))
    frame = pd.DataFrame({**columns, "label": names, "weight": weights}).astype({"eta": "float32"})
    frame.index = pd.Index(index[::-1] ** 2)
    records = np.rec.fromarrays(
        [*matrix.T, names.astype("S"), weights],
        dtype=np.dtype(list(zip(frame.columns, ["f8", "f2", ">f4", "f8", "S3", "i1"], strict=True)), align=True),
    )

    np.save(folder / "matrix.npy", matrix.astype(">f4"))
    np.save(folder / "fortran.npy", np.asfortranarray(matrix.reshape(rows, 2, 2)))
    np.save(folder / "records.npy", records)
    np.save(folder / "names.npy", names)
    np.save(folder / "one_hot.npy", np.eye(3, dtype=bool)[classes])
    np.savez(folder / "matrix.npz", x=np.asfortranarray(matrix), label=np.eye(3)[classes], weight=weights)
    np.savez_compressed(folder / "two.npz", train=np.asfortranarray(matrix), test=matrix[::-1])
    np.savez(folder / "inputs.npz", tracks=np.arange(6 * rows, dtype="i4").reshape(rows, 3, 2), jet=matrix[:, 2:], pt=matrix[:, 0])
    np.savez_compressed(folder / "columns.npz", allow_pickle=False, **columns, label=names, weight=weights)

    frame.to_csv(folder / "frame.csv")
    pd.DataFrame(matrix).to_csv(folder / "unnamed.csv", index=False)
    np.savetxt(folder / "savetxt.txt", matrix, fmt="%8.2f", header=" ".join(columns))
    frame.to_parquet(folder / "snappy.parquet")
    indexed = frame.rename_axis("event").astype({"label": "category", "phi": "float16", "weight": "int8"})
    indexed.to_parquet(folder / "zstd.parquet", compression="zstd", row_group_size=rows // 2)

    with h5py.File(folder / "matrix.h5", "w") as file:
        images = matrix.reshape(rows, 2, 2).astype("f4")
        file.create_dataset("jets/x", data=images, chunks=(rows // 3, 1, 2), compression="gzip", shuffle=True)
        file["jets/label"], file["jets/weight"] = classes, weights
    with h5py.File(folder / "columns.h5", "w", libver="latest") as file:
        for name, values in {**columns, "label": names.astype(object), "weight": weights}.items():
            file[f"events/{name}"] = values
    with h5py.File(folder / "table.h5", "w") as file:
        file["table"] = records
    if frames:
        frame.assign(label=classes).to_hdf(folder / "frame.h5", key="jets", mode="w")


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]), "--frames" in sys.argv)
