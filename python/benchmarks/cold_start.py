"""Times a new server's first 40 prompts, without and with `tilegemm.torch.enable()`.

Each side has a new process and an empty kernel cache. The model has the sizes of Qwen3-4B.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import torch

from tilegemm.torch import enable, report

from .comparing import print_heading, print_row
from .models import make_model
from .options import positive_int

_LENGTHS = random.Random(0).sample(range(8, 2049), 40)
_NEW_TOKENS = 2


def _serve(is_enabled: bool, cache: str) -> tuple[list[float], str]:
    """The seconds of each prompt, and who multiplied."""
    os.environ["TILEGEMM_CACHE_DIR"] = cache
    model, seconds = make_model("qwen", torch.bfloat16), []
    torch.cuda.synchronize()
    for length in _LENGTHS:
        start = time.perf_counter()
        if is_enabled:
            enable()
        ids = torch.randint(32000, (1, length), device="cuda")
        model.generate(ids, min_new_tokens=_NEW_TOKENS, max_new_tokens=_NEW_TOKENS).tolist()
        seconds.append(time.perf_counter() - start)
    return seconds, report().splitlines()[0]


def report_side(is_enabled: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        seconds, summary = process.submit(_serve, is_enabled, cache).result()
    figures = (sum(seconds), seconds[0], statistics.median(seconds), max(seconds[1:]))
    times = (f"{each:.3f}" for each in figures)
    print_row("enable()" if is_enabled else "PyTorch", *times, summary if is_enabled else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_int, default=1, help="runs of each side")
    rounds = parser.parse_args().rounds
    print_heading("Side", "All, s", "First", "Median", "Longest other", "Products")
    for is_enabled in (False, True) * rounds:
        report_side(is_enabled)


if __name__ == "__main__":
    main()
