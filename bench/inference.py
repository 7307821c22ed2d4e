"""`infer` against onnxruntime, on one thread.

Run alone, it is the peer: inference.py MODEL EVENTS.npy OUTPUTS.npy prints its CPU seconds.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime

# The events in one call of the peer. It is fastest at about this size.
BATCH = 256
REPEATS = 5


def peer(model: str, events: str, out: str) -> None:
    """Times all but the start of Python and its imports: loading the model and the events, running, and saving."""
    start, options = time.process_time(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    [given] = session.get_inputs()
    rows = np.load(events).astype(np.float32).reshape(-1, *given.shape[1:])
    outputs = [session.run(None, {given.name: rows[at : at + BATCH]})[-1] for at in range(0, len(rows), BATCH)]
    np.save(out, np.concatenate(outputs))
    print(time.process_time() - start)


def children_seconds() -> float:
    """GNU time counts in hundredths of a second, which is too coarse here."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def inference() -> None:
    from inputs import DATA, JETS, MNIST, WORK
    from measure import phaze, row, run, table

    particles, jets = np.load(DATA / "particles/test.npz")["x"], np.load(JETS / "sim_test.npy")
    cases = {
        "particles/transformer": particles,
        "particles/deepset": particles,
        "mnist/cnn": np.load(MNIST / "mnist.npz")["x_test"],
        "jets/bdt": jets,
        "jets/autoencoder": jets,
        "jets/tagger": jets,
    }
    columns = ["Events", "Kept", "`infer`", "onnxruntime", "Ratio", "onnxruntime with Python's start"]
    table(f"`infer` against onnxruntime: the least CPU time of {REPEATS} runs", "Model", *columns)
    WORK.mkdir(parents=True, exist_ok=True)
    events, ours, theirs = (WORK / f"inference{end}" for end in (".npy", ".csv", "-peer.npy"))
    for name, values in cases.items():
        model, times = DATA / f"{name}.onnx", []
        np.save(events, values)
        for _ in range(REPEATS):
            start = children_seconds()
            phaze("infer", "--model", model, "--events", events, "--out", ours, env={"RAYON_NUM_THREADS": "1"})
            middle = children_seconds()
            alone = run(sys.executable, Path(__file__), model, events, theirs, env={"OPENBLAS_NUM_THREADS": "1"}).json
            times.append((middle - start, alone, children_seconds() - middle))
        found, expected = np.loadtxt(ours, delimiter=",", skiprows=1), np.load(theirs)
        if expected.shape[1] == 1:
            kept = f"{np.mean(abs(found[:, 0] / expected[:, 0] - 1) <= 0.02):.3%} of scores within 2%"
        else:
            kept = f"{np.mean(found[:, -1] == 2 ** expected.argmax(axis=1)):.3%} of decisions"
        own, alone, whole = np.min(times, axis=0)
        row(name, len(values), kept, f"{own:.3f} s", f"{alone:.3f} s", f"{own / alone:.2f}", f"{whole:.3f} s")


if __name__ == "__main__":
    peer(*sys.argv[1:])
