"""libtilegemm through ctypes. The declarations mirror TileGemm.h and Runtime.h."""

import os
import sys
import weakref
from collections.abc import Callable
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    c_char_p,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
    sizeof,
)
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

DYNAMIC = -(2**63)


class Error(RuntimeError):
    """The compiler refused its input, or a device failed."""

    __module__ = "tilegemm"


class Handle:
    """Owns something of the library's, which is freed with it."""

    def _own(self, handle: c_void_p, free: Callable[[c_void_p], None]) -> None:
        self.handle = handle.value
        # At exit the driver may be gone already.
        weakref.finalize(self, free, handle).atexit = False

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} of tilegemm's cannot be pickled or copied")

    def __setstate__(self, _state: object) -> NoReturn:
        raise TypeError("the pickle holds an address in another process; compile the kernel again")


class _SizedStructure(Structure):
    def __init__(self, **fields: object) -> None:
        super().__init__(sizeof(self), **fields)


class TgDeviceOptions(_SizedStructure):
    _fields_ = (
        ("structSize", c_size_t),
        ("kind", c_int32),
        ("ordinal", c_int32),
        ("arch", c_char_p),
        ("numSMs", c_int32),
        ("maxResidentClusters", c_int32),
        ("seed", c_uint64),
    )


class TgCompileOptions(_SizedStructure):
    _fields_ = (
        ("structSize", c_size_t),
        ("source", c_char_p),
        ("sourceBytes", c_size_t),
        ("sourceName", c_char_p),
        ("entry", c_char_p),
        ("arch", c_char_p),
        ("config", c_char_p),
        ("toolkit", c_char_p),
        ("tuning", c_char_p),
        ("sourcePath", c_char_p),
        ("lineInfo", c_int64),
    )


class TgKernel(Structure):
    _fields_ = (("name", c_char_p), ("config", c_char_p), ("ptx", c_char_p))


class TgType(Structure):
    _fields_ = (
        ("kind", c_int32),
        ("elementBytes", c_int32),
        ("element", c_char_p),
        ("rank", c_int32),
        ("written", c_int32),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("offset", c_int64),
        ("packed", c_int32),
        ("sign", c_int32),
    )


class TgSignature(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("numArguments", c_int32),
        ("numResults", c_int32),
        ("types", POINTER(POINTER(TgType))),
        ("usesWorkspace", c_int32),
    )


class TgQuery(_SizedStructure):
    _fields_ = (
        ("structSize", c_size_t),
        ("words", c_void_p),
        ("numWords", c_size_t),
        ("arch", c_char_p),
        ("config", c_char_p),
        ("tuning", c_char_p),
    )


# The result, then the parameters. Each c_int32 result is a TgStatus.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "tgGetLastError": (c_char_p,),
    "tgOpenDevice": (c_int32, c_void_p, c_void_p),
    "tgCloseDevice": (None, c_void_p),
    "tgGetDeviceArch": (c_int32, c_void_p, c_void_p),
    "tgGetDeviceConfig": (c_char_p, c_void_p),
    "tgGetStatistics": (c_char_p, c_void_p),
    "tgWatchStopFlag": (None, c_void_p),
    "tgFindWritten": (c_int32, c_void_p, c_void_p, c_void_p, c_size_t),
    "tgAllocate": (c_int32, c_void_p, c_size_t, c_void_p),
    "tgDeallocate": (None, c_void_p, c_void_p),
    "tgCopyToDevice": (c_int32, c_void_p, c_void_p, c_void_p, c_size_t),
    "tgCopyToHost": (c_int32, c_void_p, c_void_p, c_void_p, c_size_t),
    "tgCompile": (c_int32, c_void_p, c_void_p),
    "tgDestroyProgram": (None, c_void_p),
    "tgGetArtifact": (c_int32, c_void_p, c_int32, c_void_p, c_void_p),
    "tgGetIRAfter": (c_int32, c_void_p, c_char_p, c_void_p),
    "tgGetKernel": (POINTER(TgKernel), c_void_p, c_size_t),
    "tgGetSignature": (c_int32, c_void_p, c_void_p),
    "tgGetResultSizes": (c_int32, c_void_p, c_void_p, c_size_t, c_void_p),
    "tgGetWorkspaceSize": (c_int32, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
    "tgInvoke": (c_int32, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p),
    "tgOpenProduct": (c_int32, c_void_p, c_void_p),
    "tgCloseProduct": (None, c_void_p),
    "tgChooseConfig": (c_int32, c_void_p, c_void_p, c_void_p),
    "tgListConfigs": (c_int32, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p),
    "tgGetTuningKey": (c_int32, c_void_p, c_void_p, c_void_p),
}


def _find_library() -> Path:
    package = Path(__file__).resolve().parent
    places = [package / "libtilegemm.so", package.parent.parent / "build/lib/libtilegemm.so"]
    if named := os.environ.get("TILEGEMM_LIBRARY"):
        places.append(Path(named).resolve())
    for place in places:
        if place.is_file():
            return place
    raise Error(
        f"tilegemm's library is not at {' or '.join(map(str, places))}; build the CMake target "
        "'tilegemm', or set TILEGEMM_LIBRARY to the library's path"
    )


@cache
def library() -> CDLL:
    path = _find_library()
    try:
        loaded = CDLL(str(path))
        for name, (result, *parameters) in _PROTOTYPES.items():
            function = getattr(loaded, name)
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise Error(f"cannot load {path}: {error}") from error
    return loaded


def load_replay_library() -> CDLL:
    """python/Replay.cpp, which lies beside the library."""
    return CDLL(str(_find_library().with_name("libtilegemm_replay.so")))


@cache
def list_nvidia_folders() -> bytes | None:
    """The folders `nvidia` on the module path, as PATH would list them. The library searches."""
    folders = (Path(entry, "nvidia").absolute() for entry in sys.path)
    return b":".join(map(os.fsencode, filter(os.path.isdir, folders))) or None


def check(status: int) -> None:
    if status:
        raise Error(library().tgGetLastError().decode(errors="replace").rstrip())


def encode(name: str, text: object) -> bytes | None:
    """A C string, or null for None."""
    if text is None:
        return None
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{name} cannot hold a NUL character")
    return text.encode(errors="replace")
