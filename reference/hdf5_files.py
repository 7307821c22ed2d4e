"""The HDF5 files of event_files.py, as h5py, hdf5plugin, pandas and MATLAB write them."""

import warnings
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
from h5py import h5d, h5s, h5t


def write_layouts(folder: Path, frame: pd.DataFrame, matrix: np.ndarray, records: np.ndarray) -> None:
    """A matrix, columns and a table, each with labels and weights."""
    rows = len(frame)
    with h5py.File(folder / "matrix.h5", "w") as file:
        images = matrix.reshape(rows, 2, 2)
        file.create_dataset("jets/x", data=images, chunks=(rows // 3, 1, 2), compression="gzip", shuffle=True)
        file["jets/label"], file["jets/weight"] = np.arange(rows) % 3, frame["weight"]
        file["best"], file["jets/again"], file["loop"] = h5py.SoftLink("/jets"), file["jets/x"], file["/"]
        file["stale"] = h5py.SoftLink("/gone")
    with h5py.File(folder / "columns.h5", "w", libver="latest", userblock_size=1024) as file:
        for name, values in frame.items():
            file[f"events/{name}"] = values.to_numpy()
    with h5py.File(folder / "table.h5", "w") as file:
        file["table"] = records
    with h5py.File(folder / "siblings.h5", "w", libver="latest") as file:
        file["jets"] = records[["pt", "eta", "phi", "mass"]]
        file["muons"] = np.rec.fromarrays([-matrix[:, 0], np.arange(rows) % 3], formats="f4,i8", names="pt,charge")
        file["tracks"] = np.ascontiguousarray(matrix).view([("a", "f4"), ("b", "f4")])


def write_filters(folder: Path, matrix: np.ndarray) -> None:
    """The matrix under each filter. Chunks are longer than the data, so that they shrink."""
    codecs: list[Any] = ["blosclz", "lz4", "zlib", "zstd"]
    filters: dict[str, Any] = {
        "lzf": {"compression": "lzf", "shuffle": True, "fletcher32": True},
        "scaleoffset": {"scaleoffset": 2},
        "bzip2": hdf5plugin.BZip2(),
        "lz4": hdf5plugin.LZ4(nbytes=1000),
        "zstd": hdf5plugin.Zstd(),
        "bitshuffle_lz4": hdf5plugin.Bitshuffle(nelems=64),
        "bitshuffle_zstd": hdf5plugin.Bitshuffle(cname="zstd"),
        "bitshuffle_none": hdf5plugin.Bitshuffle(cname="none"),
        "blosc_snappy": hdf5plugin.Blosc("snappy"),
        **{f"blosc_{name}": hdf5plugin.Blosc(name) for name in codecs},
        **{f"blosc2_{name}": hdf5plugin.Blosc2(name, filters=index % 3) for index, name in enumerate(codecs)},
    }
    chunks = (len(matrix) // 2 + 101, 3)
    with h5py.File(folder / "filters.h5", "w", libver="latest") as file:
        for name, options in filters.items():
            file.create_dataset(name, data=matrix, chunks=chunks, maxshape=(None, 9), **options)
        file.create_dataset("szip", data=matrix, compression="szip")
        file.create_dataset("zfp", data=matrix, **hdf5plugin.Zfp(reversible=True))


def write_numbers(folder: Path, matrix: np.ndarray) -> None:
    """The matrix in unusual floats, and four times the matrix in unusual integers."""

    def float_type(size: int, exponent: int, fraction: int) -> Any:
        kind = h5t.IEEE_F32LE.copy()
        kind.set_fields(exponent + fraction, fraction, exponent, 0, fraction)
        kind.set_precision(1 + exponent + fraction)
        kind.set_size(size)
        kind.set_ebias(2 ** (exponent - 1) - 1)
        return kind

    def integer_type(base: Any, precision: int, offset: int) -> Any:
        kind = base.copy()
        kind.set_precision(precision)
        kind.set_offset(offset)
        return kind

    floats = {"bfloat16": float_type(2, 8, 7), "float24": float_type(3, 7, 16), "long": h5t.NATIVE_LDOUBLE}
    floats |= {"half": h5t.py_create(np.dtype(">f2")), "big": h5t.IEEE_F64BE}
    integers = {"12_in_16": integer_type(h5t.STD_I16LE, 12, 0), "12_in_32": integer_type(h5t.STD_I32LE, 12, 0)}
    integers |= {"shifted": integer_type(h5t.STD_I16BE, 10, 3), "big_integer": h5t.STD_I16BE}
    with h5py.File(folder / "numbers.h5", "w", libver="latest") as file:
        for kinds, values in [(floats, matrix), (integers, (4 * matrix).astype("i4"))]:
            for name, kind in kinds.items():
                dataset = h5d.create(file.id, name.encode(), kind, h5s.create_simple(matrix.shape))
                dataset.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(values))
        record = h5t.create(h5t.COMPOUND, 4)
        record.insert(b"a", 0, floats["bfloat16"])
        record.insert(b"b", 2, integers["12_in_16"])
        dataset = h5d.create(file.id, b"record", record, h5s.create_simple((len(matrix),)))
        dataset.write(
            h5s.ALL,
            h5s.ALL,
            np.rec.fromarrays([matrix[:, 0], (4 * matrix[:, 1]).astype("i4")], formats="f4,i4", names="a,b"),
        )


def write_storage(folder: Path, matrix: np.ndarray) -> None:
    """Values that lie in other files, or nowhere."""
    rows, half = len(matrix), len(matrix) // 2
    with h5py.File(folder / "part.h5", "w") as file:
        file["x"] = matrix[half:]
    (folder / "part.raw").write_bytes(matrix.tobytes())
    with h5py.File(folder / "storage.h5", "w", libver="latest") as file:
        file.create_dataset("first", data=matrix[:half], chunks=(5, 4), compression="gzip")
        file["external"] = h5py.ExternalLink("matrix.h5", "/jets")
        file["lost"] = h5py.ExternalLink("lost.h5", "/x")
        file.create_dataset("raw", matrix.shape, "f4", external=[("part.raw", 0, matrix.nbytes)])
        file.create_dataset("raw_short", matrix.shape, "f4", external=[("part.raw", 8, matrix.nbytes)])
        file.create_dataset("never", matrix.shape, "f4")
        for name, fill in {"unfinished": None, "filled": 2.5}.items():
            file.create_dataset(name, matrix.shape, "f4", chunks=(4, 4), fillvalue=fill)[:8] = matrix[:8]
        file.create_dataset("padded", matrix.shape, "f4", chunks=(rows, 2))[:, :2] = matrix[:, :2]
        seconds = {"virtual": ("part.h5", "x"), "moved": ("/old/place/part.h5", "x"), "no_file": ("lost.h5", "x")}
        seconds |= {"no_dataset": ("part.h5", "y"), "unwritten": (".", "never"), "cycle": (".", "cycle")}
        for name, second in {**seconds, "gap": None, "short": (".", "first")}.items():
            layout = h5py.VirtualLayout(matrix.shape, "f4")
            layout[:half] = h5py.VirtualSource(file["first"])
            if second:
                source = h5py.VirtualSource(*second, shape=matrix.shape)
                layout[half:] = source[half:] if name == "short" else source[: rows - half]
            file.create_virtual_dataset(name, layout)
        source = h5py.VirtualSource(file.create_dataset("resizable", data=matrix, maxshape=(None, 4)))
        layout = h5py.VirtualLayout((1, 4), "f4", maxshape=(None, 4))
        layout[: h5s.UNLIMITED] = source[: h5s.UNLIMITED]
        file.create_virtual_dataset("growing", layout)


def write_matlab(folder: Path, matrix: np.ndarray) -> None:
    """Variables as MATLAB's `save -v7.3` lays them out: with their axes in reverse, and their class beside them."""
    rows = len(matrix)
    variables = {
        "x": (matrix, "single"),
        "images": (matrix.reshape(rows, 2, 2), "single"),
        "label": ((np.arange(rows)[None] % 3).astype("u1"), "uint8"),
        "weight": (np.arange(rows)[:, None] % 5 - 1.0, "double"),
        "title": (np.full((rows, 4), ord("a"), "u2"), "char"),
        "#refs#/a": (matrix, "single"),
    }
    with h5py.File(folder / "matlab.mat", "w", userblock_size=512) as file:
        for name, (values, kind) in variables.items():
            dataset = file.create_dataset(name, data=values.T, compression="gzip" if name == "x" else None)
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
    with (folder / "matlab.mat").open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file")


def write_pandas(folder: Path, frame: pd.DataFrame) -> None:
    """Frames and series in both formats."""
    rows, plain = len(frame), frame.drop(columns=["label", "weight"]).reset_index(drop=True)
    frame.assign(label=np.arange(rows) % 3).to_hdf(folder / "frame.h5", key="jets", mode="w")
    times = frame.assign(day=pd.date_range("2020", periods=rows, freq="s", tz="UTC"), age=pd.to_timedelta(range(rows)))
    entries = pd.MultiIndex.from_arrays([np.arange(rows) // 2, np.arange(rows) % 2], names=["collision", "jet"])
    levels = pd.MultiIndex.from_tuples([("z", "pt"), ("a", "eta"), ("z", "phi"), ("é", "")])
    frames = {
        "entries": frame.set_axis(entries),
        "objects": frame.astype({"label": object}).assign(note=pd.Series("x", frame.index, object)),
        "levels": plain.set_axis(levels, axis="columns"),
        "unnamed": plain.set_axis(range(4), axis="columns"),
        "truths": plain > 0,
        "series": frame["label"],
    }
    with pd.HDFStore(folder / "fixed.h5", "w", complevel=9) as store:
        for key, value in frames.items():
            store.put(key, value)
    # pandas cannot compress dates in the fixed format.
    frames["times"] = times.assign(wave=1j, label=np.arange(rows) % 3)
    frames["times"].to_hdf(folder / "fixed.h5", key="times")
    with pd.HDFStore(folder / "appendable.h5", "w", complevel=9) as store:
        frames["categories"] = frame.astype({"label": "category", "weight": "category"})
        for key, value in frames.items():
            store.append(key, value, index=False)
        store.append("searchable", frame, data_columns=["eta", "label"], index=False)
    for library in ["bzip2", "blosc:zstd", "blosc2"]:
        name = folder / f"{library.split(':')[0]}.h5"
        frame.to_hdf(name, key="jets", mode="w", complib=library, complevel=5, format="table", index=False)


def write_hdf5(folder: Path, frame: pd.DataFrame, records: np.ndarray) -> None:
    """Writes every HDF5 file."""
    matrix = np.ascontiguousarray(frame.iloc[:, :4].to_numpy("f4"))
    write_layouts(folder, frame, matrix, records)
    for writer in [write_filters, write_numbers, write_storage, write_matlab]:
        writer(folder, matrix)
    # pandas and PyTables warn whenever they pickle.
    with warnings.catch_warnings(action="ignore"):
        write_pandas(folder, frame)
