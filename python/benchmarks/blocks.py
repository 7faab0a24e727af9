"""Times functions that torch-mlir has exported, in CUDA graphs: blocks of networks against
`torch.compile`, and norms and softmaxes against a copy."""

import argparse
import re
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import tilegemm
from tilegemm.torch._timing import Stopwatch, race

from .comparing import check_close, print_heading, print_row
from .networks import Block, list_blocks, list_rows
from .options import add_rounds_argument


def _count_launches(function: Callable[..., Any], arguments: list[Any]) -> int:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        function(*arguments)
        torch.cuda.synchronize()
    return sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())


def measure(block: Block, source: str, is_row: bool, rounds: int) -> tuple[list[float], list[int]]:
    """The microseconds and the launches of the peer, and ours."""
    torch._dynamo.reset()
    arguments, kernel = block.draw("cuda"), tilegemm.compile(source)
    peer = (lambda x, *_: x.neg()) if is_row else torch.compile(block.function, dynamic=False)
    watches = {
        name: Stopwatch(lambda operands, call=call: call(*operands), [arguments], 10**11, 0)  # type: ignore[misc]
        for name, call in (("theirs", peer), ("ours", kernel))
    }
    check_close(watches["ours"].result, block.function(*(x.float() for x in arguments)), 2**-6)
    times = list(race(watches, rounds, ms=20).values())
    our_launches = int(re.findall(r"(\d+) launch", kernel.summary)[0])
    return times, [_count_launches(peer, arguments), our_launches]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the exported functions are kept")
    parser.add_argument("--export", action="store_true", help="write them, which needs no GPU")
    parser.add_argument("--only", default="", help="a regular expression for their names")
    add_rounds_argument(parser, 5)
    options = parser.parse_args()
    if not (options.export or torch.cuda.is_available()):
        raise SystemExit("error: the benchmarks need a GPU")

    for peer, everything in (("torch.compile", list_blocks()), ("Copy", list_rows())):
        blocks = {name: x for name, x in everything.items() if re.search(options.only, name)}
        if options.export:
            options.folder.mkdir(parents=True, exist_ok=True)
            for name, block in blocks.items():
                (options.folder / f"{name}.mlir").write_text(block.export())
        elif blocks:
            print_heading(
                torch.cuda.get_device_name(), f"{peer}, us", "tilegemm, us", "Speed", "Launches"
            )
            speeds = []
            for name, block in blocks.items():
                source = (options.folder / f"{name}.mlir").read_text()
                with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
                    (theirs, ours), counts = measure(block, source, peer == "Copy", options.rounds)
                speeds.append(theirs / ours)
                print_row(
                    name,
                    f"{theirs:.1f}",
                    f"{ours:.1f}",
                    f"{speeds[-1]:.2f}",
                    "{} to {}".format(*counts),
                )
            print_row("mean", "", "", f"{statistics.geometric_mean(speeds):.2f}", "")


if __name__ == "__main__":
    main()
