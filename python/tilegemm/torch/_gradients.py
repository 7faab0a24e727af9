"""The gradients of `activation(a @ b * scale_a * scale_b + bias)`.

The forward call stores nothing but its result. A gradient that needs the sums, or the value before
a smooth activation, multiplies again.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._request import FP8, NUM_INPUTS, Arguments, name_operands
from ._backend import name_dtype

# It records what it does for a second derivative, and ignores autocast.
Multiply = Callable[[Arguments], Any]

_A, _B, _SCALE_A, _SCALE_B, _BIAS = range(NUM_INPUTS)


def save_for_gradients(ctx: Any, arguments: Arguments, result: Any) -> None:
    """Keeps only what is needed: a frozen weight lets its input go."""
    inputs: tuple[Any, ...] = arguments[:NUM_INPUTS]
    wanted = ctx.needs_input_grad[:NUM_INPUTS]
    for name, tensor, is_wanted in zip(name_operands(arguments), inputs, wanted, strict=False):
        if is_wanted and min(tensor.element_size(), result.element_size()) == 1:
            culprit = "it" if name_dtype(tensor.dtype) in FP8 else "the result"
            raise TypeError(f"{name} requires a gradient, but {culprit} is fp8; detach {name}")

    activation = arguments.activation
    is_smooth = activation not in (None, "relu")
    again = is_smooth or wanted[_SCALE_A] or wanted[_SCALE_B]
    kept = (again or wanted[_B], again or wanted[_A], True, True, is_smooth)
    tensors = [x if isinstance(x, Tensor) else None for x in inputs]
    ctx.save_for_backward(
        *(tensor if is_kept else None for tensor, is_kept in zip(tensors, kept, strict=True)),
        result if activation == "relu" else None,
    )
    numbers = [None if isinstance(x, Tensor) else x for x in inputs]
    ctx.arguments = Arguments._make([*numbers, *arguments[NUM_INPUTS:]])
    ctx.types = [None if x is None else (x.shape, x.dtype) for x in tensors]
    b = arguments.b
    ctx.is_b_by_columns = arguments.is_linear or (b.dim() > 1 and b.stride(-1) != 1)


def _differentiate_activation(
    arguments: Arguments, result: Any, gradient: Any, multiply: Multiply
) -> Any:
    aten, activation = torch.ops.aten, arguments.activation
    if activation == "relu":
        return aten.threshold_backward(gradient, result, 0)
    before = multiply(arguments._replace(activation=None, out_dtype=gradient.dtype))
    if activation != "silu":
        form = "tanh" if activation == "gelu_tanh" else "none"
        return aten.gelu_backward(gradient, before, approximate=form)
    if not torch.is_grad_enabled():
        return aten.silu_backward(gradient, before)
    # That op has no derivative of its own.
    gate = before.sigmoid()
    return gradient * gate * (1 + before * (1 - gate))


def _reduce(gradient: Any, shape: Any, dtype: Any) -> Any:
    """Undoes a broadcast."""
    if gradient.dtype != dtype:
        gradient = gradient.float()
    return gradient.sum_to_size(shape).to(dtype)


def _scale(values: Any, scales: list[Any]) -> Any:
    for scale in scales:
        values = values.float() * scale
    return values


def _differentiate_factors(
    ctx: Any, arguments: Arguments, gradient: Any, multiply: Multiply
) -> list[Any]:
    (a_shape, dtype), (b_shape, _) = ctx.types[:2]
    scales = [arguments.scale_a, arguments.scale_b]
    numbers = [x for x in scales if x is not None and not isinstance(x, Tensor)]
    # The gradient of a sum arrives with strides of 0, which only the slowest kernels take.
    gradient = _scale(gradient, [x for x in scales if isinstance(x, Tensor)]).to(dtype).contiguous()
    a_is_vector, b_is_vector = len(a_shape) == 1, len(b_shape) == 1
    gradient = gradient.unsqueeze(-1) if b_is_vector else gradient
    gradient = gradient.unsqueeze(-2) if a_is_vector else gradient

    def multiply_and_reduce(left: Any, right: Any, batch: Any) -> Any:
        """The batch that `left` and `right` broadcast to is summed to `batch`."""
        is_summed = left.dim() > 2 and gradient.shape[:-2] != batch
        product = multiply(
            Arguments(
                left,
                right,
                math.prod(numbers) if numbers else None,
                out_dtype=torch.float32 if is_summed else None,
                allow_tf32=arguments.allow_tf32,
            )
        )
        return _reduce(product, (*batch, *product.shape[-2:]), dtype) if is_summed else product

    for_a = for_b = None
    if ctx.needs_input_grad[_A]:
        b = arguments.b
        transposed = b if arguments.is_linear else b.unsqueeze(0) if b_is_vector else b.mT
        for_a = multiply_and_reduce(gradient, transposed, a_shape[:-2])
        for_a = for_a.squeeze(0) if a_is_vector else for_a
    if ctx.needs_input_grad[_B]:
        a, rows = arguments.a.unsqueeze(0) if a_is_vector else arguments.a, gradient
        if len(b_shape) <= 2:
            # The batch joins the sum of one product.
            a, rows = a.flatten(0, -2), rows.flatten(0, -2)
        else:
            a = a.expand(*rows.shape[:-2], *a.shape[-2:])
        # Autograd would copy a gradient that is not laid out like its tensor.
        if ctx.is_b_by_columns:
            for_b = multiply_and_reduce(rows.mT, a, b_shape[:-2])
            for_b = for_b if arguments.is_linear else for_b.mT
        else:
            for_b = multiply_and_reduce(a.mT, rows, b_shape[:-2])
            for_b = for_b.squeeze(-1) if b_is_vector else for_b
    return [for_a, for_b]


def differentiate(ctx: Any, gradient: Any, multiply: Multiply) -> list[Any]:
    """Gives the gradient of each input, or None where it is not wanted."""
    *tensors, result = ctx.saved_tensors
    inputs = [ctx.arguments[i] if tensor is None else tensor for i, tensor in enumerate(tensors)]
    arguments = Arguments._make([*inputs, *ctx.arguments[NUM_INPUTS:]])
    wanted = ctx.needs_input_grad
    if arguments.activation:
        gradient = _differentiate_activation(arguments, result, gradient, multiply)

    gradients = [None] * NUM_INPUTS
    if wanted[_A] or wanted[_B]:
        gradients[:2] = _differentiate_factors(ctx, arguments, gradient, multiply)
    if wanted[_SCALE_A] or wanted[_SCALE_B]:
        bare = arguments._replace(scale_a=None, scale_b=None, bias=None, activation=None)
        weighted = gradient * multiply(bare._replace(out_dtype=torch.float32, config=None))
        for index, other in ((_SCALE_A, arguments.scale_b), (_SCALE_B, arguments.scale_a)):
            if wanted[index]:
                scaled = weighted if other is None else weighted * other
                gradients[index] = _reduce(scaled, *ctx.types[index])
    if wanted[_BIAS]:
        gradients[_BIAS] = _reduce(gradient, *ctx.types[_BIAS])
    return gradients
