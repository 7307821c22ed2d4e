"""Language models: their integer form, their proofs, and Table 2 of the Hollow-LLM paper."""

import json
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from measure import BUILD, TIMES, phaze, row, run, table

MODELS = ("distilbert/distilgpt2", "openai-community/gpt2")
SEQUENCES, LENGTH = 8, 64
# The tokens in all, half of which are the prompt.
TOTALS = (32, 64)
# The inner model's blocks and width, which are the paper's, and the tokens in all. The largest row needs 10 GB.
TABLE_2 = (6, 512, 48)


def download(name: str) -> Path:
    """The folder of a model in Hugging Face's cache."""
    hf_hub_download(name, "config.json")
    return Path(hf_hub_download(name, "model.safetensors")).parent


def passages(name: str) -> list[list[int]]:
    """The openings of the longest topics of Python's language reference, in the tokens of a model."""
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).compile()
    texts = sorted(topics.values(), key=len, reverse=True)[:SEQUENCES]
    return [list(tokenizer.encode(" ".join(text.split("\n\n", 1)[1].split())).ids[:LENGTH]) for text in texts]


def perplexity(work: Path) -> None:
    table("Integer language models", "Model", "Tokens", "Float perplexity", "Integer", "Change", "Same choice")
    for name in MODELS:
        (work / "passages.json").write_text(json.dumps(passages(name)))
        found = run(BUILD / "examples/perplexity", download(name), stdin=work / "passages.json").json
        floats, integers = found["float"], found["integer"]
        change, same = f"{integers / floats - 1:+.3%}", f"{found['agreement']:.1%}"
        row(name, round(found["tokens"]), f"{floats:.3f}", f"{integers:.3f}", change, same)


def proofs(work: Path) -> None:
    """The first run of each model also seals and registers its weights."""
    table("Proofs of language models", "Model", "Tokens in all", *TIMES, "Proof", "Certificate", "Verifying, CPU")
    for name in MODELS:
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            prompt, key, out = (Path(scratch) / part for part in ("prompt.csv", "key", "certificate"))
            for total in (2, *TOTALS):
                prompt.write_text(",".join(map(str, passages(name)[0][: total // 2])) + "\n")
                arguments = ("--events", prompt, "--tokens", total // 2, "--key", key, "--out", out)
                done = phaze("prove", download(name), *arguments, env={"RAYON_NUM_THREADS": "1"})
                sizes = (done.json["proof_bytes"], sum(file.stat().st_size for file in out.iterdir()))
                what = total if done.json["reused_registration"] else f"{total}, with the registration"
                verifying = f"{phaze('verify', out).cpu_seconds:.2f} s"
                row(name, what, done, *(f"{size / 1e6:.1f} MB" for size in sizes), verifying)


def table2() -> None:
    """Each row is a process of its own, for its peak memory."""
    serving = ("Prefill, ms", "Decode, ms a token")
    proving = ("Million cells", "Sealing, s", "Proving, s", "Verifying, s", "Proof, MB", "Peak memory")
    table("Table 2 of the Hollow-LLM paper", "Model", "Declared blocks", "Declared width", *serving, *proving)
    for name in ("inner", "A", "B", "A+B", "honest"):
        done = run(BUILD / "examples/table2", name, *TABLE_2, env={"RAYON_NUM_THREADS": "1"})
        row(name, done.output.strip(), f"{done.megabytes} MB")
