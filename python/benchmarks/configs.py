"""Times many configs in short heats: python -m benchmarks.configs [CASE ...] --config TEXT"""

import argparse
import csv
import itertools
import os
import sys
from dataclasses import asdict, fields
from functools import partial
from typing import Any

from .cases import Case, add_cases_argument, chosen_cases
from .isolation import Failure, run_isolated
from .options import add_timing_arguments, get_limit_seconds, make_job, positive_int

CSV_COLUMNS = [
    *(field.name for field in fields(Case)),
    *("gpu", "request", "rank", "config", "ms", "microseconds", "cublas_microseconds", "note"),
]

Row = dict[str, Any]


def expand(text: str) -> list[str]:
    """Each combination of the alternatives in words such as "stages=3|4"."""
    choices = []
    for word in text.replace(",", " ").split():
        key, equals, values = word.partition("=")
        choices.append([key + equals + value for value in values.split("|")])
    return [" ".join(words) for words in itertools.product(*choices)]


def spread_ranks(count: int, among: int) -> list[int]:
    """So many places from the first, with gaps that grow by one factor."""
    return [
        max(index, round(among ** ((index + 1) / count)) - 1) if index else 0
        for index in range(count)
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.configs",
        description="Times configs against cuBLAS. @FILE reads arguments, one a line.",
        fromfile_prefix_chars="@",
    )
    add_cases_argument(parser, default="fixed")
    parser.add_argument(
        "--config",
        action="extend",
        type=expand,
        default=[],
        help="settings to force, with | between alternatives, as in "
        "'tile=128x128x64|128x256x64 stages=3|4'; may be repeated",
    )
    parser.add_argument(
        "--best",
        type=positive_int,
        default=1,
        metavar="N",
        help="time the cost model's N best ways to complete each config (default: %(default)s)",
    )
    parser.add_argument(
        "--among",
        type=positive_int,
        default=1,
        metavar="N",
        help="spread those over the N best, ever further apart, as data for the cost model",
    )
    add_timing_arguments(parser, rounds=1, ms=10)
    parser.add_argument(
        "--top",
        type=positive_int,
        default=3,
        help="how many configs the last table shows for a case (default: %(default)s)",
    )
    parser.add_argument("--csv", default=os.devnull, metavar="FILE", help="save every time here")
    return parser.parse_args()


def format_row(row: Row, baseline: float | None, common: frozenset[str] = frozenset()) -> str:
    config = " ".join(word for word in row["config"].split() if word not in common)
    note = f"  [{row['note']}]" if row["note"] else ""
    if "microseconds" not in row:
        return f"  {'FAILED':>19}  {config}{note}"
    time = row["microseconds"]
    return f"  {time:9.2f} us {(baseline or 0) / time:6.3f}  #{row['rank']:<3}{config}{note}"


def summarize(case: Case, rows: list[Row], top: int) -> str:
    """The fastest configs and the first one, without the settings that all share."""
    timed = [row for row in rows if "microseconds" in row]
    title = f"{case.name}: {len(timed)} timed, {len(rows) - len(timed)} failed"
    if not timed:
        return title
    shown = sorted(timed, key=lambda row: row["microseconds"])[:top]
    shown += [timed[0]] if timed[0] not in shown else []
    common = frozenset.intersection(*(frozenset(row["config"].split()) for row in shown))
    shared = " ".join(word for word in shown[0]["config"].split() if word in common)
    baseline = timed[-1]["cublas_microseconds"]
    lines = [format_row(row, baseline, common) for row in shown]
    return "\n".join([f"{title}; cuBLAS {baseline:.2f} us; all have {shared}", *lines])


def main() -> int:
    options = parse_arguments()
    cases = chosen_cases(options.cases)
    requests = dict.fromkeys(options.config or [""])
    items = list(itertools.product(cases, requests, spread_ranks(options.best, options.among)))
    rows: dict[Case, list[Row]] = {case: [] for case in cases}
    try:
        file = open(options.csv, "w", newline="", buffering=1)  # noqa: SIM115
    except OSError as error:
        raise SystemExit(f"error: cannot write {options.csv}: {error.strerror}") from error

    with file:
        writer = csv.DictWriter(file, CSV_COLUMNS)
        writer.writeheader()
        job = partial(make_job, "ConfigsJob", options, cases)
        limit = get_limit_seconds(options, entrants=2)
        for (case, request, rank), row in run_isolated(job, items, limit, overlap=True):
            if isinstance(row, Failure):
                row = {"config": request, "note": row.message}
                if any(row.items() <= earlier.items() for earlier in rows[case]):
                    continue
            if row is None:
                continue
            if not rows[case]:
                print(case.name)
            rows[case].append(row | {"request": request, "rank": rank, "ms": options.ms})
            writer.writerow(asdict(case) | rows[case][-1])
            print(format_row(rows[case][-1], row.get("cublas_microseconds")), flush=True)

    print("\nTime, speed relative to cuBLAS, and place in the cost model's ranking")
    print(*(summarize(case, rows[case], options.top) for case in cases), sep="\n")
    return any("microseconds" not in row for case in cases for row in rows[case])


if __name__ == "__main__":
    sys.exit(main())
