"""Two places to run a call whose arguments and results are NumPy arrays."""

import faulthandler

import numpy as np
import pytest

import tilegemm


class Simulated:
    """Few SMs, so that small problems take a persistent block through several tiles."""

    def __init__(self):
        self.target("sm_90a")

    def target(self, arch, sms=2, seed=0):
        self.simulator = tilegemm.Simulator(arch=arch, sms=sms, seed=seed)

    def choose(self, *, sim, gpu):
        return sim

    def call(self, function, *arguments, **options):
        with self.simulator:
            return function(*arguments, **options)


class Gpu:
    def __init__(self, torch, patience_seconds):
        self.torch, self._patience_seconds = torch, patience_seconds

    def restart_watchdog(self):
        """It ends a process that hangs. A long test calls this as it makes progress."""
        faulthandler.dump_traceback_later(self._patience_seconds, exit=True)

    def target(self, arch, sms=2, seed=0):
        """Skips the test unless the GPU runs PTX for `arch`."""
        major, minor = self.torch.cuda.get_device_capability()
        present, needed = 10 * major + minor, int(arch[3:].rstrip("a"))
        if present < needed or (arch.endswith("a") and present != needed):
            pytest.skip(f"the GPU does not run {arch}")

    def choose(self, *, sim, gpu):
        return gpu

    def upload(self, array):
        bits = self.torch.from_numpy(array.view(f"int{8 * array.itemsize}"))
        return bits.cuda().view(getattr(self.torch, array.dtype.name))

    def download(self, tensor):
        bits = tensor.view(getattr(self.torch, f"int{8 * tensor.element_size()}"))
        return bits.cpu().numpy().view(str(tensor.dtype).removeprefix("torch."))

    def call(self, function, *arguments, **options):
        """Whole buffers go to the GPU and back, so views keep their neighbours and aliases."""
        buffers = {}

        def convert(value):
            if isinstance(value, np.dtype):
                return getattr(self.torch, value.name)
            if not isinstance(value, np.ndarray):
                return value
            owner = get_buffer(value)
            if owner.ctypes.data not in buffers:
                buffers[owner.ctypes.data] = (owner, self.upload(owner))
            offset = (value.ctypes.data - owner.ctypes.data) // value.itemsize if value.size else 0
            strides = [stride // value.itemsize for stride in value.strides]
            return buffers[owner.ctypes.data][1].as_strided(value.shape, strides, offset)

        tensors = {name: convert(value) for name, value in options.items()}
        result = function(*map(convert, arguments), **tensors)
        self.torch.cuda.synchronize()
        for owner, tensor in buffers.values():
            owner[:] = self.download(tensor)
        if isinstance(result, tuple):
            return tuple(map(self.download, result))
        return None if result is None else self.download(result)


def get_buffer(view):
    """All the memory of the array that `view` looks into, in one dimension."""
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view.ravel(order="K")
