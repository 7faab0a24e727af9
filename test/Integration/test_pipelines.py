"""The start and the end of a ring, and blocks that take several tiles."""

import numpy as np
import pytest
from harness import (
    ALIGNED,
    BF16,
    F16,
    F32,
    PATHS,
    Storage,
    assert_same_bits,
    check_accumulation,
    check_matmul,
    compile_accumulation,
    make_factors,
    multiply,
    use_path,
)

import tilegemm

RINGS = [
    *((path, "stages=2") for path in PATHS if path.startswith("registers")),
    *((path, "stages=3") for path in ("pingpong", "split", "reduce", "stream_k", "swap", "pad")),
    *(
        (path, f"stages={stages}{extra}")
        for path, extra in [
            ("cp_async-mma_sync", ""),
            ("cp_async-wgmma", ""),
            ("tma-wgmma", ""),
            ("tma-wgmma", ",specialize=off"),
            ("stagger", ""),
        ]
        for stages in (2, 3, 4, 5)
    ),
]


@pytest.mark.parametrize(("path", "settings"), RINGS)
def test_any_number_of_k_tiles(machine, path, settings):
    config = f"{use_path(machine, path)} {settings}"
    depth = 16 if "ffma" in path else 32
    for k_tiles in range(7):
        check_matmul(machine, *make_factors(136, 56, k_tiles * depth), config=config)


@pytest.mark.parametrize("path", PATHS)
def test_tail_of_long_rows(machine, path):
    config = use_path(machine, path)
    ones = Storage(pitch=2048).poisoned((24, 2044), F16)
    ones[...] = 1
    result = machine.call(tilegemm.matmul, ones, ones.T, out_dtype=F32, config=config)
    assert_same_bits(result, np.full((24, 24), 2044, F32))


@pytest.mark.parametrize(
    "path",
    [
        "cp_async-mma_sync",
        "cp_async-wgmma",
        "tma-wgmma",
        "pingpong",
        "split",
        "stream_k",
        "stagger",
    ],
)
def test_persistent_block_whose_k_tiles_do_not_divide_by_the_stages(machine, path):
    config = f"{use_path(machine, path)} stages=3 persistent=on"
    m, n = machine.choose(sim=(200, 184), gpu=(4040, 2104))
    for k_tiles in (2, 4, 5):
        check_matmul(machine, *make_factors(m, n, 32 * k_tiles), config=config)


@pytest.mark.parametrize(
    "settings",
    [
        "cluster=2x1,band=2",
        "cluster=1x2,band=2",
        "cluster=2x1,band=8,persistent=off",
        "cluster=1x1,band=3",
        "cluster=2x1,band=2,pingpong=on",
        "cluster=1x2,band=2,split=2",
        "cluster=1x2,band=2,stream_k=7",
        "band=2,split=2,reduce=cluster",
    ],
)
def test_odd_tiles_and_partial_bands_are_written_once(machine, settings):
    """A second visit would add the product twice."""
    config = f"{use_path(machine, 'tma-wgmma')} {settings} align=16x16x16"
    for rows, columns in [(1, 1), machine.choose(sim=(5, 3), gpu=(53, 35))]:
        a, b = make_factors(64 * rows - 8, 64 * columns - 8, 40)
        c = ALIGNED.integers((len(a), b.shape[1]), F32)
        check_accumulation(machine, compile_accumulation(a, b, c, config=config), a, b, c)


@pytest.mark.parametrize("cluster", ["1x1", "2x1"])
def test_result_bytes_are_written_once(sim, cluster):
    check_matmul(
        sim, *make_factors(184, 120, 40), config=f"{PATHS['tma-wgmma']} cluster={cluster} split=1"
    )
    assert sim.simulator.stats["global_bytes_written"] == 184 * 120 * F32.itemsize


@pytest.mark.parametrize("swap", ["on", "off"])
@pytest.mark.parametrize("pingpong", ["on", "off"])
def test_short_k_gives_the_same_bits_every_time(gpu, pingpong, swap):
    """The epilogue's buffer is fenced, and not reused early."""
    gpu.target("sm_90a")
    config = f"pingpong={pingpong} swap={swap}"
    a, b = make_factors(8192, 8192, 64, BF16)
    expected = gpu.upload(multiply(a, b).astype(BF16))
    out = gpu.torch.empty_like(expected)

    def count_wrong(a, b):
        wrong = 0
        for _ in range(500):
            wrong += (tilegemm.matmul(a, b, out=out.fill_(np.nan), config=config) != expected).any()
        return wrong

    assert gpu.call(count_wrong, a, b) == 0


def test_short_k_under_any_order_of_warps(sim):
    a, b = make_factors(256, 512, 64, BF16)
    for seed in range(3):
        sim.target("sm_90a", sms=1, seed=seed)
        check_matmul(sim, a, b, ALIGNED.poisoned((256, 512), BF16))


def test_cluster_outlives_its_last_release(gpu):
    """With an epilogue this short, a block could leave before its neighbour's signal arrived."""
    config = (
        "tile=64x40x128 warps=4x1 stages=2 copy=tma mma=wgmma precision=tf32 epilogue=direct "
        "cluster=2x1 blocks_per_sm=2 band=2 dependent_launch=off"
    )
    a = gpu.torch.ones(1640, 568, device="cuda")[:, :556]
    b = gpu.torch.ones(1008, 564, device="cuda")[:, :556].T
    for _ in range(2000):
        c = tilegemm.matmul(a, b, allow_tf32=True, config=config)
    assert (c == 556).all()
