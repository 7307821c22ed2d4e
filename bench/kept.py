"""Keeps the results of slow steps under the digest of their inputs, so that a stopped run resumes."""

import hashlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from inputs import WORK

# `make bench` clears the work folder, but spares what is hidden.
KEPT = WORK / ".kept"


def kept(step: str, inputs: list[object], make: Callable[[Path], object]) -> Path:
    """The folder that `make` filled for these `inputs`, now or in an earlier run. Each is bytes, or has an exact repr."""
    parts = (part if isinstance(part, bytes) else repr(part).encode() for part in inputs)
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
    folder = KEPT / f"{step}-{digest[:16]}"
    if not folder.exists():
        print(f"Making {folder.name}", file=sys.stderr, flush=True)
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder
