"""The Python side of python/Replay.cpp, which repeats calls on a GPU without running Python.

It reduces each call to a key. For a key that is new, the call's kind says how to launch it.
"""

import _thread
import ctypes
import threading
from array import array
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple, Protocol

import torch

from .. import _tuning_file
from .._library import library, load_replay_library
from .._program import Call
from .._request import NUM_OPERANDS
from .._views import ELEMENTS, View
from ._dispatch import LIBRARY, hide_from_compiler
from ._settings import is_tf32_forbidden

NUM_NUMBERS = 3
# The version of PyTorch's stable C interface that Replay.cpp follows: 2.10.
_INTERFACE_VERSION = c_uint64(2 << 56 | 10 << 48)
# Where PyTorch says that the kernels were registered. It keeps the address.
_PLACE = b"tilegemm"


class Flaw(IntEnum):
    """What keeps a kernel from using a call's memory."""

    NONE = 0
    OTHER_DEVICE = 1
    NO_MEMORY = 2
    OVERLAP = 3


class Operands(NamedTuple):
    """All that a key says of a call's tensors."""

    # a, b, scale_a, scale_b, bias and out.
    views: Sequence[View | None]
    ordinal: int
    flaw: Flaw
    # Whether they are float32, and PyTorch's settings allow tf32.
    is_tf32: bool


class Route(NamedTuple):
    """Without a `call`, the product is not ours."""

    call: Call | None = None
    # Where each operand of `call` comes from: a tensor's position, or NUM_OPERANDS plus a number's.
    sources: Sequence[int] = ()
    result: View = View("uint8", (), ())
    # To these it adds the calls, and those among them that could not be launched. They must last.
    calls: c_int64 = c_int64()
    failures: c_int64 = c_int64()


class Kind(Protocol):
    """An op with its options."""

    def prepare(self, key: bytes) -> None:
        """Records a route for a new key, now or later."""


_OnNewKey = CFUNCTYPE(None, c_void_p, c_size_t)


class _Hooks(ctypes.Structure):
    _fields_ = (
        ("invoke", c_void_p),
        ("getStream", c_void_p),
        ("onNewKey", _OnNewKey),
        ("deviceType", c_int32),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        ("program", c_void_p),
        ("device", c_void_p),
        ("workspaceBytes", c_int64),
        ("slots", c_int64 * (NUM_OPERANDS + NUM_NUMBERS)),
        ("resultDtype", c_int32),
        ("calls", POINTER(c_int64)),
        ("failures", POINTER(c_int64)),
    )


_torch = ctypes.CDLL(torch._C.__file__)
_native = load_replay_library()
_native.tgReplayStart.restype = c_bool

# Replay.cpp takes the first two for mm and bmm.
kinds: list[Kind | None] = [None] * 2
_numbers: dict[Kind, int] = {}
_lock = threading.Lock()


def number_kind(kind: Kind) -> int:
    if (number := _numbers.get(kind)) is None:
        with _lock:
            kinds.append(kind)
            number = _numbers[kind] = len(kinds) - 1
    return number


@cache
def _encode_dtype(name: str) -> int:
    return int(getattr(_torch, f"aoti_torch_dtype_{name}")())


def read_key(key: bytes) -> Operands:
    dtypes = {_encode_dtype(name): name for name in ELEMENTS}
    *words, _, ordinal, flaw, is_tf32 = array("q", key)
    views: list[View | None] = []
    while words:
        if (rank := words.pop(0)) < 0:
            views.append(None)
            continue
        (dtype, phase, *layout), words = words[: 2 + 2 * rank], words[2 + 2 * rank :]
        name = dtypes.get(dtype, "another type")
        views.append(View(name, tuple(layout[:rank]), tuple(layout[rank:]), phase))
    return Operands(views, ordinal, Flaw(flaw), bool(is_tf32) and not is_tf32_forbidden())


