"""Division and erf have short forms between products too, each with a promise of its own."""

import math

import ml_dtypes
import numpy as np
import pytest
from harness import BF16, F16, F32, list_every, spell_element

import tilegemm

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def apply(machine, body, x, y, result=None, **options):
    """`body` computes %z from %x and %y. A vector `y` runs down the rows of a matrix `x`."""
    types = [spell_element(dtype) for dtype in (x.dtype, y.dtype, result or x.dtype)]
    first, second, third = (
        f"tensor<{'x'.join(map(str, array.shape))}x{type}>"
        for array, type in zip((x, y, x), types, strict=True)
    )
    loops = ", ".join("ij"[: x.ndim])
    maps = (f"affine_map<({loops}) -> ({indices})>" for indices in (loops, "i", loops))
    source = f"""func.func @f(%xs: {first}, %ys: {second}) -> {third} {{
        %empty = tensor.empty() : {third}
        %zs = linalg.generic {{indexing_maps = [{", ".join(maps)}],
            iterator_types = [{", ".join(['"parallel"'] * x.ndim)}]}}
            ins(%xs, %ys : {first}, {second}) outs(%empty : {third}) {{
          ^bb0(%x: {types[0]}, %y: {types[1]}, %out: {types[2]}):
            {body}
            linalg.yield %z : {types[2]}
        }} -> {third}
        return %zs : {third}
    }}"""
    return machine.call(tilegemm.compile(source, **options), x, y)


def assert_same_numbers(result, expected):
    np.testing.assert_array_equal(result.astype(float), expected.astype(float))
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(result[zeros]), np.signbit(expected[zeros]))


def test_f16_quotient_is_correctly_rounded(machine):
    special = np.array([0, -0.0, 1, 3, 7, 2**-24, 65504, np.inf, np.nan], F16)
    drawn = np.random.default_rng(0).choice(list_every(F16), machine.choose(sim=7, gpu=503))
    y = np.concatenate([special, drawn])
    x = np.tile(list_every(F16), (len(y), 1))
    result = apply(machine, "%z = arith.divf %x, %y : f16", x, y)
    assert_same_numbers(result, (x.astype(float) / y[:, None]).astype(F16))


@pytest.mark.parametrize("divisor", [3.0, -1.4140625, 8.0, 6.0 * 2**70])
def test_bf16_quotient_by_a_constant_is_correctly_rounded(machine, divisor):
    x = list_every(BF16)
    body = f"%c = arith.constant {divisor:.17e} : bf16 %z = arith.divf %x, %c : bf16"
    assert_same_numbers(
        apply(machine, body, x, x), (x.astype(F32) / F32.type(divisor)).astype(BF16)
    )


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_erf_of_every_16_bit_number(machine, dtype):
    x = list_every(dtype)
    result = apply(machine, f"%z = math.erf %x : {spell_element(dtype)}", x, x)
    true = np.vectorize(math.erf)(x.astype(float))
    low, high = ((true * (1 + sign * 2**-20)).astype(dtype) for sign in (-1, 1))
    assert np.where(np.isnan(true), np.isnan(result), (result == low) | (result == high)).all()


def draw_extremes(shape):
    random = np.random.default_rng(0)
    numbers = np.ldexp(random.normal(size=shape), random.integers(-149, 128, shape)).astype(F32)
    numbers.flat[:5] = 0, -0.0, np.inf, np.nan, np.finfo(F32).max
    return numbers


def test_quotient_with_afn_is_close_over_the_whole_range(machine):
    x, y = draw_extremes((128, 256)), draw_extremes(128)
    result = apply(machine, "%z = arith.divf %x, %y fastmath<afn> : f32", x, y)
    np.testing.assert_allclose(result, x / y[:, None], rtol=2**-21, atol=2**-148)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_quotient_by_a_whole_rows_divisor_is_within_an_ulp(machine, dtype):
    x, y = draw_extremes((128, 256)), draw_extremes(128)
    x[:, 5:] = y[:, None] * np.random.default_rng(1).normal(0, 3, (128, 251))
    body = f"%q = arith.divf %x, %y : f32 %z = arith.truncf %q : f32 to {spell_element(dtype)}"
    fast, exact = (
        apply(machine, body, x, y, dtype, config=f"fast_math={setting}")
        for setting in ("on", "off")
    )
    assert_same_numbers(exact, (x / y[:, None]).astype(dtype))
    info = ml_dtypes.finfo(dtype)
    np.testing.assert_allclose(
        fast.astype(float), exact.astype(float), float(info.eps), float(info.smallest_subnormal)
    )


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_90a"])
def test_rounding_to_bf16_and_back(machine, arch):
    machine.target(arch)
    low = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    x = (np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | low).view(F32).flatten()
    body = "%h = arith.truncf %x : f32 to bf16 %z = arith.extf %h : bf16 to f32"
    assert_same_numbers(apply(machine, body, x, x, arch=arch), x.astype(BF16).astype(F32))
