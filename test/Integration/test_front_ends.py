"""Whole functions as front ends write them, run by tg-run."""

import subprocess

import numpy as np
import pytest
from processes import ROOT, find_tool, run_tg_run, save_inputs
from programs import Program

INPUTS = ROOT / "test/Inputs/front-ends"


@pytest.fixture
def tg_run(machine):
    def run(source, *options, status=0):
        done = run_tg_run(machine, source, *options)
        assert done.returncode == status, f"{done.stderr}\n{source}"
        return done.stdout + done.stderr

    return run


@pytest.fixture
def call(tg_run, tmp_path):
    def run(source, *arrays):
        tg_run(source, *save_inputs(tmp_path, arrays), f"--output={tmp_path / 'result.npy'}")
        return np.load(tmp_path / "result.npy")

    return run


def read(name):
    return (INPUTS / f"{name}.mlir").read_text()


def draw_arrays(dtype, *shapes):
    random = np.random.default_rng(0)
    return [random.integers(-2, 3, shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("name", sorted({path.stem for path in INPUTS.iterdir()} - {"removed_op"}))
def test_file_is_right_without_plain_kernels(tg_run, name):
    report = tg_run(read(name), "--check")
    assert "check: passed" in report
    assert "remark" not in report


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("attention_scores", 1),
        ("from_tosa", 1),
        ("linear_residual", 1),
        ("swiglu", 1),
        ("two_layers", 2),
    ],
)
def test_file_has_its_stated_number_of_kernels(sim, name, kernels):
    done = run_tg_run(sim, read(name), "--stats")
    assert done.returncode == 0, done.stderr
    assert f"kernel_launches: {kernels}\n" in done.stdout


def test_weight_is_transposed(call):
    x, bias = draw_arrays(np.float32, (5, 2), (2,))
    expected = x @ np.array([[1, 2], [3, 4]]).T + bias + x
    np.testing.assert_array_equal(call(read("linear_residual"), x, bias), expected)


def test_rounding_survives_fusion(call):
    a = np.ones((16, 257), np.float32)
    np.testing.assert_array_equal(call(read("rounding_survives_fusion"), a, a.T.copy()), 0)


def test_signs_of_int8(call):
    a, b = np.full((32, 64), 255, np.uint8), np.full((64, 48), -1, np.int8)
    result = call(read("mixed_sign_int8"), a, b, np.zeros((32, 48), np.int32))
    np.testing.assert_array_equal(result, -16320)


QUANTISED = """
!a = tensor<?x?x?xi8>
!c = tensor<?x?x?xi32>
func.func @main(%a: !a, %b: !a, %za: i32, %zb: i32, %c: !c) -> !c {
  %r = linalg.quantized_batch_matmul ins(%a, %b, %za, %zb : !a, !a, i32, i32) outs(%c : !c) -> !c
  return %r : !c
}
"""


def test_zero_points(call):
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-128, 128, shape) for shape in [(2, 9, 48), (2, 48, 16), (2, 9, 16)])
    arguments = (
        a.astype(np.int8),
        b.astype(np.int8),
        np.int32(-128),
        np.int32(7),
        c.astype(np.int32),
    )
    np.testing.assert_array_equal(call(QUANTISED, *arguments), c + (a + 128) @ (b - 7))


