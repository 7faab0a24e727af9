"""CuPy's arrays. python/tests/test_fake_driver.py has more that need no GPU."""

import numpy as np
import pytest
from harness import F16, F32, assert_same_bits, integers, multiply
from processes import run_python

import tilegemm

A, B = integers((40, 48), F16, seed=1), integers((48, 24), F16, seed=2)


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.mark.parametrize(
    "disguise",
    [lambda x: x, lambda x: x.T.copy().T, lambda x: x[::-1].copy()[::-1]],
    ids=["packed", "transposed", "reversed"],
)
def test_cupy_takes_any_strides(cupy, disguise):
    a, b, out = (disguise(cupy.asarray(x)) for x in (A, B, np.zeros((40, 24), F16)))
    assert tilegemm.matmul(a, b, out=out) is out
    for result in (out, tilegemm.matmul(a, b)):
        assert isinstance(result, cupy.ndarray)
        assert_same_bits(result.get(), multiply(A, B).astype(F16))


def test_cupy_call_goes_to_the_current_stream(cupy):
    """The stream fills A late, so a kernel on any other would find zeros."""
    a, b = integers((128, 4096), F16, seed=1), integers((4096, 128), F16, seed=2)
    source, late, right = cupy.asarray(a), cupy.zeros(a.shape, F16), cupy.asarray(b)
    slow = cupy.zeros(2**28, F32)
    for _ in range(2):  # The second time nothing is compiled.
        late.fill(0)
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True):
            for _ in range(20):
                slow += 1
            late[...] = source
            result = tilegemm.matmul(late, right, out_dtype=F32, config="split=8")
            assert_same_bits(result.get(), multiply(a, b))


def test_cupy_graph_keeps_its_workspace_and_temporaries(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, b = cupy.ones((16, 4096), F16), cupy.ones((256, 4096), F16).T
        out = cupy.zeros((16, 256), F32)

        def call():
            hidden = tilegemm.matmul(a[::-1], b, config="split=16 reduce=kernel")
            tilegemm.matmul(hidden, b[:256], out=out)

        call()
        stream.synchronize()
        stream.begin_capture()
        call()
        graph = stream.end_capture()
        others = [cupy.full(size, 7, F32) for size in (128, 2048, 32768) * 32]
        out.fill(0)
        graph.launch(stream)
        assert (out == 4096 * 256).all() and all((other == 7).all() for other in others)


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
def test_pytorch_is_not_imported(gpu, library):
    pytest.importorskip(library)
    script = f"""
import sys, tilegemm, {library} as xp
ones = xp.ones((64, 64), "float16")
print(tilegemm.matmul(ones, ones)[0, 0], "torch" in sys.modules)
"""
    assert run_python("-c", script) == "64.0 False\n"
