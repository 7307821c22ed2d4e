"""Checks phaze's transformers with the transformers package, in float32.

Usage: transformers_check.py compare LOGITS ORIGINAL [FOLDER...] compares phaze's forward pass on ORIGINAL, and
each hollowed or extracted FOLDER, with ORIGINAL. LOGITS is the built `logits` example of phaze-transformer.
transformers_check.py fixtures FOLDER writes the small models of that crate's tests.
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, LlamaConfig

TEXT = (
    "The detector records forty million collisions every second, far more than any computer could store. A trigger "
    "decides within a few microseconds which of them to keep, and the rest are lost for ever. Physicists therefore "
    "test it with great care. They compare the hardware with a model in software, event by event, and they accept "
    "no difference at all. When the machine runs, they watch its counters day and night, because a mistake in the "
    "trigger cannot be put right afterwards."
)
# Float32 rounding, as a share of the greatest logit, and as a share of the perplexity.
ROUNDING = 1e-4


def run(folder: str, tokens: torch.Tensor) -> torch.Tensor:
    model, loading = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if loading["missing_keys"] or loading["mismatched_keys"]:
        sys.exit(f"{folder}: {loading}")
    return model(tokens[None]).logits[0]


def perplexity(logits: torch.Tensor, tokens: torch.Tensor) -> float:
    return float(torch.nn.functional.cross_entropy(logits[:-1].double(), tokens[1:]).exp())


def compare(example: str, original: str, *folders: str) -> bool:
    tokens = torch.tensor(AutoTokenizer.from_pretrained(original)(TEXT)["input_ids"])
    expected = run(original, tokens)
    peak, usual = float(expected.abs().max()), perplexity(expected, tokens)
    print(f"{original}: {len(tokens)} tokens, logits up to {peak:.1f}, perplexity {usual:.5f}")

    def agrees(name: str, logits: torch.Tensor) -> bool:
        error, own = float((logits - expected).abs().max()), perplexity(logits, tokens)
        print(f"{name}: logits differ by at most {error:.1e}, perplexity {own:.5f}")
        return error <= ROUNDING * peak and abs(own - usual) <= ROUNDING * usual

    output = subprocess.run([example, original, *map(str, tokens.tolist())], check=True, stdout=subprocess.PIPE).stdout
    rust = torch.frombuffer(bytearray(output), dtype=torch.float32).reshape(expected.shape)
    results = [agrees("phaze's forward pass", rust)] + [agrees(folder, run(folder, tokens)) for folder in folders]
    return all(results)


def fixtures(folder: Path) -> None:
    common = {"vocab_size": 20, "bos_token_id": 0, "eos_token_id": 0}
    gpt2 = {"n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 12, **common}
    llama = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 4, **common}
    llama |= {"num_key_value_heads": 2, "head_dim": 6}
    rope = {"rope_type": "llama3", "rope_theta": 50.0, "factor": 4.0, "original_max_position_embeddings": 48}
    rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
    cases = {
        "gpt2_tied": (GPT2Config(**gpt2), torch.float32),
        "gpt2_untied": (GPT2Config(**gpt2, tie_word_embeddings=False, activation_function="gelu"), torch.float16),
        "llama_tied": (LlamaConfig(**llama, tie_word_embeddings=True), torch.bfloat16),
        "llama_untied": (LlamaConfig(**llama, attention_bias=True, mlp_bias=True, rope_parameters=rope), torch.float32),
    }
    torch.manual_seed(0)
    for name, (config, dtype) in cases.items():
        model = AutoModelForCausalLM.from_config(config)
        for parameter in model.parameters():
            parameter.normal_(std=0.6)
        model.to(dtype).save_pretrained(folder / name, max_shard_size="4KB" if name == "llama_untied" else "1GB")
        (folder / name / "generation_config.json").unlink()
        tokens = torch.randint(20, (12,))
        logits = [round(logit, 6) for logit in run(str(folder / name), tokens).flatten().tolist()]
        (folder / name / "expected.json").write_text(json.dumps({"tokens": tokens.tolist(), "logits": logits}) + "\n")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    match sys.argv[1:]:
        case ["compare", example, original, *folders]:
            sys.exit(0 if compare(example, original, *folders) else 1)
        case ["fixtures", folder]:
            fixtures(Path(folder))
        case _:
            sys.exit(__doc__)
