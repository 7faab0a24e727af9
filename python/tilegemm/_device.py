"""A GPU or a simulator, as the library opens it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_void_p
from functools import cache

from ._library import Handle, TgDeviceOptions, check, encode, library

_CUDA, _SIMULATOR = 1, 2
DEFAULT_ARCH = "sm_90a"


class Device(Handle):
    def __init__(self, options: TgDeviceOptions) -> None:
        handle, arch = c_void_p(), c_char_p()
        check(library().tgOpenDevice(byref(options), byref(handle)))
        self._own(handle, library().tgCloseDevice)
        check(library().tgGetDeviceArch(handle, byref(arch)))
        self.arch = (arch.value or b"").decode()
        self._settings: str = library().tgGetDeviceConfig(handle).decode()

    def add_settings(self, config: str | None) -> str | None:
        """So that the config is chosen for this device's number of SMs."""
        if not self._settings or "sms=" in (config or ""):
            return config
        return f"{config or ''} {self._settings}".lstrip()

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

    def find_written(self, mask_address: int, address: int, size: int) -> None:
        """Sets a byte of the mask for each that a simulated kernel has stored to."""
        check(library().tgFindWritten(self.handle, mask_address, address, size))

    def read_statistics(self) -> dict[str, int]:
        lines = library().tgGetStatistics(self.handle).decode().splitlines()
        return {name: int(value) for name, value in (line.split(": ") for line in lines)}


class Allocation(Handle):
    """Device memory. It outlasts this object if a CUDA graph has captured a call that uses it."""

    def __init__(self, device: Device, size: int) -> None:
        address = c_void_p()
        check(library().tgAllocate(device.handle, size, byref(address)))
        self._own(address, lambda address: library().tgDeallocate(device.handle, address))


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


def find_current_gpu() -> Device | None:
    """PyTorch's current GPU, if it has one in use. Any other would cost a context."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return open_gpu(torch.cuda.current_device())
    return None
