"""Tuning files, and the tuner with made-up times. test/Integration tunes on a GPU."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import tilegemm
from tilegemm._request import Request
from tilegemm._tuning_file import save_entry

KEY = "sm_90a f16 1x16x24x256 a=row/16 b=row/16 out16=row/16"
A, B = np.ones((16, 256), np.float16), np.ones((256, 24), np.float16)
SOURCE = """
!c = tensor<16x24xf16>
func.func @main(%a: tensor<16x256xf16>, %b: tensor<256x24xf16>) -> !c {
  %zeros = arith.constant dense<0.0> : !c
  %c = linalg.matmul ins(%a, %b : tensor<16x256xf16>, tensor<256x24xf16>) outs(%zeros : !c) -> !c
  return %c : !c
}"""


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    tilegemm.use_tuning(None)


def count_launches(function, *arguments, **options):
    with tilegemm.Simulator(sms=2) as simulator:
        assert (function(*arguments, **options) == 256).all()
    return simulator.stats["kernel_launches"]


def test_file_decides_for_its_problem_unless_the_caller_does(tmp_path):
    """A split takes a second launch."""
    file = tmp_path / "my configs: 1"
    file.write_text(f"tilegemm tuning 1\n{KEY}: split=2 reduce=kernel\n")
    tilegemm.use_tuning(file.name)
    assert count_launches(tilegemm.matmul, A, B) == 2
    assert count_launches(tilegemm.compile(SOURCE), A, B) == 2
    assert count_launches(tilegemm.matmul, A, B, config="split=1") == 1
    assert count_launches(tilegemm.matmul, A[:8], B) == 1


def test_plans_and_programs_follow_the_file_in_use(tmp_path):
    file = tmp_path / "file"
    with tilegemm.Simulator(sms=2) as simulator:
        for split in (2, 1):
            save_entry(file, KEY, f"split={split} reduce=kernel", "")
            tilegemm.use_tuning(file)
            tilegemm.matmul(A, B)
            tilegemm.compile(SOURCE)(A, B)
    assert simulator.stats["kernel_launches"] == 2 * 2 + 2


def test_bad_file_is_refused_at_once(tmp_path):
    with pytest.raises(tilegemm.Error, match=r"cannot read the tuning file .*absent"):
        tilegemm.use_tuning("absent")
    (tmp_path / "old").write_text("tilegemm tuning 0\n")
    with pytest.raises(tilegemm.Error, match="old:1: this tilegemm reads version 1"):
        tilegemm.use_tuning("old")


def test_writers_keep_each_others_entries(tmp_path):
    file = tmp_path / "file"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: save_entry(file, f"sm_80 {i % 16}", "band=2", "x"), range(32)))
    heading, *entries = file.read_text().splitlines()
    assert heading == "tilegemm tuning 1"
    assert sorted(entries) == sorted(f"sm_80 {i}: band=2  # x" for i in range(16))
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


class OnGpu(np.ndarray):
    is_cuda = True


def test_fastest_right_candidate_is_saved_and_used(tmp_path, monkeypatch, capsys):
    first, second, wrong = Request(A, B).rank_configs(3)
    times = {first: 3.0, second: 2.0, wrong: 1.0}
    trial = SimpleNamespace(
        gpu="G",
        is_right=lambda config: config != wrong,
        time=lambda configs, rounds, ms: {config: times[config] for config in configs},
    )
    stand_in = SimpleNamespace(start_trial=lambda *_: nullcontext(trial))
    monkeypatch.setitem(sys.modules, "tilegemm.torch._trial", stand_in)
    with pytest.warns(UserWarning, match="gave a wrong result"):
        assert tilegemm.tune(A.view(OnGpu), B, candidates=3) == second
    assert (tmp_path / "tilegemm.tuning").read_text() == (
        f"tilegemm tuning 1\n{KEY}: {second}  # 2.0 us on G; the model's choice 3.0\n"
    )
    assert Request(A, B).choose_config() == second
    assert capsys.readouterr().err.count("#] 3/3\n") == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": A}, TypeError, "a must be a PyTorch CUDA tensor"),
        ({"b": B[:, :0]}, ValueError, "the result is empty"),
        ({"candidates": 0}, ValueError, "candidates must be an int from 1"),
        ({"file": "absent/file"}, ValueError, "file cannot be saved"),
        ({"file": __file__}, tilegemm.Error, "a tuning file starts with"),
    ],
)
def test_tuner_fails_before_it_times(arguments, error, message):
    with pytest.raises(error, match=message):
        tilegemm.tune(**{"a": A.view(OnGpu), "b": B, **arguments})