def write_matmul(a, b, c, cast):
    a, b, c = (f"tensor<32x32x{element}>" for element in (a, b, c))
    return f"""
    func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul {{cast = #linalg.type_fn<cast_{cast}>}}
          ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""


@pytest.mark.parametrize("cast", ["signed", "unsigned"])
@pytest.mark.parametrize("accumulator", ["i8", "i16", "i32", "i64"])
def test_integer_accumulators_wrap_as_written(tg_run, accumulator, cast):
    report = tg_run(write_matmul("i8", "i8", accumulator, cast), "--check")
    assert "check: passed" in report
    assert "remark" not in report


@pytest.mark.parametrize(
    ("a", "b", "c", "cast"),
    [
        ("f16", "f32", "f32", "signed"),
        ("bf16", "f16", "f32", "signed"),
        ("f32", "f32", "f16", "signed"),
        ("f8E4M3FN", "bf16", "f32", "signed"),
        ("f16", "i8", "f32", "unsigned"),
        ("i32", "bf16", "bf16", "signed"),
    ],
)
def test_inputs_are_cast_as_written(tg_run, a, b, c, cast):
    report = tg_run(write_matmul(a, b, c, cast), "--check")
    assert "check: passed" in report
    assert "left alone" not in report


def test_power_with_a_long_exponent(call):
    source = """
    !y = tensor<8x8xf32>
    func.func @main(%x: !y, %low: !y, %high: !y) -> !y {
      %three = arith.constant dense<3> : tensor<8x8xi64>
      %mm = linalg.matmul ins(%x, %x : !y, !y) outs(%x : !y) -> !y
      %cube = math.fpowi %mm, %three : !y, tensor<8x8xi64>
      %r = math.clampf %cube to [%low, %high] : !y
      return %r : !y
    }"""
    (x,) = draw_arrays(np.float32, (8, 8))
    result = call(source, x, np.full_like(x, -100), np.full_like(x, 200))
    np.testing.assert_array_equal(result, np.clip((x + x @ x) ** 3, -100, 200))


MASKED = """
!y = tensor<SIZExSIZExf32>
#id = affine_map<(m, n) -> (m, n)>
func.func @main(%x: !y, %c: !y) -> !y {
  %mm = linalg.matmul ins(%x, %x : !y, !y) outs(%c : !y) -> !y
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%mm : !y) outs(%c : !y) {
  ^bb0(%new: f32, %old: f32):
    %row = linalg.index 0 : index
    %column = linalg.index 1 : index
    %is_below = arith.cmpi uge, %row, %column : index
    %kept = arith.select %is_below, %new, %old : f32
    linalg.yield %kept : f32
  } -> !y
  return %r : !y
}
"""


@pytest.mark.parametrize("size", ["20", "?"])
def test_epilogue_knows_its_indices(call, size):
    x, c = draw_arrays(np.float32, (20, 20), (20, 20))
    np.testing.assert_array_equal(call(MASKED.replace("SIZE", size), x, c), c + np.tril(x @ x))


LOOKUP = """
#id = affine_map<(i) -> (i)>
func.func @main(%table: tensor<4xf32>, %ids: tensor<6xi64>) -> tensor<6xf32> {
  %four = arith.constant 4 : i64
  %e = tensor.empty() : tensor<6xf32>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
      ins(%ids : tensor<6xi64>) outs(%e : tensor<6xf32>) {
  ^bb0(%id: i64, %unused: f32):
    %is_inside = arith.cmpi ult, %id, %four : i64
    cf.assert %is_inside, "the index is too large"
    %i = arith.index_cast %id : i64 to index
    %value = tensor.extract %table[%i] : tensor<4xf32>
    linalg.yield %value : f32
  } -> tensor<6xf32>
  return %r : tensor<6xf32>
}
"""


def test_lookup_with_an_assertion(call):
    table, ids = np.arange(10, 14, dtype=np.float32), np.array([3, 0, 1, 1, 2, 3])
    np.testing.assert_array_equal(call(LOOKUP, table, ids), table[ids])


def test_long_plain_sum_loses_no_small_term(call):
    source = """
    func.func @main(%x: tensor<?xf32>, %start: tensor<f32>) -> tensor<f32> {
      %r = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%start : tensor<f32>)
          dimensions = [0]
      return %r : tensor<f32>
    }"""
    assert call(source, np.ones(100, np.float32), np.float32(2**24)) == 2**24 + 100


def test_relu_passes_nan_on(call):
    x, w1, w2 = draw_arrays(np.float32, (48, 96), (96, 96), (96, 96))
    x[3, 5] = np.nan
    rows = np.isnan(call(read("two_layers"), x, w1, w2)).any(axis=1)
    assert np.flatnonzero(rows).tolist() == [3]


def test_assertion_carries_its_message(tg_run):
    report = tg_run(read("dynamic_assert"), "--shape=8x16", "--shape=24x8", status=1)
    assert "the operands disagree on K" in report


ATTENTION = """
!x = tensor<?x32xf16>
!s = tensor<?x?xf32>
func.func @main(%q: !x, %k: !x, %v: tensor<?x32xf32>, %scale: tensor<f32>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %q, %c0 : !x
  %n = tensor.dim %k, %c0 : !x
  %e = tensor.empty(%m, %n) : !s
  %zeros = linalg.fill ins(%zero : f32) outs(%e : !s) -> !s
  %s = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%q, %k : !x, !x) outs(%zeros : !s) -> !s
  %factor = tensor.extract %scale[] : tensor<f32>
  %factors = tensor.splat %factor[%m, %n] : !s
  %scaled = arith.mulf %s, %factors : !s
  %p = linalg.softmax dimension(1) ins(%scaled : !s) outs(%e : !s) -> !s
  %start = tensor.splat %zero[%m] : tensor<?x32xf32>
  %y = linalg.matmul ins(%p, %v : !s, tensor<?x32xf32>) outs(%start : tensor<?x32xf32>)
      -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}
