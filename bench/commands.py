"""Every command, on the usual number of events and on ten times as many."""

import tempfile
from pathlib import Path

from inputs import JETS, TAGGER, WORK, forget_proofs, fresh_jets
from measure import TIMES, Run, phaze, row, table

SIZES = (100_000, 1_000_000)


def on_events(count: int, work: Path) -> dict[str, Run]:
    """Steps marked with a star get a tenth of the events."""
    events, tenth = ["--events", fresh_jets(count, 1, work)], ["--events", fresh_jets(count // 10, 2, work)]
    trigger, out, patterns = work / "trigger", ["--out", work / "out.csv"], work / "patterns"
    device, top = ["--device", f"sim:{trigger}"], work / "top.toml"
    top.write_text('[[bit]]\nname = "top"\nsignal = [2]\npass_fraction = 0.05')
    steps: dict[str, list[object]] = {
        "inspect": ["inspect", events[1]],
        "infer": ["infer", *TAGGER, *events, *out],
        "audit": ["audit", JETS / "tagger.onnx", *events],
        "build": ["build", *TAGGER, *events, "--out", trigger],
        "retune": ["retune", trigger, "--config", top, *events, "--out", work / "tuned"],
        "run": ["run", trigger, *events, *out],
        "sim, compiling": ["sim", trigger],
        "sim": ["sim", trigger, *events],
        "patterns *": ["patterns", trigger, *tenth, "--out", patterns],
        "sim --patterns *": ["sim", trigger, "--patterns", patterns / "input.txt", "--out", work / "captured.txt"],
        "patterns compare *": ["patterns", "compare", patterns / "expected.txt", work / "captured.txt"],
        "prove": ["prove", trigger, *events],
        "verify": ["verify", trigger / "certificate"],
        "update *": ["update", trigger, *tenth, "--out", work / "updated"],
        "device status, compiling": ["device", "status", *device],
        "device status": ["device", "status", *device],
        "device set": ["device", "set", *device, "--miss-prescale", 2],
        "device load": ["device", "load", *device],
        "device inject": ["device", "inject", *device, *events, *out],
        "device misses": ["device", "misses", *device, *events, "--out", work / "misses.npy"],
        "device watch *": ["device", "watch", *device, *tenth, "--admit", 1, "--out", work / "watch"],
        "device rollback": ["device", "rollback", *device, work / "watch", "--to", 0],
        "device split": ["device", "split", trigger, "--shards", 4, "--out", work / "shards"],
    }
    cache = {"XDG_CACHE_HOME": str(work / "cache")}
    runs = {name: phaze(*arguments, env=cache) for name, arguments in steps.items()}
    forget_proofs(trigger)
    halves = [phaze("prove", trigger, *events, "--shard", f"{part}/2") for part in (1, 2)]
    runs["prove --shard 1/2"], runs["prove --merge"] = halves[0], phaze("prove", trigger, *events, "--merge")
    runs["sweep --depths 0,1"] = phaze("sweep", *TAGGER, *events, "--depths", "0,1", "--out", work / "sweep")
    return runs


def commands() -> None:
    results = []
    for count in SIZES:
        with tempfile.TemporaryDirectory(dir=WORK) as work:
            results.append(on_events(count, Path(work)))
    table("Commands", "Command", *(f"{count:,} events: {name}" for count in SIZES for name in TIMES))
    for name in results[0]:
        row(name, *(runs[name] for runs in results))
    table("Other commands and sizes", "Command", *TIMES)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        scratch, many = Path(folder), fresh_jets(10_000_000, 3, Path(folder))
        row("build, ten million events", phaze("build", *TAGGER, "--events", many, "--out", scratch / "large"))
        row("sim, the built-in example with an empty cache", phaze("sim", env={"XDG_CACHE_HOME": folder}))
        row("example", phaze("example", "--out", scratch / "example"))
        row("doctor", phaze("doctor"))
