"""Writes the same events in every layout that phaze reads, with the libraries that users have.

Usage: event_files.py FOLDER ROWS. ROWS is at least 12.

Row i holds (7 i + 13 j) % 101 / 4 - 10 in column j, class i % 3 and weight i % 5 - 1. Where events are lists, row i
has i % 4 jets, and jet k has the pt 10 i + k and the eta -k.
"""

import sys
from decimal import Decimal
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import uproot
from pyarrow import parquet

from hdf5_files import write_hdf5

NAMES = ["pt", "eta", "phi", "mass"]


def write_numpy(folder: Path, frame: pd.DataFrame) -> None:
    """Arrays, and archives of them."""
    matrix, names, weights = (
        frame[NAMES].to_numpy("f8").copy(),
        frame["label"].to_numpy(str),
        frame["weight"].to_numpy(),
    )
    rows, one_hot = len(frame), names[:, None] == np.unique(names)
    np.save(folder / "matrix.npy", matrix.astype(">f4"))
    np.save(folder / "fortran.npy", np.asfortranarray(matrix.reshape(rows, 2, 2)))
    np.save(folder / "records.npy", records(frame))
    np.save(folder / "names.npy", names)
    np.save(folder / "one_hot.npy", one_hot)
    np.savez(folder / "matrix.npz", x=np.asfortranarray(matrix), label=one_hot.astype("f8"), weight=weights)
    np.savez_compressed(folder / "two.npz", train=np.asfortranarray(matrix), test=matrix[::-1])
    tracks = np.arange(6 * rows, dtype="i4").reshape(rows, 3, 2)
    np.savez(folder / "inputs.npz", tracks=tracks, jet=matrix[:, 2:], pt=matrix[:, 0])
    columns = dict(zip(NAMES, matrix.T, strict=True))
    np.savez_compressed(folder / "columns.npz", allow_pickle=False, **columns, label=names, weight=weights)


def records(frame: pd.DataFrame) -> np.ndarray:
    """The frame as aligned records of several types."""
    fields = list(zip(frame.columns, ["f8", "f2", ">f4", "f8", "S3", "i1"], strict=True))
    return np.array(list(frame.itertuples(index=False, name=None)), np.dtype(fields, align=True))


def write_text(folder: Path, frame: pd.DataFrame) -> None:
    """Text, plain and compressed."""
    for suffix in ["", ".gz", ".bz2", ".xz", ".zip"]:
        frame.to_csv(folder / f"frame.csv{suffix}")
    (folder / "frame.csv.zst").write_bytes(pa.compress(frame.to_csv().encode(), "zstd", asbytes=True))
    pd.DataFrame(frame[NAMES].to_numpy()).to_csv(folder / "unnamed.csv", index=False)
    np.savetxt(folder / "savetxt.txt", frame[NAMES], fmt="%8.2f", header=" ".join(NAMES))


def jets(rows: int) -> ak.Array:
    """Lists of records."""
    return ak.Array([[{"pt": 10.0 * row + k, "eta": -k} for k in range(row % 4)] for row in range(rows)])


