"""The parts of the benchmarks that need no GPU."""

import argparse
import os
import signal
import time

import pytest

from benchmarks import configs, selection, shapes, suite, techniques
from benchmarks.cases import Case, chosen_cases, parse_case, parse_cases, read_suite
from benchmarks.isolation import Failure, run_isolated
from benchmarks.problems import select_config


def test_each_case_of_the_suite_can_be_named():
    cases = read_suite()
    assert len(cases) == 89
    assert [parse_cases(case.name) for case in cases] == [[case] for case in cases]


def test_choosing_cases():
    chosen = chosen_cases(map(parse_cases, ["deep_k", "256x256x65536", "2x3x4x5:tn:f16"]))
    assert [case.kind for case in chosen] == ["deep_k", "deep_k", "other"]
    assert chosen[-1] == Case("other", 2, 3, 4, 5, "f16", "tn", "none")
    assert parse_cases("fixed") == read_suite()[:43]


def test_model_shapes_follow_their_seed_and_cover_each_phase():
    cases = parse_cases("models")
    assert cases == parse_cases("models:120:0") != parse_cases("models:120:1")
    assert parse_cases("models:7") == cases[:7]
    assert len(set(cases)) == 120
    weights = {weight for model in shapes.TRANSFORMERS for weight in model.list_weights()}
    for phase, (fewest, most) in shapes.PHASES.items():
        members = [case for case in cases if case.kind == f"model_{phase}"]
        assert len(members) >= 18
        for case in members:
            tokens, weight, layout = {
                "dgrad": (case.m, (case.k, case.n), "nn"),
                "wgrad": (case.k, (case.m, case.n), "tn"),
            }.get(phase, (case.m, (case.n, case.k), "nt"))
            assert fewest <= tokens < most + 64
            assert weight in weights
            assert case.layout == layout


def test_ranks_spread_from_the_first_to_the_last():
    assert configs.spread_ranks(4, 1) == [0, 1, 2, 3]
    assert configs.spread_ranks(4, 10000) == [0, 99, 999, 9999]
    assert configs.spread_ranks(8, 16) == [0, 1, 2, 3, 5, 7, 10, 15]


def test_table_has_a_mean_of_all_model_shapes():
    times = [{"microseconds": {"cublas": 4, "tilegemm": us}, "failed": []} for us in (1, 4)]
    table = suite.format_table(dict(zip(parse_cases("models:2"), times, strict=True)))
    assert table.splitlines()[-1].split()[:6] == ["models", "geometric", "mean", "of", "2", "2.000"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("huge", "the classes are large, medium"),
        ("models:0", "a count of 1 to"),
        ("models:99999", "a count of 1 to"),
        ("random:4:x", "expected NAME"),
        ("4x4", "expected MxNxK"),
        ("4x0x4", "expected MxNxK"),
        ("4x4x4:f80", "'f80' is none of bf16"),
        ("2x4x4x4:bias_gelu", "cannot have a batch"),
        ("4x4x4:nn:swiglu", "in the layout nt"),
        ("4x4x4:scale", "go together"),
    ],
)
def test_bad_case(text, message):
    with pytest.raises(argparse.ArgumentTypeError, match=message):
        parse_cases(text)


def test_alternatives_expand():
    assert configs.expand("a=1|2, b=3 c=4|5") == [f"a={a} b=3 c={c}" for a in "12" for c in "45"]


def test_table_has_a_mean_only_where_every_case_has_a_time():
    first, second, third = parse_cases("deep_k") + parse_cases("int8")
    table = suite.format_table(
        {
            first: {"microseconds": {"cublas": 8, "tilegemm": 1, "triton": 4}, "failed": []},
            second: {"microseconds": {"cublas": 2, "tilegemm": 4}, "failed": ["triton"]},
            third: {"unsupported": "int8"},
        }
    ).splitlines()
    assert table[1].split()[-4:] == ["8.000", "2.000", "-", "-"]
    assert table[2].endswith("FAILED: triton")
    assert table[3].endswith("not supported: int8")
    assert table[5].split() == ["deep_k", "geometric", "mean", "of", "2", "2.000", *"---"]


def test_summary_shows_the_fastest_config_and_the_first():
    rows = [
        {
            "config": f"x=1 y={rank}",
            "rank": rank,
            "note": "",
            "cublas_microseconds": 6,
            "microseconds": us,
        }
        for rank, us in enumerate([4, 3, 2])
    ]
    rows.append({"config": "y=9", "rank": 3, "note": "wrong"})
    title, *lines = configs.summarize(parse_case("1x2x3"), rows, top=1).splitlines()
    assert title == "1x2x3:bf16:nt: 3 timed, 1 failed; cuBLAS 6.00 us; all have x=1"
    assert [line.split()[2:] for line in lines] == [["3.000", "#2", "y=2"], ["1.500", "#0", "y=0"]]


@pytest.mark.parametrize("name", techniques.TECHNIQUES)
def test_configs_of_a_technique_are_legal_and_differ(name):
    for comparison in techniques.TECHNIQUES[name]:
        configs = comparison.get_configs().values()
        selected = {select_config(parse_case(comparison.case), config) for config in configs}
        assert len(selected) == len(comparison.settings)


def test_tables_replace_their_block_of_the_page():
    comparison = techniques.Comparison("1x2x3", "a=1", ["b=off", "b=on", "b=bad"])
    result = {"gpu": "G", "microseconds": {"b=off": 8, "b=on": 4, "cublas": 3}}
    tables = techniques.format_comparison(comparison, result)
    assert tables.endswith("| `b=on` | 4.0 | 2.00 | 0.75 |\n| `b=bad` | failed |  |  |\n")
    page = techniques.put_tables("Before\n", "b", "old\n") + "After\n"
    assert techniques.put_tables(page, "b", tables) == page.replace("old\n", tables)


def test_grid_is_legal_for_the_random_shapes():
    cases = parse_cases("random:40")
    assert cases == parse_cases("random:40:0") != parse_cases("random:40:1")
    for case in cases:
        assert len({select_config(case, request) for request in selection.GRID}) >= 30


class Mishaps:
    """Each item says what goes wrong with it."""

    healthy = True

    def prepare(self, item):
        if item == "compiler crashes":
            os.kill(os.getpid(), signal.SIGKILL)

    def run(self, item):
        self.prepare(item)
        if item == "hangs":
            time.sleep(60)
        if item in ("raises", "faults"):
            self.healthy = item == "raises"
            raise ValueError(item)
        return os.getpid()

    def is_healthy(self):
        return self.healthy


@pytest.mark.parametrize("overlap", [False, True])
def test_one_failure_never_stops_the_rest(overlap):
    items = ["fine", "raises", "next", "faults", "after", "compiler crashes", "hangs", "last"]
    results = dict(run_isolated(Mishaps, items, limit_seconds=1, overlap=overlap))
    assert list(results) == items
    assert {item: r.message for item, r in results.items() if isinstance(r, Failure)} == {
        "raises": "ValueError: raises",
        "faults": "ValueError: faults",
        "compiler crashes": "ended by signal 9",
        "hangs": "no result after 1 s",
    }
    assert results["next"] != results["after"] != results["last"]
