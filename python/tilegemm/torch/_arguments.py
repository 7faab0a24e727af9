"""`Arguments` as the ops `tilegemm::matmul` and `tilegemm::linear` take them.

torch.compile traces `call`.
"""

from numbers import Real
from typing import Any

import torch
from torch._C import _are_functorch_transforms_active as _is_transformed
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from .._request import NUM_INPUTS, Arguments, check_options, name_operands
from ._backend import check_tensor

# An input that may be a tensor or a number has an argument for each.
SCHEMA = (
    "Tensor a, Tensor b, Tensor? scale_a, Tensor? scale_b, Tensor? bias, float? scale_a_number, "
    "float? scale_b_number, float? bias_number, str? activation, ScalarType? out_dtype, "
    "bool allow_tf32, str? config"
)
NUM_VALUES = 12
NUMBER_TYPES = (float, int, Real, torch.SymInt, torch.SymFloat)


def read_values(is_linear: bool, values: tuple[Any, ...]) -> Arguments:
    """`out` is the last value, if the op has one."""
    tensors, numbers = values[2:NUM_INPUTS], values[NUM_INPUTS:]
    inputs = [number if x is None else x for x, number in zip(tensors, numbers, strict=False)]
    out = values[NUM_VALUES] if len(values) > NUM_VALUES else None
    return Arguments._make([*values[:2], *inputs, out, *values[8:NUM_VALUES], is_linear])


def is_symbolic(number: Any) -> bool:
    """Whether a graph that is being traced will get other values for it."""
    if not is_dynamo_compiling():
        return isinstance(number, (torch.SymInt, torch.SymFloat))
    return not torch.fx.experimental.symbolic_shapes.has_static_value(number)


def get_sum_dtype(dtype: Any) -> Any:
    """The float type that holds a product of this type before it is rounded."""
    return torch.float64 if dtype is torch.float64 else torch.float32


def make_scalar(number: Any, a: Any) -> Any:
    """A tensor for the epilogue of a product of `a`. The number may be a symbol."""
    return torch.ones((), dtype=get_sum_dtype(a.dtype), device=a.device) * number


def check_op_options(activation: Any, out_dtype: Any, config: Any) -> None:
    if activation is not None or config is not None:
        check_options(activation, config)
    if out_dtype is not None and not isinstance(out_dtype, torch.dtype):
        raise TypeError(f"out_dtype must be a dtype of a's library, not {out_dtype!r}")


def call(arguments: Arguments) -> Any:
    """Checks what the dispatcher would refuse in its own words."""
    a, b, scale_a, scale_b, bias, out, activation, out_dtype, tf32, config, is_linear = arguments
    if is_dynamo_compiling() and forward_ad._current_level >= 0 and not _is_transformed():
        # A graph opens its level of forward mode without telling Python, where our rule asks.
        torch._dynamo.graph_break()
    names = name_operands(arguments)
    check_tensor(names[0], a)
    check_tensor(names[1], b)
    tensors = [scale_a, scale_b, bias]
    numbers: list[float | None] = [None] * 3
    for index, value in enumerate((scale_a, scale_b, bias)):
        if value is None:
            continue
        if not isinstance(value, NUMBER_TYPES):
            check_tensor(names[2 + index], value)
        elif is_symbolic(value):
            # An op's float is a constant of its graph, but a product with a tensor is not.
            tensors[index] = make_scalar(value, a)
        else:
            tensors[index], numbers[index] = None, float(value)
    check_op_options(activation, out_dtype, config)

    ops = torch.ops.tilegemm
    values = (a, b, *tensors, *numbers, activation, out_dtype, tf32, config)
    if out is None:
        return (ops.linear if is_linear else ops.matmul).default(*values)
    check_tensor("out", out)
    ops.matmul_into.default(*values, out)
    return out