"""


def test_softmax_between_products(call):
    q, k, v = draw_arrays(np.float32, (20, 32), (27, 32), (27, 32))
    weights = np.exp(q.astype(np.float64) @ k.T / 8)
    expected = weights / weights.sum(axis=1, keepdims=True) @ v
    result = call(ATTENTION, q.astype(np.float16), k.astype(np.float16), v, np.float32(1 / 8))
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


def test_softmax_can_be_checked(tg_run):
    shapes = [f"--shape={shape}" for shape in ("20x32", "27x32", "27x32", "scalar")]
    assert "check: passed" in tg_run(ATTENTION, "--check", *shapes)


VIEWS = """
!view = memref<8x8xf32, strided<[32, 1], offset: ?>>
func.func private @multiply(%a: !view, %c: !view) {
  linalg.matmul ins(%a, %a : !view, !view) outs(%c : !view)
  return
}
func.func @main(%column: index, %all: memref<8x32xf32>) {
  %c0 = arith.constant 0 : index
  %a = memref.subview %all[0, %c0] [8, 8] [1, 1] : memref<8x32xf32> to !view
  %c = memref.subview %all[0, %column] [8, 8] [1, 1] : memref<8x32xf32> to !view
  call @multiply(%a, %c) : (!view, !view) -> ()
  return
}
"""


@pytest.mark.parametrize("column", [0, 3, 8])
def test_output_in_the_buffer_of_an_input(call, column):
    (before,) = draw_arrays(np.float32, (8, 32))
    expected = before.copy()
    expected[:, column : column + 8] += before[:, :8] @ before[:, :8]
    np.testing.assert_array_equal(call(VIEWS, np.int64(column), before), expected)


# Behind a select, only the run can tell where a view is.
HIDDEN_VIEWS = """
!view = memref<8x8xf32, strided<[32, 1], offset: ?>>
func.func private @at(%all: memref<8x32xf32>, %column: index) -> !view {
  %c0 = arith.constant 0 : index
  %first = memref.subview %all[0, %c0] [8, 8] [1, 1] : memref<8x32xf32> to !view
  %other = memref.subview %all[0, %column] [8, 8] [1, 1] : memref<8x32xf32> to !view
  %is_first = arith.cmpi eq, %column, %c0 : index
  %view = arith.select %is_first, %first, %other : !view
  return %view : !view
}
func.func @main(%a_at: index, %bias_at: index, %out_at: index, %all: memref<8x32xf32>) {
  %a = call @at(%all, %a_at) : (memref<8x32xf32>, index) -> !view
  %bias = call @at(%all, %bias_at) : (memref<8x32xf32>, index) -> !view
  %out = call @at(%all, %out_at) : (memref<8x32xf32>, index) -> !view
  %zero = arith.constant 0.0 : f32
  %sums = memref.alloc() : memref<8x8xf32>
  linalg.fill ins(%zero : f32) outs(%sums : memref<8x8xf32>)
  linalg.matmul ins(%a, %a : !view, !view) outs(%sums : memref<8x8xf32>)
  linalg.add ins(%sums, %bias : memref<8x8xf32>, !view) outs(%out : !view)
  return
}
"""


@pytest.mark.parametrize(
    "columns", [(0, 8, 16), (24, 16, 0), (0, 8, 8), (0, 16, 0), (0, 16, 7), (7, 16, 0)]
)
def test_only_fusion_would_make_views_overlap(call, columns):
    (before,) = draw_arrays(np.float32, (8, 32))
    expected = before.copy()
    a, bias, out = (expected[:, column : column + 8] for column in columns)
    out[:] = a @ a + bias
    np.testing.assert_array_equal(call(HIDDEN_VIEWS, *np.int64(columns), before), expected)


def test_overlap_within_one_op_is_an_error(call):
    with pytest.raises(AssertionError, match="overlaps another of its operands"):
        call(HIDDEN_VIEWS, *np.int64([0, 8, 12]), np.zeros((8, 32), np.float32))


def test_sizes_are_asked_for_before_there_are_addresses(call):
    source = """
    !m = memref<?x?xf32>
    func.func @main(%a: !m, %c: !m) -> !m {
      linalg.matmul ins(%a, %a : !m, !m) outs(%c : !m)
      return %c : !m
    }"""
    a, c = draw_arrays(np.float32, (8, 8), (8, 8))
    np.testing.assert_array_equal(call(source, a, c), c + a @ a)


def check_program(tg_run, program, source):
    shapes = ["x".join(map(str, argument.shape)) or "scalar" for argument in program.arguments]
    report = tg_run(source, "--check", "--integers", *(f"--shape={shape}" for shape in shapes))
    assert "check: passed" in report
    assert "left alone" not in report


@pytest.mark.parametrize("case", range(40))
def test_random_program_agrees_with_the_cpu(sweep_seed, tg_run, case):
    program = Program(1000 * sweep_seed + case)
    check_program(tg_run, program, program.text)


@pytest.mark.skipif(not find_tool("tg-opt"), reason="bufferising needs tg-opt")
@pytest.mark.parametrize("case", range(40, 55))
def test_random_program_agrees_once_bufferised(sweep_seed, tg_run, case):
    program = Program(1000 * sweep_seed + case)
    layout = "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
    passes = ["--convert-elementwise-to-linalg", f"--one-shot-bufferize={layout}"]
    source = subprocess.check_output([find_tool("tg-opt"), *passes], input=program.text, text=True)
    check_program(tg_run, program, source)
