"""The built-in example, and the command that the package brings."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

import phaze

#: Settings that make the toy's build short.
QUICK: dict[str, Any] = {"early_exit": {"steps": 1500}, "progress": False}
TOP: dict[str, Any] = {"name": "top", "signal": ["top"], "background": ["qcd"], "pass_fraction": 0.05}


def command(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "phaze", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, check=False)


def command_json(*arguments: object) -> Any:
    done = command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def files(folder: Path, without: str = "") -> dict[Path, bytes]:
    """The content of each file whose name does not start as `without`, if that is given. Keys are random."""
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "proof.key")
    kept = (path for path in found if not (without and path.name.startswith(without)))
    return {path.relative_to(folder): path.read_bytes() for path in kept}


@pytest.fixture(scope="session")
def toy(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The example's files with a short training, and the command's trigger from them in `built`."""
    folder = tmp_path_factory.mktemp("toy") / "files"
    command_json("example", "--out", folder)
    (folder / "quick.toml").write_text((folder / "phaze.toml").read_text().replace("20000", "1500"))
    inputs = "--model model.onnx --events build.csv --labels class --config quick.toml --seed 3 --out built"
    assert command("build", *inputs.split(), cwd=folder).returncode == 0
    return folder


@pytest.fixture(scope="session")
def jets(toy: Path) -> pd.DataFrame:
    return pd.read_csv(toy / "build.csv")


@pytest.fixture(scope="session")
def trigger(toy: Path) -> phaze.Trigger:
    return phaze.load(toy / "built")
