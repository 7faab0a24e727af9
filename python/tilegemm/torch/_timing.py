"""Timing on a GPU, by CUDA graphs. The current stream must not be the default one.

Large products are limited by power, so a kernel inherits the clock that the one before it left.
Hence each turn starts untimed, and the order of turns changes from round to round.
"""

import math
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

# A replay is long enough to hide the gap before the next, even on a GPU this fast.
_MIN_REPLAY_SECONDS = 5e-4
_FASTEST_FLOPS = 8e14
_FASTEST_BYTES = 4e12
_FASTEST_LAUNCH_SECONDS = 5e-6

# With as few as three, loads that evict first leave a part of each set in L2 until its next turn.
_L2_MULTIPLE = 20
# Only very small products reach this.
_MAX_SETS = 256


def _get_l2_bytes() -> int:
    return int(torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size)


def _flush_l2() -> None:
    """Loads that evict first would otherwise leave in L2 what an earlier turn put there."""
    torch.zeros(4 * _get_l2_bytes(), dtype=torch.uint8, device="cuda")


def count_sets(input_bytes: int) -> int:
    """How many copies of the inputs together exceed the L2 by far."""
    return min(_L2_MULTIPLE * _get_l2_bytes() // max(input_bytes, 1) + 1, _MAX_SETS)


class Stopwatch:
    """A graph of `call` on each set of operands in turn."""

    def __init__(
        self, call: Callable[[Any], Any], sets: Sequence[Any], flops: int, input_bytes: int
    ) -> None:
        shortest = max(
            flops / _FASTEST_FLOPS, input_bytes / _FASTEST_BYTES, _FASTEST_LAUNCH_SECONDS
        )
        laps = math.ceil(_MIN_REPLAY_SECONDS / (shortest * len(sets)))
        self._calls = laps * len(sets)

        call(sets[-1])  # Loads what a capture cannot.
        torch.cuda.synchronize()
        # torch.cuda.graph would also empty the allocator's cache, which takes longer than a heat.
        self._graph = torch.cuda.CUDAGraph()
        self._graph.capture_begin(capture_error_mode="thread_local")
        try:
            for _ in range(laps):
                self._results = [call(operands) for operands in sets]
        finally:
            self._graph.capture_end()

        # That of the last set. Poison would remain wherever the graph failed to write.
        self.result = self._results[-1]
        self.result.fill_(math.nan if self.result.is_floating_point() else -(2**31))
        self._graph.replay()
        self._replay_ms = self._replay(0, 1)

    def _replay(self, untimed: int, timed: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(untimed):
            self._graph.replay()
        start.record()
        for _ in range(timed):
            self._graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / timed

    def take_turn(self, ms: float) -> float:
        """Runs for `ms` untimed and as long timed, and gives the microseconds of one call."""
        _flush_l2()
        replays = math.ceil(ms / self._replay_ms)
        self._replay_ms = self._replay(replays, replays)
        return 1000 * self._replay_ms / self._calls


def race(entrants: Mapping[str, Stopwatch], rounds: int, ms: float) -> dict[str, float]:
    """The median microseconds of each entrant."""
    turns: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(rounds):
        for name in random.sample(list(entrants), len(entrants)):
            turns[name].append(entrants[name].take_turn(ms))
    return {name: statistics.median(times) for name, times in turns.items()}
