"""The custom ops `tilegemm::matmul` and `tilegemm::linear`, and the ways around them.

The dispatcher costs several times what a call does, so a call goes through an op only if something
is there to see it.
"""

from functools import partial
from numbers import Real
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from .._request import (
    NUM_INPUTS,
    NUM_OPERANDS,
    Arguments,
    check_dtype,
    check_options,
    find_result_shape,
    list_result_dtypes,
    name_operands,
)
from ._backend import DTYPES, check_device, check_tensor, name_dtype
from ._gradients import differentiate, save_for_gradients
from ._replay import TENSOR_TYPES, replay, replay_or_multiply

# An input that may be a tensor or a number has an argument for each.
_SCHEMA = (
    "(Tensor a, Tensor b, Tensor? scale_a, Tensor? scale_b, Tensor? bias, float? scale_a_number, "
    "float? scale_b_number, float? bias_number, str? activation, ScalarType? out_dtype, "
    "bool allow_tf32, str? config) -> Tensor"
)
_AUTOCAST_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
_PLAIN_TYPES = TENSOR_TYPES | {type(None), float, int}
_C = torch._C


def _read_op_arguments(is_linear: bool, values: tuple[Any, ...]) -> Arguments:
    a, b, *epilogue = values[:-4]
    inputs = [
        number if tensor is None else tensor
        for tensor, number in zip(epilogue[:3], epilogue[3:], strict=True)
    ]
    return Arguments._make([a, b, *inputs, None, *values[-4:], is_linear])


def _call_op(arguments: Arguments) -> Any:
    """Checks what the dispatcher would refuse in its own words."""
    check_options(arguments)
    names = name_operands(arguments)
    tensors, numbers = [], []
    for index in range(NUM_INPUTS):
        value: Any = arguments[index]
        is_number = index >= 2 and isinstance(value, (Real, torch.SymInt, torch.SymFloat))
        if index < 2 or not (value is None or is_number):
            check_tensor(names[index], value)
        tensors.append(None if is_number else value)
        numbers.append(float(value) if is_number else None)
    out_dtype = arguments.out_dtype
    if out_dtype is not None and not isinstance(out_dtype, torch.dtype):
        raise TypeError(f"out_dtype must be a dtype of a's library, not {out_dtype!r}")
    op = torch.ops.tilegemm.linear if arguments.is_linear else torch.ops.tilegemm.matmul
    options = (arguments.activation, out_dtype, arguments.allow_tf32, arguments.config)
    return op.default(*tensors, *numbers[2:], *options)


def _call_op_into_out(arguments: Arguments) -> Any:
    """The ops write to nothing, which lets compilers move them."""
    out = arguments.out
    check_tensor("out", out)
    check_device("out", out, arguments.a.device)
    if arguments.out_dtype not in (None, out.dtype):
        raise TypeError(f"out is {out.dtype}, but out_dtype is {arguments.out_dtype}")
    result = _call_op(arguments._replace(out=None, out_dtype=out.dtype))
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    return out.copy_(result)


def _run_op(is_linear: bool, *values: Any) -> Any:
    return replay_or_multiply(_read_op_arguments(is_linear, values))


def _infer_result(is_linear: bool, *values: Any) -> Any:
    arguments = _read_op_arguments(is_linear, values)
    a, b, out_dtype = arguments.a, arguments.b, arguments.out_dtype
    tensors = values[:NUM_INPUTS]
    for name, tensor in zip(name_operands(arguments), tensors, strict=False):
        if tensor is not None:
            check_device(name, tensor, a.device)
    dtypes = [None if tensor is None else name_dtype(tensor.dtype) for tensor in tensors]
    allowed = list_result_dtypes(arguments, dtypes)
    if out_dtype is not None:
        check_dtype("out_dtype", name_dtype(out_dtype), allowed)
    shape = find_result_shape(arguments, tuple(a.shape), tuple(b.shape))
    return a.new_empty(shape, dtype=out_dtype or DTYPES[allowed[0]])


