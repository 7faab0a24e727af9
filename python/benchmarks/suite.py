"""Times the suite: python -m benchmarks.suite [CASE ...]"""

import argparse
import json
import os
import statistics
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from .cases import Case, add_cases_argument, chosen_cases
from .isolation import Failure, run_isolated
from .options import add_timing_arguments, get_limit_seconds, make_job

CONTENDERS = ("tilegemm", "triton", "humming")
# As speeds relative to cuBLAS. Its second entry shows the noise.
COLUMNS = (*CONTENDERS, "cublas_again")
HEADER = f"{'class':<15}{'case':<40}{'cuBLAS us':>10}{'TFLOP/s':>9}" + "".join(
    f"{column:>13}" for column in COLUMNS
)

Result = dict[str, Any]


def parse_contenders(text: str) -> list[str]:
    names = [name for name in text.split(",") if name != "cublas"]
    if unknown := [name for name in names if name not in CONTENDERS]:
        raise argparse.ArgumentTypeError(
            f"'{unknown[0]}' is none of cublas, {', '.join(CONTENDERS)}"
        )
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.suite", description="Times tilegemm beside cuBLAS and Triton."
    )
    add_cases_argument(parser, default="models fixed")
    parser.add_argument(
        "--contenders",
        type=parse_contenders,
        default="tilegemm,triton",
        help="who runs beside cuBLAS (default: %(default)s)",
    )
    parser.add_argument("--config", help="settings to force on tilegemm")
    parser.add_argument("--triton-mma-sync", action="store_true", help="keep Triton from wgmma")
    add_timing_arguments(parser, rounds=5, ms=100, heat_ms=10)
    parser.add_argument("--json", type=Path, metavar="FILE", help="save all results here")
    return parser.parse_args()


def get_speed(result: Result, contender: str) -> float | None:
    times: dict[str, float] = result.get("microseconds", {})
    return times["cublas"] / times[contender] if {"cublas", contender} <= times.keys() else None


def format_speeds(speeds: list[float | None]) -> str:
    return "".join(f"{'-':>13}" if speed is None else f"{speed:13.3f}" for speed in speeds)


def format_row(case: Case, result: Result) -> str:
    start = f"{case.kind:<15}{case.name:<40}"
    if "unsupported" in result:
        return f"{start}not supported: {result['unsupported']}"
    if "error" in result:
        return f"{start}FAILED: {result['error']}"
    baseline = result["microseconds"].get("cublas")
    middle = f"{baseline:10.1f}{case.flops / baseline / 1e6:9.0f}" if baseline else " " * 19
    failed = f"  FAILED: {', '.join(result['failed'])}" if result["failed"] else ""
    return start + middle + format_speeds([get_speed(result, name) for name in COLUMNS]) + failed


def format_table(results: dict[Case, Result]) -> str:
    """A class has a mean only for a contender that has a time for each of its cases."""
    lines = [HEADER, *(format_row(case, result) for case, result in results.items()), ""]
    classes: dict[str, list[Result]] = {}
    for case, result in results.items():
        classes.setdefault(case.kind, []).append(result)
    if models := [result for case, result in results.items() if case.kind.startswith("model_")]:
        classes["models"] = models
    for kind, members in classes.items():
        means = []
        for column in COLUMNS:
            speeds = [speed for result in members if (speed := get_speed(result, column))]
            means.append(statistics.geometric_mean(speeds) if len(speeds) == len(members) else None)
        lines.append(f"{kind:<15}{f'geometric mean of {len(members)}':<59}{format_speeds(means)}")
    return "\n".join(lines)


def save(path: Path, options: argparse.Namespace, results: dict[Case, Result]) -> None:
    names = ("rounds", "ms", "heat_ms", "back_to_back", "config", "triton_mma_sync")
    report = {
        "options": {name: getattr(options, name) for name in names},
        "cases": [asdict(case) | result for case, result in results.items()],
    }
    draft = path.with_name(path.name + ".part")
    try:
        draft.write_text(json.dumps(report, indent=1) + "\n")
        draft.replace(path)
    except OSError as error:
        raise SystemExit(f"error: cannot write {path}: {error.strerror}") from error


def main() -> int:
    options = parse_arguments()
    if options.triton_mma_sync:
        os.environ["DISABLE_MMA_V3"] = "1"
    cases = chosen_cases(options.cases)
    results: dict[Case, Result] = {}
    if options.json:
        save(options.json, options, results)

    print(HEADER, flush=True)
    job = partial(make_job, "SuiteJob", options, cases)
    limit = get_limit_seconds(options, entrants=len(COLUMNS) + 1)
    for case, outcome in run_isolated(job, cases, limit, overlap=False):
        result: Result = {"error": outcome.message} if isinstance(outcome, Failure) else outcome
        results[case] = result
        print(format_row(case, result))
        variants = [f"{who}: {what}" for who, what in result.get("variants", {}).items()]
        print(*(f"    {line}" for line in variants + result.get("notes", [])), sep="\n", flush=True)
        if options.json:
            save(options.json, options, results)

    gpu = next((result["gpu"] for result in results.values() if "gpu" in result), "no GPU")
    method = "back to back" if options.back_to_back else "as in a model"
    turns = f"{options.rounds} rounds of {options.ms:g} ms"
    print(f"\nSpeed relative to cuBLAS on {gpu}, {method}; {turns}")
    print(format_table(results))
    return any(result.get("error") or result.get("failed") for result in results.values())


if __name__ == "__main__":
    sys.exit(main())
