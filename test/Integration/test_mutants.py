"""Each wait, barrier and fence of our kernels is needed, and the simulator says why.

A mutant removes one, moves a fence, relaxes a cluster barrier, or changes a wait count, a phase or
the bytes of an `expect_tx`. It must get a fault of a kind that fits; a wrong result does not count.
"""

import re
from collections import Counter
from ctypes import c_char_p, c_size_t, c_void_p

import pytest
from harness import F16, PATHS, assert_same_bits, get_arch, integers, multiply, write_tensor_product
from mutants import make_mutants
from sweep import parse_settings, spell_settings

import tilegemm
from tilegemm._library import check, library

# The mutants that are still correct, and why.

# Without a cluster, the block barrier after mbarrier.init orders it before every use. TMA needs no
# fence either: it reaches its mbarrier through the generic proxy.
LOCAL_BARRIERS = [f"{change} fence.mbarrier_init" for change in ("no", "early", "late")]
# The copies that are still in flight after the k loop are masked, so they read nothing. They write
# to a ring that nothing touches again.
UNUSED_RING = ["no cp.async.wait_group", "cp.async.wait_group + 1"]
# The cursor runs on from tile to tile, so a tile's first copies fill every stage but the one read
# last. The k loop's last barrier comes after all reads of those stages. Each thread overwrites only
# what it copied itself, and it has drained its copies.
RING_RUNS_ON = ["no bar.sync"]
# A block with a single tile acquires no stage after its k loop, and the cluster's sum has a barrier
# of its own.
LAST_RELEASE = ["no mbarrier.arrive"]
# The cluster's sum orders a warp's early loads of the epilogue's inputs before the owner's stores.
# This kernel has no inputs; the sweep's accumulating ones fault without that barrier.
NO_INPUTS = ["no bar.warp.sync"]

# These leave the compiler one variant to make, and no choice that changes its synchronisation.
DEFAULTS = "align=16x16x16 cluster=1x1 split=1 swap=off pad=off pingpong=off persistent=off"
KERNELS = [
    ("registers-ffma", "stages=1", []),
    ("registers-ffma", "stages=2 persistent=on", []),
    ("registers-mma_sync", "stages=1 prefetch=on epilogue=shared", []),
    ("registers-mma_sync", "stages=2 double_buffer=a", []),
    ("registers-wgmma", "stages=2", []),
    ("cp_async-mma_sync", "stages=3 epilogue=direct", UNUSED_RING),
    ("cp_async-mma_sync", "stages=2 persistent=on epilogue=shared", []),
    ("cp_async-wgmma", "stages=4 persistent=on epilogue=direct", RING_RUNS_ON),
    ("tma-mma_sync", "stages=2 persistent=on epilogue=shared", LOCAL_BARRIERS),
    ("tma-wgmma", "stages=3 persistent=on epilogue=direct", LOCAL_BARRIERS),
    ("tma-wgmma", "stages=2 persistent=on epilogue=shared cluster=2x1", []),
    ("tma-wgmma", "stages=3 specialize=off persistent=on epilogue=direct cluster=1x2", []),
    ("tma-wgmma", "stages=3 pingpong=on persistent=on l2_prefetch=on cluster=2x1", []),
    ("tma-wgmma", "stages=2 split=3 persistent=on epilogue=direct cluster=2x1", []),
    ("tma-wgmma", "stages=2 split=2 reduce=cluster epilogue=direct", LAST_RELEASE + NO_INPUTS),
    ("tma-wgmma", "stages=2 stream_k=3 persistent=on epilogue=direct", LOCAL_BARRIERS),
    ("stagger", "stages=2 persistent=on swap=on cluster=2x1", []),
    ("cp_async-mma_sync", "stages=2 split=2 persistent=on epilogue=shared", []),
]

# M, N and K: a ring that goes round twice, blocks with several tiles, and rings that never fill.
SHAPES = [(72, 56, 296), (376, 136, 104), (376, 136, 24), (376, 136, 0)]


def compile_kernel(path, settings):
    operand = integers((1, 1), F16)
    # The comment keeps other tests from sharing the program that this one changes.
    source = write_tensor_product(operand, operand, "nt", F16, static=False) + " // mutated"
    config = parse_settings(f"{PATHS[path]} {DEFAULTS} {settings}")
    return tilegemm.compile(source, config=spell_settings(config))


def run_shapes(kernel, arch):
    """Yields each result with its factors."""
    for seed, (m, n, k) in enumerate(SHAPES):
        a, b = integers((m, k), F16, seed=1), integers((n, k), F16, seed=2)
        with tilegemm.Simulator(arch=arch, sms=1, seed=seed):
            result = kernel(a, b)
        yield result, a, b


def find_fault(kernel, arch, ptx):
    """The message of the first launch that fails, with `ptx` in place of the kernel's own."""
    handle = c_void_p(kernel._program.handle)
    for index in range(len(kernel._program.configs)):
        check(library().tgReplaceKernelPtx(handle, c_size_t(index), c_char_p(ptx.encode())))
    try:
        list(run_shapes(kernel, arch))
    except tilegemm.Error as error:
        return str(error)
    return None


@pytest.mark.sim
@pytest.mark.parametrize(
    ("path", "settings", "correct"), KERNELS, ids=[f"{path} {text}" for path, text, _ in KERNELS]
)
def test_each_mutant_gets_a_fitting_fault(path, settings, correct):
    kernel = compile_kernel(path, settings)
    arch = get_arch(PATHS[path])
    for result, a, b in run_shapes(kernel, arch):
        assert_same_bits(result, multiply(a, b.T).astype(F16))

    original = kernel.ptx
    mutants = list(make_mutants(original))
    assert mutants
    survivors, misjudged = [], []
    for mutant in mutants:
        fault = find_fault(kernel, arch, mutant.ptx)
        if fault is None:
            survivors.append((mutant.mutation.name, mutant.line))
        elif not re.search(f"({'|'.join(mutant.mutation.faults)}) in kernel", fault):
            misjudged.append(f"{mutant.mutation.name} on line {mutant.line}: {fault}")
    assert find_fault(kernel, arch, original) is None
    assert not misjudged, "\n".join(misjudged)
    assert Counter(name for name, _ in survivors) == Counter(correct), survivors


@pytest.mark.sim
@pytest.mark.parametrize(("path", "settings"), [kernel[:2] for kernel in KERNELS])
def test_no_synchronisation_escapes_mutation(path, settings):
    ptx = compile_kernel(path, settings).ptx
    synchronises = re.compile(r"\b(bar\.|barrier\.|membar|mbarrier\.)|fence|\.wait|\.commit")
    lines = {i + 1 for i, line in enumerate(ptx.splitlines()) if synchronises.search(line)}
    assert lines == {mutant.line for mutant in make_mutants(ptx)}
