"""Times `torch.compile` with Inductor and with our back end, in bf16, with random weights.

The model is of the sizes of Llama 3.2 1B. Inference is replayed from a CUDA graph. A training step
is its forward and backward passes, without a graph.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers

from tilegemm.torch._timing import Stopwatch, race

from .models import PHASES, compare, make_model, parse_options, print_heading, print_row

_BACKENDS = ("inductor", "tilegemm")
_TRAINING = "training 4x1024"


def _make_inference(model: Any, backend: str, batch: int, tokens: int, cached: int) -> Any:
    ids = torch.arange(batch * tokens, device="cuda").view(batch, tokens)
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=False)
    if not cached:
        return lambda _: compiled(ids, use_cache=False, logits_to_keep=1).logits
    cache = transformers.StaticCache(config=model.config, max_cache_len=cached + tokens)
    model(ids.repeat(1, cached), past_key_values=cache, logits_to_keep=1)
    lengths = [layer.cumulative_length for layer in cache.layers]

    def decode(_: object) -> Any:
        torch._foreach_clamp_max_(lengths, cached)
        return compiled(ids, past_key_values=cache).logits

    return decode


def time_inference(model: Any, phase: str, rounds: int) -> list[float]:
    with torch.no_grad():
        steps = {name: _make_inference(model, name, *PHASES[phase]) for name in _BACKENDS}
        watches = {name: Stopwatch(step, [None], 10**15, 0) for name, step in steps.items()}
    theirs, ours = (watch.result.float() for watch in watches.values())
    if not (ours - theirs).norm() < 2**-4 * theirs.norm():
        raise SystemExit("error: the results differ")
    return list(race(watches, rounds, ms=30).values())


def _take_turns(turns: list[Callable[[], float]], rounds: int) -> list[float]:
    times = [[turn() for turn in turns] for _ in range(rounds)]
    return list(map(statistics.median, zip(*times, strict=True)))


def time_training(model: Any, rounds: int) -> list[float]:
    ids = torch.randint(model.config.vocab_size, (4, 1024), device="cuda")

    def take_turn(compiled: Callable[..., Any], count: int = 3) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            model.zero_grad()
            compiled(ids, labels=ids, use_cache=False).loss.backward()
        torch.cuda.synchronize()
        return 1e6 * (time.perf_counter() - start) / count

    models = [torch.compile(model.train(), backend=name, dynamic=False) for name in _BACKENDS]
    for compiled in models:
        take_turn(compiled)
    return _take_turns([partial(take_turn, compiled) for compiled in models], rounds)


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
