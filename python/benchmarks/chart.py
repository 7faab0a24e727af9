"""Draws the suite's results: python -m benchmarks.chart RESULTS.json > CHART.svg"""

import argparse
import json
import math
import statistics
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

CONTENDERS = {"tilegemm": "#1f6fb2", "triton": "#b9bec4"}
WIDTH, LEFT, TOP, GAP, BAR = 720, 120, 56, 6, 12
# The axis is logarithmic, so that half and twice cuBLAS's speed lie equally far from it.
TICKS = (0.25, 0.5, 1, 2, 4)


def locate(speed: float) -> float:
    share = math.log(max(speed, TICKS[0]) / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + share * (WIDTH - LEFT - 50), 1)


def write_text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'


def write_bar(left: float, right: float, y: float, colour: str) -> str:
    return f'<rect x="{left:g}" y="{y:g}" width="{right - left:g}" height="{BAR}" fill="{colour}"/>'


def draw(cases: list[dict[str, Any]]) -> str:
    # A case that failed, or that is not supported, has no times.
    cases = [case for case in cases if "cublas" in case.get("microseconds", {})]
    if not cases:
        raise SystemExit("error: no case has a time of cuBLAS")
    speeds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        times = case["microseconds"]
        for name in CONTENDERS.keys() & times.keys():
            speeds[case["kind"]][name].append(times["cublas"] / times[name])

    timed = set().union(*speeds.values())
    contenders = {name: colour for name, colour in CONTENDERS.items() if name in timed}
    row_height = GAP + (BAR + 1) * len(contenders)
    bottom = TOP + row_height * len(speeds)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        write_text(LEFT, 20, f"Speed relative to cuBLAS on an {cases[0]['gpu']}"),
    ]
    for index, (name, colour) in enumerate(contenders.items()):
        x = LEFT + 100 * index
        parts += [write_bar(x, x + BAR, 30, colour), write_text(x + 18, 40, name)]
    for tick in TICKS:
        colour = "black" if tick == 1 else "#e4e4e4"
        parts.append(f'<path d="M{locate(tick):g} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(write_text(locate(tick), bottom + 16, f"{tick:g}x", "middle"))

    for row, (kind, by_contender) in enumerate(speeds.items()):
        parts.append(write_text(LEFT - 10, TOP + row_height * row + BAR + 4, kind, "end"))
        for index, (name, colour) in enumerate(contenders.items()):
            if not by_contender[name]:
                continue
            speed = statistics.geometric_mean(by_contender[name])
            y = TOP + row_height * row + (BAR + 1) * index
            left, right = sorted((locate(1), locate(speed)))
            parts.append(write_bar(left, right, y, colour))
            parts.append(write_text(right + 5, y + BAR - 2, f"{speed:.2f}"))
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path, help="what benchmarks.suite --json saved")
    print(draw(json.loads(parser.parse_args().results.read_text())["cases"]))


if __name__ == "__main__":
    main()
