"""The interface of `matmul`. test/Integration checks its kernels."""

from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import tilegemm
from tilegemm import _matmul, _plans, _program

A = np.arange(16 * 8).reshape(16, 8).astype(np.float16) % 5
B = np.arange(8 * 24).reshape(8, 24).astype(np.float16) % 7
PRODUCT = A @ B
BYTES = {"a": A.astype(np.int8), "b": B.astype(np.uint8)}
SMALL = "tile=64x32x16"


def half(*shape):
    return np.zeros(shape, np.float16)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": [[1.0]]}, TypeError, "a must be an array of PyTorch, .* NumPy, not list"),
        ({"b": None}, TypeError, "b must be a NumPy array .*, not NoneType"),
        ({"a": half()}, ValueError, "a must have at least one dimension"),
        ({"b": np.broadcast_to(half(), (8, 2**31))}, ValueError, "b has a size of 2147483648"),
        ({"b": half(9, 4)}, ValueError, r"a of shape \(16, 8\) has 8 columns, but b .* 9 rows"),
        ({"a": half(2, 4, 8), "b": half(3, 8, 4)}, ValueError, r"a \(2,\) and b \(3,\) do not"),
        ({"a": A.astype(np.int16)}, TypeError, "a must be float16, .* or uint8, not int16"),
        ({"b": B.astype(object)}, TypeError, "b must be float16, .* not object"),
        ({"b": B.astype(np.float32)}, TypeError, "a is float16, but b is float32"),
        ({"a": np.ma.masked_array(A)}, TypeError, "a is a masked array"),
        ({"a": A.astype(np.int8)}, TypeError, "a is int8, but b is float16"),
        ({"b": B.astype(ml_dtypes.float8_e5m2)}, TypeError, "but b is float8_e5m2"),
        ({"bias": np.ones(24, np.int32)}, TypeError, "bias must be .* or float32, not int32"),
        ({**BYTES, "scale_a": 2, "out_dtype": np.int32}, TypeError, "out_dtype must be float32"),
        ({"bias": half(16)}, ValueError, r"bias of shape \(16,\) does not broadcast .* \(16, 24\)"),
        ({"bias": half(1, 16, 24)}, ValueError, "bias of shape .* does not broadcast"),
        ({"scale_a": "2"}, TypeError, "scale_a must be a NumPy array .*, not str"),
        ({"scale_b": np.ones(24, int)}, TypeError, "scale_b must be float16, .* not int64"),
        ({"activation": "tanh"}, ValueError, "activation must be None or one of relu, .*'tanh'"),
        ({"activation": ["relu"]}, ValueError, "activation must be"),
        ({"out": half(24, 16)}, ValueError, r"out has shape \(24, 16\), but .* \(16, 24\)"),
        ({"out": np.broadcast_to(half(16, 24), (16, 24))}, ValueError, "out is read-only"),
        ({"out": as_strided(half(40), (16, 24), (2, 2))}, ValueError, "out may overlap itself"),
        ({"out": half(16, 24), "out_dtype": np.float32}, TypeError, "but out_dtype is float32"),
        ({"out_dtype": np.int32}, TypeError, "out_dtype must be float16, .* not int32"),
        ({"out_dtype": 7}, TypeError, "out_dtype must be float16, .* not 7"),
        ({"config": {"stages": 2}}, TypeError, "config must be a str, not dict"),
        ({"config": "stages=2\0"}, ValueError, "config cannot hold a NUL"),
        ({"config": "tiles=8"}, tilegemm.Error, "config 'tiles=8' .*unknown config key 'tiles'"),
        ({"config": "arch=sm_1"}, tilegemm.Error, "unknown architecture 'sm_1'"),
        ({"config": "tile=128x256x64 stages=9"}, tilegemm.Error, r"needs \d+ bytes of shared"),
        ({"a": half(16, 9)[:, 1:], "config": "copy=tma"}, tilegemm.Error, "A are aligned to 2"),
    ],
)
def test_error_names_the_argument_and_the_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        tilegemm.matmul(**{"a": A, "b": B, **arguments})


