"""What the package owes its process: memory comes back, and no shortage, fork or signal ends it."""

import copy
import gc
import os
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import tilegemm

ONES = np.ones((8, 8), np.float32)
SQUARE = """!t = tensor<8x8xf32>
func.func @f(%a: !t) -> !t {
  %zero = arith.constant dense<0.0> : !t
  %r = linalg.matmul ins(%a, %a : !t, !t) outs(%zero : !t) -> !t
  return %r : !t
}"""
PRELUDE = f"""
import ctypes, os, resource, signal, sys, threading, time
import numpy as np, tilegemm
ones, square = np.ones((8, 8), np.float32), {SQUARE!r}

def measure_heap():
    class Mallinfo(ctypes.Structure):
        _fields_ = (("fields", ctypes.c_size_t * 10),)
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Mallinfo
    fields = mallinfo().fields
    return fields[4] + fields[7]
"""


def run(script, given=b""):
    """In a new process, with a cold cache."""
    return subprocess.check_output(
        [sys.executable, "-c", PRELUDE + script],
        input=given,
        cwd=Path(tilegemm.__file__).parent.parent,
        env=os.environ | {"TILEGEMM_CACHE_MIB": "0"},
        timeout=100,
    ).decode()


def test_kernel_and_simulator_are_freed_in_either_order():
    gc.disable()
    try:
        for order in (1, -1):
            owners = [tilegemm.compile(SQUARE), tilegemm.Simulator()]
            with owners[1]:
                tilegemm.matmul(owners[0](ONES), ONES)
            handles = [weakref.ref(owners[0]._program), weakref.ref(owners[1]._device)]
            for index in [0, 1][::order]:
                owners[index] = None
                assert handles[index]() is None
    finally:
        gc.enable()


def test_hundred_programs_leave_memory_level():
    growth = run("""
x = np.zeros(1 << 14, np.int32)
for step in range(110):
    if step == 10:
        before = measure_heap()
    w = np.arange(x.size, dtype=np.int32) + step
    kernel = tilegemm.compile(f'''!t = tensor<{x.size}xi32>
      func.func @f(%x: !t) -> !t {{
        %w = arith.constant dense<"0x{w.tobytes().hex()}"> : !t
        %y = arith.addi %x, %w : !t
        return %y : !t
      }}''')
    assert (kernel(x) == w).all()
print((measure_heap() - before) / w.nbytes)
""")
    # Each program has had several copies of its constant.
    assert float(growth) < 5


def test_simulators_leave_memory_level():
    """The heap swings by 15 KB from step to step, so it takes many steps to tell a leak."""
    growth = run("""
for step in range(2020):
    if step == 20:
        before = measure_heap()
    with tilegemm.Simulator():
        tilegemm.matmul(ones, ones)
print((measure_heap() - before) / 2000)
""")
    assert float(growth) < 32  # The least that malloc hands out.


def test_pickles_work_in_another_process():
    kernel, simulator = tilegemm.compile(SQUARE, arch="sm_80"), tilegemm.Simulator(arch="sm_86")
    script = """
import pickle
kernel, simulator = pickle.load(sys.stdin.buffer)
with simulator:
    print(kernel(ones)[0, 0], "sm_80" in kernel.ptx, "sm_86" in tilegemm.compile(square).ptx)
"""
    assert run(script, pickle.dumps((kernel, simulator))) == "8.0 True True\n"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_outlast_their_originals(duplicate):
    kernel, simulator = duplicate(tilegemm.compile(SQUARE)), duplicate(tilegemm.Simulator())
    gc.collect()
    with simulator:
        assert (kernel(ONES) == 8).all()
    assert simulator.stats["kernel_launches"] == 1


def test_child_that_is_forked_during_a_call_makes_that_call():
    script = """
def call(band):
    assert tilegemm.matmul(ones, ones, bias=1.0, config=f"band={band}")[0, 0] == 9

call(1)
for band, delay in enumerate((0.001, 0.02, 0.1), 2):
    thread = threading.Thread(target=call, args=(band,))
    thread.start()
    time.sleep(delay)
    if not (child := os.fork()):
        signal.alarm(30)
        call(band)
        os._exit(0)
    print(os.waitpid(child, 0)[1])
    thread.join()
"""
    assert run(script).split() == ["0"] * 3


def test_interrupt_stops_a_simulation():
    script = """
a = np.ones((2048, 8192), np.float16)
call = lambda a: tilegemm.matmul(a, a.T, config="tile=128x128x64 split=1 stream_k=1")
call(a[:8, :64])
# A shell's background jobs start with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    call(a)
except KeyboardInterrupt:
    print(tilegemm.matmul(ones, ones)[0, 0])
"""
    # Run to its end, the product would outlast the timeout.
    assert run(script) == "8.0\n"


@pytest.mark.parametrize(
    ("limit", "action", "message"),
    [
        ("RLIMIT_FSIZE, (2048, 2048)", "kernel.sass()", "File too large; set TMPDIR|cannot find"),
        ("RLIMIT_AS, (used + 2**21,) * 2", "tilegemm.compile(square)", "out of memory"),
        ("RLIMIT_AS, (used + 2**21,) * 2", "kernel(ones)", "out of memory"),
    ],
)
def test_shortage_is_an_exception(limit, action, message):
    script = f"""
import re
kernel = tilegemm.compile(square)
import tilegemm._numpy
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.{limit})
try:
    {action}
except tilegemm.Error as error:
    print(bool(re.search({message!r}, str(error))))
"""
    assert run(script) == "True\n"


@pytest.mark.parametrize(
    ("ops", "a", "b", "message"),
    [
        ("%r = arith.divui %a, %b : index", 0, 0, "division by zero"),
        ("%r = arith.remsi %a, %b : index", -(2**63), -1, "a division overflows"),
        ("%r = index.ceildivs %a, %b", 1, 0, "division by zero"),
        ("%r = affine.apply affine_map<(d)[s] -> (d mod s)>(%a)[%b]", 1, 0, "division by zero"),
        ("%r, %s = affine.delinearize_index %a into (4, %b) : index, index", 1, 0, "by zero"),
        (
            """%r = affine.if affine_set<()[s, t] : (s floordiv t >= 1)>()[%a, %b] -> index {
              affine.yield %a : index } else { affine.yield %b : index }""",
            1,
            0,
            "division by zero",
        ),
    ],
)
def test_division_on_the_host_never_traps(ops, a, b, message):
    kernel = tilegemm.compile(f"""func.func @f(%out: memref<i64>, %a: index, %b: index) {{
      {ops}
      %word = arith.index_cast %r : index to i64
      linalg.fill ins(%word : i64) outs(%out : memref<i64>)
      return
    }}""")
    out = np.zeros((), np.int64)
    with pytest.raises(tilegemm.Error, match=f":2:.*{message}"):
        kernel(out, a, b)