def _set_up_context(is_linear: bool, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    save_for_gradients(ctx, _read_op_arguments(is_linear, inputs), output)


def _backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    gradients = differentiate(ctx, gradient, _route)
    return (*gradients, *[None] * (len(ctx.needs_input_grad) - NUM_INPUTS))


def _define_op(name: str, is_linear: bool) -> None:
    library = torch.library
    library.define(name, _SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
    library.impl(name, ("cpu", "cuda"), partial(_run_op, is_linear))
    library.register_fake(name, partial(_infer_result, is_linear))
    library.register_autograd(name, _backward, setup_context=partial(_set_up_context, is_linear))


_define_op("tilegemm::matmul", is_linear=False)
_define_op("tilegemm::linear", is_linear=True)


class _Matmul(torch.autograd.Function):  # type: ignore[misc]
    """The ops' gradient without the dispatcher. It takes the inputs, then all the arguments."""

    @staticmethod
    def forward(ctx: Any, *values: Any) -> Any:
        result = replay_or_multiply(values[-1])
        save_for_gradients(ctx, values[-1], result)
        return result

    backward = staticmethod(_backward)


def is_transformed() -> bool:
    """Whether torch.func or forward-mode differentiation is at work."""
    return bool(forward_ad._current_level >= 0 or _C._are_functorch_transforms_active())


def _is_watched() -> bool:
    """Whether a compiler, a tracer or a mode must see each op."""
    return bool(
        is_dynamo_compiling()
        or _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._is_tracing()
    )


def _find_gradient(operands: tuple[Any, ...]) -> int | None:
    """The position of an operand that requires one."""
    for index, operand in enumerate(operands):
        if isinstance(operand, Tensor) and operand.requires_grad:
            return index
    return None


def _route(arguments: Arguments) -> Any:
    if is_transformed():
        # PyTorch would drop the tangents of a custom op without a word.
        raise NotImplementedError(
            "tilegemm works with neither torch.func nor forward-mode differentiation"
        )
    operands = arguments[:NUM_OPERANDS]
    differentiated = _find_gradient(operands) if torch.is_grad_enabled() else None
    if differentiated is not None and arguments.out is not None:
        raise ValueError(
            f"{name_operands(arguments)[differentiated]} requires a gradient, but a call with out "
            "has none; detach it, or drop out"
        )
    if _is_watched() or not _PLAIN_TYPES.issuperset(map(type, operands)) or arguments.a.is_meta:
        return _call_op(arguments) if arguments.out is None else _call_op_into_out(arguments)
    if differentiated is None:
        return replay_or_multiply(arguments)
    return _Matmul.apply(*operands[:NUM_INPUTS], arguments)


def _autocast(arguments: Arguments) -> Arguments:
    """The epilogue takes its inputs in any float type, so only the factors are converted."""
    device_type = arguments.a.device.type
    if device_type not in ("cuda", "cpu") or not torch.is_autocast_enabled(device_type):
        return arguments
    dtype = torch.get_autocast_dtype(device_type)
    a, b = (
        x.to(dtype) if isinstance(x, Tensor) and x.dtype in _AUTOCAST_DTYPES else x
        for x in (arguments.a, arguments.b)
    )
    return arguments._replace(a=a, b=b)


def try_replay(fields: tuple[Any, ...]) -> Any:
    """None unless the call is a plain one that has been made before."""
    if _is_watched() or is_transformed() or _C._is_any_autocast_enabled():
        return None
    return replay(fields)


def call(fields: tuple[Any, ...]) -> Any:
    """Takes the fields of `Arguments`, of which the first is a tensor."""
    if (result := try_replay(fields)) is not None:
        return result
    arguments = Arguments(*fields)
    # As in PyTorch, autocast leaves a call with `out` alone.
    return _route(_autocast(arguments) if arguments.out is None else arguments)
