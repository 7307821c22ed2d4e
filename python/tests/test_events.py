"""Events in memory are read as files are."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

import phaze
from conftest import QUICK, files


def test_every_form_of_a_table_gives_the_same_answers(trigger: phaze.Trigger, jets: pd.DataFrame) -> None:
    frame = jets[:500]
    matrix = frame.drop(columns="class").to_numpy(np.float32)
    forms: list[Any] = [
        matrix,
        np.asfortranarray(matrix),
        matrix.astype(">f8"),
        np.repeat(matrix, 2, axis=0)[::2],
        matrix.tolist(),
        [matrix[:100], matrix[100:]],
        pd.DataFrame(matrix),
        frame[frame.columns[::-1]].assign(event=range(500), when=pd.Timestamp(0)),
        frame.astype({"multiplicity": "Int64", "class": "category"}),
        frame.to_records(),
        dict(frame.items()),
        ak.Array(dict(zip(frame.columns, matrix.T, strict=False))),
    ]
    expected = trigger.run(frame).fingerprint
    assert len(set(expected)) > 20
    for index, form in enumerate(forms):
        assert np.array_equal(trigger.run(form).fingerprint, expected), index


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (np.zeros((3, 7)), "7 feature columns; expected 8"),
        (np.zeros((0, 8)), "no events"),
        (np.float32(1), "one value"),
        (np.ma.masked_equal(np.eye(8), 1), r"row 0 \(from 0\), column 0: the value is missing"),
        ({"pt": [1.0], "mass": [1.0, 2.0]}, "as many rows"),
        (pd.DataFrame({"pt": [1.0]}), 'lacks the features "mass"'),
        ({}, "at least one"),
    ],
)
def test_bad_events_are_refused(trigger: phaze.Trigger, events: Any, words: str) -> None:
    with pytest.raises(phaze.Error, match=words):
        trigger.run(events)


def test_an_rntuple_whose_fields_were_sorted_is_not_matched_by_position(
    toy: Path, jets: pd.DataFrame, tmp_path: Path
) -> None:
    with uproot.recreate(tmp_path / "sorted.root") as file:
        file.mkrntuple("Events", {name: jets[name].to_numpy() for name in jets.columns[:-1]})
    with pytest.raises(phaze.Error, match="give the model's order with --columns"):
        phaze.build(toy / "model.onnx", tmp_path / "sorted.root", tmp_path / "out")


def test_lists_of_objects_reach_a_function_padded_from_any_form(tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 6, 3000)
    pt, eta = (ak.unflatten(rng.integers(1, 99, counts.sum()).astype(np.float32), counts) for _ in range(2))
    with uproot.recreate(tmp_path / "jets.root") as file:
        file.mktree("Events", {"Jet_pt": pt.type.content, "Jet_eta": eta.type.content}).extend(
            {"Jet_pt": pt, "Jet_eta": eta}
        )
    seen = []

    def model(events: np.ndarray) -> np.ndarray:
        seen.append(events)
        return events[:, 0, 0] / 10 - 5

    columns = "Jet_pt[:3],Jet_eta[:3]"
    built = phaze.build(model, ak.zip({"Jet_pt": pt, "Jet_eta": eta}), tmp_path / "awkward", columns=columns, **QUICK)
    padded = [ak.to_numpy(ak.fill_none(ak.pad_none(field, 3, clip=True), 0)) for field in (pt, eta)]
    assert np.array_equal(seen[0], np.stack(padded, axis=-1))
    from_root = phaze.build(model, tmp_path / "jets.root", tmp_path / "root", columns=columns, **QUICK)
    assert files(built.folder, without="report") == files(from_root.folder, without="report")
    frame = pd.DataFrame({"Jet_eta": ak.to_list(eta), "Jet_pt": ak.to_list(pt)})
    assert np.array_equal(built.run(frame).fingerprint, built.run(tmp_path / "jets.root").fingerprint)
