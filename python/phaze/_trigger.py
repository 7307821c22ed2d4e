"""A trigger, and the steps that make one or take one."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from . import _checks, _data, _native
from ._data import Columns, Config, Events, Function, PathLike, Rows
from ._progress import Listener, Progress
from ._report import Report
from ._results import Answers, Record, Result


def build(
    model: PathLike | Function | None = None,
    events: Events | None = None,
    out: PathLike | None = None,
    *,
    scores: Rows | Function | None = None,
    columns: Columns = (),
    labels: Rows | None = None,
    weights: Rows | None = None,
    raw: bool = False,
    config: Config | None = None,
    early_exit: PathLike | Mapping[str, Any] | None = None,
    key: PathLike | None = None,
    check: bool = True,
    progress: Progress = True,
    **settings: Any,
) -> "Trigger":
    """Compiles a model into a trigger, and writes it to the folder `out`.

    `model` is an ONNX file, or any function from a batch of events to their scores. In its place, `scores` may give a
    row for each event. Only a trigger from an ONNX file can be certified.

    `events` is a file, an array, a pandas frame, an Awkward array, a dictionary of arrays, or a list of such parts.
    `columns` chooses the features, as in `["Jet_pt[:10]", "Jet_eta[:10]"]`. `labels` and `weights` are each a column,
    a file or an array. With `raw`, the events hold the formats' integers.

    Any other keyword is a key of phaze.toml, such as `seed=1` or `bit=[{"name": "top", "rate_hz": 5e4}]`, and
    overrides `config`, a file or a dictionary. The key `scores` can be set only there. `early_exit` is a dictionary, or
    the file of your own student. A trigger that is not what was asked for is written, and raises `CheckFailed`.
    """
    if events is None or out is None or (teacher := _data.teacher(model, scores, events)) is None:
        raise TypeError("build needs `events`, `out`, and `model` or `scores`")
    source = _data.source(events, columns, labels, weights, raw)
    settings["early_exit"] = {"file": early_exit} if isinstance(early_exit, str | os.PathLike) else early_exit
    with Listener(progress) as listener:
        made = _native.Trigger.build(listener, teacher, source, _data.settings(config, settings), out, key)
    return Trigger(made, teacher if isinstance(teacher, _data.Call) else None)._checked(check)


def load(folder: PathLike, *, key: PathLike | None = None) -> "Trigger":
    """Opens the trigger in `folder`. `key` is the file of its certificate's key, if that is not in the folder."""
    return Trigger(_native.Trigger.load(folder).with_key(key), None)