def write_parquet(folder: Path, frame: pd.DataFrame) -> None:
    """Flat and nested columns, and datasets of several files."""
    rows, matrix = len(frame), frame[NAMES].to_numpy("f4")
    frame.to_parquet(folder / "snappy.parquet")
    indexed = frame.rename_axis("event").astype({"label": "category", "phi": "float16", "weight": "int8"})
    indexed.to_parquet(folder / "zstd.parquet", compression="zstd", row_group_size=rows // 2)
    times = frame.assign(age=pd.to_timedelta(range(rows)), day=pd.Timestamp("2020-01-01"), nothing=None)
    times.to_parquet(folder / "times.parquet", compression="gzip")
    frame.to_parquet(folder / "brotli.parquet", compression="brotli")

    def write(name: str, columns: dict[str, object], **options: object) -> None:
        options = {"row_group_size": rows // 2 + 1, "store_schema": False, "write_statistics": False, **options}
        parquet.write_table(pa.table(columns), folder / name, **options)

    kinds = [pa.decimal128(4, 2), pa.decimal128(12, 5), pa.decimal128(30, 8), pa.decimal256(60, 40)]
    decimals = [pa.array(map(Decimal, column.tolist()), kind) for column, kind in zip(matrix.T, kinds, strict=True)]
    rest = {"label": frame["label"].to_numpy(), "weight": frame["weight"].to_numpy()}
    write("decimal.parquet", {**dict(zip(NAMES, decimals, strict=True)), **rest})
    write("whole_decimal.parquet", {**dict(zip(NAMES, decimals, strict=True)), **rest}, store_decimal_as_integer=True)
    lists = {
        "fixed": pa.FixedSizeListArray.from_arrays(matrix.ravel(), 4),
        "nested": matrix.reshape(rows, 2, 2).tolist(),
        "record": pa.StructArray.from_arrays(list(matrix.T), NAMES),
        "pairs": [[{"a": a, "b": b}, {"a": c, "b": d}] for a, b, c, d in matrix.tolist()],
        "points": [[[jet["pt"], jet["eta"]] for jet in event] for event in jets(rows).to_list()],
        "uneven": [[[1.0], [2.0, 3.0]]] * rows,
        "null": [None if row == 5 else [1.0] for row in range(rows)],
        "late": [[1.0] * {rows - 2: 1, rows - 1: 3}.get(row, 2) for row in range(rows)],
        "map": pa.array([[("a", 1.0)]] * rows, pa.map_(pa.string(), pa.float32())),
    }
    write("lists.parquet", lists)
    write(
        "vector.parquet",
        {"run": np.arange(rows), "x": lists["fixed"], "label": np.eye(3)[np.arange(rows) % 3].tolist()},
    )
    ak.to_parquet(ak.zip({"met": matrix[:, 0], "Jet": jets(rows)}, depth_limit=1), folder / "jets.parquet")

    table, half = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata(), rows // 2
    (folder / "parts").mkdir(exist_ok=True)
    for index, part in enumerate([table[:0], table[:half], table[half:].select(table.column_names[::-1])]):
        parquet.write_table(part, folder / f"parts/part-{index}.parquet", store_schema=False)
    parquet.write_metadata(table.schema, folder / "parts/_metadata")
    for marker in ["_SUCCESS", ".part-0.parquet.crc"]:
        (folder / "parts" / marker).touch()
    keyed = pa.table({"pt": matrix[:, 0], "kind": ["b b"] * half + ["top"] * (rows - half), "year": [24] * rows})
    parquet.write_to_dataset(keyed, folder / "hive", ["year", "kind"], basename_template="{i}.parquet")


def write_root(folder: Path, frame: pd.DataFrame) -> None:
    """A TTree and an RNTuple, each in two parts, and both again with lists."""
    rows, half = len(frame), len(frame) // 2
    flat = {"event": np.arange(rows), **{name: frame[name].to_numpy() for name in NAMES}}
    flat |= {"label": np.arange(rows) % 3, "weight": frame["weight"].to_numpy()}
    lists = {"met": flat["pt"], "Jet": jets(rows), "grid": frame[NAMES].to_numpy().reshape(rows, 2, 2)}
    lists["kind"] = ak.Array(frame["label"].tolist())
    for kind in ["tree", "rntuple"]:
        for name, columns in {f"{kind}.root": flat, f"jets_{kind}.root": lists}.items():
            with uproot.recreate(folder / name) as file:
                make, pack = (file.mktree, dict) if kind == "tree" else (file.mkrntuple, ak.Array)
                tree = make("Events", pack({name: values[:half] for name, values in columns.items()}))
                tree.extend(pack({name: values[half:] for name, values in columns.items()}))
                file["spectrum"] = np.histogram(flat["pt"], 2)
    with uproot.recreate(folder / "two.root") as file:
        file.mkrntuple("signal", ak.Array(flat)[["pt", "eta"]])
        file.mkrntuple("other/background", ak.Array(flat)[["pt", "mass"]])


def write(folder: Path, rows: int) -> None:
    """Writes every file."""
    index = np.arange(rows)
    frame = pd.DataFrame((7 * index[:, None] + 13 * np.arange(4)) % 101 / 4 - 10, index[::-1] ** 2, NAMES)
    frame = frame.assign(label=np.array(["b", "c", "top"])[index % 3], weight=index % 5 - 1.0).astype({"eta": "f4"})
    for writer in [write_numpy, write_text, write_parquet, write_root]:
        writer(folder, frame)
    write_hdf5(folder, frame, records(frame))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
