from pathlib import Path
from typing import Final, final

from ._data import Onnx, PathLike, Quantity, Scorer, Settings, Signal, Source
from ._progress import Listener
from ._results import Shown

__all__ = ["VERSION", "Error", "Trigger", "ablate", "audit", "main", "prove", "verify"]

VERSION: Final[str]

class Error(Exception):
    """A step cannot run. The message is the command line's."""

@final
class Trigger:
    @staticmethod
    def load(folder: PathLike) -> Trigger: ...
    @staticmethod
    def build(
        listener: Listener,
        teacher: Onnx | Scorer,
        events: Source,
        settings: Settings,
        out: PathLike,
        key: PathLike | None,
    ) -> Trigger: ...
    def with_key(self, key: PathLike | None) -> Trigger: ...
    @property
    def key(self) -> Path | None: ...
    @property
    def folder(self) -> Path: ...
    @property
    def manifest(self) -> str: ...
    @property
    def collision_rate_hz(self) -> float: ...
    def report(self) -> tuple[Shown, str]: ...
    def run(self, listener: Listener, events: Source, full: bool) -> tuple[Shown, list[tuple[str, bytearray]]]: ...
    def evaluate(
        self,
        listener: Listener,
        events: Source,
        scores: Scorer | None,
        signals: list[Signal],
        versus: list[Quantity],
        out: PathLike | None,
    ) -> tuple[Shown, str]: ...
    def retune(
        self, listener: Listener, events: Source | None, scores: Scorer | None, settings: Settings, out: PathLike
    ) -> Trigger: ...
    def update(
        self,
        listener: Listener,
        events: Source | None,
        teacher: Onnx | Scorer | None,
        move_rates: bool,
        public: bool,
        out: PathLike,
    ) -> Shown: ...
    def prove(self, listener: Listener, events: Source, shard: str | None, merge: bool, public: bool) -> Shown: ...
    def sim(self, listener: Listener, events: Source | None, wave: PathLike | None) -> Shown: ...
    def synth(
        self, listener: Listener, board: str, seed: int, minutes: int, skip_netlist_check: bool, no_simulation: bool
    ) -> Shown: ...

def verify(
    listener: Listener,
    certificate: PathLike,
    commitment: str | None,
    map: str | None,
    events: Source | None,
    trigger: PathLike | None,
    key: PathLike | None,
    no_simulation: bool,
) -> Shown: ...
def audit(
    listener: Listener,
    model: PathLike,
    events: Source | None,
    extract: PathLike | None,
    share: float | None,
    tolerance: float | None,
    seed: int,
    key: PathLike | None,
) -> Shown: ...
def ablate(
    listener: Listener, model: PathLike, events: Source | None, share: float | None, seed: int, key: PathLike | None
) -> Shown: ...
def prove(
    listener: Listener, model: PathLike, prompt: Source, tokens: int, out: PathLike, key: PathLike | None
) -> Shown: ...
def main(arguments: list[str]) -> int: ...
