"""The models, events and triggers that several benchmarks use."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

from measure import ROOT, phaze

DATA = Path(os.environ.get("PHAZE_DATA") or sys.exit("set PHAZE_DATA to the folder of models and events"))
WORK = Path(os.environ.get("PHAZE_WORK", ROOT / "target/bench"))
JETS, MNIST = DATA / "jets", DATA / "mnist"
TAGGER = ["--model", JETS / "tagger.onnx"]


def built(name: str, *arguments: object) -> Path:
    """A trigger that is built the first time that it is asked for."""
    if not (WORK / name).exists():
        print(f"\nBuilding {name}: {phaze('build', *arguments, '--out', WORK / name)}")
    return WORK / name


def jets() -> Path:
    return built("jets", *TAGGER, "--events", JETS / "sim_build.npy", "--labels", JETS / "sim_build_labels.npy")


def digits() -> Path:
    return built("digits", "--model", MNIST / "mlp_7m.onnx", "--events", f"{MNIST}/mnist.npz:x_train")


def fresh_jets(count: int, seed: int, folder: Path) -> Path:
    """Build jets, drawn again with a little noise."""
    rng, source = np.random.default_rng(seed), np.load(JETS / "sim_build.npy")
    path = folder / f"jets-{count}-{seed}.npy"
    noise = 0.01 * rng.standard_normal((count, source.shape[1]), np.float32)
    np.save(path, source[rng.integers(len(source), size=count)] + noise)
    return path


def forget_proofs(trigger: Path) -> None:
    for folder in ("certificate", "proving"):
        shutil.rmtree(trigger / folder, ignore_errors=True)
