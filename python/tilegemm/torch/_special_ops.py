"""The ops `tilegemm::packed_linear`, `block_matmul` and `grouped_matmul`, and their rules.

torch.compile traces the functions that call them.
"""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import tilegemm

from .._formats import OPERAND_NAMES, TENSOR_NAMES, Packed, Packing
from .._request import Arguments, check_dtype, find_result_shape, list_result_dtypes
from .._simulator import Simulator, get_entered_simulator
from .._special import HALVES, Options, get_grouped_shape, multiply_special
from ._arguments import NUMBER_TYPES, check_op_options, get_sum_dtype, make_scalar
from ._autocast import autocast
from ._backend import DTYPES, check_device, check_tensor, from_numpy, name_dtype
from ._dispatch import count_flops_by, define_op, needs_gradient, refuse_backward, register_backward
from ._weights import dequantize

_OPTIONS = "str? activation, ScalarType? out_dtype, str? config"
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
}


def _define(name: str, schema: str, run: Any, infer: Any, flops: Any) -> Any:
    op = define_op(f"{name}({schema}, {_OPTIONS}) -> Tensor", run, infer)
    count_flops_by(op.overloadpacket, flops)
    return op


def _get_result_dtype(a: Any, b: Any, bias: Any, activation: Any, out_dtype: Any) -> Any:
    arguments = Arguments(a, b, bias=bias, activation=activation)
    dtypes = [name_dtype(a.dtype), name_dtype(b.dtype), None, None]
    dtypes.append(None if bias is None else name_dtype(bias.dtype))
    return out_dtype or DTYPES[list_result_dtypes(arguments, dtypes)[0]]


def _count_flops(a: Any, *_others: Any, out_shape: Any) -> Any:
    return 2 * a[-1] * math.prod(out_shape[-2:])


def _sum_bias(gradient: Any, bias: Any, ends: Any) -> Any:
    if gradient.dim() == 3:
        return gradient.sum(1, dtype=get_sum_dtype(gradient.dtype)).sum_to_size(bias.shape)
    if ends is None:
        return gradient.to(get_sum_dtype(gradient.dtype)).sum_to_size(bias.shape)
    ones = gradient.new_ones(gradient.shape[0], 8).mT[:1]
    sums = tilegemm.grouped_matmul(ones, gradient, ends, out_dtype=get_sum_dtype(gradient.dtype))
    return sums[:, 0].sum_to_size(bias.shape)


def _run_packed(a: Any, *values: Any) -> Any:
    *tensors, bias, ends, packing, activation, out_dtype, config = values
    operands = dict(zip(("a", *OPERAND_NAMES), (a, *tensors), strict=True))
    options = Options(activation, out_dtype, config, Packing.decode(packing))
    return multiply_special(operands | {"bias": bias, "ends": ends}, options)


def _infer_packed(a: Any, codes: Any, *values: Any) -> Any:
    return a.new_empty((a.shape[0], codes.shape[-2]), dtype=values[-2] or a.dtype)


def _save_packed(ctx: Any, inputs: Any, output: Any) -> None:
    a, *tensors, ctx.packing, ctx.activation, _, _ = inputs
    ctx.dtype = a.dtype
    ctx.save_for_backward(*tensors)


