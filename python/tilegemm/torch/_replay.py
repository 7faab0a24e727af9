"""Records a call on a GPU, so that python/Replay.cpp can repeat it without running Python."""

import ctypes
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import _tuning_file
from .._backend import remember
from .._library import library, load_extension
from .._matmul import Plan, find_plan, multiply
from .._program import Call
from .._request import Arguments
from .._views import View
from ._backend import GpuBackend

TENSOR_TYPES = frozenset((torch.Tensor, torch.nn.Parameter))


class _Recording(NamedTuple):
    handles: bytes
    words: bytes
    operands: bytes
    make_result: Callable[[], Any]
    make_workspace: Callable[[], Any]
    get_stream: Callable[[], int]
    note_write: Callable[[Any], None]


_native = load_extension()
_recordings: dict[object, _Recording] = {}


def _record(backend: GpuBackend, plan: Plan, call: Call) -> _Recording:
    invoke = ctypes.cast(library().tgInvoke, ctypes.c_void_p).value
    handles: list[Any] = [invoke, call.program.handle, call.device.handle, call.workspace_bytes]
    operands = array("q")
    for slot, operand in zip(call.slots, call.operands, strict=True):
        operands.extend((slot, operand.span if isinstance(operand, View) else 0))
    return _Recording(
        array("Q", handles).tobytes(),
        call.words.tobytes(),
        operands.tobytes(),
        backend.bind_empty(plan.result),
        backend.bind_empty(View.packed("uint8", (call.workspace_bytes,))),
        backend.get_stream,
        backend.note_write,
    )


def replay(arguments: tuple[Any, ...]) -> Any:
    """None unless such a call has been recorded. One that needs a gradient never is."""
    return _native and _native.replay(
        _recordings, TENSOR_TYPES, arguments, _tuning_file.in_use, torch.is_grad_enabled()
    )


def replay_or_multiply(arguments: Arguments) -> Any:
    if (result := replay(arguments)) is not None:
        return result
    tuning = _tuning_file.in_use
    result = multiply(arguments)
    key = _native and _native.describe(TENSOR_TYPES, arguments, tuning, torch.is_grad_enabled())
    if key:
        backend, plan, _ = find_plan(arguments)
        if isinstance(backend, GpuBackend) and plan and plan.call:
            remember(_recordings, key, _record(backend, plan, plan.call))
    return result
