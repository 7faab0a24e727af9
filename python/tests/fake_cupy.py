"""As much of CuPy as the package uses, with arrays in the memory of a CUDA driver."""

import ctypes
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np

from tilegemm import _dlpack
from tilegemm._device import open_gpu

_allocations = ExitStack()
_current = [0]
# The GPU of each call that asked for the current stream.
stream_requests = []


class Device:
    def __init__(self, id):
        self.id = id

    def __enter__(self):
        _current.append(self.id)

    def __exit__(self, *_exception):
        _current.pop()


def _get_current_stream(gpu):
    stream_requests.append(gpu)
    return SimpleNamespace(ptr=0)


cuda = SimpleNamespace(Device=Device, get_current_stream=_get_current_stream)


class ndarray:
    """`layout` is a NumPy array at the device's address, which is described but never read."""

    def __init__(self, layout, gpu):
        self.layout, self.device = layout, Device(gpu)
        self.strides, self.itemsize = layout.strides, layout.itemsize

    def __dlpack_device__(self):
        return _dlpack.CUDA, self.device.id

    def __dlpack__(self, *, stream, **options):
        capsule = self.layout.__dlpack__(**options)
        pointer = _dlpack._get_capsule_pointer(capsule, b"dltensor_versioned")
        # DLManagedTensorVersioned.dl_tensor.device
        (ctypes.c_int32 * 2).from_address(pointer + 40)[:] = self.__dlpack_device__()
        return capsule

    def get(self):
        host = np.empty_like(self.layout)
        open_gpu(self.device.id).download(host.ctypes.data, self.layout.ctypes.data, host.nbytes)
        return host


def empty(shape, dtype):
    host, gpu = np.empty(shape, dtype), _current[-1]
    address = _allocations.enter_context(open_gpu(gpu).allocate(host.nbytes))
    interface = host.__array_interface__ | {"data": (address, False)}
    return ndarray(np.asarray(SimpleNamespace(__array_interface__=interface)), gpu)


def asarray(host, gpu):
    with Device(gpu):
        array = empty(host.shape, host.dtype)
    open_gpu(gpu).upload(array.layout.ctypes.data, host.ctypes.data, host.nbytes)
    return array
