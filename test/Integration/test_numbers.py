"""Rounding, NaN, and the epilogue of `matmul`."""

import numpy as np
import pytest
from activations import ACTIVATIONS
from harness import (
    ALIGNED,
    ALIGNED_T,
    BF16,
    E4M3,
    E5M2,
    F16,
    F32,
    I8,
    I32,
    PACKED,
    U8,
    assert_same_bits,
    check_writes,
    get_arch,
    integers,
    make_factors,
    multiply,
)

import tilegemm


def write_product_then(result_element, epilogue):
    """The epilogue takes %sums to %result."""
    return f"""
        !a = tensor<16x16xf16>
        !sums = tensor<16x16xf32>
        !result = tensor<16x16x{result_element}>
        func.func @main(%a: !a, %b: !a) -> !result {{
          %zeros = arith.constant dense<0.0> : !sums
          %sums = linalg.matmul ins(%a, %b : !a, !a) outs(%zeros : !sums) -> !sums
          {epilogue}
          return %result : !result
        }}"""


@pytest.mark.parametrize("config", [None, "copy=registers", "copy=cp_async", "copy=tma"])
@pytest.mark.parametrize("operand", ["a", "b"])
def test_tf32_is_rounded_and_not_cut_off(machine, operand, config):
    if config:
        machine.target("sm_90a")
    factors = [np.eye(32, dtype=F32), np.full((32, 32), 1 + 3 * 2**-12, F32)]
    factors = factors[::-1] if operand == "a" else factors
    result = machine.call(tilegemm.matmul, *factors, allow_tf32=True, config=config)
    assert_same_bits(result, np.full((32, 32), 1 + 2**-10, F32))


def test_f32_keeps_every_bit(machine):
    b = np.full((32, 32), 1 + 2**-23, F32)
    assert_same_bits(machine.call(tilegemm.matmul, np.eye(32, dtype=F32), b), b)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_sums_are_rounded_once(machine, dtype):
    """Sums in 16 bits would stay at 4096, where adding less than 2 changes nothing."""
    a = np.full((8, 1032), 2**-4, dtype)
    a[:, :8] = 512
    result = machine.call(tilegemm.matmul, a, np.ones((1032, 8), dtype))
    assert_same_bits(result, np.full((8, 8), 4096 + 64, dtype))


def test_zero_fill_does_not_read_the_old_output(machine):
    kernel = tilegemm.compile("""
        !a = memref<40x40xf16>
        !c = memref<40x40xf32>
        func.func @main(%a: !a, %b: !a, %c: !c) {
          %zero = arith.constant 0.0 : f32
          linalg.fill ins(%zero : f32) outs(%c : !c)
          linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c)
          return
        }""")
    a, b = make_factors(40, 40, 40, F16, PACKED, PACKED)
    c = PACKED.poisoned((40, 40), F32)
    check_writes(machine, c, multiply(a, b), kernel, a, b, c)


def test_relu_keeps_nan(machine):
    relu = """
        %keep = arith.cmpf ugt, %sums, %zeros : !sums
        %result = arith.select %keep, %sums, %zeros : tensor<16x16xi1>, !sums"""
    a, b = make_factors(16, 16, 16, F16, PACKED, PACKED)
    a[3, 5] = np.nan
    expected = np.maximum(multiply(a, b), 0)
    kernel = tilegemm.compile(write_product_then("f32", relu))
    np.testing.assert_array_equal(machine.call(kernel, a, b), expected)
    result = machine.call(tilegemm.matmul, a, b, activation="relu", out_dtype=F32)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "config", ["arch=sm_80", "arch=sm_90a mma=mma_sync", "arch=sm_90a mma=wgmma"]
)
def test_tf32_keeps_every_nan(machine, config):
    machine.target(get_arch(config))
    a = np.zeros((64, 32), F32)
    a.view(np.uint32)[:5, 0] = 0x7F800001, 0xFF800001, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F801000
    b = np.ones((64, 32), F32).T
    result = machine.call(tilegemm.matmul, a, b, allow_tf32=True, config=config)
    assert np.isnan(result).all(axis=1).tolist() == [True] * 5 + [False] * 59


def test_conversion_to_e4m3_shows_an_overflow(machine):
    source = write_product_then("f8E4M3FN", "%result = arith.truncf %sums : !sums to !result")
    b = np.resize(np.array([1000, -1000, 464, 17], F16), (16, 16))
    result = machine.call(tilegemm.compile(source), np.eye(16, dtype=F16), b)
    np.testing.assert_array_equal(result.astype(F32), np.resize([np.nan, np.nan, 448, 16], b.shape))


@pytest.mark.parametrize(("dtype", "largest"), [(E4M3, 448), (E5M2, 57344)], ids=str)
def test_fp8_result_of_matmul_is_clamped_and_keeps_nan(machine, dtype, largest):
    a = np.array([[1e6], [-np.inf], [np.nan], [17]], F32)
    result = machine.call(tilegemm.matmul, a, np.ones((1, 1), F32), out_dtype=dtype)
    np.testing.assert_array_equal(result.astype(F32).ravel(), [largest, -largest, np.nan, 16])


