"""Measures each technique, on against off: python -m benchmarks.techniques [NAME ...]"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .cases import parse_case
from .isolation import Failure, run_isolated
from .options import add_timing_arguments, get_limit_seconds, make_job
from .problems import select_config

SQUARE, SQUARE_F32 = "4096x4096x4096", "4096x4096x4096:f32"
SHORT_K, DECODE = "8192x8192x256", "16x6144x4096"
MMA_SYNC = "mma=mma_sync copy=cp_async tile=128x128x32 warps=2x2"
FFMA = "mma=ffma tile=128x128x16 warps=4x2"
HOPPER = "mma=wgmma copy=tma tile=128x128x64 warps=8x1 stages=4 cluster=1x1"


class Comparison(NamedTuple):
    """The first of `settings` is the one without the technique."""

    case: str
    # What the config that they change is chosen for. With None, each is completed by itself.
    request: str | None
    settings: list[str]

    def get_configs(self) -> dict[str, str]:
        case = parse_case(self.case)
        if self.request is None:
            return {text: select_config(case, text) for text in self.settings}
        base = select_config(case, self.request)
        return {text: override(base, text) for text in self.settings}


def override(config: str, settings: str) -> str:
    words = {word.split("=")[0]: word for word in f"{config} {settings}".split()}
    return " ".join(words.values())


def each(key: str, *values: object) -> list[str]:
    return [f"{key}={value}" for value in values]


def switch(key: str) -> list[str]:
    return each(key, "off", "on")


DEPTHS = [
    "copy=registers stages=1",
    "copy=registers stages=1 prefetch=on",
    "copy=registers stages=2",
    *(f"copy=cp_async stages={stages}" for stages in (2, 3, 4)),
]
COPIES = ["copy=registers stages=2", "copy=cp_async stages=3", "copy=tma stages=3"]
EPILOGUES = each("epilogue", "direct", "shuffle", "shared")
REDUCTIONS = ["split=1", "split=4 reduce=kernel", "split=4 reduce=cluster"]
STREAMS = ["tile=128x256x64 stream_k=1", "tile=128x256x64 cluster=2x1 stream_k=66", "stream_k=1"]
STAGINGS = ["staging=2x128 stages=3", "staging=1x128 stages=4"]

TECHNIQUES = {
    "repack": [
        Comparison(SQUARE_F32, f"{FFMA} copy=registers", switch("repack")),
        Comparison(f"{SQUARE}:i8:nn", "mma=mma_sync copy=registers", switch("repack")),
    ],
    "stages": [
        Comparison(SQUARE, f"{MMA_SYNC} double_buffer=a", DEPTHS),
        Comparison(SQUARE_F32, f"{FFMA} copy=registers", DEPTHS),
        Comparison(SQUARE, HOPPER, each("stages", 1, 2, 3, 4, 6)),
    ],
    "double_buffer": [
        Comparison(SQUARE, MMA_SYNC, each("double_buffer", "off", "a", "ab")),
        Comparison(SQUARE_F32, f"{FFMA} blocks_per_sm=1", each("double_buffer", "off", "a", "ab")),
    ],
    "shared": [
        Comparison(SQUARE, MMA_SYNC, each("shared", "padded", "swizzled")),
        Comparison(SQUARE_F32, FFMA, each("shared", "padded", "swizzled")),
    ],
    "epilogue": [Comparison(SHORT_K, HOPPER, EPILOGUES), Comparison(SHORT_K, MMA_SYNC, EPILOGUES)],
    "interleave": [
        Comparison(SQUARE, MMA_SYNC, switch("interleave")),
        Comparison(SQUARE_F32, FFMA, switch("interleave")),
    ],
    "copy": [
        Comparison(SQUARE, f"{MMA_SYNC} double_buffer=a specialize=off", COPIES),
        Comparison(SQUARE, f"{HOPPER} specialize=off", COPIES),
    ],
    "specialize": [Comparison(case, HOPPER, switch("specialize")) for case in (SQUARE, SHORT_K)],
    "cluster": [Comparison(SQUARE, HOPPER, each("cluster", "1x1", "2x1", "1x2"))],
    "persistent": [Comparison(SHORT_K, HOPPER, switch("persistent"))],
    "dependent_launch": [Comparison("1024x1024x1024", "", switch("dependent_launch"))],
    "l2_prefetch": [Comparison(DECODE, "", switch("l2_prefetch"))],
    "evict_first": [
        Comparison(DECODE, "", each("evict_first", "off", "a")),
        Comparison(SHORT_K, "", switch("evict_results")),
    ],
    "fast_math": [Comparison("16384x3072x768:bias_gelu", "", switch("fast_math"))],
    "pingpong": [Comparison(SHORT_K, None, switch("pingpong"))],
    "stagger": [Comparison(case, "", switch("stagger")) for case in ("1536x2560x1024", SQUARE)],
    "swap": [Comparison(case, None, switch("swap")) for case in (DECODE, "300x4096x4096")],
    "split": [Comparison("256x256x65536", None, each("split", 1, 8, 32))],
    "reduce": [Comparison("16x768x3072", None, REDUCTIONS)],
    "stream_k": [Comparison("2304x2304x4096", None, STREAMS)],
    "trim": [Comparison("136x7168x2048", "tile=128x112x64", switch("trim"))],
    "staging": [Comparison("3000x3000x3000", "tile=192x192x64", STAGINGS)],
    "pad": [Comparison("4095x4095x4095", None, each("pad", "off", "ab"))],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.techniques",
        description="Measures what each technique is worth on sm_90a, as Markdown tables.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(TECHNIQUES)}")
    add_timing_arguments(parser, rounds=3, ms=50)
    parser.add_argument(
        "--page",
        type=Path,
        metavar="FILE",
        help="put each technique's tables between this page's lines <!-- measured NAME --> and "
        "<!-- end -->, or at its end",
    )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in TECHNIQUES]:
        parser.error(f"'{unknown[0]}' is none of {', '.join(TECHNIQUES)}")
    return options


def format_comparison(comparison: Comparison, result: dict[str, Any] | Failure) -> str:
    if isinstance(result, Failure):
        return f"`{comparison.case}` failed: {result.message}\n"
    times = result["microseconds"]
    held = f", with `{comparison.request}`" if comparison.request else ""
    lines = [
        f"`{parse_case(comparison.case).name}` on {result['gpu']}{held}:",
        "",
        "| Setting | µs | Speed relative to the first | to cuBLAS |",
        "|---|--:|--:|--:|",
    ]
    for text in comparison.settings:
        cells = ["failed", "", ""]
        if text in times:
            others = (times.get(comparison.settings[0]), times.get("cublas"))
            speeds = (f"{other / times[text]:.2f}" if other else "" for other in others)
            cells = [f"{times[text]:.1f}", *speeds]
        lines.append(f"| `{text}` | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def put_tables(page: str, name: str, tables: str) -> str:
    start = f"<!-- measured {name} -->\n"
    block = f"{start}{tables}<!-- end -->\n"
    pattern = re.compile(f"{re.escape(start)}.*?<!-- end -->\n", re.DOTALL)
    return pattern.sub(lambda _: block, page) if pattern.search(page) else f"{page}\n{block}"


def main() -> int:
    options = parse_arguments()
    chosen = [(name, each) for name in options.names or TECHNIQUES for each in TECHNIQUES[name]]
    items = [
        (parse_case(each.case), {text: [config] for text, config in each.get_configs().items()})
        for _, each in chosen
    ]
    job = partial(make_job, "RaceJob", options, [case for case, _ in items])
    outcomes = run_isolated(job, items, get_limit_seconds(options, len(DEPTHS) + 2), overlap=False)

    failed = False
    tables: dict[str, list[str]] = {}
    for (name, comparison), (_, result) in zip(chosen, outcomes, strict=True):
        tables.setdefault(name, []).append(format_comparison(comparison, result))
        notes = [] if isinstance(result, Failure) else result["notes"]
        print(f"## {name}", tables[name][-1], *notes, sep="\n", flush=True)
        failed |= isinstance(result, Failure) or bool(result["failed"])
        if options.page:
            page = options.page.read_text("utf-8") if options.page.exists() else ""
            options.page.write_text(put_tables(page, name, "\n".join(tables[name])), "utf-8")
    return failed


if __name__ == "__main__":
    sys.exit(main())
