"""What the commands share that time whole layers and models, and print Markdown tables."""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch

from tilegemm.torch import _background
from tilegemm.torch._timing import Stopwatch

from .options import add_rounds_argument

# With so many, a Stopwatch takes one lap to fill a replay.
ONE_LAP_FLOPS = 10**15

Action = Callable[[], Any]


def parse_options(description: str | None, choices: list[str]) -> tuple[list[str], int]:
    """What to time, and in how many rounds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=choices, help="time only this")
    add_rounds_argument(parser, 5)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("error: the benchmarks need a GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    return [options.only] if options.only else choices, options.rounds


def capture_step(step: Action) -> Stopwatch:
    return Stopwatch(lambda _: step(), [None], ONE_LAP_FLOPS, 0)


def check_close(result: Any, expected: Any, tolerance: float) -> None:
    """`tolerance` is relative, in norm."""
    if not (result.float() - expected.float()).norm() < tolerance * expected.float().norm():
        raise SystemExit("error: the results differ")


def time_in_turns(
    theirs: Action,
    ours: Action,
    calls: int,
    rounds: int,
    *,
    context: Action = nullcontext,
    wait: bool = True,
) -> list[float]:
    """The median microseconds of each, without a graph. They take turns, since speeds drift.

    `ours` runs inside `context()`. Unless `wait` is set, only the host's work counts.
    """
    theirs()
    with context():
        ours()
        _background.wait()
    sides = ((theirs, nullcontext), (ours, context))
    times: list[list[float]] = [[], []]
    for turn in range(2 * rounds):
        # Each side goes first in every other round.
        side = (turn + 1) // 2 % 2
        action, enter = sides[side]
        with enter():
            action()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                action()
            if wait:
                torch.cuda.synchronize()
            times[side].append(1e6 * (time.perf_counter() - start) / calls)
    return list(map(statistics.median, times))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print(f"|{'---|' * len(cells)}")


def compare(microseconds: list[float]) -> list[str]:
    """Both in ms, and our speed."""
    before, after = microseconds
    return [f"{before / 1000:.2f}", f"{after / 1000:.2f}", f"{before / after:.3f}"]
