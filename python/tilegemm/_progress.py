"""A progress bar on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_BAR_WIDTH = 30

Item = TypeVar("Item")


def show_progress(label: str, items: Iterable[Item], total: int, shown: bool) -> Iterator[Item]:
    """A log gets only the finished bar."""

    def draw(done: int) -> None:
        if shown and total and (done == total or sys.stderr.isatty()):
            bar = "#" * (_BAR_WIDTH * done // total)
            end = "\n" if done == total else "\r"
            print(f"{label:<11}[{bar:<{_BAR_WIDTH}}] {done}/{total}", end=end, file=sys.stderr)

    draw(0)
    for done, item in enumerate(items, 1):
        yield item
        draw(done)
