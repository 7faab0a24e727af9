"""As much of CuPy as the package uses, with arrays in the memory of a CUDA driver."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from tilegemm._device import Allocation, open_gpu

# What the pool has handed out. It frees nothing.
pooled = []
stream = SimpleNamespace(ptr=0, is_capturing=lambda: False)
_allocators = []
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
    return stream


@contextmanager
def _using_allocator(allocator):
    _allocators.append(allocator)
    yield
    _allocators.pop()


cuda = SimpleNamespace(
    Device=Device,
    get_current_stream=_get_current_stream,
    using_allocator=_using_allocator,
    UnownedMemory=lambda address, _size, owner, _gpu: SimpleNamespace(handle=address, owner=owner),
    MemoryPointer=lambda memory, _offset: memory,
)


class ndarray:
    """`layout` is a NumPy array at the device's address, which is described but never read."""

    def __init__(self, layout, gpu):
        self.layout, self.device = layout, Device(gpu)
        self.strides, self.itemsize = layout.strides, layout.itemsize
        self.shape, self.dtype = layout.shape, layout.dtype
        self.data = SimpleNamespace(ptr=layout.ctypes.data)

    def get(self):
        host = np.empty_like(self.layout)
        open_gpu(self.device.id).download(host.ctypes.data, self.layout.ctypes.data, host.nbytes)
        return host


def empty(shape, dtype):
    host, gpu = np.empty(shape, dtype), _current[-1]
    if _allocators:
        memory = _allocators[-1](host.nbytes)
    else:
        pooled.append(memory := Allocation(open_gpu(gpu), host.nbytes))
    interface = host.__array_interface__ | {"data": (memory.handle, False)}
    return ndarray(np.asarray(SimpleNamespace(__array_interface__=interface, memory=memory)), gpu)


def asarray(host, gpu):
    with Device(gpu):
        array = empty(host.shape, host.dtype)
    open_gpu(gpu).upload(array.layout.ctypes.data, host.ctypes.data, host.nbytes)
    return array
