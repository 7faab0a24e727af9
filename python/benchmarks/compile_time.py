"""Times cold compiles to a cubin, beside Triton's: python -m benchmarks.compile_time [CASE ...]"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable

from tilegemm._program import Artifact, get_program
from tilegemm._source import write_source

from .cases import Case, add_cases_argument, chosen_cases
from .options import add_rounds_argument
from .problems import make_product, select_config
from .triton_variants import compile_variant, product_variants

DEFAULT_CASES = ["4096x4096x4096", "16x6144x4096", "16384x3072x768:bias_gelu", "4096x4096x4096:f32"]
CAPABILITY = 90
_serials = itertools.count()


def compile_ours(case: Case) -> None:
    """A comment makes the source new to the package's cache."""
    source = f"{write_source(make_product(case))}// {next(_serials)}\n"
    get_program(source.encode(), config=select_config(case)).get_artifact(Artifact.CUBIN)


def compile_triton(case: Case) -> None:
    """Its first variant is the plain tiled kernel, with the usual tile for the case."""
    compile_variant.__wrapped__(product_variants(case, CAPABILITY)[0], CAPABILITY)


def measure(compile: Callable[[Case], None], case: Case) -> float:
    start = time.perf_counter()
    compile(case)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.compile_time",
        description="Times one variant from source to cubin for sm_90a. It needs no GPU.",
    )
    add_cases_argument(parser, default=" ".join(DEFAULT_CASES))
    add_rounds_argument(parser, 3)
    options = parser.parse_args()
    cases = chosen_cases(options.cases)

    ratios = []
    print(f"{'case':<38}{'tilegemm s':>11}{'Triton s':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_CACHE_DIR=cache, TRITON_ALWAYS_COMPILE="1", TILEGEMM_CACHE_MIB="0")
        for case in cases:
            if case.epilogue == "swiglu" or case.is_special:
                print(f"{case.name:<38}not measured: it is no dense call of matmul")
                continue
            # The first round also loads each compiler, and does not count.
            _, *rounds = (
                [measure(compile, case) for compile in (compile_ours, compile_triton)]
                for _ in range(options.rounds + 1)
            )
            ours, triton = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(ours / triton)
            print(f"{case.name:<38}{ours:11.2f}{triton:10.2f}{ratios[-1]:8.2f}", flush=True)
    if ratios:
        print(f"{'geometric mean':<59}{statistics.geometric_mean(ratios):8.2f}")


if __name__ == "__main__":
    main()
