"""The simulator needs little of the host's memory for what it reads, and survives a lack of it."""

import pytest
from processes import run_python

pytestmark = pytest.mark.sim

PRELUDE = """
import resource, numpy as np, tilegemm

def multiply(a, b):
    config = "tile=64x64x64 stages=4 cluster=1x1 split=1 swap=off"
    return tilegemm.matmul(a, b, out_dtype=np.float32, config=config)

def allow(mib):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (mib << 20), resource.RLIM_INFINITY))

small = np.ones((64, 64), np.float16)
multiply(small, small.T)
"""


def run(script):
    # With one arena, malloc has no reserve of address space that the limit would not count.
    return run_python("-c", PRELUDE + script, timeout=120, MALLOC_ARENA_MAX="1").splitlines()


def test_a_lack_of_memory_is_an_error_that_passes():
    # The result has 16 MiB. It fits a few times, and the record of its writes does not.
    error, after = run("""
a = np.ones((2048, 64), np.float16)
multiply(a[:1024], a[:128].T)
allow(96)
try:
    multiply(a, a.T)
except tilegemm.Error as error:
    print(error)
print(multiply(small, small.T)[63, 63])
""")
    assert "out of memory" in error
    assert after == "64.0"


def test_what_is_only_read_needs_little_more_than_its_size():
    # The weights have 8 MiB.
    assert run("""
a, weights = np.ones((64, 2048), np.float16), np.ones((2048, 2048), np.float16)
multiply(a, weights[:128].T)
allow(24)
print(multiply(a, weights.T)[63, 2047])
""") == ["2048.0"]
