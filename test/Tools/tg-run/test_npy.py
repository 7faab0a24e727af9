"""tg-run's files, written and read by NumPy itself."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(__file__).resolve().parents[3] / "build/bin"
TG_RUN = shutil.which("tg-run", path=os.pathsep.join([str(BUILD), os.environ["PATH"]]))

SOURCE = """
!m = memref<?x?xTYPE, strided<[?, 1], offset: ?>>
func.func @main(%a: !m, %b: !m, %c: !m) {
  linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
  return
}
"""


def tg_run(source, *options, wrapper=()):
    command = [*wrapper, TG_RUN, "-", *options]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def run(folder, element, arrays, version=None):
    options = ["--check", f"--output={folder / 'out put.npy'}"]
    for index, array in enumerate(arrays):
        with open(folder / f"{index}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        options.append(f"--input={file.name}")
    return tg_run(SOURCE.replace("TYPE", element), *options)


def operands(dtype, order="C"):
    random = np.random.default_rng(0)
    shapes = [(5, 24), (24, 16), (5, 16)]
    return [random.integers(-3, 4, shape).astype(dtype, order=order) for shape in shapes]


@pytest.mark.parametrize(
    ("element", "dtype", "order", "version"),
    [("f16", "<f2", "C", (1, 0)), ("f16", ">f2", "F", (2, 0)), ("bf16", ">f4", "F", (3, 0))],
)
def test_every_kind_of_file_gives_numpys_result(tmp_path, element, dtype, order, version):
    a, b, c = operands(dtype, order)
    process = run(tmp_path, element, [a, b, c], version)
    assert process.returncode == 0, process.stderr
    result = np.load(tmp_path / "out put.npy")
    assert result.dtype == np.dtype(dtype).newbyteorder("<")
    np.testing.assert_array_equal(result, a @ b + c)


def test_float32_is_rounded_to_bf16(tmp_path):
    a, b, c = operands("f4")
    c[:] = 259
    assert run(tmp_path, "bf16", [a * 0, b, c]).returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "out put.npy"), c + 1)


@pytest.mark.parametrize(
    ("op", "right", "wrong"), [("extsi", "int8", "uint8"), ("extui", "uint8", "int8")]
)
def test_an_array_of_the_wrong_sign_is_refused(tmp_path, op, right, wrong):
    source = f"""func.func @main(%a: tensor<2xi8>) -> tensor<2xi32> {{
      %y = arith.{op} %a : tensor<2xi8> to tensor<2xi32>
      return %y : tensor<2xi32>
    }}"""
    path, values = tmp_path / "a.npy", np.array([200, 1])

    def call(dtype):
        np.save(path, values.astype(dtype))
        return tg_run(source, f"--input={path}", f"--output={tmp_path / 'y.npy'}")

    assert f"are {wrong}, but the function reads them as {right}" in call(wrong).stderr
    assert call(right).returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), values.astype(right))


def test_a_file_too_large_for_memory_is_refused_from_its_size(tmp_path):
    path = tmp_path / "huge.npy"
    path.touch()
    os.truncate(path, 1 << 42)
    # If the file were read, the limit would end the run.
    limit = ["prlimit", f"--as={4 << 30}"]
    inputs = [f"--input={path}"] * 3
    process = tg_run(SOURCE.replace("TYPE", "f32"), "--device=sim", *inputs, wrapper=limit)
    path.unlink()
    assert process.returncode == 1
    assert "huge.npy' is larger than the limit" in process.stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda b: b.astype("f8"), 'convert them with .astype("float16")'),
        (lambda b: b[0], "the shape is 16, but the function takes ?x?"),
        (lambda b: b[:16], "error: "),
    ],
)
def test_a_failure_leaves_the_output_alone(tmp_path, spoil, message):
    a, b, c = operands("f2")
    (tmp_path / "out put.npy").write_text("old")
    process = run(tmp_path, "f16", [a, spoil(b), c])
    assert process.returncode == 1
    assert message in process.stderr
    assert (tmp_path / "out put.npy").read_text() == "old"


def test_the_report_does_not_replace_an_input(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.ones((8, 8), "f2"))
    command = [TG_RUN, "-", "--device=sim", *[f"--input={path}"] * 3, "-o", path]
    source = SOURCE.replace("TYPE", "f16")
    process = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert process.returncode == 1
    assert "is the input" in process.stderr
    np.testing.assert_array_equal(np.load(path), 1)