def _differentiate_packed(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    """The sum now runs across the packing, so this one layer's weight is expanded."""
    if ctx.activation:
        refuse_backward()
    *tensors, bias, ends = ctx.saved_tensors
    of_a = of_bias = None
    if ctx.needs_input_grad[0]:
        own = dict(zip(TENSOR_NAMES, tensors, strict=True))
        factors = gradient.to(ctx.dtype), dequantize(own, Packing.decode(ctx.packing), ctx.dtype)
        of_a = (
            tilegemm.matmul(*factors) if ends is None else tilegemm.grouped_matmul(*factors, ends)
        )
    if ctx.needs_input_grad[1 + len(tensors)]:
        of_bias = _sum_bias(gradient, bias, ends).to(bias.dtype)
    return (of_a, *[None] * len(tensors), of_bias, *[None] * 5)


def _run_blocks(a: Any, b: Any, scale_a: Any, scale_b: Any, bias: Any, *values: Any) -> Any:
    operands = {"a": a, "b": b, "scale_a": scale_a, "scale_b": scale_b, "bias": bias}
    return multiply_special(operands, Options(*values[1:])._replace(blocks=tuple(values[0])))


def _infer_blocks(a: Any, b: Any, _scale_a: Any, _scale_b: Any, bias: Any, *values: Any) -> Any:
    dtype = _get_result_dtype(a, b, bias, *values[1:3])
    return a.new_empty((a.shape[0], b.shape[-1]), dtype=dtype)


def _run_grouped(a: Any, b: Any, bias: Any, ends: Any, *options: Any) -> Any:
    return multiply_special({"a": a, "b": b, "bias": bias, "ends": ends}, Options(*options))


def _infer_grouped(a: Any, b: Any, bias: Any, ends: Any, *options: Any) -> Any:
    shape = get_grouped_shape(tuple(a.shape), tuple(b.shape), tuple(ends.shape))
    return a.new_empty(shape, dtype=_get_result_dtype(a, b, bias, *options[:2]))


def _save_grouped(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.save_for_backward(*inputs[:4])
    ctx.activation = inputs[4]


def _differentiate_grouped(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    """Each gradient is a grouped product too, with the same ends."""
    if ctx.activation:
        refuse_backward()
    a, b, bias, ends = ctx.saved_tensors
    dtype = a.dtype if a.element_size() > 1 else torch.bfloat16
    needs_a, needs_b, needs_bias = ctx.needs_input_grad[:3]
    narrow, multiply = gradient.to(dtype), tilegemm.grouped_matmul
    return (
        multiply(narrow, b.to(dtype).mT, ends).to(a.dtype) if needs_a else None,
        multiply(a.to(dtype).mT, narrow, ends).to(b.dtype) if needs_b else None,
        _sum_bias(gradient, bias, ends).to(bias.dtype) if needs_bias else None,
        *[None] * 4,
    )


_SIDES = ", ".join(f"Tensor? {name}" for name in (*TENSOR_NAMES[1:], "bias", "ends"))
_packed = _define(
    "packed_linear",
    f"Tensor a, Tensor codes, {_SIDES}, str packing",
    _run_packed,
    _infer_packed,
    _count_flops,
)
_blocks = _define(
    "block_matmul",
    "Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, Tensor? bias, int[] blocks",
    _run_blocks,
    _infer_blocks,
    _count_flops,
)
_grouped = _define(
    "grouped_matmul",
    "Tensor a, Tensor b, Tensor? bias, Tensor ends",
    _run_grouped,
    _infer_grouped,
    _count_flops,
)
register_backward(_packed, _differentiate_packed, _save_packed)
register_backward(_blocks, refuse_backward)
register_backward(_grouped, _differentiate_grouped, _save_grouped)


def _check_call(operands: dict[str, Any], options: Options) -> Any:
    """Checks what the dispatcher would refuse in its own words, and gives the bias as a tensor."""
    a, bias = operands["a"], operands["bias"]
    check_tensor("a", a)
    if isinstance(bias, NUMBER_TYPES):
        bias = make_scalar(bias, a)
    for name, operand in {**operands, "bias": bias}.items():
        if name != "bias" or bias is not None:
            check_tensor(name, operand)
            check_device(name, operand, a.device)
    check_op_options(options.activation, options.out_dtype, options.config)
    return bias


def _call(op: Any, values: tuple[Any, ...], options: Options, out: Any, dtype: Any) -> Any:
    """`dtype` is that of a result that needs a gradient, unless the caller chooses."""
    activation, out_dtype, config = options[:3]
    is_trained = any(needs_gradient(value) for value in values)
    if out is not None:
        check_tensor("out", out)
        if is_trained or out_dtype not in (None, out.dtype):
            raise ValueError("a call with out can have no gradient, and no other out_dtype")
        result = op(*values, activation, out.dtype, config)
        if out.shape != result.shape:
            raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
        return out.copy_(result)
    if activation is None or not is_trained:
        return op(*values, activation, out_dtype, config)
    # The activation's gradient needs what it was given.
    sums = op(*values, None, get_sum_dtype(dtype), config)
    return ACTIVATIONS[activation](sums).to(out_dtype or dtype)


def prepare_packed(a: Any, tensors: dict[str, Any]) -> tuple[Any, list[Any]]:
    """The matrix `a` and a weight's tensors, as kernels take them."""
    a, codes = autocast(a), tensors["codes"]
    check_dtype("the input of a packed weight", name_dtype(a.dtype), HALVES)
    if tensors.get("order") is not None:
        a = a.index_select(1, tensors["order"])
    if tensors.get("metadata") is not None:
        codes = codes.to(a.dtype)
    return a, [codes, *(tensors.get(name) for name in TENSOR_NAMES[1:])]


def multiply_packed(
    a: Any, tensors: dict[str, Any], packing: str, bias: Any, ends: Any, options: Options, out: Any
) -> Any:
    a, weight = prepare_packed(a, tensors)
    values = (a, *weight, bias, ends, packing)
    return _call(torch.ops.tilegemm.packed_linear.default, values, options, out, a.dtype)


_get_simulator = cache(Simulator)


def _call_on_numpy(function: Callable[..., Any], *arrays: Any, out_dtype: Any) -> Any:
    """In the simulator, as all of NumPy's products are."""
    tensors = [from_numpy(x) if isinstance(x, np.ndarray) else x for x in arrays]
    dtype = out_dtype and DTYPES[np.dtype(out_dtype).name]
    with nullcontext() if get_entered_simulator() else _get_simulator():
        result = function(*tensors, dtype)
    bits = result.view(DTYPES[f"int{8 * result.element_size()}"]).numpy()
    return bits.view(name_dtype(result.dtype))


def call_packed(arguments: Arguments) -> Any:
    x, weight, bias = arguments.a, arguments.b, arguments.bias
    if not arguments.is_linear:
        raise TypeError("a PackedWeight is N x K; pass it to linear or grouped_matmul")
    if isinstance(x, np.ndarray):

        def call(x: Any, bias: Any, dtype: Any) -> Any:
            return call_packed(arguments._replace(a=x, bias=bias, out_dtype=dtype))

        return _call_on_numpy(call, x, bias, out_dtype=arguments.out_dtype)
    options = Options(arguments.activation, arguments.out_dtype, arguments.config)
    check_tensor("input", x)
    bias = _check_call({"a": x, "weight": weight.tensors["codes"], "bias": bias}, options)
    return apply_weight(x, weight.tensors, weight.shape, weight.packing.encode(), bias, options)


def apply_weight(
    x: Any, tensors: dict[str, Any], shape: Any, packing: str, bias: Any, options: Options
) -> Any:
    """`linear`, for an input of any shape."""
    sizes = find_result_shape(Arguments(x, x, is_linear=True), tuple(x.shape), tuple(shape))
    if bias is not None and bias.dim() > 1:
        bias = bias.expand(sizes).reshape(-1, sizes[-1])
    rows = x.reshape(math.prod(sizes[:-1]), shape[-1])
    return multiply_packed(rows, tensors, packing, bias, None, options, None).view(sizes)


def call_with_blocks(operands: dict[str, Any], options: Options, out: Any) -> Any:
    bias = _check_call(operands, options)
    values = (*(operands[name] for name in ("a", "b", "scale_a", "scale_b")), bias)
    if any(needs_gradient(value) for value in values):
        raise ValueError("a product with scales for blocks has no gradient; detach its operands")
    op = torch.ops.tilegemm.block_matmul.default
    return _call(op, (*values, options.blocks), options, out, None)


def call_grouped(operands: dict[str, Any], options: Options, out: Any) -> Any:
    a, b, ends = operands["a"], operands["b"], operands["ends"]
    if not isinstance(b, Packed):
        bias = _check_call(operands, options)
        a, b = autocast(a), autocast(b)
        of_bytes = torch.bfloat16 if a.is_floating_point() else torch.float32
        dtype = a.dtype if a.element_size() > 1 else of_bytes
        op = torch.ops.tilegemm.grouped_matmul.default
        return _call(op, (a, b, bias, ends), options, out, dtype)

    weight: Any = b
    if isinstance(a, np.ndarray) and out is None:

        def call(a: Any, ends: Any, bias: Any, dtype: Any) -> Any:
            tensors = {"a": a, "b": weight, "ends": ends, "bias": bias}
            return call_grouped(tensors, options._replace(out_dtype=dtype), None)

        return _call_on_numpy(call, a, ends, operands["bias"], out_dtype=options.out_dtype)
    bias = _check_call(operands | {"b": weight.tensors["codes"]}, options)
    if len(weight.shape) != 3:
        raise ValueError(f"b must be a weight of G x N x K, but has shape {tuple(weight.shape)}")
    groups, rows, depth = weight.shape
    get_grouped_shape(tuple(a.shape), (groups, depth, rows), tuple(ends.shape))
    return multiply_packed(a, weight.tensors, weight.packing.encode(), bias, ends, options, out)
