"""What all kernels in Python need of PyTorch's dispatcher."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NoReturn, TypeVar

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._C._dynamo import eval_frame
from torch._library.autograd import Info, make_autograd_impl
from torch.autograd import forward_ad
from torch.utils import flop_counter
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_any

LIBRARY = torch.library.Library("tilegemm", "DEF")

Function = TypeVar("Function", bound=Callable[..., Any])

_AUTOCAST = DispatchKeySet(DispatchKey.AutocastCPU).add(DispatchKey.AutocastCUDA)
_PLAIN_NAMES = ("CPU", "CUDA", "BackendSelect", "ADInplaceOrView", "AutogradCPU", "AutogradCUDA")
_PLAIN_KEYS = reduce(
    DispatchKeySet.add, (getattr(DispatchKey, name) for name in _PLAIN_NAMES), _AUTOCAST
).raw_repr()


def is_plain(keyset: Any) -> bool:
    """Whether a call has dense tensors, and no mode, tracer or transform is still to see it."""
    return not keyset.raw_repr() & ~_PLAIN_KEYS


def hide_from_compiler(function: Function) -> Function:
    """For what the dispatcher calls. Dynamo would take it for a part of the model.

    torch.compiler.disable would import Dynamo, which takes seconds, and would slow each call.
    """
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


def define_op(schema: str, run: Callable[..., Any], infer: Callable[..., Any], *tags: Any) -> Any:
    """One that compilers take as it is. `infer` makes its results without running it."""
    name = LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag, *tags))
    LIBRARY.impl(name, hide_from_compiler(run), "CompositeExplicitAutograd")
    op = getattr(torch.ops.tilegemm, name).default
    torch.library.register_fake(op, infer, lib=LIBRARY)
    return op


def count_flops_by(packet: Any, formula: Callable[..., Any]) -> None:
    flop_counter.register_flop_formula(packet)(formula)
    # A counter copies the formulas when it is made, and the first call under one imports this.
    for mode in _get_current_dispatch_mode_stack():
        if isinstance(counter := getattr(mode, "counter", None), flop_counter.FlopCounterMode):
            counter.flop_registry = flop_counter.flop_registry | counter.flop_registry


def without_autocast() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(_AUTOCAST)


def needs_gradient(value: Any) -> bool:
    return isinstance(value, Tensor) and value.requires_grad and torch.is_grad_enabled()


def has_tangent(value: Any) -> bool:
    return isinstance(value, Tensor) and forward_ad.unpack_dual(value).tangent is not None


def call_below_autograd(op: Any, keyset: Any, *values: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keyset & torch._C._after_autograd_keyset, *values)


def refuse_backward(*_arguments: Any) -> NoReturn:
    """For an op that is called only where no gradient is needed, but whose graph may be reused."""
    raise RuntimeError("this graph was traced without gradients; trace it again with them")


def register_backward(
    op: Any, backward: Callable[..., Any], save: Callable[..., None] | None = None
) -> None:
    """As `torch.library.register_autograd`, which in forward mode would give tangents of zero."""
    record = make_autograd_impl(op, Info(backward, save))

    @hide_from_compiler
    def kernel(keyset: Any, *values: Any) -> Any:
        if forward_ad._current_level >= 0 and tree_any(has_tangent, values):
            raise ValueError(f"an operand has a tangent, but {op.name()} has no forward mode")
        return record(keyset, *values)

    LIBRARY.impl(op, kernel, "Autograd", with_keyset=True)
