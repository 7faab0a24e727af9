"""The ops `tilegemm::route`, `combine` and `expert_linear`, of which an expert layer is made."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from .._formats import OPERAND_NAMES, Packing
from .._kernel import Kernel, compile
from .._routing import write_combiner, write_router
from .._special import Options, multiply_special
from .._views import VECTOR_BYTES
from ._backend import describe_tensor
from ._dispatch import count_flops_by, define_op, refuse_backward, register_backward


@cache
def _get_kernel(write: Callable[..., str], *arguments: Any) -> Kernel:
    return compile(write(*arguments))


def _infer_route(choices: Any, num_experts: int) -> tuple[Any, Any, Any]:
    shapes = (num_experts,), choices.shape, (choices.numel(),)
    ends, rows, tokens = (choices.new_empty(shape, dtype=torch.int32) for shape in shapes)
    return ends, rows, tokens


def _run_route(choices: Any, num_experts: int) -> tuple[Any, Any, Any]:
    ends, rows, tokens = _infer_route(choices, num_experts)
    if not choices.numel():
        return ends.zero_(), rows, tokens
    kernel = _get_kernel(write_router, f"i{8 * choices.element_size()}")
    kernel._call([choices.contiguous().view(-1), choices.shape[1], ends, rows.view(-1), tokens])
    return ends, rows, tokens


def _infer_combine(y: Any, rows: Any, *_others: Any) -> Any:
    return y.new_empty((rows.shape[0], y.shape[1]))


def _run_combine(y: Any, rows: Any, weights: Any, _back: Any) -> Any:
    out = _infer_combine(y, rows)
    if not (out.numel() and y.numel()):
        return out.zero_()
    y, rows, weights = (x.contiguous() for x in (y, rows, weights))
    is_aligned = (y.data_ptr() | y.shape[1] * y.element_size()) % VECTOR_BYTES == 0
    elements = (describe_tensor(x).element for x in (y, weights))
    _get_kernel(write_combiner, *elements, rows.shape[1], is_aligned)._call([y, rows, weights, out])
    return out


def _save_combine(ctx: Any, inputs: Any, output: Any) -> None:
    y, *others = inputs
    ctx.save_for_backward(y if ctx.needs_input_grad[2] else None, *others)


def _differentiate_combine(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    """`back` has the results that each row of y went into, so this too sums in a fixed order."""
    y, rows, weights, back = ctx.saved_tensors
    ones = torch.ones_like(back, dtype=torch.float32)
    spread = combine(gradient, back, ones, rows) if y is not None else None
    of_y = of_weights = None
    if ctx.needs_input_grad[0]:
        # Each row of y that is used at all is used once, or else with weights of 1. A row of -1
        # is the spare one at the end.
        if back.shape[1] == 1:
            spare = weights.new_zeros(back.shape[0] + 1)
            ones = spare.index_put((rows.flatten(),), weights.flatten())[:-1, None]
        of_y = combine(gradient, back, ones, rows)
    if spread is not None:
        dots = torch.linalg.vecdot(spread.float(), y.float())
        of_weights = torch.nn.functional.pad(dots, (0, 1))[rows].to(weights.dtype)
    return of_y, None, of_weights, None


def _infer_linear(x: Any, tokens: Any, _ends: Any, tensors: Any, *values: Any) -> Any:
    columns = tensors[0].shape[1]
    return x.new_empty((tokens.shape[0], columns // 2 if values[-1] else columns))


def _run_linear(x: Any, tokens: Any, ends: Any, tensors: Any, *values: Any) -> Any:
    """With a gate's activation, the first half of the weight's rows opens the second."""
    bias, packing, gate = values
    weight = dict(zip(OPERAND_NAMES, tensors, strict=False))
    options = Options(gate, is_gated=bool(gate))
    if packing:
        options = options._replace(packing=Packing.decode(packing))
    else:
        weight["b"] = weight["b"].mT
    operands = {"a": x, **weight, "bias": bias, "places": tokens, "ends": ends}
    return multiply_special(operands, options)


def _count_linear(x: Any, tokens: Any, _ends: Any, tensors: Any, *_others: Any, **_: Any) -> Any:
    return 2 * tokens[0] * x[1] * tensors[0][1]


route = define_op(
    "route(Tensor choices, int num_experts) -> (Tensor, Tensor, Tensor)", _run_route, _infer_route
)
combine = define_op(
    "combine(Tensor y, Tensor rows, Tensor weights, Tensor back) -> Tensor",
    _run_combine,
    _infer_combine,
)
expert_linear = define_op(
    "expert_linear(Tensor x, Tensor tokens, Tensor ends, Tensor?[] weight, Tensor? bias, "
    "str? packing, str? gate) -> Tensor",
    _run_linear,
    _infer_linear,
)
count_flops_by(torch.ops.tilegemm.expert_linear, _count_linear)
register_backward(combine, _differentiate_combine, _save_combine)
register_backward(expert_linear, refuse_backward)
