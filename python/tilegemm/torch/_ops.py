"""The ops `tilegemm::matmul`, `linear` and `matmul_into`, and their rules.

A call of `tilegemm.matmul` or `tilegemm.linear` on tensors always goes through one of them.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch.autograd import forward_ad

from .._library import Error
from .._matmul import Plan, multiply
from .._request import (
    NUM_INPUTS,
    NUM_OPERANDS,
    Arguments,
    Request,
    check_dtype,
    find_result_shape,
    list_result_dtypes,
    name_operands,
)
from . import _replay
from ._arguments import NUM_VALUES, SCHEMA, read_values
from ._autocast import narrow_factors
from ._backend import DTYPES, check_device, get_gpu_backend, name_dtype
from ._batching import multiply_batch
from ._dispatch import (
    LIBRARY,
    call_below_autograd,
    count_flops_by,
    has_tangent,
    hide_from_compiler,
    is_plain,
    needs_gradient,
)
from ._gradients import call_and_record
from ._replay import Operands, Route


class _Kind(NamedTuple):
    is_linear: bool
    # For scale_a, scale_b and bias.
    is_number: tuple[bool, ...]
    options: tuple[Any, ...]

    def _find_route(self, operands: Operands) -> Route:
        """Whatever has no kernel here goes to `multiply`, which copies, or says what is wrong."""
        values: list[Any] = list(operands.views)
        sources = [0, 1]
        for index, is_number in enumerate(self.is_number):
            if is_number:
                values[2 + index] = 1.0
            if values[2 + index] is not None:
                sources.append(index + (NUM_OPERANDS if is_number else 2))
        if operands.flaw:
            return Route()
        backend = get_gpu_backend(operands.ordinal)
        plan = Plan(Request(*values, *self.options, self.is_linear, backend=backend))
        return Route(plan.call, [*sources, NUM_INPUTS], plan.result)

    def prepare(self, key: bytes) -> None:
        with suppress(Error, OSError, TypeError, ValueError):
            _replay.record(key, self._find_route)


@cache
def _number_kind(*fields: Any) -> int:
    return _replay.number_kind(_Kind(*fields))


@hide_from_compiler
def _run(is_linear: bool, *values: Any) -> Any:
    a, b, scale_a, scale_b, bias, first, second, third = values[:8]
    out = values[NUM_VALUES] if len(values) > NUM_VALUES else None
    is_number = (
        scale_a is None and first is not None,
        scale_b is None and second is not None,
        bias is None and third is not None,
    )
    kind = _number_kind(is_linear, is_number, values[8:NUM_VALUES])
    if scale_a is None and scale_b is None and out is None and True not in is_number:
        result = _replay.replay_plain(kind, a, b, bias)
    else:
        numbers = [0 if number is None else number for number in (first, second, third)]
        result = _replay.replay(kind, a, b, scale_a, scale_b, bias, out, *numbers)
    if result is None:
        result = multiply(read_values(is_linear, values))
    elif out is not None:
        torch.autograd.graph.increment_version(out)
    return result if out is None else None


def _infer_shape(arguments: Arguments) -> tuple[Any, ...]:
    """Sizes that depend on data cannot be compared, but the graph can assert how they relate."""
    a, b = tuple(arguments.a.shape), tuple(arguments.b.shape)
    if all(isinstance(size, int) for size in a + b) or not (a and b):
        return find_result_shape(arguments, a, b)
    depth = b[-1] if arguments.is_linear or len(b) == 1 else b[-2]
    torch._check(a[-1] == depth, lambda: f"the factors' shapes {a} and {b} do not fit")
    if arguments.is_linear:
        return find_result_shape(arguments, (*a[:-1], depth), b)
    matrix = find_result_shape(arguments, (*a[-2:-1], depth), b[-2:])
    return (*torch.broadcast_shapes(a[:-2], b[:-2]), *matrix)


def _infer_result(is_linear: bool, *values: Any) -> Any:
    arguments = read_values(is_linear, values)
    a, out, out_dtype = arguments.a, arguments.out, arguments.out_dtype
    tensors = (*values[:NUM_INPUTS], out)
    for name, tensor in zip(name_operands(arguments), tensors, strict=True):
        if tensor is not None:
            check_device(name, tensor, a.device)
    dtypes = [None if tensor is None else name_dtype(tensor.dtype) for tensor in tensors]
    allowed = list_result_dtypes(arguments, dtypes)
    for name, dtype in (("out_dtype", name_dtype(out_dtype)), ("out", dtypes[-1])):
        if dtype:
            check_dtype(name, dtype, allowed)
    shape = _infer_shape(arguments)
    if out is None:
        return a.new_empty(shape, dtype=out_dtype or DTYPES[allowed[0]])
    if out_dtype not in (None, out.dtype):
        raise TypeError(f"out is {out.dtype}, but out_dtype is {out_dtype}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    return None


@hide_from_compiler
def _differentiate(op: Any, is_linear: bool, keyset: Any, *values: Any) -> Any:
    if (
        is_plain(keyset)
        and forward_ad._current_level < 0
        and not (torch.is_grad_enabled() and torch._C._any_requires_grad(*values[:NUM_INPUTS]))
    ):
        # It is where the dispatcher would go next, some microseconds later.
        return _run(is_linear, *values)
    return call_and_record(op, is_linear, keyset, values)


@hide_from_compiler
def _refuse_to_differentiate(op: Any, keyset: Any, *values: Any) -> None:
    arguments = read_values(False, values)
    for name, operand in zip(name_operands(arguments), arguments, strict=False):
        if needs_gradient(operand) or has_tangent(operand):
            raise ValueError(
                f"{name} requires a gradient, but a call with out has none; detach it, or drop out"
            )
    if is_plain(keyset):
        _run(False, *values)
    elif arguments.out.is_neg():  # PyTorch resolves that only for an op that returns `out`.
        positive = arguments.out.resolve_neg()
        op(*values[:NUM_VALUES], positive)
        arguments.out.copy_(positive)
    else:
        call_below_autograd(op, keyset, *values)


def _count_flops(a: Any, *values: Any, out_shape: Any) -> Any:
    return 2 * a[-1] * math.prod(values[-1] if out_shape is None else out_shape)


def _define(name: str, is_linear: bool, schema: str) -> Any:
    LIBRARY.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
    packet = getattr(torch.ops.tilegemm, name)
    LIBRARY.impl(name, partial(_run, is_linear), "CompositeExplicitAutograd")
    torch.library.register_fake(packet.default, partial(_infer_result, is_linear), lib=LIBRARY)
    count_flops_by(packet, _count_flops)
    return packet.default


def _add_rule(op: Any, key: str, rule: Callable[..., Any], *arguments: Any) -> None:
    LIBRARY.impl(op, partial(rule, op, *arguments), key, with_keyset=True)


for _name, _is_linear in (("matmul", False), ("linear", True)):
    _op = _define(_name, _is_linear, f"({SCHEMA}) -> Tensor")
    _add_rule(_op, "Autograd", _differentiate, _is_linear)
    _add_rule(_op, "AutocastCPU", narrow_factors, "cpu")
    _add_rule(_op, "AutocastCUDA", narrow_factors, "cuda")
    torch.library.register_vmap(_op, partial(multiply_batch, _is_linear), lib=LIBRARY)

# As in PyTorch, autocast leaves a call with `out` alone.
_op = _define("matmul_into", False, f"({SCHEMA}, Tensor(a!) out) -> ()")
_add_rule(_op, "Autograd", _refuse_to_differentiate)
