"""What users give as events, scores and settings, in the form that the extension takes."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, arrays, is_frame, is_from

# ROOT files are read by a Python with uproot, on which this package depends.
os.environ.setdefault("PHAZE_PYTHON", sys.executable)

PathLike: TypeAlias = str | os.PathLike[str]
#: A `FILE[:NAME]`, an array, a pandas frame, an Awkward array, or a dictionary of arrays.
Rows: TypeAlias = PathLike | ArrayLike | Mapping[str, ArrayLike]
#: The same, or a list of such parts, which are read in order.
Events: TypeAlias = Rows | Sequence[Rows]
#: Names, positions or slices such as `Jet_pt[:10]`, as a list or with commas.
Columns: TypeAlias = str | Sequence[str | int]
#: From a batch of events, as a float32 array or a frame, to a row of scores for each.
Function: TypeAlias = Callable[[Any], Any]


class Memory(NamedTuple):
    name: str
    arrays: list[Array]


class Source(NamedTuple):
    parts: list[Path | Memory]
    columns: list[str]
    labels: str | Path | Memory | None
    weights: str | Path | Memory | None
    raw: bool


class Onnx(NamedTuple):
    onnx: Path


class Call(NamedTuple):
    name: str
    call: Callable[[bytearray, list[int], list[str] | None], Memory]


Scorer: TypeAlias = Path | Memory | Call
Signal: TypeAlias = tuple[str, list[Path | Memory], str | Path | Memory | None, Scorer | None]
Quantity: TypeAlias = tuple[str | Path | Memory, list[float] | None]
#: A file like phaze.toml, or its keys as a dictionary.
Config: TypeAlias = PathLike | Mapping[str, Any]
Settings: TypeAlias = tuple[PathLike | None, str]


def data(value: Rows, role: str) -> Path | Memory:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    return Memory(f"{role} in memory", list(arrays(value)))


def parts(events: Events, role: str = "events") -> list[Path | Memory]:
    def is_part(item: Any) -> bool:
        return isinstance(item, str | os.PathLike | Mapping) or is_from("awkward", item) or np.ndim(item) > 1

    if isinstance(events, list | tuple) and events and all(is_part(item) for item in events):
        return [data(part, role) for part in events]
    return [data(events, role)]  # type: ignore[arg-type]


def beside(value: Rows | None, role: str) -> str | Path | Memory | None:
    """A string may name a column."""
    return value if value is None or isinstance(value, str) else data(value, role)


def source(
    events: Events,
    columns: Columns = (),
    labels: Rows | None = None,
    weights: Rows | None = None,
    raw: bool = False,
) -> Source:
    names = columns.split(",") if isinstance(columns, str) else [str(column) for column in columns]
    return Source(parts(events), names, beside(labels, "labels"), beside(weights, "weights"), raw)


def optional_source(events: Events | None, *reading: Any) -> Source | None:
    return None if events is None else source(events, *reading)


def function(model: Function, events: Events | None) -> Call:
    """`model`, to be called with frames if `events` is one with names, and else with arrays."""
    name = getattr(model, "__qualname__", type(model).__name__)
    first = events[0] if isinstance(events, list | tuple) and events else events
    frame: Any = type(first) if is_frame(first) else None

    def call(values: bytearray, shape: list[int], names: list[str] | None) -> Memory:
        batch = np.frombuffer(values, np.float32).reshape(shape)
        given = frame(batch, columns=names) if frame and names and batch.ndim == 2 else batch
        return Memory(f"the scores of {name}", list(arrays(model(given))))

    return Call(name, call)


def scorer(scores: Rows | Function | None, events: Events | None) -> Scorer | None:
    if scores is None:
        return None
    return function(scores, events) if callable(scores) else data(scores, "scores")


def teacher(
    model: PathLike | Function | None, scores: Rows | Function | None, events: Events | None
) -> Onnx | Scorer | None:
    if model is not None and scores is not None:
        raise TypeError("give `model` or `scores`, not both")
    if isinstance(model, str | os.PathLike):
        return Onnx(Path(model))
    if model is not None and not callable(model):
        raise TypeError(
            f"`model` is a {type(model).__name__}; expected a path, or a function such as its predict_proba"
        )
    return scorer(scores if model is None else model, events)


def signals(samples: Mapping[str, Events], weights: Mapping[str, Rows], scores: Mapping[str, Rows]) -> list[Signal]:
    if unknown := {*weights, *scores} - {*samples}:
        raise KeyError(f"no signal is called {unknown.pop()!r}")
    return [
        (name, parts(events, name), beside(weights.get(name), "weights"), scorer(scores.get(name), events))
        for name, events in samples.items()
    ]


def quantities(versus: str | Sequence[str] | Mapping[str, Rows], bins: Mapping[str, ArrayLike]) -> list[Quantity]:
    names = [versus] if isinstance(versus, str) else list(versus)
    if unknown := {*bins} - {*names}:
        raise KeyError(f"`bins` has {unknown.pop()!r}, and `versus` does not")

    def values(name: str) -> str | Path | Memory:
        given = versus[name] if isinstance(versus, Mapping) else name
        return os.fspath(given) if isinstance(given, str | os.PathLike) else Memory(name, list(arrays(given)))

    return [(values(name), np.asarray(bins[name], float).tolist() if name in bins else None) for name in names]


def settings(config: Config | None, keywords: Mapping[str, Any]) -> Settings:
    """A keyword that is None counts as not given, at any depth."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items() if item is not None}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

    if isinstance(config, Mapping):
        return settings(None, {**config, **plain(keywords)})
    return config, json.dumps(plain(keywords), allow_nan=False)
