"""Edges that do not fill a tile, strides, and sizes at both extremes."""

import numpy as np
import pytest
from harness import (
    ALIGNED,
    ALIGNED_T,
    BF16,
    E4M3,
    E5M2,
    F16,
    F32,
    I8,
    LAYOUTS,
    PACKED,
    PATHS,
    U8,
    Storage,
    assert_same_bits,
    check_accumulation,
    check_matmul,
    check_writes,
    compile_accumulation,
    fill,
    integers,
    make_factors,
    multiply,
    poisoned,
    use_path,
    write_accumulation,
)

import tilegemm


def get_storages(layout, **options):
    return {name: Storage(t == "t", **options) for name, t in zip("ab", layout, strict=True)}


@pytest.fixture(scope="module")
def any_strides():
    """c += a * b, with nothing known before the call."""
    types = (f"memref<?x?x{name}, strided<[?, ?], offset: ?>>" for name in ("f16", "f16", "f32"))
    return tilegemm.compile(write_accumulation(*types))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_odd_sizes(machine, layout):
    m, n, k = machine.choose(sim=(104, 103, 105), gpu=(1000, 999, 1001))
    a, b = make_factors(m, n, k, BF16, **get_storages(layout))
    check_matmul(machine, a, b, PACKED.poisoned((m, n), BF16))


@pytest.mark.parametrize(
    ("dtype", "layout"), [(E4M3, "nt"), (E5M2, "tn"), (I8, "nn"), (U8, "tt")], ids=str
)
def test_odd_sizes_of_bytes(machine, dtype, layout):
    m, n, k = machine.choose(sim=(104, 103, 105), gpu=(1000, 999, 1001))
    check_matmul(machine, *make_factors(m, n, k, dtype, **get_storages(layout)))


def test_rows_of_1022_bytes(machine, any_strides):
    m = n = machine.choose(sim=40, gpu=1064)
    a, b = make_factors(m, n, 511, **get_storages("nt"))
    check_matmul(machine, a, b)
    check_accumulation(machine, any_strides, a, b, PACKED.integers((m, n), F32))


@pytest.mark.parametrize("path", PATHS)
def test_tails_are_filled_with_zeros(machine, path):
    config = use_path(machine, path)
    # cp.async cannot take 9 elements along K, but it can take 9 rows.
    storages = get_storages("tn" if "cp_async" in path else "nt", offset=64, pitch=80)
    # The same kernel leaves NaN in the shared memory of every SM.
    size = machine.choose(sim=64, gpu=2048)
    a, b = make_factors(size, size, 265, **storages)
    a[...] = b[...] = np.nan
    assert np.isnan(machine.call(tilegemm.matmul, a, b, out_dtype=F32, config=config)).all()
    check_matmul(machine, *make_factors(64, 64, 9, **storages), config=config)


@pytest.mark.parametrize("dtype", [F16, F32], ids=str)
@pytest.mark.parametrize(
    "config",
    [
        None,
        "epilogue=shuffle",
        "epilogue=shared",
        "split=2 reduce=kernel",
        "split=2 reduce=cluster",
        "stream_k=3",
        "swap=on",
    ],
)
def test_columns_after_the_result_stay_untouched(machine, config, dtype):
    out = Storage(pitch=512).poisoned((24, 470), dtype)
    check_matmul(machine, *make_factors(24, 470, 32), out, config=config)


@pytest.mark.parametrize("moved", ["a", "b", "out"])
def test_misaligned_call_after_an_aligned_one(machine, moved, any_strides):
    for offset in (0, 1, 0):
        offsets = {name: offset * (name == moved) for name in ("a", "b", "out")}
        a, b = make_factors(
            72, 64, 48, F16, Storage(offset=offsets["a"]), Storage(True, offsets["b"])
        )
        out = Storage(offset=offsets["out"]).poisoned((72, 64), F32)
        check_matmul(machine, a, b, out)
        check_accumulation(machine, any_strides, a, b, fill(out))


