"""The audit on honest and hollowed models, and the defences of the Hollow-LLM paper."""

import tempfile
from pathlib import Path

from language import download
from measure import BUILD, TIMES, phaze, row, run, table

DISGUISES = ("permute", "rescale", "cancel", "rotate", "noise")
BOTH = "--depth 2 --width 2"
# Each attack alone, then two together in each of five disguises and in all.
DENSE_PLANS = [
    "--depth 2",
    "--pad 2",
    "--width 2",
    *(f"{BOTH} --disguise {disguise}" for disguise in DISGUISES),
    f"{BOTH} --disguise",
]
# The models, each with the plans that it is hollowed by.
LANGUAGE_MODELS = {
    "distilbert/distilgpt2": [
        f"{BOTH} --disguise",
        *(f"--width 2 --shares {size} --disguise permute" for size in (1, 1.16)),
    ],
    "openai-community/gpt2": [],
    "HuggingFaceTB/SmolLM2-135M-Instruct": ["--width 2 --disguise"],
}


def honest(name: str, model: Path, *arguments: object) -> None:
    """A row for a model that the audit must pass."""
    done = phaze("audit", model, *arguments)
    row(name, f"{done.json['effective_macs'] / done.json['declared_macs']:.0%}", done)


def hollowed(name: str, model: Path, plan: str, work: Path, *arguments: object) -> None:
    """A row for the hollow form of `model`, which the audit must flag."""
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        outer = Path(scratch) / model.name
        made = phaze("hollow", model, "--out", outer, *plan.split())
        done = phaze("audit", outer, *arguments, status=1)
    inner, declared, extracted = made.json["inner_macs"], done.json["declared_macs"], done.json["effective_macs"]
    making = f"{made.cpu_seconds:.2f} s, {made.megabytes} MB"
    row(name, f"`{plan}`", f"{declared / inner:.1f}", f"{extracted / inner:.3f}", done, making)


def hollowed_table(title: str) -> None:
    table(
        title, "Model", "Plan", "Declared over inner cost", "Extracted over inner cost", *TIMES, "`hollow`: CPU, memory"
    )


def dense(data: Path, work: Path) -> None:
    """The jet tagger and the 7M model, from the folder of models and events."""
    tagger, jets = data / "jets/tagger.onnx", data / "jets/sim_build.npy"
    models = [
        ("Jet tagger", tagger, jets),
        ("The 7M model", data / "mnist/mlp_7m.onnx", data / "mnist/mnist.npz:x_train"),
    ]
    table("Audits of honest dense networks", "Model", "Effective share", *TIMES)
    for name, model, events in models:
        honest(f"{name}, on its events", model, "--events", events)
        honest(f"{name}, on generated probes", model)
    hollowed_table("Audits that flag a hollowed dense network")
    for plan in DENSE_PLANS:
        hollowed("Jet tagger", tagger, plan, work, "--events", jets)


def defences(data: Path) -> None:
    """The ablation challenge and the rank proof."""
    print(f"\n## The paper's defences\n\n{run(BUILD / 'examples/defences', data / 'jets/tagger.onnx').output}")


def language_models(work: Path) -> None:
    """Downloads 1.2 GB, and needs 6 GB of memory and 3 GB in `work`."""
    folders = {name: download(name) for name in LANGUAGE_MODELS}
    table("Audits of honest language models", "Model", "Effective share", *TIMES)
    for name, folder in folders.items():
        honest(name, folder)
    hollowed_table("Audits that flag a hollowed language model")
    for name, plans in LANGUAGE_MODELS.items():
        for plan in plans:
            hollowed(name, folders[name], plan, work)
    table("The ablation challenge on honest language models", "Model", "Cost that reacts", *TIMES)
    for name, folder in folders.items():
        done = phaze("audit", folder, "--ablate")
        row(name, f"{done.json['reacting_macs'] / done.json['declared_macs']:.0%}", done)
