"""Counts of the products under `enable()`, and in our back end of `torch.compile`."""

from collections.abc import Sequence
from ctypes import c_int64
from typing import NamedTuple

# Further sizes share a row, so that a server's ever new ones take no more memory.
_MAX_ROWS = 512


class Row(NamedTuple):
    op: str
    dtype: str
    size: str
    # Why PyTorch got the calls. It is empty for those that ran here.
    reason: str


# Replay.cpp holds their addresses, so none is ever removed.
_counters: dict[Row, c_int64] = {}


def spell_size(a: Sequence[int], b: Sequence[int]) -> str:
    """The batch, M, N and K. The shapes may be those of a call that is in error."""
    return "x".join(map(str, (*a[:-1], *b[-1:], *a[-1:])))


def explain_failure(error: Exception) -> str:
    return f"we have no kernel: {error}".splitlines()[0]


def get_counter(row: Row) -> c_int64:
    if row not in _counters and len(_counters) >= _MAX_ROWS:
        row = row._replace(size="others")
    return _counters.setdefault(row, c_int64())


def reset() -> None:
    for counter in list(_counters.values()):
        counter.value = 0


def count_calls() -> dict[Row, int]:
    return {row: counter.value for row, counter in _counters.copy().items() if counter.value}


def report() -> str:
    """A table of the products since `enable()`: what ran here, what PyTorch got, and why."""
    counts = count_calls()
    ours = sum(count for row, count in counts.items() if not row.reason)
    total = sum(counts.values())
    table = [("Calls", "Op", "Type", "M x N x K", "Ran in")]
    for row in sorted(counts, key=lambda row: (row.reason, -counts[row])):
        place = f"PyTorch: {row.reason}" if row.reason else "tilegemm"
        table.append((str(counts[row]), row.op, row.dtype, row.size, place))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    summary = f"{ours} of {total} products ran in tilegemm, and {total - ours} in PyTorch."
    return "\n".join([summary, *(lines if counts else ())])
