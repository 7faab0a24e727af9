"""Fast functions and 8-bit floats, over whole ranges of inputs."""

import math

import ml_dtypes
import numpy as np
import pytest
from harness import BF16, F16, F32, assert_same_bits, spell_element

import tilegemm

E4M3, E5M2 = np.dtype(ml_dtypes.float8_e4m3fn), np.dtype(ml_dtypes.float8_e5m2)
F64 = np.dtype(np.float64)

# Each with its error, as a part of |x|.
ACTIVATIONS = {
    "gelu": (lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)), 2**-12 + 2**-17),
    "gelu_tanh": (
        lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
        2**-12 + 2**-17,
    ),
    "silu": (lambda x: x / (1 + np.exp(-x)), 2**-12 + 2**-23),
}


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_fast_activation_is_within_its_bound(machine, activation, dtype):
    """The product is zero, so the bias is the function's argument."""
    x = np.concatenate(
        [np.linspace(-12, 12, 1536), *(s * np.logspace(-30, 30, 256) for s in (1, -1))]
    )
    x[:4] = np.nan, np.inf, -np.inf, 0
    x = x.astype(F32).reshape(32, 64)
    a, b = np.zeros((32, 16), F16), np.zeros((16, 64), F16)
    result = machine.call(tilegemm.matmul, a, b, bias=x, activation=activation, out_dtype=dtype)

    function, error = ACTIVATIONS[activation]
    with np.errstate(all="ignore"):
        exact = function(x.astype(F64))
        slack = np.where(np.isfinite(x), np.abs(x) * error, 0)
        if (activation, dtype) == ("silu", F16):
            slack = np.where(np.isfinite(x), np.abs(exact) * 2**-14, 0)
        low, high = ((exact + sign * slack).astype(dtype) for sign in (-1, 1))
        right = np.where(np.isnan(exact), np.isnan(result), (low <= result) & (result <= high))
    assert right.all(), f"{x[~right]} gave {result[~right]}, not {exact[~right]}"


def convert(machine, values, dtype):
    op = "arith.truncf" if dtype.itemsize < values.itemsize else "arith.extf"
    kernel = f"""
        !from = tensor<?x{spell_element(values.dtype)}>
        !to = tensor<?x{spell_element(dtype)}>
        func.func @main(%x: !from) -> !to {{
          %y = {op} %x : !from to !to
          return %y : !to
        }}"""
    # With NumPy, a bf16 result travels as float32.
    return machine.call(lambda x: tilegemm.compile(kernel)(x), values).astype(dtype)


def assert_same_numbers(actual, expected):
    """A NaN may have any bits."""
    is_nan = np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(actual), is_nan)
    assert_same_bits(actual[~is_nan], expected[~is_nan])


# sm_80 has no instruction for these conversions.
@pytest.mark.parametrize("arch", ["sm_80", "sm_89"])
@pytest.mark.parametrize("narrow", [E4M3, E5M2], ids=str)
@pytest.mark.parametrize("wide", [F16, BF16, F32, F64], ids=str)
def test_float8_conversions(machine, arch, narrow, wide):
    machine.target(arch)
    every = np.arange(256, dtype=np.uint8).view(narrow).copy()
    with np.errstate(invalid="ignore"):
        assert_same_numbers(convert(machine, every, wide), every.astype(F32).astype(wide))

    # Each number, each tie between two, and the ties' neighbours, with the bits they must give.
    numbers = every[:128][np.isfinite(every[:128])].astype(F64)
    overflow = len(numbers) - (narrow == E4M3)
    ties = (numbers + np.append(numbers[1:], 2 * numbers[-1] - numbers[-2])) / 2
    tie_bits = ties.astype(wide).view(f"uint{8 * wide.itemsize}")
    below = np.arange(len(numbers))
    cases = [
        (numbers.astype(wide), below),
        ((tie_bits - 1).view(wide), below),
        (tie_bits.view(wide), below + below % 2),
        ((tie_bits + 1).view(wide), below + 1),
        (np.array([65000, np.inf], wide), [overflow] * 2),
    ]
    values, bits = map(np.concatenate, zip(*cases, strict=True))
    expected = np.minimum(bits, overflow).astype(np.uint8).view(narrow)
    values, expected = (
        np.concatenate([each, -each, np.array([np.nan], each.dtype)]) for each in (values, expected)
    )
    assert_same_numbers(convert(machine, values, narrow), expected)


def test_float8_arithmetic_rounds_each_result(machine):
    kernel = """
        !t = tensor<4xf8E4M3FN>
        func.func @main(%x: !t) -> !t {
          %square = arith.mulf %x, %x : !t
          %y = arith.subf %square, %x : !t
          return %y : !t
        }"""
    result = machine.call(lambda x: tilegemm.compile(kernel)(x), np.array([0, 3, 5, 64], E4M3))
    assert_same_bits(result, np.array([0, 6, 20, 384], E4M3))


@pytest.mark.parametrize("dtype", [E4M3, E5M2, F16, BF16, F32, F64], ids=str)
def test_isnormal(machine, dtype):
    limits = ml_dtypes.finfo(dtype)
    normal = [limits.smallest_normal, 1, limits.max]
    others = [0, limits.smallest_subnormal, limits.smallest_normal / 2, np.inf, np.nan]
    x = np.array(normal + others, F64)
    kernel = f"""
        func.func @main(%x: tensor<16x{spell_element(dtype)}>) -> tensor<16xi1> {{
          %y = math.isnormal %x : tensor<16x{spell_element(dtype)}>
          return %y : tensor<16xi1>
        }}"""
    x = np.concatenate([x, -x]).astype(dtype)
    result = machine.call(lambda x: tilegemm.compile(kernel)(x), x)
    assert result.tolist() == ([True] * 3 + [False] * 5) * 2


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_integer_power_in_an_epilogue(machine, bits):
    """The product of ones with a row gives the bases."""
    dtype = np.dtype(f"int{bits}")
    bases = [-128, -7, -2, -1, 1, 2, 3, 127]
    exponents = [-(2 ** (bits - 1)), -3, -2, 0, 1, 2, 13, 2 ** (bits - 1) - 1]
    kernel = f"""
        !t = tensor<8x8xi{bits}>
        func.func @main(%a: tensor<8x1xi8>, %b: tensor<1x8xi8>, %n: !t) -> !t {{
          %zeros = arith.constant dense<0> : !t
          %x = linalg.matmul ins(%a, %b : tensor<8x1xi8>, tensor<1x8xi8>) outs(%zeros : !t) -> !t
          %y = math.ipowi %x, %n : !t
          return %y : !t
        }}"""
    arguments = np.ones((8, 1), np.int8), np.array([bases], np.int8)
    arguments += (np.array([[n] * 8 for n in exponents], dtype),)
    result = machine.call(lambda *arrays: tilegemm.compile(kernel)(*arrays), *arguments)
    expected = [
        [pow(x, abs(n), 2**bits) if n >= 0 or abs(x) == 1 else 0 for x in bases] for n in exponents
    ]
    assert_same_bits(result, np.array(expected, f"uint{bits}").view(dtype))
