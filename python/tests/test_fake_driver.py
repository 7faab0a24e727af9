"""Two GPUs, through the fake CUDA driver and a stand-in for CuPy. Each test has its own process,
since a process has one driver."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fake_cupy as cupy
import numpy as np
import pytest

import tilegemm
from tilegemm._device import open_gpu
from tilegemm._library import library
from tilegemm._request import Request

DRIVER = Path(__file__).resolve().parents[2] / "build/test/fake-driver"
A = np.arange(16 * 256).reshape(16, 256).astype(np.float16) % 3
B = A.T.copy()


def each_gpu_runs_its_own_arrays_from_any_thread():
    def multiply(gpu):
        a, b = cupy.asarray(A, gpu), cupy.asarray(B, gpu)
        # It needs a workspace, and more shared memory than a kernel gets without asking.
        result = tilegemm.matmul(a, b, config="tile=64x64x64 stages=4 split=2 reduce=kernel")
        assert result.device.id == cupy.stream_requests[-1] == gpu
        np.testing.assert_array_equal(result.get(), A @ B)

    multiply(1)
    for gpu in (0, 1):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(multiply, gpu).result()
    assert "torch" not in sys.modules


def config_is_chosen_for_the_gpus_own_sms():
    a, b = cupy.asarray(A, 0), cupy.asarray(B, 0)
    assert "sms=4" in Request(a, b).choose_config().split()
    assert "sms=9" in Request(a, b, config="sms=9").choose_config().split()


def errors_name_the_argument():
    a, b, out = (cupy.asarray(x, 0) for x in (A, B, A @ B))
    tilegemm.matmul(a, b, out=out)
    with pytest.raises(ValueError, match="b is on cuda:1, but the first array is on cuda:0"):
        tilegemm.matmul(a, cupy.asarray(B, 1), out=out)
    with pytest.raises(TypeError, match="b must be a CuPy array like the first array"):
        tilegemm.matmul(a, B, out=out)


def failure_of_cuda_is_an_exception():
    a, b = cupy.asarray(A, 0), cupy.asarray(B, 0)
    with pytest.raises(tilegemm.Error, match="there is no GPU 2"):
        tilegemm.matmul(cupy.ndarray(a.layout, 2), b)
    with pytest.raises(tilegemm.Error, match=r"(?s)cannot launch a kernel: .*CUDA error"):
        tilegemm.matmul(cupy.ndarray(A, 0), b)
    np.testing.assert_array_equal(tilegemm.matmul(a, b).get(), A @ B)


def graph_owns_the_workspace_of_a_captured_call():
    driver = ctypes.CDLL("libcuda.so.1")
    a, b, out = (cupy.asarray(x, 0) for x in (A, B, A @ B))
    cupy.stream.ptr, cupy.stream.is_capturing = 0x10, lambda: True
    driver.fakeSetCapturing(True)
    tilegemm.matmul(a, b, out=out, config="split=2 reduce=kernel")
    driver.fakeSetCapturing(False)
    assert (len(cupy.pooled), driver.fakeCountAllocations(0)) == (3, 4)
    driver.fakeDestroyGraph()
    assert not library().tgSynchronize(ctypes.c_void_p(open_gpu(0).handle), None)
    assert driver.fakeCountAllocations(0) == 3


@pytest.mark.skipif(not DRIVER.is_dir(), reason="the fake driver is not built")
@pytest.mark.parametrize(
    "scenario",
    [
        each_gpu_runs_its_own_arrays_from_any_thread,
        config_is_chosen_for_the_gpus_own_sms,
        errors_name_the_argument,
        failure_of_cuda_is_an_exception,
        graph_owns_the_workspace_of_a_captured_call,
    ],
)
def test_on_the_fake_driver(scenario):
    package = Path(tilegemm.__file__).parent.parent
    environment = os.environ | {"LD_LIBRARY_PATH": str(DRIVER), "PYTHONPATH": str(package)}
    subprocess.run([sys.executable, __file__, scenario.__name__], env=environment, check=True)


if __name__ == "__main__":
    sys.modules["cupy"] = cupy
    globals()[sys.argv[1]]()
