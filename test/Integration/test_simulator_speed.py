"""The simulator is quick enough to run every test, with all its checks."""

import time

from harness import BF16, make_factors

import tilegemm


def time_product(sim, m, n, k):
    """In seconds of CPU time, which other processes do not disturb. The first call compiles."""
    a, b = make_factors(m, n, k, BF16)
    times = []
    for _ in range(2):
        start = time.process_time()
        sim.call(tilegemm.matmul, a, b, config="tile=128x128x64 cluster=1x1 split=1")
        times.append(time.process_time() - start)
    return min(times)


def test_time_grows_in_step_with_the_work(sim):
    cube = time_product(sim, 256, 256, 256)
    assert cube < 2
    # Eight times the work, as longer k loops and as more tiles. Quadratic time would give 64.
    assert time_product(sim, 256, 256, 2048) < 20 * cube
    assert time_product(sim, 1024, 512, 256) < 20 * cube
