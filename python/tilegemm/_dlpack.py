"""Reads what an array's `__dlpack__` says of it. The structures mirror dlpack.h."""

import ctypes
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any, NamedTuple

from ._views import Shape, get_packed_strides

CPU, CUDA, CUDA_MANAGED = 1, 2, 13
_VERSION = (1, 1)
_READ_ONLY = 1
# By DLDataTypeCode.
_DTYPES = {
    0: "int{}",
    1: "uint{}",
    2: "float{}",
    4: "bfloat{}",
    5: "complex{}",
    6: "bool",
    10: "float8_e4m3fn",
    12: "float8_e5m2",
}


class _Tensor(Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager_ctx", c_uint64),
        ("deleter", c_uint64),
        ("flags", c_uint64),
        ("dl_tensor", _Tensor),
    )


_get_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Export(NamedTuple):
    dtype: str
    shape: Shape
    # In elements, and perhaps negative.
    strides: Shape
    is_read_only: bool
    # The type and the number.
    device: tuple[int, int]
    address: int


def export(array: Any, stream: int | None) -> Export:
    """Work on `stream` may then use the array. Its memory lasts as long as the array does."""
    try:
        capsule = array.__dlpack__(stream=stream, max_version=_VERSION, copy=False)
    except TypeError:  # The library is older than DLPack 1.0.
        capsule = array.__dlpack__(stream=stream)
    # The capsule is only read and not claimed, so it frees what it holds by itself.
    name = _get_capsule_name(capsule)
    pointer, flags = _get_capsule_pointer(capsule, name), 0
    if name == b"dltensor":
        tensor = _Tensor.from_address(pointer)
    else:
        versioned = _VersionedTensor.from_address(pointer)
        tensor, flags = versioned.dl_tensor, versioned.flags

    rank, address = tensor.ndim, tensor.data + tensor.byte_offset
    shape = tuple(tensor.shape[:rank]) if rank else ()
    strides = tensor.strides[:rank] if tensor.strides else get_packed_strides(shape)
    dtype = _DTYPES.get(tensor.code, f"DLPack's type {tensor.code}").format(tensor.bits)
    return Export(
        dtype,
        shape,
        tuple(strides),
        bool(flags & _READ_ONLY),
        (tensor.device_type, tensor.device_id),
        address,
    )
