"""What the commands share."""

import argparse
import math
import pkgutil
from typing import Any

from .isolation import Job


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def add_rounds_argument(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--rounds",
        type=positive_int,
        default=default,
        help="how many turns to take the median of (default: %(default)s)",
    )


def add_timing_arguments(
    parser: argparse.ArgumentParser, rounds: int, ms: float, heat_ms: float | None = None
) -> None:
    add_rounds_argument(parser, rounds)
    parser.add_argument(
        "--ms",
        type=positive_float,
        default=ms,
        help="a turn runs this long untimed, then as long timed (default: %(default)s)",
    )
    if heat_ms is None:
        parser.set_defaults(heat_ms=ms)
    else:
        parser.add_argument(
            "--heat-ms",
            type=positive_float,
            default=heat_ms,
            help="the turn in which a contender's variants compete (default: %(default)s)",
        )
    parser.add_argument(
        "--back-to-back",
        action="store_true",
        help="leave out the small kernel that follows each call, as one would in a model",
    )
    parser.add_argument(
        "--patience",
        type=positive_float,
        default=20,
        help="seconds beyond its turns after which a measurement has hung (default: %(default)s)",
    )


def get_limit_seconds(options: argparse.Namespace, entrants: int) -> float:
    return float(options.patience + entrants * options.rounds * 2 * options.ms / 1000)


def make_job(name: str, *arguments: Any) -> Job:
    """Imports PyTorch only now, in the one process that needs it."""
    try:
        job: Job = pkgutil.resolve_name(f"{__package__}.jobs:{name}")(*arguments)
    except ModuleNotFoundError as error:
        raise SystemExit(f"error: the benchmarks need PyTorch and Triton: {error}") from error
    return job