@pytest.mark.parametrize("viewed", ["a", "b", "out"])
def test_view_of_a_larger_matrix(machine, viewed):
    size = machine.choose(sim=128, gpu=512)
    corner = Storage(offset=size * size + size // 2, pitch=2 * size)
    a, b, out = (corner if name == viewed else PACKED for name in ("a", "b", "out"))
    factors = make_factors(size, size, size, F16, a, b)
    check_matmul(machine, *factors, out.poisoned((size, size), F16))


@pytest.mark.parametrize("stride", [0, 1, 7, 2**33])
@pytest.mark.parametrize("unit", ["m", "n", "k"])
def test_dimension_of_size_1_has_any_stride(machine, unit, stride, any_strides):
    def make(dims, dtype):
        shape = [1 if dim == unit else 24 for dim in dims]
        strides = [stride if dim == unit else 1 for dim in dims] if unit in dims else [24, 1]
        return fill(poisoned(shape, dtype, strides), seed=ord(dims[0]))

    a, b, out = make("mk", F16), make("kn", F16), make("mn", F32)
    check_matmul(machine, a, b, out)
    check_accumulation(machine, any_strides, a, b, out)


@pytest.mark.parametrize("strides", [(0, 1), (1, 0), (0, 0)], ids=str)
@pytest.mark.parametrize("repeated", ["a", "b"])
def test_stride_0(machine, repeated, strides, any_strides):
    factors = dict(zip("ab", make_factors(72, 40, 48), strict=True))
    factors[repeated] = fill(poisoned(factors[repeated].shape, F16, strides), seed=5)
    assert factors[repeated].any()
    check_matmul(machine, *factors.values())
    check_accumulation(machine, any_strides, *factors.values(), PACKED.integers((72, 40), F32))


@pytest.mark.parametrize("dtype", [BF16, F32], ids=str)
@pytest.mark.parametrize(
    "storage", [ALIGNED_T, Storage(True, 1), Storage(step=3)], ids=["aligned", "misaligned", "gaps"]
)
def test_result_that_is_not_row_major(machine, storage, dtype):
    check_matmul(machine, *make_factors(88, 72, 40), storage.poisoned((88, 72), dtype))


@pytest.mark.parametrize("empty", ["batch", "m", "n"])
def test_empty_result(machine, empty):
    batch, m, n = (0 if dim == empty else 8 for dim in ("batch", "m", "n"))
    a, b = make_factors(m, n, 16, batch=(batch,))
    assert machine.call(tilegemm.matmul, a, b).shape == (batch, m, n)
    full = (*make_factors(8, 8, 16, batch=(8,)), ALIGNED.poisoned((8, 8, 8), F32))
    c = full[2][:batch, :m, :n]
    check_accumulation(machine, compile_accumulation(*full), a, b, c)
    if machine.choose(sim=True, gpu=False):
        assert machine.simulator.stats["kernel_launches"] == 0


def test_k_of_0_gives_the_initial_value_and_the_epilogue(machine, any_strides):
    a, b = make_factors(72, 40, 0)
    check_matmul(machine, a, b)
    check_accumulation(machine, any_strides, a, b, PACKED.integers((72, 40), F32))
    bias, out = integers((40,), F16), ALIGNED.poisoned((72, 40), F16)
    expected = np.broadcast_to(np.maximum(bias, 0), out.shape)
    check_writes(
        machine, out, expected, tilegemm.matmul, a, b, bias=bias, activation="relu", out=out
    )


def test_many_small_matrices(machine):
    batch = (machine.choose(sim=17, gpu=70001),)
    check_matmul(machine, *make_factors(16, 16, 16, batch=batch))


# M, N and K at which that operand has more than 2^31 elements in a batch of 512.
LARGE_OPERANDS = {"out": (8209, 512, 1), "a": (8209, 1, 512), "b": (1, 8209, 512)}


@pytest.mark.parametrize("large", LARGE_OPERANDS)
def test_shapes_of_the_largest_operands(sim, large):
    """The next test's shapes, scaled down."""
    m, n, k = ({8209: 145, 512: 128, 1: 1}[size] for size in LARGE_OPERANDS[large])
    a, b = make_factors(m, n, k, batch=(2,), **get_storages("nt"))
    check_matmul(sim, a, b, PACKED.poisoned((2, m, n), F16))


@pytest.mark.parametrize("large", LARGE_OPERANDS)
def test_offsets_past_31_bits(gpu, large):
    """All matrices of the batch are zero but the last, so a wrapped offset shows."""
    torch, (m, n, k) = gpu.torch, LARGE_OPERANDS[large]
    last = integers((m, k), F16, seed=1), integers((n, k), F16, seed=2)
    a, b = (torch.zeros((512, *x.shape), dtype=torch.float16, device="cuda") for x in last)
    a[-1], b[-1] = map(gpu.upload, last)
    out = torch.full((512, m, n), np.nan, dtype=torch.float16, device="cuda")
    tilegemm.matmul(a, b.mT, out=out)
    assert_same_bits(gpu.download(out[-1]), multiply(last[0], last[1].T).astype(F16))
    assert not out[:-1].any().item()
    del a, b, out
    torch.cuda.empty_cache()


@pytest.mark.parametrize("cluster", ["1x1", "2x1", "1x2"])
@pytest.mark.parametrize("missing", [1, 31, 32, 33, 63])
def test_rows_that_tma_leaves_out(machine, missing, cluster):
    """K takes the ring round several times, and a block's earlier tiles leave their data in it."""
    machine.target("sm_90a", sms=2)
    a, b = make_factors(192 - missing, 128 - missing, 232, **get_storages("nt"))
    config = f"{PATHS['tma-wgmma']} stages=2 split=1 cluster={cluster} trim=on"
    check_matmul(machine, a, b, config=config)