@pytest.mark.parametrize(
    ("first", "second", "k"),
    [
        (U8.type(255), U8.type(255), 33025),
        (U8.type(255), U8.type(255), 33026),
        (U8.type(255), I8.type(-128), 70001),
        (I8.type(-128), I8.type(-128), 131072),
    ],
    ids=str,
)
def test_integer_sum_does_not_wrap_on_its_way_to_a_float(machine, first, second, k):
    a, b = np.full((2, k), first), np.full((3, k), second).T
    a[1, ::2] = 1
    result = machine.call(tilegemm.matmul, a, b, out_dtype=F32)
    assert_same_bits(result, (a.astype(float) @ b.astype(float)).astype(F32))


def test_long_integer_sum_takes_batches_and_an_epilogue(machine):
    a, b = (255 - integers(shape, U8) // 16 for shape in ((2, 3, 40000), (2, 40000, 5)))
    bias, out = integers((5,), F32) * 2**8, ALIGNED_T.poisoned((2, 3, 5), F32)
    expected = (a.astype(float) @ b.astype(float)).astype(F32) / 2 + bias
    check_writes(machine, out, expected, tilegemm.matmul, a, b, scale_a=0.5, bias=bias, out=out)


@pytest.mark.parametrize(
    "config", [None, "split=1", "mma=mma_sync split=1", "split=2 reduce=cluster", "stream_k=3"]
)
def test_long_fp8_sum_moves_to_f32_often_enough(machine, config):
    size = machine.choose(sim=16, gpu=256)
    a, b = np.full((size, 8192), 1 / 32, E5M2), np.full((size, 8192), 3, E5M2).T
    result = machine.call(tilegemm.matmul, a, b, out_dtype=F32, config=config)
    assert_same_bits(result, np.full((size, size), 768, F32))


@pytest.mark.parametrize(("dtype", "result_dtype"), [(E4M3, BF16), (I8, F32)], ids=str)
@pytest.mark.parametrize(
    "shapes", [((), ()), ((40, 1), (1, 56))], ids=["tensor", "rows and columns"]
)
def test_scales_of_bytes(machine, shapes, dtype, result_dtype):
    a, b = make_factors(40, 56, 160, dtype)
    scale_a, scale_b = (np.array(2 ** integers(shape, F32, seed=8)) for shape in shapes)
    result = machine.call(tilegemm.matmul, a, b, scale_a=scale_a, scale_b=scale_b)
    assert_same_bits(result, (multiply(a, b).astype(F32) * scale_a * scale_b).astype(result_dtype))


def test_integer_epilogue_is_exact(machine):
    a, b = ALIGNED.integers((40, 160), U8), ALIGNED.integers((160, 56), I8)
    bias = (integers((56,), I32) << 23) + 1
    result = machine.call(tilegemm.matmul, a, b, bias=bias, activation="relu")
    assert_same_bits(result, np.maximum(multiply(a, b) + bias, 0))
    halved = machine.call(tilegemm.matmul, a, b, bias=bias, scale_a=0.5)
    assert_same_bits(halved, multiply(a, b).astype(F32) / 2 + bias.astype(F32))


@pytest.mark.parametrize(
    ("scale_a", "scale_b", "bias"),
    [
        (None, None, (56,)),
        ((), 0.25, (2, 40, 56)),
        ((40, 1), (56,), 3),
        (2.0, (2, 1, 56), (2, 40, 1)),
    ],
    ids=str,
)
def test_scales_and_bias_broadcast(machine, scale_a, scale_b, bias):
    """A tuple stands for an array of that shape."""
    a, b = make_factors(40, 56, 24, BF16, batch=(2,))
    options = {"scale_a": scale_a, "scale_b": scale_b, "bias": bias}
    for (name, shape), dtype in zip(options.items(), (F32, F16, BF16), strict=True):
        if isinstance(shape, tuple):
            options[name] = integers(shape, dtype, seed=7)
            options[name] += dtype.type(4)

    expected = multiply(a, b)
    for name, value in options.items():
        if value is not None:
            expected = (np.add if name == "bias" else np.multiply)(expected, np.asarray(value, F32))
    out = ALIGNED.poisoned(expected.shape, BF16)
    check_writes(machine, out, expected, tilegemm.matmul, a, b, out=out, **options)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(F32, 2**-20), (BF16, 2**-8)], ids=["f32", "bf16"]
)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activation(machine, activation, dtype, tolerance):
    a, b = make_factors(40, 56, 24, BF16)
    bias = integers((56,), BF16)
    bias[:2] = -200, 200
    expected = ACTIVATIONS[activation](multiply(a, b).astype(float) / 16 + bias.astype(float))
    options = {"scale_a": 1 / 16, "bias": bias, "activation": activation, "out_dtype": dtype}
    result = machine.call(tilegemm.matmul, a, b, **options)
    np.testing.assert_allclose(result.astype(float), expected, rtol=tolerance, atol=tolerance)
