"""What the steps give back."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._native import Error

#: A result as JSON and as text, and whether its checks passed.
Shown: TypeAlias = tuple[str, str, bool]


class Record(Mapping[str, Any]):
    """A JSON object whose keys are attributes too: `report.bits[0].rate_hz` is `report["bits"][0]["rate_hz"]`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getitem__(self, key: str) -> Any:
        return _wrapped(self._fields[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has no {name!r}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        return repr(self._fields)

    def to_dict(self) -> dict[str, Any]:
        """The same as plain dictionaries and lists, as the command's `--json` prints it."""
        return self._fields


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Record(value) if isinstance(value, dict) else value


class Result(Record):
    """What a step found. It has the keys of the command's `--json`, and prints as the command's text."""

    #: Whether the step's checks passed, which is also the result's truth value.
    passed: bool

    def __init__(self, shown: Shown) -> None:
        fields, self._text, self.passed = shown
        super().__init__(json.loads(fields))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _checked(self, check: bool) -> Self:
        if check and not self.passed:
            raise CheckFailed(self)
        return self


class CheckFailed(Error):
    """A step ran, and its check failed, as when the command exits with 1. `check=False` returns the result instead."""

    #: What the step found.
    result: Result

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result


class Answers(Result):
    """What a trigger makes of each event, beside the summary of `phaze run`."""

    #: The fingerprint of the event's code.
    fingerprint: NDArray[np.uint64]
    #: Whether the map has an entry for it.
    hit: NDArray[np.bool_]
    #: The mask of trigger bits. For a miss, it is the fallback's.
    decision: NDArray[np.uint32]
    #: A column for each bit that has `score = true`.
    scores: NDArray[np.uint16]
    #: The first of these. If no bit has a score, it has no column either.
    score: NDArray[np.uint16]
    #: The full model's decision, if that was asked for.
    full_decision: NDArray[np.uint32] | None

    def __init__(self, shown: Shown, columns: Mapping[str, bytearray]) -> None:
        super().__init__(shown)
        self.fingerprint = np.frombuffer(columns["fingerprint"], np.uint64)
        self.hit = np.frombuffer(columns["hit"], np.bool_)
        self.decision = np.frombuffer(columns["decision"], np.uint32)
        self.scores = np.frombuffer(columns["scores"], np.uint16).reshape(len(self.hit), -1)
        self.score = self.scores[:, 0] if self.scores.size else self.scores
        self.full_decision = np.frombuffer(columns["full_decision"], np.uint32) if "full_decision" in columns else None
