"""The interface of packed, block-scaled and grouped products. test/Integration checks kernels."""

import numpy as np
import pytest

import tilegemm

A, B = np.ones((4, 32), np.float16), np.ones((2, 32, 16), np.float16)
ENDS = np.array([1, 4], np.int32)


@pytest.mark.parametrize("name", ["packed", "blocks", "grouped", "moe", "moe's weights"])
def test_tangent_is_never_dropped(name):
    torch = pytest.importorskip("torch")
    forward_ad = torch.autograd.forward_ad
    a, b, ends = map(torch.from_numpy, (A, B, ENDS))
    blocks = dict.fromkeys(("block_a", "block_b"), (32, 32))
    blocks |= dict.fromkeys(("scale_a", "scale_b"), torch.ones(1, 1))
    weight, layer = tilegemm.quantize(a, "int8"), (b.mT, b[..., :8], torch.zeros(4, 1).int())
    call = {
        "packed": lambda x: tilegemm.linear(x, weight),
        "blocks": lambda x: tilegemm.matmul(x, b[0], **blocks),
        "grouped": lambda x: tilegemm.grouped_matmul(x, b, ends),
        "moe": lambda x: tilegemm.moe(x, *layer, a[:, :1]),
        "moe's weights": lambda x: tilegemm.moe(a, *layer, x[:, :1]),
    }[name]
    with tilegemm.Simulator():
        with pytest.raises(ValueError, match="has no forward mode"):
            torch.func.jvp(call, (a,), (a,))
        with forward_ad.dual_level():
            call(a)
            with pytest.raises(ValueError, match="has no forward mode"):
                call(forward_ad.make_dual(a, a))


def test_integers_give_float32_whether_or_not_the_bias_is_trained():
    torch = pytest.importorskip("torch")
    operands = map(torch.from_numpy, (A.astype(np.int8), B.astype(np.int8), ENDS))
    bias = torch.full((16,), 1001.0, requires_grad=True)
    with tilegemm.Simulator():
        result = tilegemm.grouped_matmul(*operands, bias=bias, activation="relu")
    assert result.dtype == torch.float32 and (result == 1033).all()


def test_number_as_a_bias_keeps_float64_in_jax():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]), tilegemm.Simulator():
        operands = map(jax.numpy.asarray, (A.astype(float), B.astype(float), ENDS))
        assert (np.asarray(tilegemm.grouped_matmul(*operands, bias=0.1)) == 32.1).all()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"b": None}, TypeError, "b must be an array, not None"),
        ({"b": B[0], "ends": None}, TypeError, "ends must be an array, not None"),
        ({"activation": ["relu"]}, ValueError, "activation must be"),
        ({"config": {"stages": 2}}, TypeError, "config must be a str, not dict"),
    ],
)
def test_error_names_the_argument_and_the_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        tilegemm.grouped_matmul(**{"a": A, "b": B, "ends": ENDS, **arguments})


def test_number_is_no_factor_in_jax():
    jax = pytest.importorskip("jax")
    with tilegemm.Simulator(), pytest.raises(TypeError, match="b must be a JAX array"):
        tilegemm.grouped_matmul(jax.numpy.asarray(A), 2.0, jax.numpy.asarray(ENDS))


def test_tuner_refuses_numpy_with_a_packed_weight():
    pytest.importorskip("torch")
    with pytest.raises(TypeError, match="a must be a PyTorch CUDA tensor"):
        tilegemm.tune(A, tilegemm.quantize(A, "int8"))
