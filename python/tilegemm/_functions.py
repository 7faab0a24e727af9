"""`matmul`, `linear` and `grouped_matmul`. torch.compile traces all of this file."""

import sys
from typing import Any

import tilegemm

from ._backend import get_jax_side
from ._formats import Packed
from ._matmul import multiply
from ._request import Arguments
from ._special import Options, multiply_special, read_blocks


def _get_torch_side(*arrays: Any) -> Any:
    """`tilegemm.torch`, if the call is for its ops."""
    torch = sys.modules.get("torch")
    if torch and (isinstance(arrays[0], torch.Tensor) or isinstance(arrays[1], Packed)):
        # Naming the subpackage imports it. An import statement would cost every call.
        return tilegemm.torch
    return None


def _call(*fields: Any) -> Any:
    arguments = Arguments(*fields)
    if not (side := _get_torch_side(arguments.a, arguments.b)):
        jax = get_jax_side(arguments.a)
        return jax.multiply(arguments) if jax else multiply(arguments)
    if isinstance(arguments.b, Packed):
        return side._special_ops.call_packed(arguments)
    return side._arguments.call(arguments)


def _call_special(operands: dict[str, Any], options: Options) -> Any:
    for name, operand in operands.items():
        if operand is None and name not in ("bias", "out"):
            raise TypeError(f"{name} must be an array, not None")
    jax = get_jax_side(operands["a"])
    return (jax.multiply_special if jax else multiply_special)(operands, options)


def matmul(
    a: Any,
    b: Any,
    *,
    bias: Any = None,
    activation: str | None = None,
    scale_a: Any = None,
    scale_b: Any = None,
    block_a: tuple[int, int] | None = None,
    block_b: tuple[int, int] | None = None,
    out: Any = None,
    out_dtype: Any = None,
    allow_tf32: bool = False,
    config: str | None = None,
) -> Any:
    """Computes `activation(a @ b * scale_a * scale_b + bias)` with a fused epilogue.

    Shapes, strides and broadcasting follow `torch.matmul`. Sums are in float32, float64 or
    int32, and the result is rounded once.

    Args:
        a, b: arrays of PyTorch, CuPy, JAX or NumPy, both float16, bfloat16, float32 or
            float64, both fp8 of either format, or both int8 of either sign.
        bias, scale_a, scale_b: numbers, or arrays that broadcast to the result's shape.
        block_a, block_b: the shapes of the blocks of the matrices `a` and `b` that share a scale,
            such as (1, 128) and (128, 128). The scales are then float32, one for each block.
        activation: "relu", "gelu", "gelu_tanh" or "silu".
        out: where to put the result. It may have any strides, and may overlap an input.
        out_dtype: the result's type. The default is that of `out`, or else of `a`; for fp8 it is
            bfloat16, and for int8 it is int32, or float32 where the epilogue needs that.
        allow_tf32: whether float32 operands may be rounded to tf32 for the tensor cores.
        config: settings to force, such as "tile=128x128x64 stages=3".
    """
    if block_a is not None or block_b is not None:
        blocks = read_blocks(block_a, block_b, scale_a, scale_b)
        options = Options(activation, out_dtype, config, blocks=blocks)
        operands = {"a": a, "b": b, "scale_a": scale_a, "scale_b": scale_b, "bias": bias}
        if side := _get_torch_side(a, b):
            return side._special_ops.call_with_blocks(operands, options, out)
        return _call_special({**operands, "out": out}, options)
    tf32 = bool(allow_tf32)
    return _call(a, b, scale_a, scale_b, bias, out, activation, out_dtype, tf32, config, False)


def linear(
    input: Any,
    weight: Any,
    bias: Any = None,
    *,
    activation: str | None = None,
    out_dtype: Any = None,
    allow_tf32: bool = False,
    config: str | None = None,
) -> Any:
    """Computes `activation(input @ weight.T + bias)`, with the options of `matmul`.

    `input` has shape (..., in_features), and `weight` has shape (out_features, in_features).
    It may be a `PackedWeight`, for an `input` of float16 or bfloat16.
    """
    tf32 = bool(allow_tf32)
    return _call(input, weight, None, None, bias, None, activation, out_dtype, tf32, config, True)


def grouped_matmul(
    a: Any,
    b: Any,
    ends: Any,
    *,
    bias: Any = None,
    activation: str | None = None,
    out: Any = None,
    out_dtype: Any = None,
    config: str | None = None,
) -> Any:
    """One product for each group, as `torch._grouped_mm`, with the options of `matmul`.

    `ends` is an int32 vector on the device, which the host never reads. It cuts into groups:

    - the rows of `a` (M x K), if `b` is G x K x N or a `PackedWeight` of G x N x K. The result is
      M x N, with zeros past the last end.
    - K, if `a` and `b` are both matrices. The result is G x M x N.
    - the columns of `b` (K x N), if `a` is G x M x K. The result is M x N, and there is no bias.

    `bias` has shape (G, N) or (N,).
    """
    options = Options(activation, out_dtype, config)
    operands = {"a": a, "b": b, "ends": ends, "bias": bias}
    if side := _get_torch_side(a, b):
        return side._special_ops.call_grouped(operands, options, out)
    return _call_special({**operands, "out": out}, options)
