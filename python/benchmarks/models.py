"""Times models of `transformers` before and after `tilegemm.torch.convert`, and the host's cost
of one call. The weights are random."""

import argparse
import copy
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
import transformers

import tilegemm
from tilegemm.torch import convert
from tilegemm.torch._timing import Stopwatch, count_sets, race

from .options import positive_int

# The sizes of GPT-2 (124 million parameters) and of Llama 3.2 1B.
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

Action = Callable[[], Any]


def make_model(name: str, dtype: Any, device: str = "cuda", **sizes: Any) -> Any:
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(CONFIGS[name](**sizes), dtype=dtype)
    return model.eval()


def _make_step(model: Any, batch: int, tokens: int, cached: int) -> Action:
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


def _time_by_clock(
    actions: Mapping[str, Action], calls: int, rounds: int, wait: bool
) -> list[float]:
    """The median microseconds of each. They take turns, since the host's speed drifts."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(rounds + 1):
        for name, action in actions.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                action()
            if wait:
                torch.cuda.synchronize()
            times[name].append(1e6 * (time.perf_counter() - start) / calls)
    return [statistics.median(turns[1:]) for turns in times.values()]


def _time_in_graphs(
    calls: Mapping[str, Callable[[Any], Any]], sets: list[Any], flops: int, size: int, rounds: int
) -> list[float]:
    torch.cuda.empty_cache()  # The pools of earlier graphs are not reused.
    watches = {name: Stopwatch(call, sets, flops, size) for name, call in calls.items()}
    return list(race(watches, rounds, ms=10).values())


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _print_heading(*cells: str) -> None:
    print()
    _print_row(*cells)
    print(f"|{'---|' * len(cells)}")


def _compare(times: list[float], unit: float = 1) -> list[str]:
    before, after = times
    return [f"{before / unit:.2f}", f"{after / unit:.2f}", f"{before / after:.2f}"]


def report_host(rounds: int) -> None:
    _print_heading("Call", "M x N x K", "PyTorch, us", "tilegemm, us", "Cost")
    for m, n, k in ((1, 768, 768), (128, 128, 128), (16, 2048, 2048)):
        a, b, bias, out = (
            torch.randn(shape, dtype=torch.bfloat16, device="cuda")
            for shape in ((m, k), (k, n), (n,), (m, n))
        )
        layer = torch.nn.Linear(k, n, dtype=a.dtype, device="cuda")
        pairs = {
            "`matmul`, against `torch.mm`": (
                partial(torch.mm, a, b),
                partial(tilegemm.matmul, a, b),
            ),
            "the same with `out`": (
                partial(torch.mm, a, b, out=out),
                partial(tilegemm.matmul, a, b, out=out),
            ),
            "with `bias`, against `addmm`": (
                partial(torch.addmm, bias, a, b),
                partial(tilegemm.matmul, a, b, bias=bias),
            ),
            "a converted `Linear`": (partial(layer, a), partial(convert(copy.deepcopy(layer)), a)),
        }
        for label, pair in pairs.items():
            actions = dict(zip(("theirs", "ours"), pair, strict=True))
            theirs, ours = _time_by_clock(actions, _HOST_CALLS, 3 * rounds, wait=False)
            _print_row(
                label, f"{m}x{n}x{k}", f"{theirs:.1f}", f"{ours:.1f}", f"{ours / theirs:.2f}"
            )


def report_model(name: str, models: Mapping[str, Any], rounds: int) -> None:
    columns = ("before, ms", "after", "speed")
    _print_heading(name, *(f"{mode} {each}" for mode in ("Eager", "Graph") for each in columns))
    for phase, sizes in PHASES.items():
        steps = {label: _make_step(model, *sizes) for label, model in models.items()}
        eager = _time_by_clock(steps, 2, rounds, wait=True)
        calls = {label: partial(lambda step, _: step(), step) for label, step in steps.items()}
        # As if it were so large that one step fills a replay.
        graph = _time_in_graphs(calls, [None], 10**15, 0, rounds)
        _print_row(phase, *_compare(eager, unit=1000), *_compare(graph, unit=1000))


def report_layers(name: str, models: Mapping[str, Any], rounds: int) -> None:
    """Each shape of layer alone, on copies of its weights that together exceed the L2."""
    _print_heading(f"{name}, M x N x K", "cuBLAS, us", "tilegemm, us", "Speed")
    layers = {
        old.weight.shape: (old, new)
        for old, new in zip(*(model.modules() for model in models.values()), strict=True)
        if type(old) is not type(new)
    }
    for old, new in layers.values():
        n, k = old.weight.shape if isinstance(old, torch.nn.Linear) else old.weight.shape[::-1]
        size = old.weight.nbytes
        weights = [torch.nn.Parameter(old.weight.clone()) for _ in range(count_sets(size))]

        def run(layer: Any, x: Any, weight: Any) -> Any:
            layer.weight = weight
            return layer(x)

        for m in sorted(batch * tokens for batch, tokens, _ in PHASES.values()):
            x = torch.randn(m, k, dtype=old.weight.dtype, device="cuda")
            pair = zip(models, copy.deepcopy((old, new)), strict=True)
            calls = {label: partial(run, layer, x) for label, layer in pair}
            times = _time_in_graphs(calls, weights, 2 * m * n * k, size, rounds)
            _print_row(f"{m}x{n}x{k}", *_compare(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["host", *CONFIGS], help="time only this")
    parser.add_argument(
        "--rounds", type=positive_int, default=5, help="turns to take the median of"
    )
    parser.add_argument("--layers", action="store_true", help="also time each shape of layer alone")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("error: the benchmarks need a GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, bfloat16")
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        for name in [options.only] if options.only else ["host", *CONFIGS]:
            if name == "host":
                report_host(options.rounds)
                continue
            model = make_model(name, torch.bfloat16)
            models = {"before": model, "after": convert(copy.deepcopy(model))}
            report_model(name, models, options.rounds)
            if options.layers:
                report_layers(name, models, options.rounds)


if __name__ == "__main__":
    main()
