"""Runs the calls that XLA makes of us: on its stream for a GPU, and in a simulator for the CPU.

A call says all that it is in its one attribute, so an executable needs nothing of its trace.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ._backend import Backend
from ._device import Device, open_gpu
from ._kernel import Kernel, find_kernel
from ._matmul import multiply
from ._mirror import run_mirrored
from ._numpy import name_dtype
from ._plans import MAX_PLANS
from ._program import Call
from ._request import NUM_INPUTS, Arguments
from ._simulator import get_default_simulator
from ._special import Options, multiply_special
from ._views import View
from ._xla_ffi import Frame, make_handler

TARGET = "tilegemm"

_frame: ContextVar[Frame] = ContextVar("frame")
# By their ids.
simulators: WeakValueDictionary[int, Device] = WeakValueDictionary()
# By digest, once for each call that has yet to run. Its caller may have dropped the Kernel.
awaited_kernels: defaultdict[str, list[Kernel]] = defaultdict(list)


class Task(NamedTuple):
    # "matmul", "special", or a Kernel's digest.
    kind: str
    # Of the operands that are arrays. For a Kernel, each argument: a scalar, or None for an array.
    operands: tuple[Any, ...]
    # Whether a and b are given as their transposes.
    transposed: tuple[bool, bool] = (False, False)
    activation: str | None = None
    config: str | None = None
    allow_tf32: bool = False
    blocks: tuple[int, int, int] | None = None
    # The id and the architecture of the one that was entered.
    simulator: tuple[int, str] | None = None


@lru_cache(MAX_PLANS)
def _read_task(text: bytes) -> Task:
    return Task._make(tuple(x) if isinstance(x, list) else x for x in json.loads(text))


@dataclass(frozen=True)
class Buffer:
    backend: Backend
    view: View
    address: int = 0


@dataclass(frozen=True)
class XlaBackend(Backend):
    device: Device
    is_simulated: bool = True

    def describe(self, operands: Sequence[Any]) -> tuple[list[object], list[Any]]:
        key: list[object] = [x.view if isinstance(x, Buffer) else type(x) for x in operands]
        return key, [x.address if isinstance(x, Buffer) else x for x in operands if x is not None]

    def is_addressable(self, operand: Any) -> bool:
        return True

    def view(self, name: str, array: Any, *, written: bool = False) -> View:
        if not isinstance(array, Buffer):
            raise TypeError(
                f"{name} must be a JAX array like the first array, not {type(array).__name__}"
            )
        return array.view

    def name_dtype(self, dtype: Any) -> str | None:
        return name_dtype(dtype)

    def address(self, array: Any) -> int:
        address: int = array.address
        return address

    def empty(self, view: View) -> Any:
        """Only results are asked for, and in their order."""
        return Buffer(self, *_frame.get().results.pop(0))

    def run(self, call: Call, values: Sequence[int]) -> None:
        if self.is_simulated:
            run_mirrored(call, values)
            return
        frame, size = _frame.get(), call.workspace_bytes
        workspace = frame.allocate(size) if size else 0
        try:
            call.invoke(values, workspace, frame.get_stream())
        finally:
            if size:
                frame.free(workspace, size)


def find_xla_backend(_name: str, buffer: Buffer, *_others: object) -> Backend:
    return buffer.backend


def _find_simulator(task: Task) -> Device:
    if not task.simulator:
        raise ValueError(
            "the arrays are on the CPU; move them to a GPU, or trace in a tilegemm.Simulator"
        )
    number, arch = task.simulator
    return simulators.get(number) or get_default_simulator(arch)


def _multiply(task: Task, arrays: list[Buffer], out: Buffer) -> None:
    given = dict(zip(task.operands, arrays, strict=True))
    if task.kind == "special":
        special = Options(task.activation, None, task.config, blocks=task.blocks)
        multiply_special({**given, "out": out}, special)
        return
    for name, is_transposed in zip("ab", task.transposed, strict=True):
        view = given[name].view.transpose() if is_transposed else given[name].view
        # Under vmap, the batch may be that of the bias alone.
        whole = view.broadcast((*out.view.shape[:-2], *view.shape[-2:]))
        given[name] = Buffer(out.backend, whole or view, given[name].address)
    operands = map(given.get, Arguments._fields[:NUM_INPUTS])
    options = (task.activation, None, task.allow_tf32, task.config)
    multiply(Arguments._make([*operands, out, *options, False]))


def _run(is_simulated: bool, frame: Frame) -> None:
    task = _read_task(frame.attribute)
    device = _find_simulator(task) if is_simulated else open_gpu(frame.get_ordinal())
    backend = XlaBackend(device, is_simulated)
    arrays = [Buffer(backend, *each) for each in frame.arguments]
    _frame.set(frame)
    if task.kind in ("matmul", "special"):
        _multiply(task, arrays, Buffer(backend, *frame.results[0]))
        return
    kernel = find_kernel(task.kind)
    del awaited_kernels[task.kind][-1:]
    kernel._call([arrays.pop(0) if scalar is None else scalar for scalar in task.operands])


@cache
def register_handlers(jax: Any) -> list[Any]:
    """The cache keeps them alive."""
    handlers = [make_handler(partial(_run, is_simulated)) for is_simulated in (True, False)]
    for platform, handler in zip(("cpu", "CUDA"), handlers, strict=True):
        jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(handler), platform=platform)
    return handlers
