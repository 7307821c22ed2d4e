"""Shows where a long step is."""

import sys
import time
from collections.abc import Callable
from typing import Self, TypeAlias

#: Whether to show each step on standard error, or a function that hears its name and the share of it that is done.
Progress: TypeAlias = bool | Callable[[str, float], object]

#: The seconds between two percentages on a line that can be written over, and in a log.
LIVE_SECONDS, LOGGED_SECONDS = 0.5, 10.0


class Listener:
    """Hears from the extension. Notes are always shown, since they say what was done with the user's data."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.what, self.shown, self.open = progress, "", 0.0, False
        self.live = sys.stderr.isatty() or "ipykernel" in sys.modules

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._say("")

    def step(self, what: str) -> None:
        self.what, self.shown = what, time.monotonic()
        if callable(self.progress):
            self.progress(what, 0.0)
        elif self.progress:
            self._say(f"{what}\n")

    def done(self, share: float) -> None:
        if callable(self.progress):
            self.progress(self.what, share)
        elif self.progress and time.monotonic() - self.shown > (LIVE_SECONDS if self.live else LOGGED_SECONDS):
            self._say(f"  {share:4.0%}" + ("" if self.live else "\n"))
            self.shown, self.open = time.monotonic(), self.live

    def note(self, text: str) -> None:
        self._say(f"note: {text}\n")

    def _say(self, text: str) -> None:
        """Writes over any percentage."""
        print("\r      \r" * self.open + text, end="", file=sys.stderr, flush=True)
        self.open = False
