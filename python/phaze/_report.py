"""A report, as a page and as arrays."""

import html
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._results import Record, Result, Shown

Floats = NDArray[np.float64]


class Curve(NamedTuple):
    """Efficiency against rate, as a cut on a score is lowered."""

    rate_hz: Floats
    pass_fraction: Floats
    efficiency: Floats


class Trend(NamedTuple):
    """What a bit passes in each bin that holds events. An interval has a row of two ends for each bin."""

    low: Floats
    high: Floats
    mean: Floats
    events: NDArray[np.int64]
    trigger: Floats
    trigger_interval: Floats
    #: NaN without a teacher.
    teacher: Floats
    teacher_interval: Floats


class Report(Result):
    """The report of a build or of an evaluation. A notebook displays it as its page."""

    #: The page, `report.html`.
    html: str

    def __init__(self, shown: Shown, page: str, collision_rate_hz: float) -> None:
        super().__init__(shown)
        self.html, self._collisions = page, collision_rate_hz

    def _repr_html_(self) -> str:
        # In a frame, the page's style leaves the notebook's alone.
        return f'<div><iframe sandbox srcdoc="{html.escape(self.html)}" width="100%" height="900"></iframe></div>'

    def bit(self, bit: str | int = 0) -> Record:
        """The figures of one bit, by its name or its position."""
        return self.bits[bit] if isinstance(bit, int) else _choose(self.bits, "name", bit)

    def curves(self, bit: str | int = 0, signal: str | None = None) -> dict[str, Curve]:
        """Efficiency against rate for the "trigger", a "dense_head" and the "teacher", as far as each was measured.

        `signal` names one of the signals. By default it is the first.
        """
        figures = self.bit(bit)
        own = [Record({"name": figures.signal, "curves": figures.curves})] if figures.trigger.efficiency else []
        curves = _choose(own + figures.signals, "name", signal).curves
        named = zip(("trigger", "dense_head", "teacher"), (np.array(curve).T for curve in curves), strict=True)
        return {name: Curve(shares[0] * self._collisions, *shares) for name, shares in named if shares.size}

    def turn_on(self, bit: str | int = 0, versus: str | None = None, signal: str | None = None) -> Trend:
        """A bit's efficiency against a quantity. By default, the quantity and the signal are the first."""
        trends = self.bit(bit).turn_ons
        column = _choose(trends, "column", versus).column
        return _trend(_choose([trend for trend in trends if trend.column == column], "sample", signal), 1.0)

    def rate_versus(self, bit: str | int = 0, versus: str | None = None) -> Trend:
        """A bit's rate in Hz, had all collisions been like the background in each bin of a quantity."""
        return _trend(_choose(self.bit(bit).rates_versus, "column", versus), self._collisions)


def _choose(records: Sequence[Record], key: str, wanted: str | None) -> Record:
    for record in records:
        if wanted in (None, record[key]):
            return record
    raise KeyError(f"the report has no such {key} as {wanted!r}; it has {[record[key] for record in records]}")


def _trend(trend: Record, whole: float) -> Trend:
    def shares(key: str) -> tuple[Floats, Floats]:
        rows = [[bin[key].value, *bin[key].interval] if bin[key] else [np.nan] * 3 for bin in trend.bins]
        table = whole * np.array(rows).reshape(-1, 3)
        return table[:, 0], table[:, 1:]

    low, high, mean, events = (np.array([bin[key] for bin in trend.bins]) for key in ("low", "high", "mean", "events"))
    return Trend(low, high, mean, events, *shares("trigger"), *shares("full_model"))
