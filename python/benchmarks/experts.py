"""Times `tilegemm.moe` against the same layer in PyTorch, in CUDA graphs, in bf16."""

import statistics
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

import tilegemm
from tilegemm._views import divide_up
from tilegemm.torch._timing import Stopwatch, race

from .comparing import ONE_LAP_FLOPS, check_close, parse_options, print_heading, print_row

# The hidden size, an expert's width, the experts and a token's choices.
LAYERS = {"qwen": (2048, 768, 128, 8), "mixtral": (4096, 14336, 8, 2)}
TOKENS = (1, 16, 512, 4096, 16384)
# Each set has its own tokens and choices, so that few tokens do not find their experts in L2.
_MOST_SETS = 16


def run_in_pytorch(x: Any, gate_up: Any, down: Any, experts: Any, weights: Any) -> Any:
    (tokens, top), names = experts.shape, torch.arange(len(down), device=x.device)
    ordered, order = experts.flatten().sort()
    ends = torch.searchsorted(ordered, names, right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[order // top], gate_up.mT, offs=ends).chunk(2, dim=1)
    y = torch._grouped_mm(functional.silu(gate) * up, down.mT, offs=ends)
    y = torch.empty_like(y).index_copy_(0, order, y)
    return (y.view(tokens, top, -1) * weights[:, :, None]).sum(1)


def _normal(*shape: int) -> Any:
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(0, shape[-1] ** -0.5)


def _race(sets: list[tuple[Any, ...]], rounds: int) -> list[float]:
    def enter(layer: Callable[..., Any]) -> Stopwatch:
        return Stopwatch(lambda operands: layer(*operands), sets, ONE_LAP_FLOPS, 0)

    theirs, ours = enter(run_in_pytorch), enter(tilegemm.moe)
    check_close(ours.result, theirs.result, 2**-6)
    return list(race({"theirs": theirs, "ours": ours}, rounds, ms=20).values())


def report(name: str, rounds: int) -> None:
    hidden, width, count, top = LAYERS[name]
    stacks, speeds = (_normal(count, 2 * width, hidden), _normal(count, hidden, width)), []

    def draw(tokens: int) -> tuple[Any, ...]:
        weights, experts = torch.rand(tokens, count, device="cuda").topk(top)
        return _normal(tokens, hidden) * hidden**0.5, *stacks, experts, weights.bfloat16()

    print_heading(f"{name}, tokens", "PyTorch, us", "tilegemm, us", "Speed")
    for tokens in TOKENS:
        theirs, ours = _race([draw(tokens) for _ in range(divide_up(_MOST_SETS, tokens))], rounds)
        speeds.append(theirs / ours)
        print_row(tokens, f"{theirs:.1f}", f"{ours:.1f}", f"{speeds[-1]:.2f}")
    print_row("mean", "", "", f"{statistics.geometric_mean(speeds):.2f}")


def main() -> None:
    names, rounds = parse_options(__doc__, list(LAYERS))
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        for name in names:
            report(name, rounds)


if __name__ == "__main__":
    main()
