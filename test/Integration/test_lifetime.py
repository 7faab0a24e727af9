"""A process that calls for a long time, drops kernels, changes contexts, or whose GPU fails."""

import contextlib
import ctypes
import gc
import itertools
import sys
import time

import numpy as np
import pytest
from processes import run_python

import tilegemm
from tilegemm import _matmul, _plans
from tilegemm._device import Allocation, open_gpu
from tilegemm._library import check, library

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
        assert len(_matmul._plans) <= _plans.MAX_PLANS
        _matmul._plans.clear()
        tilegemm.torch._replay.forget()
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
    assert run_python("-c", script).count("device-side assert triggered") == 2


def compile_layer(seed):
    """Gives a function with a constant of 4 MiB, and its result for a row of ones."""
    weight = np.random.default_rng(seed).integers(-2, 3, (2048, 1024)).astype(np.float16)
    kernel = tilegemm.compile(f"""!x = tensor<1x2048xf16>
    !w = tensor<2048x1024xf16>
    !y = tensor<1x1024xf32>
    func.func @f(%x: !x) -> !y {{
      %w = arith.constant dense<"0x{weight.tobytes().hex()}"> : !w
      %zero = arith.constant dense<0.0> : !y
      %y = linalg.matmul ins(%x, %w : !x, !w) outs(%zero : !y) -> !y
      return %y : !y
    }}""")
    return kernel, weight.sum(0, np.float32)[None]


def test_kernel_may_be_dropped_while_its_work_waits(gpu):
    torch = gpu.torch
    with torch.cuda.stream(torch.cuda.Stream()):
        x, square = torch.ones(1, 2048, device="cuda").half(), torch.ones(8, 8, device="cuda")
        # One has only code to free.
        doubling = "func.func @f(%x: !t) -> !t { %y = arith.addf %x, %x : !t return %y : !t }"
        cases = [(*compile_layer(seed=0), x)]
        cases += [(tilegemm.compile(doubling.replace("!t", "tensor<8x8xf32>")), 2, square)]
        while cases:
            kernel, expected, argument = cases.pop()
            kernel(argument)
            torch.cuda._sleep(10**9)
            y = kernel(argument)
            del kernel
            assert torch.cuda.current_stream().query()
            np.testing.assert_array_equal(y.cpu(), expected)


def test_graph_outlasts_its_kernel_and_others_may_end_during_capture(gpu):
    torch = gpu.torch
    x = torch.ones(1, 2048, device="cuda").half()
    kernel, expected = compile_layer(seed=0)
    other = compile_layer(seed=1)[0]
    other(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = kernel(x)
        del kernel, other
    # This would get the memory of the first, if that had been freed.
    later = compile_layer(seed=2)[0]
    later(x)
    graph.replay()
    np.testing.assert_array_equal(y.cpu(), expected)


def test_memory_of_a_graph_comes_back_with_it(gpu):
    """Free memory is no measure, since other processes share the GPU."""
    torch, find_range = gpu.torch, ctypes.CDLL("libcuda.so.1").cuMemGetAddressRange_v2

    def is_allocated(address):
        # Asked for neither the start nor the size, the driver always succeeds.
        start, size = ctypes.c_uint64(), ctypes.c_size_t()
        return find_range(ctypes.byref(start), ctypes.byref(size), address) == 0

    a = torch.ones(64, 64, device="cuda").half()
    request, device = tilegemm._request.Request(a, a, config="split=1"), open_gpu(0)
    call, out = request.make_call(request.choose_config()), Allocation(device, 64 << 20)
    address, graph = ctypes.c_uint64(out.handle), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        stream = torch.cuda.current_stream().cuda_stream
        call.invoke([a.data_ptr(), a.data_ptr(), address.value], 0, stream)
    del out
    graph.replay()
    torch.cuda.synchronize()
    assert is_allocated(address)
    del graph
    # The driver tells of a graph's end from a thread of its own.
    deadline = time.monotonic() + 10
    while is_allocated(address):
        assert time.monotonic() < deadline
        check(library().tgSynchronize(ctypes.c_void_p(device.handle), None))


@pytest.mark.parametrize("config", [None, "persistent=on cluster=2x1"])
@pytest.mark.parametrize("way", ["context", "stream"])
def test_call_goes_to_a_green_context(gpu, way, config):
    """The context fills A late, so a kernel in any other would find the last value."""
    torch = gpu.torch
    from torch.cuda.green_contexts import GreenContext

    gpu.target("sm_90a" if config else "sm_75")
    a = torch.zeros(1024, 256, device="cuda").half()
    b, out = a[:256] + 1, torch.empty_like(a)
    torch.cuda.synchronize()
    green = GreenContext.create(num_sms=16, device_id=0)
    with contextlib.ExitStack() as stack:
        if way == "stream":
            stack.enter_context(torch.cuda.stream(green.Stream()))
        else:
            green.set_context()
            stack.callback(green.pop_context)
        for value in (1, 2, 3):
            torch.cuda._sleep(10**8)
            a.fill_(value)
            assert (tilegemm.matmul(a, b, out=out, config=config) == 256 * value).all()
    del green
    assert (tilegemm.matmul(a, b, config=config) == 256 * 3).all()


def test_calls_survive_a_reset(gpu):
    """It ends only the process's own context. No array library survives that, so none is used."""
    script = """
import ctypes, numpy as np, tilegemm
from tilegemm._device import Allocation, open_gpu
from tilegemm._program import Call
from tilegemm._views import View
source = '''func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = arith.addf %x, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}'''
driver, device, context = ctypes.CDLL("libcuda.so.1"), open_gpu(0), ctypes.c_void_p()

def add(kernel):
    host, x, y = np.ones(2, np.float32), Allocation(device, 8), Allocation(device, 8)
    device.upload(x.handle, host.ctypes.data, 8)
    call = Call(kernel._program, device, [View.packed("float32", (2,))] * 2)
    call.invoke([x.handle, y.handle], 0, 0)
    device.download(host.ctypes.data, y.handle, 8)
    print(*host)

kernel = tilegemm.compile(source, arch=device.arch)
for is_current in (False, True):
    stale = tilegemm.compile(source, arch=device.arch)
    add(stale)
    if is_current:
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        driver.cuCtxSetCurrent(context)
    assert driver.cuDevicePrimaryCtxReset_v2(0) == 0
    add(kernel)
    del stale
    add(kernel)
"""
    assert run_python("-c", script) == "2.0 3.0\n" * 6
