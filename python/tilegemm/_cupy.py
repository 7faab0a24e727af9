"""CuPy's arrays. Kernels go to CuPy's current stream, as its own do."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from ._backend import Backend
from ._device import Allocation, Device, open_gpu
from ._numpy import name_dtype
from ._program import Call
from ._views import VECTOR_BYTES, Bounds, View, measure_bounds


def _is_array(value: object) -> bool:
    return isinstance(value, sys.modules["cupy"].ndarray)


@dataclass(frozen=True)
class CupyBackend(Backend):
    device: Device
    ordinal: int

    def describe(self, operands: Sequence[Any]) -> tuple[list[object], list[Any]]:
        key: list[object] = [type(x) for x in operands]
        values = [x for x in operands if x is not None]
        for index, x in enumerate(values):
            if _is_array(x):
                values[index] = x.data.ptr
                key += (x.dtype, x.shape, x.strides, x.device.id, x.data.ptr % VECTOR_BYTES)
        return key, values

    def is_addressable(self, operand: Any) -> bool:
        return not _is_array(operand) or all(
            number >= 0 and number % operand.itemsize == 0
            for number in (*operand.strides, operand.data.ptr)
        )

    def view(self, name: str, array: Any, *, written: bool = False) -> View:
        if not _is_array(array):
            raise TypeError(
                f"{name} must be a CuPy array like the first array, not {type(array).__name__}"
            )
        if (gpu := array.device.id) != self.ordinal:
            raise ValueError(
                f"{name} is on cuda:{gpu}, but the first array is on cuda:{self.ordinal}"
            )
        strides = tuple(abs(stride) // array.itemsize for stride in array.strides)
        return View(array.dtype.name, array.shape, strides, array.data.ptr % VECTOR_BYTES)

    def name_dtype(self, dtype: Any) -> str | None:
        return name_dtype(dtype)

    def address(self, array: Any) -> int:
        address: int = array.data.ptr
        return address

    def get_bounds(self, array: Any) -> Bounds:
        return measure_bounds(array.shape, array.strides, array.itemsize)

    def _allocate_for_graph(self, size: int) -> Any:
        """CuPy's pool would hand the memory out again while the graph still uses it."""
        cuda, memory = sys.modules["cupy"].cuda, Allocation(self.device, size)
        return cuda.MemoryPointer(cuda.UnownedMemory(memory.handle, size, memory, self.ordinal), 0)

    def empty(self, view: View) -> Any:
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(self.ordinal):
            stream = cupy.cuda.get_current_stream(self.ordinal)
            is_captured = stream.ptr and stream.is_capturing()
            allocate = self._allocate_for_graph
            try:
                with cupy.cuda.using_allocator(allocate) if is_captured else nullcontext():
                    return cupy.empty(view.shape, view.dtype)
            except (TypeError, ValueError) as error:
                raise TypeError(f"CuPy has no {view.dtype} for the result: {error}") from error

    def copy(self, destination: Any, source: Any) -> None:
        with destination.device:
            destination[...] = source

    def run(self, call: Call, values: Sequence[int]) -> None:
        # CuPy hands the workspace out again only to later work on the same stream.
        size = call.workspace_bytes
        workspace = self.empty(View.packed("uint8", (size,))) if size else None
        stream = sys.modules["cupy"].cuda.get_current_stream(self.ordinal).ptr
        call.invoke(values, self.address(workspace) if size else 0, stream)


def find_cupy_backend(_name: str, array: Any, *_others: object) -> Backend:
    return CupyBackend(open_gpu(array.device.id), array.device.id)
