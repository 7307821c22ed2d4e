"""NumPy arrays, pandas frames and Awkward arrays, as the plain buffers that the readers take."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np


class Array(NamedTuple):
    """Values in row-major order. With `offsets`, the first axis counts the objects of all events' lists."""

    name: str | None
    values: np.ndarray | list[str]
    shape: tuple[int, ...]
    offsets: np.ndarray | None


def is_from(library: str, value: object) -> bool:
    """Whether the class of `value` is, or derives from, one of `library`, which need not be installed."""
    return any(base.__module__.partition(".")[0] == library for base in type(value).__mro__)


def is_frame(value: object) -> bool:
    return is_from("pandas", value) and hasattr(type(value), "columns")


def arrays(value: Any, name: str | None = None) -> Iterator[Array]:
    """The arrays that `value` is made of. The field `pt` of a record `Jet` is called `Jet.pt`."""
    if (fields := _fields(value)) is not None:
        for field, column in fields:
            yield from arrays(column, str(field) if name is None else f"{name}.{field}")
    elif is_from("awkward", value):
        yield _awkward(value, name)
    else:
        yield _plain(value, name)


def _fields(value: Any) -> list[tuple[Any, Any]] | None:
    """The named parts of a table; none for an array, or for a frame whose columns are only numbered."""
    if isinstance(value, Mapping) or (is_frame(value) and list(value.columns) != list(range(value.shape[1]))):
        return list(value.items())
    names = value.fields if is_from("awkward", value) else isinstance(value, np.ndarray) and value.dtype.names
    return [(field, value[field]) for field in names] if names else None


def _awkward(value: Any, name: str | None) -> Array:
    import awkward as ak

    if value.ndim == 1 or isinstance(value.type.content, ak.types.RegularType):
        return _plain(ak.to_numpy(value), name)
    return _lists(ak.to_numpy(ak.flatten(value)), ak.to_numpy(ak.fill_none(ak.num(value), 0)), name)


def _lists(objects: np.ndarray, counts: Any, name: str | None) -> Array:
    return _plain(objects, name)._replace(offsets=np.concatenate([[0], np.cumsum(counts)]).astype(np.uintp))


def _plain(value: Any, name: str | None) -> Array:
    # A masked value is a missing one, which the readers refuse by its row.
    array = value.astype(float).filled(np.nan) if np.ma.is_masked(value) else np.asarray(value)
    if array.dtype == object and array.size and all(isinstance(cell, list | np.ndarray) for cell in array.flat):
        return _lists(np.concatenate(list(array.flat)), [len(cell) for cell in array.flat], name)
    if array.dtype == object and all(cell is None or isinstance(cell, int | float | np.number) for cell in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        return Array(name, [_text(cell) for cell in array.flat], array.shape, None)
    kind = next((kind for kind in (np.float32, np.int32) if np.can_cast(array.dtype, kind)), np.float64)
    return Array(name, np.require(array, kind, ["C", "A"]).reshape(-1), array.shape, None)


def _text(cell: object) -> str:
    """Empty for what pandas counts as missing."""
    if isinstance(cell, str | bytes):
        return cell.decode() if isinstance(cell, bytes) else str(cell)
    return "" if str(cell) in ("None", "nan", "<NA>", "NaT") else str(cell)
