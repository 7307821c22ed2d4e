"""Each step gives what the command does."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import phaze
from conftest import QUICK, TOP, command, command_json, files


def test_a_build_has_the_commands_bytes(toy: Path, jets: pd.DataFrame, tmp_path: Path) -> None:
    options = {"model": toy / "model.onnx", "config": toy / "phaze.toml", "seed": np.int64(3), **QUICK}
    from_file = phaze.build(events=toy / "build.csv", labels="class", out=tmp_path / "file", **options)
    assert files(from_file.folder) == files(toy / "built")
    # Only the report's list of inputs tells a frame from its file.
    from_frame = phaze.build(events=jets, labels="class", out=tmp_path / "frame", **options)
    assert files(from_frame.folder, without="report") == files(toy / "built", without="report")
    assert {**from_frame.report.to_dict(), "provenance": 0} == {**from_file.report.to_dict(), "provenance": 0}


def test_run_gives_the_commands_columns(toy: Path, trigger: phaze.Trigger, jets: pd.DataFrame, tmp_path: Path) -> None:
    summary = command_json(
        "run", trigger.folder, "--events", toy / "build.csv", "--full", "--out", tmp_path / "run.csv"
    )
    answers = trigger.run(jets.drop(columns="class").to_numpy(), full=True)
    assert answers.to_dict() == summary
    for name, column in pd.read_csv(tmp_path / "run.csv").items():
        assert np.array_equal(getattr(answers, str(name)), column), name


def test_later_steps_have_the_commands_bytes(toy: Path, jets: pd.DataFrame, tmp_path: Path) -> None:
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    (tmp_path / "top.toml").write_text("[[bit]]\n" + "\n".join(f"{key} = {value!r}" for key, value in TOP.items()))
    for folder in (ours, theirs):
        shutil.copytree(toy / "built", folder / "built")
    voters, more = ("--events", toy / "build.csv"), ("--events", toy / "test.csv")
    command_json("retune", theirs / "built", *voters, "--config", tmp_path / "top.toml", "--out", theirs / "tuned")
    changed = command_json("update", theirs / "tuned", *more, "--out", theirs / "updated")
    command_json("evaluate", theirs / "updated", *more, "--labels", "class", "--versus", "pt", "--out", theirs / "seen")
    command_json("prove", theirs / "tuned", *voters, "--public")

    tuned = phaze.load(ours / "built").retune(toy / "build.csv", bit=[TOP], out=ours / "tuned")
    updated = tuned.update(toy / "test.csv", out=ours / "updated")
    updated.evaluate(toy / "test.csv", labels="class", versus="pt", out=ours / "seen")
    proved = tuned.prove(jets, public=True)
    assert files(ours) == files(theirs)
    assert updated.change is not None and updated.change.to_dict() == changed
    assert tuned.verify(commitment=proved.commitment, events=jets).events == len(jets)
    assert tuned.audit().to_dict() == command_json("audit", tuned.folder)
    assert tuned.audit(ablate=True).to_dict() == command_json("audit", tuned.folder, "--ablate")
    assert tuned.sim(jets[:200]).mismatches == 0

    with pytest.raises(phaze.CheckFailed, match="NOT VALID") as failure:
        tuned.verify(map="0" * 64)
    assert str(failure.value) == command("verify", tuned.folder, "--map", "0" * 64).stdout.rstrip()
    assert not tuned.verify(map="0" * 64, check=False)


def test_a_certificate_hides_the_model_under_the_key_that_is_named(
    toy: Path, jets: pd.DataFrame, tmp_path: Path
) -> None:
    few, key = jets[:500].drop(columns="class"), tmp_path / "secret.key"
    built = phaze.build(
        toy / "model.onnx", few, tmp_path / "few", key=key, config=toy / "phaze.toml", check=False, **QUICK
    )
    assert built.prove(few).certificate.hiding and key.exists() and not (built.folder / "proof.key").exists()
    assert built.verify().model == phaze.load(built, key=key).verify().model != phaze.verify(built).model
    for ablate in (False, True):
        assert built.audit(ablate=ablate).to_dict() == phaze.audit(built, key=key, ablate=ablate).to_dict()
    with pytest.raises(phaze.Error, match="needs the key"):
        phaze.audit(built)


def test_a_report_displays_and_gives_its_curves(trigger: phaze.Trigger, jets: pd.DataFrame) -> None:
    qcd, top = (jets[jets["class"] == name] for name in ("qcd", "top"))
    report = trigger.evaluate(qcd, signal={"tops": top}, versus=["pt", "mass"], bins={"mass": [100, 170, 300]})
    by_labels = trigger.evaluate(jets, labels=jets["class"], weights=np.full(len(jets), 2), versus={"m": jets.mass})
    assert by_labels.bit("top").trigger.efficiency.value == pytest.approx(report.bit("top").signals[0].efficiency.value)
    assert by_labels.turn_on("top", "m").events.sum() == len(top)
    fires = trigger.run(top).decision == 4
    turn_on = report.turn_on("top", "mass")
    assert turn_on.trigger == pytest.approx(
        [fires[top.mass.between(*ends)].mean() for ends in [(100, 170), (170, 300)]]
    )
    assert np.all(turn_on.trigger_interval[:, 0] < turn_on.trigger)
    rates = report.rate_versus("top", "pt")
    assert np.average(rates.trigger, weights=rates.events) == pytest.approx(report.bit("top").rate_hz)
    teacher = report.curves("top", "tops")["teacher"]
    on_curve = np.interp(report.bit("top").full_model.rate_hz, teacher.rate_hz, teacher.efficiency)
    assert on_curve == pytest.approx(report.bit("top").signals[0].full_model.value, abs=0.05)
    assert list(trigger.report.curves(2)) == ["trigger", "dense_head", "teacher"]
    assert "Turn-on curves" in report._repr_html_() and "<style>" not in report._repr_html_()
    with pytest.raises(KeyError, match="mass"):
        report.turn_on("top", "height")


def test_errors_have_the_commands_messages(toy: Path, trigger: phaze.Trigger, tmp_path: Path) -> None:
    with pytest.raises(phaze.Error) as error:
        trigger.run(toy / "test.csv", columns="pt,height")
    refused = command(
        "run", trigger.folder, "--events", toy / "test.csv", "--columns", "pt,height", "--out", tmp_path / "a"
    )
    assert (refused.returncode, refused.stderr) == (2, f"error: {error.value}\n")
    for settings, words in [
        ({"sed": 1}, "unknown field `sed`"),
        ({"seed": "one"}, "seed"),
        ({"holdout": 2}, "holdout"),
    ]:
        with pytest.raises(phaze.Error, match=words):
            phaze.build(toy / "model.onnx", toy / "build.csv", tmp_path / "none", **settings)  # type: ignore[arg-type]
    with pytest.raises(phaze.Error, match="part of a trigger"):
        trigger.evaluate(toy / "test.csv", out=trigger.folder / "rtl")
    with pytest.raises(phaze.Error, match="ecp5-5g-evn"):
        trigger.synth("breadboard")
    assert not any(tmp_path.iterdir())
