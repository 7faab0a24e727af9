"""A process that calls for a long time, or whose GPU fails."""

import ctypes
import gc
import itertools
import subprocess
import sys
from pathlib import Path

import pytest

import tilegemm
from tilegemm import _backend, _matmul

CALLS = 100_000


class _Mallinfo(ctypes.Structure):
    _fields_ = (("fields", ctypes.c_size_t * 10),)


def measure_host():
    """The bytes that malloc has handed out, and the small objects that Python holds."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _Mallinfo
    fields = mallinfo().fields
    return fields[4] + fields[7], sys.getallocatedblocks()


def check_for_leaks(torch, call, warm_up):
    """The least that can leak is a block or 32 bytes for each call. This allows a tenth of that."""

    def measure(calls):
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        for cache in (_matmul._plans, tilegemm.torch._replay._recordings):
            assert len(cache) <= _backend.MAX_PLANS
            cache.clear()
        return *measure_host(), torch.cuda.memory_allocated()

    before, after = measure(warm_up), measure(CALLS)
    malloc_bytes, blocks, device_bytes = (y - x for x, y in zip(before, after, strict=True))
    print(f"grew by {malloc_bytes} bytes, {blocks} blocks and {device_bytes} bytes on the device")
    assert malloc_bytes < 3.2 * CALLS and blocks < CALLS / 10 and device_bytes == 0


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_calls_leak_nothing(gpu, needs_gradient):
    torch = gpu.torch
    a, b = (torch.ones(shape, device="cuda").half() for shape in ((64, 512), (512, 64)))
    a.requires_grad_(needs_gradient)
    check_for_leaks(
        torch,
        lambda: tilegemm.matmul(a, b, activation="relu", config="split=2 reduce=kernel"),
        2000,
    )


def test_calls_with_ever_new_shapes_leak_nothing(gpu):
    torch = gpu.torch
    a, b = (torch.ones(shape, device="cuda").half() for shape in ((1024, 1024), (1024, 64)))
    shapes = itertools.product(range(2, 1024), range(8, 1025, 8))
    config = tilegemm._request.Request(a, b).choose_config()

    def call():
        m, k = next(shapes)
        # On a slow host, planning all the shapes outlasts the watchdog.
        if m % 100 == 0 and k == 8:
            gpu.restart_watchdog()
        tilegemm.matmul(a[:m, :k], b[:k], config=config)

    check_for_leaks(torch, call, 5000)


def test_fault_on_the_gpu_is_an_exception(gpu):
    """After a fault, CUDA fails every call of the process."""
    script = """
import contextlib, tilegemm, torch
a, out = (torch.ones(64, 64, device="cuda") for _ in range(2))
tilegemm.matmul(a, a, out=out)
with contextlib.suppress(RuntimeError):
    a[torch.tensor([99], device="cuda")].cpu()
for options in ({}, {"activation": "relu"}):
    try:
        tilegemm.matmul(a, a, out=out, **options)
    except tilegemm.Error as error:
        print(error)
"""
    folder = Path(tilegemm.__file__).parent.parent
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    assert output.count("device-side assert triggered") == 2
