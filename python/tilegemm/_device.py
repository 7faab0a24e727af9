"""A GPU or a simulator, as the library opens it."""

import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_void_p
from functools import cache

from ._library import TgDeviceOptions, check, encode, library

_CUDA, _SIMULATOR = 1, 2
DEFAULT_ARCH = "sm_90a"


class Device:
    def __init__(self, options: TgDeviceOptions) -> None:
        handle, arch = c_void_p(), c_char_p()
        check(library().tgOpenDevice(byref(options), byref(handle)))
        self.handle = handle.value
        # At exit the driver may be gone already.
        weakref.finalize(self, library().tgCloseDevice, handle).atexit = False
        check(library().tgGetDeviceArch(handle, byref(arch)))
        self.arch = (arch.value or b"").decode()

    @contextmanager
    def allocate(self, size: int) -> Iterator[int]:
        address = c_void_p()
        if size:
            check(library().tgAllocate(self.handle, size, byref(address)))
        try:
            yield address.value or 0
        finally:
            if size:
                library().tgDeallocate(self.handle, address)

    def upload(self, address: int, host_address: int, size: int) -> None:
        check(library().tgCopyToDevice(self.handle, address, host_address, size))

    def download(self, host_address: int, address: int, size: int) -> None:
        check(library().tgCopyToHost(self.handle, host_address, address, size))

    def synchronize(self) -> None:
        """Waits for the default stream."""
        check(library().tgSynchronize(self.handle, None))

    def read_statistics(self) -> dict[str, int]:
        lines = library().tgGetStatistics(self.handle).decode().splitlines()
        return {name: int(value) for name, value in (line.split(": ") for line in lines)}


@cache
def open_gpu(ordinal: int) -> Device:
    return Device(TgDeviceOptions(kind=_CUDA, ordinal=ordinal))


def open_simulator(arch: str, sms: int, resident_clusters: int, seed: int) -> Device:
    """Zero is each number's default."""
    return Device(
        TgDeviceOptions(
            kind=_SIMULATOR,
            arch=encode("arch", arch),
            numSMs=sms,
            maxResidentClusters=resident_clusters,
            seed=seed,
        )
    )


def find_current_gpu_arch() -> str | None:
    """That of PyTorch's current GPU, if it has one in use. Any other would cost a context."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return open_gpu(torch.cuda.current_device()).arch
    return None
