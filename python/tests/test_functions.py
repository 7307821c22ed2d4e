"""A Python function as the teacher, and steps that are watched or interrupted."""

import signal
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import phaze
from conftest import QUICK, command_json

HIGH = [{"name": "high", "pass_fraction": 0.05, "score": True}]


def sample(seed: int, count: int = 6000) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"energy": rng.exponential(20, count) + 1, "angle": rng.normal(size=count)})


def test_a_function_labels_real_and_synthetic_events_and_later_ones(tmp_path: Path) -> None:
    events, calls = sample(0), []

    def strangeness(batch: pd.DataFrame) -> pd.Series:
        calls.append((len(batch), threading.current_thread()))
        return np.log(batch.energy) ** 2 + batch.angle**2

    tables = {"tables": 8, "steps": 1500}
    trigger = phaze.build(model=strangeness, events=events, out=tmp_path / "built", bit=HIGH, early_exit=tables)
    assert sum(rows for rows, _ in calls) > 2 * len(events)
    assert {thread for _, thread in calls} == {threading.current_thread()}
    assert trigger.evaluate(sample(1)).bits[0].overlap > 0.8
    sample(1).to_csv(tmp_path / "events.csv")
    command_json("run", trigger.folder, "--events", tmp_path / "events.csv", "--out", tmp_path / "run.csv")
    scores = trigger.run(sample(1)).score
    assert len(set(scores)) > 10 and np.array_equal(scores, pd.read_csv(tmp_path / "run.csv").score)
    calls.clear()
    tuned = trigger.retune(events, bit=[{"name": "low", "pass_fraction": 0.1}], out=tmp_path / "tuned")
    updated = tuned.update(sample(2, 700), out=tmp_path / "updated", move_rates=True)
    assert [rows for rows, _ in calls] == [len(events), 700] and updated.report.events == len(events) + 700
    assert phaze.load(trigger).evaluate(sample(1)).bits[0].overlap is None


def test_a_functions_faults_are_reported(tmp_path: Path) -> None:
    def build(model: Any) -> phaze.Trigger:
        return phaze.build(model, sample(0), tmp_path / "out", **QUICK)

    with pytest.raises(ZeroDivisionError):
        build(lambda _: 1 / 0)
    with pytest.raises(phaze.Error, match="gave 3 rows for 6000 events"):
        build(lambda _: np.ones(3))
    with pytest.raises(phaze.Error, match="missing or NaN"):
        build(lambda batch: batch.angle.where(batch.angle > 0))
    assert not any(tmp_path.iterdir())
    with pytest.raises(phaze.CheckFailed, match="every event alike") as failure:
        build(lambda batch: np.full(len(batch), -3.0))
    assert phaze.load(tmp_path / "out").report.problems == failure.value.result.problems


def test_a_step_shows_progress_lets_threads_run_and_stops_on_ctrl_c(toy: Path, tmp_path: Path) -> None:
    training, heard = threading.Event(), []

    def listen(step: str, share: float) -> None:
        heard.append(step)
        if step.startswith("Training"):
            training.set()

    def interrupt() -> None:
        training.wait()
        time.sleep(0.2)
        signal.raise_signal(signal.SIGINT)

    # A process in the background ignores the signal unless it asks for it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # This build is long, and only a thread that gets the GIL can stop it.
    threading.Thread(target=interrupt, daemon=True).start()
    inputs: dict[str, Any] = {"model": toy / "model.onnx", "events": toy / "build.csv", "config": toy / "phaze.toml"}
    with pytest.raises(KeyboardInterrupt):
        phaze.build(**inputs, out=tmp_path / "out", early_exit={"steps": 10_000_000}, progress=listen)
    assert "Reading the events" in heard
    deadline = time.monotonic() + 60
    while any(tmp_path.iterdir()):
        assert time.monotonic() < deadline, "the step kept its lock"
        time.sleep(0.05)
