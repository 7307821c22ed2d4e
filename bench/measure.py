"""Runs a command, and takes its time and memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PHAZE_BUILD", ROOT / "target/release")).resolve()
# The columns that a `Run` prints as.
TIMES = ("Time", "CPU", "Peak memory")
Status = int | tuple[int, ...]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: int
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s | {self.cpu_seconds:.2f} s | {self.megabytes} MB"


def run(*command: object, env: dict[str, str] | None = None, status: Status = 0, stdin: Path = Path(os.devnull)) -> Run:
    """Ends the benchmark unless the command exits with `status`, or with one of several."""
    with tempfile.NamedTemporaryFile("r") as usage, stdin.open() as given:
        # GNU time starts the command, since a child of this process would inherit its peak memory.
        timed = ["time", "--quiet", "--format", "%U %S %M", "--output", usage.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(
            timed, stdin=given, capture_output=True, text=True, env=os.environ | (env or {}), check=False
        )
        seconds = time.perf_counter() - start
        if done.returncode not in (status if isinstance(status, tuple) else (status,)):
            sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}\n{done.stderr}{done.stdout}")
        user, system, kilobytes = map(float, usage.read().split())
    return Run(seconds, user + system, round(kilobytes / 1024), done.stdout)


def phaze(*arguments: object, env: dict[str, str] | None = None, status: Status = 0) -> Run:
    return run(BUILD / "phaze", *arguments, "--json", env=env, status=status)


def row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))