class Trigger(os.PathLike[str]):
    """A trigger in its folder, from `build` or `load`.

    Its methods read events as `build` does. If it was built from a function in this session, that also scores any
    later events for which no `scores` are given. It keeps the `key` that it was built or loaded with in the same way.
    """

    #: What `update` did, if it has just made this trigger.
    change: Result | None

    def __init__(self, native: _native.Trigger, function: _data.Call | None, change: Result | None = None) -> None:
        self._native, self._function, self.change = native, function, change

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"phaze.load({str(self.folder)!r})"

    @property
    def folder(self) -> Path:
        """Where it is."""
        return self._native.folder

    @property
    def manifest(self) -> Record:
        """Its `trigger.json`: the settings, the features, the classes, the rule and the digests."""
        return Record(json.loads(self._native.manifest))

    @property
    def report(self) -> Report:
        """What its build measured on the held-out events."""
        return Report(*self._native.report(), self._native.collision_rate_hz)

    def _checked(self, check: bool) -> "Trigger":
        self.report._checked(check)
        return self

    def _keyed(self, key: PathLike | None) -> _native.Trigger:
        return self._native if key is None else self._native.with_key(key)

    def _scorer(self, scores: Rows | Function | None, events: Events | None) -> _data.Scorer | None:
        return self._function if scores is None else _data.scorer(scores, events)

    def run(
        self,
        events: Events,
        *,
        full: bool = False,
        columns: Columns = (),
        labels: Rows | None = None,
        weights: Rows | None = None,
        raw: bool = False,
    ) -> Answers:
        """What the hardware answers for each event, by the golden model. With `full`, the full model decides too."""
        with Listener(False) as listener:
            shown, arrays = self._native.run(listener, _data.source(events, columns, labels, weights, raw), full)
        return Answers(shown, dict(arrays))

    def evaluate(
        self,
        events: Events,
        *,
        signal: Mapping[str, Events] | None = None,
        versus: str | Sequence[str] | Mapping[str, Rows] = (),
        bins: Mapping[str, ArrayLike] | None = None,
        scores: Rows | Function | None = None,
        signal_scores: Mapping[str, Rows] | None = None,
        signal_weights: Mapping[str, Rows] | None = None,
        out: PathLike | None = None,
        columns: Columns = (),
        labels: Rows | None = None,
        weights: Rows | None = None,
        raw: bool = False,
        progress: Progress = True,
    ) -> Report:
        """Measures rates on `events`, and efficiencies on each named `signal` or on the events that `labels` mark.

        `versus` names columns to plot these against, or maps names to arrays that go with `events`. `bins` gives the
        edges for any of them. A column of `weights` serves each signal that has no `signal_weights`. With `out`, the
        report is written to that folder too.
        """
        source, scorer = _data.source(events, columns, labels, weights, raw), self._scorer(scores, events)
        signals = _data.signals(signal or {}, signal_weights or {}, signal_scores or {})
        with Listener(progress) as listener:
            found = self._native.evaluate(listener, source, scorer, signals, _data.quantities(versus, bins or {}), out)
        return Report(*found, self._native.collision_rate_hz)

    def retune(
        self,
        events: Events | None = None,
        *,
        out: PathLike,
        scores: Rows | Function | None = None,
        columns: Columns = (),
        labels: Rows | None = None,
        weights: Rows | None = None,
        raw: bool = False,
        config: Config | None = None,
        key: PathLike | None = None,
        check: bool = True,
        progress: Progress = True,
        **settings: Any,
    ) -> "Trigger":
        """A trigger with new working points, as in `bit=[...]`, from the `events` that voted and on the same Verilog.

        A new `clock_mhz`, `max_latency` or `family` needs no events, and gives new Verilog.
        """
        source, scorer = _data.optional_source(events, columns, labels, weights, raw), self._scorer(scores, events)
        with Listener(progress) as listener:
            made = self._keyed(key).retune(listener, source, scorer, _data.settings(config, settings), out)
        return Trigger(made, self._function)._checked(check)

    def update(
        self,
        events: Events | None = None,
        *,
        out: PathLike,
        model: PathLike | Function | None = None,
        scores: Rows | Function | None = None,
        move_rates: bool = False,
        public: bool = False,
        key: PathLike | None = None,
        columns: Columns = (),
        labels: Rows | None = None,
        weights: Rows | None = None,
        raw: bool = False,
        progress: Progress = True,
    ) -> "Trigger":
        """A trigger in which `events` have voted too, or whose events a retrained `model` has judged again.

        It has the same Verilog, and is certified if this one is. Its `change` says what the update did.
        `move_rates` lets a bit that was set by a rate move beyond its 95% interval.
        """
        source = _data.optional_source(events, columns, labels, weights, raw)
        teacher = _data.teacher(model, scores, events) or self._function
        with Listener(progress) as listener:
            change = Result(self._keyed(key).update(listener, source, teacher, move_rates, public, out))
        return Trigger(_native.Trigger.load(out).with_key(self._keyed(key).key), self._function, change)

    def prove(
        self,
        events: Events,
        *,
        shard: str | None = None,
        merge: bool = False,
        public: bool = False,
        key: PathLike | None = None,
        columns: Columns = (),
        labels: Rows | None = None,
        weights: Rows | None = None,
        raw: bool = False,
        check: bool = True,
        progress: Progress = True,
    ) -> Result:
        """Certifies the map, from the `events` that voted.

        The certificate hides the model under a key, unless it is `public`, which publishes the weights.
        `shard="2/8"` proves one part, and `merge` writes the certificate from all of them.
        """
        source = _data.source(events, columns, labels, weights, raw)
        with Listener(progress) as listener:
            return Result(self._keyed(key).prove(listener, source, shard, merge, public))._checked(check)

    def verify(self, *, key: PathLike | None = None, **expected: Any) -> Result:
        """Checks its certificate, map, full model and hardware. The keywords are those of `phaze.verify`."""
        return _checks.verify(self, key=self._keyed(key).key, **expected)

    def audit(self, events: Events | None = None, *, key: PathLike | None = None, **options: Any) -> Result:
        """Looks for ghost weights in its full model. The keywords are those of `phaze.audit`."""
        return _checks.audit(self, events, key=self._keyed(key).key, **options)

    def sim(
        self,
        events: Events | None = None,
        *,
        wave: PathLike | None = None,
        key: PathLike | None = None,
        columns: Columns = (),
        labels: Rows | None = None,
        weights: Rows | None = None,
        raw: bool = False,
        check: bool = True,
        progress: Progress = True,
    ) -> Result:
        """Compares its Verilog with the golden model under Verilator, by default on its own test events.

        `wave` is a VCD file to write.
        """
        source = _data.optional_source(events, columns, labels, weights, raw)
        with Listener(progress) as listener:
            return Result(self._keyed(key).sim(listener, source, wave))._checked(check)

    def synth(
        self,
        board: str = "ecp5-5g-evn",
        *,
        seed: int = 1,
        minutes: int = 240,
        skip_netlist_check: bool = False,
        no_simulation: bool = False,
        check: bool = True,
        progress: Progress = True,
    ) -> Result:
        """Routes it for `board`, and writes a bitstream. Each tool may run for so many `minutes`."""
        with Listener(progress) as listener:
            shown = self._native.synth(listener, board, seed, minutes, skip_netlist_check, no_simulation)
        return Result(shown)._checked(check)
