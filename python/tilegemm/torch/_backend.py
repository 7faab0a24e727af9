"""PyTorch's tensors: on their GPU and its current stream, or in the entered simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from .._backend import Backend, require_simulator
from .._device import Device, open_gpu
from .._program import Call
from .._request import FLOATS
from .._views import ELEMENTS, VECTOR_BYTES, View

DTYPES = {name: getattr(torch, name) for name in ELEMENTS}
FLOAT_DTYPES = tuple(DTYPES[name] for name in FLOATS)


def name_dtype(dtype: Any) -> str | None:
    return str(dtype).removeprefix("torch.") if isinstance(dtype, torch.dtype) else None


def from_numpy(array: Any) -> Any:
    """A copy, also of the types that only ml_dtypes gives NumPy."""
    if array.dtype.name not in DTYPES:
        raise TypeError(f"PyTorch has no type for NumPy's {array.dtype}")
    native = array.astype(array.dtype.newbyteorder("="), order="C")
    return torch.from_numpy(native.view(f"int{8 * array.itemsize}")).view(DTYPES[array.dtype.name])


def check_tensor(name: str, value: Any) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"{name} must be a PyTorch tensor like the first array, not {type(value).__name__}"
        )
    if value.layout != torch.strided or value.is_nested:
        raise TypeError(
            f"{name} must be dense, not {'nested' if value.is_nested else value.layout}"
        )


def check_device(name: str, tensor: Any, device: Any) -> None:
    if tensor.device != device:
        raise ValueError(f"{name} is on {tensor.device}, but the first array is on {device}")


def measure_span(tensor: Any) -> int:
    """In bytes, whatever its type."""
    return int(View("uint8", tensor.shape, tensor.stride()).span * tensor.element_size())


def has_memory(tensor: Any) -> bool:
    """Not if its storage was freed or shrunk, as FSDP does between the uses of a weight."""
    start, span = tensor.storage_offset() * tensor.element_size(), measure_span(tensor)
    try:
        return not span or start + span <= tensor.untyped_storage().nbytes()
    except RuntimeError:  # It has no storage at all.
        return False


def describe_tensor(tensor: Any) -> View:
    phase = tensor.data_ptr() % VECTOR_BYTES if has_memory(tensor) else 0
    return View(str(name_dtype(tensor.dtype)), tuple(tensor.shape), tensor.stride(), phase)


class _TorchBackend(Backend):
    """It lies beneath the dispatcher, which has dealt with gradients and pending negations."""

    _torch_device: Any

    def describe(self, operands: Sequence[Any]) -> tuple[list[object], list[Any]]:
        key: list[object] = []
        values = []
        for x in operands:
            if x is None:
                key.append(None)
            elif not isinstance(x, Tensor):
                key.append(type(x))
                values.append(x)
            elif x.layout is torch.strided and has_memory(x):
                values.append(x.data_ptr())
                key += (x.shape, x.stride(), values[-1] % VECTOR_BYTES, x.dtype, x.get_device())
            else:  # No plan has this key, so `view` will say what is wrong.
                key.append(Tensor)
        return key, values

    def is_addressable(self, operand: Any) -> bool:
        """A tensor that is mapped from a file, as safetensors does, can start at any byte."""
        if not (isinstance(operand, Tensor) and has_memory(operand)):
            return True
        return bool(operand.data_ptr() % operand.element_size() == 0)

    def view(self, name: str, array: Any, *, written: bool = False) -> View:
        """A view may stand for its tensor, so that a call can be planned without one."""
        if isinstance(array, View):
            return array
        check_tensor(name, array)
        check_device(name, array, self._torch_device)
        if not has_memory(array):
            raise ValueError(f"{name} has no memory of its own")
        return describe_tensor(array)

    def name_dtype(self, dtype: Any) -> str | None:
        return name_dtype(dtype)

    def address(self, array: Any) -> int:
        address: int = array.data_ptr()
        return address

    def empty(self, view: View) -> Any:
        # torch.empty takes a microsecond longer to parse its arguments.
        dtype, device = DTYPES[view.dtype], self._torch_device
        return torch.empty_strided(view.shape, view.strides, dtype=dtype, device=device)

    def note_write(self, array: Any) -> None:
        """Autograd then refuses to use the old contents for a gradient."""
        torch.autograd.graph.increment_version(array)

    def copy(self, destination: Any, source: Any) -> None:
        destination.copy_(source.detach())


class GpuBackend(_TorchBackend):
    def __init__(self, ordinal: int) -> None:
        self.device = open_gpu(ordinal)
        # What torch.cuda.current_stream() wraps, without the microseconds that wrapping takes.
        self.get_stream = partial(torch._C._cuda_getCurrentRawStream, ordinal)
        self._torch_device = torch.device("cuda", ordinal)

    def run(self, call: Call, values: Sequence[int]) -> None:
        # PyTorch hands the memory out again only to later work on the same stream.
        size = call.workspace_bytes
        workspace = self.empty(View.packed("uint8", (size,))) if size else None
        call.invoke(values, 0 if workspace is None else workspace.data_ptr(), self.get_stream())


@dataclass(frozen=True)
class SimulatedBackend(_TorchBackend):
    device: Device
    _torch_device = torch.device("cpu")

    def run(self, call: Call, values: Sequence[int]) -> None:
        from .._mirror import run_mirrored

        run_mirrored(call, values)


get_gpu_backend = cache(GpuBackend)


def find_torch_backend(name: str, tensor: Any, *_others: object) -> Backend:
    if tensor.is_cuda:
        return get_gpu_backend(tensor.get_device())
    if not tensor.is_cpu:
        raise ValueError(f"{name} is on {tensor.device}; move it to an NVIDIA GPU")
    return SimulatedBackend(require_simulator(name, tensor.device))
