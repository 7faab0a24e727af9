"""Times models of `transformers` without and with `tilegemm.torch.enable()`, and the host's cost
of one call. The weights are random."""

from functools import partial
from typing import Any

import torch
import transformers

import tilegemm
from tilegemm.torch import enable
from tilegemm.torch._timing import race

from .comparing import (
    Action,
    capture_step,
    compare,
    parse_options,
    print_heading,
    print_row,
    time_in_turns,
)

# The sizes of GPT-2 (124 million parameters), Llama 3.2 1B and Qwen3-4B.
CONFIGS = {
    "gpt2": transformers.GPT2Config,
    "llama": partial(
        transformers.LlamaConfig,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=128256,
        tie_word_embeddings=True,
    ),
    "qwen": partial(
        transformers.Qwen3Config,
        hidden_size=2560,
        intermediate_size=9728,
        num_hidden_layers=36,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    ),
}
# The batch, the new tokens of each sequence, and those in the cache.
PHASES = {
    "prefill 1x512": (1, 512, 0),
    "prefill 8x1024": (8, 1024, 0),
    "decode 1": (1, 1, 512),
    "decode 32": (32, 1, 512),
}
# Fewer than the launches that the driver queues, so that the host never waits for the GPU.
_HOST_CALLS = 200


def make_model(name: str, dtype: Any, device: str = "cuda", **sizes: Any) -> Any:
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(CONFIGS[name](**sizes), dtype=dtype)
    return model.eval()


def make_step(model: Any, batch: int, tokens: int, cached: int) -> Action:
    """A forward pass that can be repeated and captured. It gives the last token's logits."""
    ids = torch.randint(model.config.vocab_size, (batch, cached + tokens), device="cuda")
    if not cached:
        return lambda: model(ids, use_cache=False, logits_to_keep=1).logits
    cache = model(ids[:, :cached], logits_to_keep=1).past_key_values
    states = [(layer, layer.keys, layer.values) for layer in cache.layers]

    def decode() -> Any:
        for layer, keys, values in states:
            layer.keys, layer.values = keys, values
        return model(ids[:, cached:], past_key_values=cache).logits

    return decode


def _time_in_graphs(step: Action, rounds: int) -> list[float]:
    torch.cuda.empty_cache()  # The pools of earlier graphs are not reused.
    theirs = capture_step(step)
    with enable():
        ours = capture_step(step)
    return list(race({"theirs": theirs, "ours": ours}, rounds, ms=10).values())


def report_host(rounds: int) -> None:
    print_heading("Call", "M x N x K", "PyTorch, us", "tilegemm, us", "Cost")
    for m, n, k in ((1, 768, 768), (128, 128, 128), (16, 2048, 2048)):
        a, b, bias, out = (
            torch.randn(shape, dtype=torch.bfloat16, device="cuda")
            for shape in ((m, k), (k, n), (n,), (m, n))
        )
        calls = {
            "torch.mm": partial(torch.mm, a, b),
            "torch.mm, with out": partial(torch.mm, a, b, out=out),
            "torch.mm, float32": partial(torch.mm, a.float(), b.float()),
            "torch.mm, float64": partial(torch.mm, a.double(), b.double()),
            "torch.bmm": partial(torch.bmm, a[None], b[None]),
            "torch.addmm": partial(torch.addmm, bias, a, b),
            "torch.addmm, float64": partial(torch.addmm, bias.double(), a.double(), b.double()),
        }
        pairs = {label: (call, call) for label, call in calls.items()}
        pairs["tilegemm.matmul"] = calls["torch.mm"], partial(tilegemm.matmul, a, b)
        for label, pair in pairs.items():
            theirs, ours = time_in_turns(*pair, _HOST_CALLS, 2 * rounds, context=enable, wait=False)
            print_row(label, f"{m}x{n}x{k}", f"{theirs:.1f}", f"{ours:.1f}", f"{ours / theirs:.2f}")


def report_model(name: str, rounds: int) -> None:
    model, columns = make_model(name, torch.bfloat16), ("before, ms", "after", "speed")
    print_heading(name, *(f"{mode} {each}" for mode in ("Eager", "Graph") for each in columns))
    for phase, sizes in PHASES.items():
        step = make_step(model, *sizes)
        eager = time_in_turns(step, step, 2, rounds, context=enable)
        print_row(phase, *compare(eager), *compare(_time_in_graphs(step, rounds)))


def main() -> None:
    names, rounds = parse_options(__doc__, ["host", "gpt2", "llama"])
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        for name in names:
            if name == "host":
                report_host(rounds)
            else:
                report_model(name, rounds)


if __name__ == "__main__":
    main()