@pytest.mark.parametrize(
    ("input", "weight", "error", "message"),
    [
        (half(), B.T, ValueError, "input must have at least one dimension"),
        (A, half(2, 24, 8), ValueError, r"weight must have two dimensions, .* \(2, 24, 8\)"),
        (A, B, ValueError, r"input .* has 8 features, but weight of shape \(8, 24\) takes 24"),
        (A, B.T.astype(np.float32), TypeError, "input is float16, but weight is float32"),
    ],
)
def test_errors_of_linear_use_its_names(input, weight, error, message):
    with pytest.raises(error, match=message):
        tilegemm.linear(input, weight)


def test_linear_transposes_its_weight_and_shares_no_plan_with_matmul():
    square = B[:, :8]
    np.testing.assert_array_equal(tilegemm.matmul(A, square, config=SMALL), A @ square)
    np.testing.assert_array_equal(tilegemm.linear(A, square, config=SMALL), A @ square.T)


def test_result_has_the_type_of_a_or_else_as_asked():
    out = np.empty((16, 24), np.float32)
    assert tilegemm.matmul(A, B, out=out, config=SMALL) is out
    wide = tilegemm.matmul(A, B, out_dtype=np.float32, config=SMALL)
    narrow = tilegemm.matmul(A, B, config=SMALL)
    assert (wide.dtype, narrow.dtype) == (np.float32, np.float16)
    for result in (out, wide, narrow):
        np.testing.assert_array_equal(result, PRODUCT)


def misalign(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(
        array.shape
    )


@pytest.mark.parametrize(
    "disguise",
    [lambda x: x[::-1, ::-1].copy()[::-1, ::-1], lambda x: x.astype(">f2"), misalign],
    ids=["reversed", "big-endian", "odd address"],
)
def test_arrays_that_no_kernel_can_address_are_copied(disguise):
    out = disguise(half(16, 24))
    assert tilegemm.matmul(disguise(A), disguise(B), out=out, config=SMALL) is out
    np.testing.assert_array_equal(out, PRODUCT)
    np.testing.assert_array_equal(tilegemm.matmul(disguise(A), B, config=SMALL), PRODUCT)


def test_read_only_out_is_refused_after_a_writable_one():
    out = tilegemm.matmul(A, B, out=half(16, 24), config=SMALL)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        tilegemm.matmul(A, B, out=out, config=SMALL)


def test_warm_call_plans_nothing_and_takes_new_numbers(monkeypatch):
    tilegemm.matmul(A, B, scale_a=1.0, config=SMALL)
    monkeypatch.setattr(_matmul, "Request", None)
    result = tilegemm.matmul(-A, B.copy(), scale_a=0.5, config=SMALL)
    np.testing.assert_array_equal(result, -PRODUCT / 2)


def test_sizes_share_a_program_and_plans_are_bounded(monkeypatch):
    monkeypatch.setattr(_plans, "MAX_PLANS", 4)
    tilegemm.matmul(A, B, config=SMALL)
    programs = len(_program._programs)
    for m in range(1, 12):
        np.testing.assert_array_equal(tilegemm.matmul(A[:m], B, config=SMALL), PRODUCT[:m])
    assert len(_program._programs) == programs
    assert len(_matmul._plans) <= 4


def test_threads_compile_once_and_fill_their_own_columns():
    out = np.full((16, 4, 24), np.nan, np.float16)
    programs = len(_program._programs)

    def fill(i):
        tilegemm.matmul(A, B, bias=i, out=out[:, i], config=f"{SMALL} band=5")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(4)))
    np.testing.assert_array_equal(out, PRODUCT[:, None] + np.arange(4)[:, None])
    assert len(_program._programs) == programs + 1


def test_config_may_name_an_architecture_that_the_default_simulator_lacks():
    np.testing.assert_array_equal(tilegemm.matmul(A, B, config="arch=sm_120"), PRODUCT)
