"""`run` on an array, from Python and from Rust.

Run alone, it is the Python side: binding.py TRIGGER EVENTS.npy REPEATS prints the least CPU seconds.
"""

import shutil
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

REPEATS = 5


def from_python(folder: str, events: str, repeats: str) -> None:
    import phaze

    trigger, array = phaze.load(folder), np.load(events)
    print(min(timeit.repeat(lambda: trigger.run(array), timer=time.process_time, repeat=int(repeats), number=1)))


def binding() -> None:
    from inputs import WORK, fresh_jets, jets
    from measure import BUILD, ROOT, row, run, table

    trigger = jets()
    table(f"`run` on an array: the least CPU time of {REPEATS} runs", "Jets", "Rust", "Python", "Ratio")
    with tempfile.TemporaryDirectory(dir=WORK) as work:
        package = shutil.copytree(ROOT / "python/phaze", Path(work) / "phaze")
        shutil.copy(BUILD / "lib_native.so", package / "_native.abi3.so")
        for count in (10_000, 1_000_000):
            arguments = (trigger, fresh_jets(count, 1, Path(work)), REPEATS)
            rust = run(BUILD / "examples/run_array", *arguments).json
            python = run(
                sys.executable, Path(__file__), *arguments, env={"PYTHONPATH": work, "OPENBLAS_NUM_THREADS": "1"}
            ).json
            row(f"{count:,}", f"{1000 * rust:.1f} ms", f"{1000 * python:.1f} ms", f"{python / rust:.2f}")


if __name__ == "__main__":
    from_python(*sys.argv[1:])
