"""Times `torch.compile` with Inductor and with our back end, in bf16, with random weights.

The model is of the sizes of Llama 3.2 1B. Inference is replayed from a CUDA graph. A training step
is its forward and backward passes, without a graph.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers

from tilegemm.torch._timing import race

from .comparing import (
    Action,
    capture_step,
    check_close,
    compare,
    parse_options,
    print_heading,
    print_row,
    time_in_turns,
)
from .models import PHASES, make_model

_BACKENDS = ("inductor", "tilegemm")
_TRAINING = "training 4x1024"


def _make_inference(model: Any, backend: str, batch: int, tokens: int, cached: int) -> Action:
    ids = torch.arange(batch * tokens, device="cuda").view(batch, tokens)
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=False)
    if not cached:
        return lambda: compiled(ids, use_cache=False, logits_to_keep=1).logits
    cache = transformers.StaticCache(config=model.config, max_cache_len=cached + tokens)
    model(ids.repeat(1, cached), past_key_values=cache, logits_to_keep=1)
    lengths = [layer.cumulative_length for layer in cache.layers]

    def decode() -> Any:
        torch._foreach_clamp_max_(lengths, cached)
        return compiled(ids, past_key_values=cache).logits

    return decode


def time_inference(model: Any, phase: str, rounds: int) -> list[float]:
    with torch.no_grad():
        steps = {name: _make_inference(model, name, *PHASES[phase]) for name in _BACKENDS}
        watches = {name: capture_step(step) for name, step in steps.items()}
    check_close(watches["tilegemm"].result, watches["inductor"].result, 2**-4)
    return list(race(watches, rounds, ms=30).values())


def time_training(model: Any, rounds: int) -> list[float]:
    ids = torch.randint(model.config.vocab_size, (4, 1024), device="cuda")

    def step(compiled: Callable[..., Any]) -> None:
        model.zero_grad()
        compiled(ids, labels=ids, use_cache=False).loss.backward()

    theirs, ours = (torch.compile(model.train(), backend=name, dynamic=False) for name in _BACKENDS)
    return time_in_turns(partial(step, theirs), partial(step, ours), 3, rounds)


def main() -> None:
    phases, rounds = parse_options(__doc__, [*PHASES, _TRAINING])
    print_heading("Phase", "Inductor, ms", "tilegemm, ms", "Speed")
    with torch.cuda.stream(torch.cuda.Stream()):
        model = make_model("llama", torch.bfloat16)
        for phase in phases:
            torch._dynamo.reset()
            is_training = phase == _TRAINING
            times = (
                time_training(model, rounds)
                if is_training
                else time_inference(model, phase, rounds)
            )
            print_row(phase, *compare(times))


if __name__ == "__main__":
    main()
