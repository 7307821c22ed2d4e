"""Triggers that are built through the command line, and kept until the program or their inputs change."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inputs import WORK
from kept import kept
from measure import BUILD, Run, phaze
from teachers import Events, Flags

# A flag's value is a file, or an array that is saved as one.
Given = Path | NDArray[np.generic]


@dataclass
class Built:
    trigger: Path
    run: Run


def made(command: list[object], settings: str, given: dict[str, Given]) -> Built:
    """A trigger that fails its own checks is kept too. Its report lists the `problems`."""

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            Path(scratch, "phaze.toml").write_text(settings)
            flags: list[object] = ["--config", Path(scratch, "phaze.toml"), "--out", folder / "trigger"]
            for name, value in given.items():
                if not isinstance(value, Path):
                    np.save(Path(scratch, name), value)
                flags += [f"--{name}", value if isinstance(value, Path) else Path(scratch, f"{name}.npy")]
            (folder / "run.json").write_text(json.dumps(asdict(phaze(*command, *flags, status=(0, 1)))))

    contents = [value.read_bytes() if isinstance(value, Path) else value.tobytes() for value in given.values()]
    folder = kept("trigger", [(BUILD / "phaze").read_bytes(), command, settings, list(given), *contents], make)
    return Built(folder / "trigger", Run(**json.loads((folder / "run.json").read_text())))


def build(settings: str = "", /, **given: Given) -> Built:
    """`phaze build`, with `settings` as its phaze.toml, and a flag for each keyword."""
    return made(["build"], settings, given)


def retune(trigger: Path, settings: str, **given: Given) -> Built:
    return made(["retune", trigger], settings, given)


def decide(trigger: Path, events: Events) -> tuple[Flags, NDArray[np.int64]]:
    """Whether each event hits, and the decision that the trigger gives it either way."""
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        np.save(Path(scratch, "events.npy"), events)
        phaze("run", trigger, "--events", Path(scratch, "events.npy"), "--out", Path(scratch, "run.csv"))
        columns = np.loadtxt(Path(scratch, "run.csv"), np.int64, delimiter=",", skiprows=1, usecols=(1, 2))
    return columns[:, 0] == 1, columns[:, 1]
