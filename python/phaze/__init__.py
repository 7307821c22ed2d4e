"""Compiles a trained model into a certified FPGA trigger.

    trigger = phaze.build(model="tagger.onnx", events=array, out="jets")
    answers = trigger.run(array)
    report = trigger.evaluate("qcd.root", signal={"top": "top.root"}, versus="mass")

Each step is that of the `phaze` command, and its keywords are named as the command's flags and the keys of phaze.toml.
A step that cannot run raises `Error`, and one whose check fails raises `CheckFailed`.
"""

from ._checks import audit, prove, verify
from ._native import VERSION as __version__
from ._native import Error
from ._report import Curve, Report, Trend
from ._results import Answers, CheckFailed, Record, Result
from ._trigger import Trigger, build, load

__all__ = [
    "Answers",
    "CheckFailed",
    "Curve",
    "Error",
    "Record",
    "Report",
    "Result",
    "Trend",
    "Trigger",
    "__version__",
    "audit",
    "build",
    "load",
    "prove",
    "verify",
]
