"""XLA's foreign function interface through ctypes. The declarations mirror its `c_api.h`."""

from collections.abc import Callable
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
    cast,
    sizeof,
    string_at,
)
from typing import Any

from ._library import Error
from ._views import VECTOR_BYTES, View

# The oldest version that has all of this.
_VERSION = (0, 1)
_METADATA, _INTERNAL_ERROR = 1, 13
_DTYPES = {
    1: "bool",
    **{2 + step: f"int{8 << step}" for step in range(4)},
    **{6 + step: f"uint{8 << step}" for step in range(4)},
    10: "float16",
    11: "float32",
    12: "float64",
    16: "bfloat16",
    19: "float8_e5m2",
    20: "float8_e4m3fn",
}
# Places in the table of XLA's functions.
_CREATE_ERROR, _GET_STREAM, _ALLOCATE, _FREE, _GET_ORDINAL = 0, 4, 9, 10, 17


def _declare(**fields: Any) -> Any:
    """Most of the structs start with their size and a chain of extensions."""
    members = (("size", c_size_t), ("extension", c_void_p), *fields.items())
    return type("Struct", (Structure,), {"_fields_": members})


class _Text(Structure):
    _fields_ = (("start", c_void_p), ("length", c_size_t))


class _Extension(Structure):
    _fields_ = (("size", c_size_t), ("kind", c_int32), ("next", c_void_p), ("data", c_void_p))


_Version = _declare(major=c_int32, minor=c_int32)


class _Metadata(Structure):
    _fields_ = (("size", c_size_t), ("version", _Version), ("traits", c_int32))


_Function = CFUNCTYPE(c_void_p, c_void_p)
_Api = _declare(version=_Version, internal=c_void_p, functions=_Function * (_GET_ORDINAL + 1))
_Buffer = _declare(dtype=c_int32, data=c_void_p, rank=c_int64, sizes=POINTER(c_int64))
_Buffers = _declare(count=c_int64, kinds=c_void_p, items=POINTER(POINTER(_Buffer)))
_Attributes = _declare(count=c_int64, kinds=c_void_p, names=c_void_p, items=POINTER(POINTER(_Text)))
_CallFrame = _declare(
    api=POINTER(_Api),
    context=c_void_p,
    stage=c_int32,
    arguments=_Buffers,
    results=_Buffers,
    attributes=_Attributes,
)
_ErrorQuery = _declare(message=c_char_p, code=c_int32)
_StreamQuery = _declare(context=c_void_p, stream=c_void_p)
_OrdinalQuery = _declare(context=c_void_p, ordinal=c_int32)
_AllocateQuery = _declare(context=c_void_p, bytes=c_size_t, alignment=c_size_t, data=c_void_p)
_FreeQuery = _declare(context=c_void_p, bytes=c_size_t, data=c_void_p)


def _read_buffers(buffers: Any) -> list[tuple[View, int]]:
    found = []
    for index in range(buffers.count):
        buffer = buffers.items[index].contents
        view = View.packed(_DTYPES[buffer.dtype], tuple(buffer.sizes[: buffer.rank]))
        address = buffer.data or 0
        found.append((view._replace(phase=address % VECTOR_BYTES), address))
    return found


class Frame:
    """One call from XLA, with one attribute, a string. Each array comes with its address."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self.arguments, self.results = _read_buffers(raw.arguments), _read_buffers(raw.results)
        text = raw.attributes.items[0].contents
        self.attribute = string_at(text.start, text.length)

    def _ask(self, function: int, kind: Any, what: str, **fields: int) -> Any:
        query = kind(sizeof(kind), context=self._raw.context, **fields)
        if self._raw.api.contents.functions[function](byref(query)):
            raise Error(f"XLA did not give {what}")
        return query

    def get_ordinal(self) -> int:
        return int(self._ask(_GET_ORDINAL, _OrdinalQuery, "its device").ordinal)

    def get_stream(self) -> int:
        return self._ask(_GET_STREAM, _StreamQuery, "its stream").stream or 0

    def allocate(self, size: int) -> int:
        what = f"a workspace of {size} bytes"
        return int(
            self._ask(_ALLOCATE, _AllocateQuery, what, bytes=size, alignment=VECTOR_BYTES).data
        )

    def free(self, address: int, size: int) -> None:
        """XLA hands the memory out again only to later work on its stream."""
        self._ask(_FREE, _FreeQuery, "a workspace back", bytes=size, data=address)


def make_handler(run: Callable[[Frame], None]) -> Any:
    """A C function for XLA, which must be kept alive. An exception becomes XLA's error."""

    def handle(address: int) -> Any:
        raw = cast(address, POINTER(_CallFrame)).contents
        extension = raw.extension and cast(raw.extension, POINTER(_Extension)).contents
        if extension and extension.kind == _METADATA:
            metadata = cast(extension.data, POINTER(_Metadata)).contents
            metadata.version, metadata.traits = _Version(sizeof(_Version), None, *_VERSION), 0
            return None
        try:
            run(Frame(raw))
        except BaseException as error:  # ctypes would print it, and report a success.
            message = f"tilegemm: {error or repr(error)}".encode(errors="replace")
            query = _ErrorQuery(sizeof(_ErrorQuery), None, message, _INTERNAL_ERROR)
            return raw.api.contents.functions[_CREATE_ERROR](byref(query))
        return None

    return _Function(handle)