def record(key: bytes, find_route: Callable[[Operands], Route]) -> None:
    tuning = _tuning_file.in_use
    call, sources, result, calls, failures = find_route(read_key(key))
    launch = _Launch(calls=ctypes.pointer(calls), failures=ctypes.pointer(failures))
    launch.resultDtype = _encode_dtype(result.dtype)
    words = array("q")
    if call:
        launch.program, launch.device = call.program.handle, call.device.handle
        launch.workspaceBytes, words = call.workspace_bytes, call.words
        slots = dict(zip(sources, call.slots, strict=True))
        launch.slots[:] = [slots.get(source, -1) for source in range(len(launch.slots))]
    layout = array("q", result.shape + result.strides).tobytes()
    with _lock:
        if tuning is _tuning_file.in_use:
            _native.tgReplayRecord(
                *(key, c_size_t(len(key)), byref(launch)),
                *(words.tobytes(), c_size_t(len(words))),
                *(layout, c_size_t(len(result.shape))),
            )


def forget() -> None:
    with _lock:
        _native.tgReplayForget()


@hide_from_compiler
def _prepare(address: int, size: int) -> None:
    key = ctypes.string_at(address, size)
    try:
        number, _ordinal, _flaw, _is_tf32 = memoryview(key).cast("q")[-4:]
        if kind := kinds[number]:
            kind.prepare(key)
    except KeyboardInterrupt:
        # ctypes would drop it, and also one that came again before this function has returned.
        threading.Timer(0.01, _thread.interrupt_main).start()


# It must last as long as Replay.cpp may call it.
_on_new_key = _OnNewKey(_prepare)


def start(device_type: str, invoke: Any, get_stream: Any) -> bool:
    """The arguments after the first are C functions. Tests let the CPU pose as a GPU."""
    code = _torch[f"aoti_torch_device_type_{device_type}"]()
    hooks = _Hooks(
        ctypes.cast(invoke, c_void_p), ctypes.cast(get_stream, c_void_p), _on_new_key, code
    )
    forget()
    return bool(_native.tgReplayStart(c_void_p(_torch._handle), device_type.encode(), byref(hooks)))


def register(namespace: str, key: str, kernels: dict[str, str]) -> Callable[[], object]:
    """Makes functions of Replay.cpp the kernels of ops. It gives what undoes that."""
    handle = c_void_p()
    _torch.aoti_torch_library_init_impl(namespace.encode(), key.encode(), _PLACE, 0, byref(handle))
    for op, function in kernels.items():
        _torch.torch_library_impl(handle, op.encode(), _native[function], _INTERFACE_VERSION)
    return lambda: _torch.aoti_torch_delete_library_object(handle)


def _decline(*_arguments: object) -> None:
    return None


# PyTorch is 2.10 or later, and is built for CUDA.
_get_stream = getattr(_torch, "aoti_torch_get_current_cuda_stream", None)
IS_AVAILABLE = bool(_get_stream) and start("cuda", library().tgInvoke, _get_stream)

# They take a kind's number and then the operands, and give None if they launched nothing.
replay: Callable[..., Any] = _decline
replay_plain: Callable[..., Any] = _decline
if IS_AVAILABLE:
    _OVERLOADS = {
        "_replay": "Tensor scale_a, Tensor scale_b, Tensor bias, Tensor out, "
        "float first, float second, float third",
        "_replay.plain": "Tensor bias",
    }
    for _name, _others in _OVERLOADS.items():
        LIBRARY.define(f"{_name}(int kind, Tensor a, Tensor b, {_others}) -> Tensor")
        LIBRARY.impl(_name, torch.library.fallthrough_kernel, "Autograd")
    for _key in ("CPU", "CUDA"):
        register("tilegemm", _key, dict.fromkeys(_OVERLOADS, "tgReplayAny"))
    _packet = torch.ops.tilegemm._replay
    replay, replay_plain = _packet.default._op, _packet.plain._op
    _tuning_file.listeners.append(forget)
