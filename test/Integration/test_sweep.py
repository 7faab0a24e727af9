"""Each case fixes a few settings; the problem and the rest of the config are drawn from a seed."""

import itertools
import math

import pytest
from harness import (
    ARCHS,
    BF16,
    F32,
    LAYOUTS,
    PATHS,
    assert_same_bits,
    check_accumulation,
    check_matmul,
    compile_accumulation,
    multiply,
    write_tensor_product,
)
from sweep import BYTE_TYPES, draw, parse_numbers, parse_settings

import tilegemm
from tilegemm._program import Artifact
from tilegemm._request import Request

ATOMS = ("ffma", "mma_sync", "wgmma")
STAGES = {"registers": (1, 2), "cp_async": (1, 2, 3, 4, 5), "tma": (1, 2, 3, 4, 5)}
HOPPER = "copy=tma mma=wgmma"


def combine(*choices):
    return [" ".join(words) for words in itertools.product(*choices)]


def each(key, *values):
    return [f"{key}={value}" for value in values]


PAIRINGS = [
    case
    for copy, stages in STAGES.items()
    for case in combine([f"copy={copy}"], each("mma", *ATOMS), each("stages", *stages))
]
TYPES_AND_LAYOUTS = [
    *combine([f"{HOPPER} specialize=on"], each("type", "f16", "bf16"), each("layout", *LAYOUTS)),
    *combine(["mma=mma_sync type=bf16", "type=tf32", "type=f32"], each("layout", *LAYOUTS)),
]
NARROW_TYPES = [
    *combine([HOPPER], each("type", *BYTE_TYPES)),
    *combine([f"{HOPPER} type=tf32"], each("layout", *LAYOUTS)),
    *combine(["mma=wgmma"], each("copy", "registers", "cp_async"), each("type", "e4m3", "u8_i8")),
    *combine(["arch=sm_89 mma=mma_sync"], each("type", "e4m3_e5m2", "e5m2_e4m3")),
    *combine(["arch=sm_80 mma=mma_sync"], each("type", "i8_u8", "u8_i8")),
    *combine(["arch=sm_75 mma=ffma"], each("type", "e4m3_e5m2", "i8_u8")),
]
AROUND_THE_LOOP = [
    *combine([f"{HOPPER} pingpong=on"], ["cluster=1x1", "cluster=2x1", "split=2", "swap=on"]),
    *combine(each("mma", *ATOMS), ["split=3", "swap=on"]),
    f"{HOPPER} split=5 form=accumulate swap=on",
    *combine([HOPPER], each("pad", "a", "b", "ab")),
    *combine([HOPPER], each("specialize", "on", "off"), ["l2_prefetch=on"]),
]
CLUSTER_SUMS = [
    *combine([f"{HOPPER} reduce=cluster"], each("split", 2, 3, 8), each("warps", "4x1", "8x1")),
    *combine(
        ["copy=tma reduce=cluster split=2"],
        ["mma=ffma", "mma=mma_sync", "specialize=off", "swap=on", "form=accumulate", "pad=ab"],
    ),
    *combine([f"{HOPPER} reduce=cluster split=4 stages=1"], each("type", "e4m3", "i8_u8")),
]
STREAMS = [
    *combine(each("mma", *ATOMS), each("stream_k", 4, 7)),
    *combine(
        [f"{HOPPER} stream_k=5"],
        ["pingpong=on", "cluster=2x1", "swap=on", "form=accumulate", "pad=ab", "type=u8_i8"],
    ),
    f"{HOPPER} stream_k=132 l2_prefetch=on",
]
STAGGERS = [
    *combine(
        [f"{HOPPER} stagger=on specialize=on pingpong=off stages=4"],
        each("warps", "8x1", "12x1", "4x2", "8x2"),
    ),
    *combine(
        [f"{HOPPER} stagger=on specialize=on pingpong=off stages=3 warps=8x1 persistent=on"],
        ["cluster=2x1", "cluster=1x2", "split=2", "stream_k=5", "type=i8", "form=accumulate"],
    ),
]
# Most of these draw a wide tile and a column-major result, which warpgroups store together.
WARPGROUP_STORES = combine(
    ["mma=wgmma epilogue=shared swap=on reduce=kernel"],
    [
        *combine(["copy=tma form=tensors"], each("warps", "4x1", "8x1", "12x1", "4x2")),
        *combine(
            ["copy=tma warps=8x1"], ["form=accumulate", "out=f32", "split=2", "specialize=off"]
        ),
        "copy=tma pingpong=on warps=8x1",
        "copy=cp_async warps=8x1",
    ],
)
EPILOGUES = [
    *combine(each("mma", *ATOMS), each("epilogue", "direct", "shuffle", "shared")),
    *combine([f"{HOPPER} epilogue=shared form=tensors"], each("out", "f16", "bf16", "f32")),
    f"{HOPPER} epilogue=shared form=accumulate",
]
SCHEDULES = [
    *combine([f"{HOPPER} persistent=on"], each("cluster", "2x1", "1x2", "2x2", "4x1", "2x4")),
    f"{HOPPER} cluster=2x1 specialize=off",
    *combine([f"{HOPPER} band=1024"], ["cluster=1x2", "split=2", "stream_k=5"]),
    f"{HOPPER} stages=8 specialize=on persistent=on",
    "copy=tma mma=mma_sync cluster=1x2 persistent=off",
    *combine(
        ["copy=tma stages=3"], each("mma", "ffma", "mma_sync"), each("specialize", "on", "off")
    ),
    *combine(["copy=registers stages=1"], each("mma", *ATOMS), ["prefetch=on"]),
    "copy=registers stages=1 prefetch=off",
    *combine(["copy=registers mma=ffma layout=nt"], each("repack", "on", "off")),
    *combine(
        ["copy=registers stages=2", "copy=cp_async stages=3"], each("interleave", "on", "off")
    ),
    *combine(["mma=mma_sync copy=cp_async stages=3"], each("double_buffer", "off", "a", "b", "ab")),
    *combine(each("mma", "ffma", "mma_sync"), each("shared", "swizzled", "padded")),
]
# B's rows do not divide among the blocks in groups of 8, so they take turns to load them.
UNEVEN_SHARES = combine(
    [f"{HOPPER} warps=4x1 layout=nt swap=off trim=on"],
    [
        *combine(["tile=64x24x64 cluster=2x1"], each("stages", 1, 3, 4)),
        *combine(["tile=64x40x64 cluster=2x1"], ["specialize=off", "pingpong=on", "stream_k=5"]),
        *combine(["tile=64x8x128 stages=3"], each("cluster", "4x1", "2x3")),
    ],
)
SPLIT_FACTORS = combine(
    ["type=bf16x6 pad=ab"],
    [
        *combine([HOPPER], each("layout", *LAYOUTS)),
        *combine([HOPPER], ["swap=on", "split=3", "stream_k=5", "cluster=2x1", "pingpong=on"]),
        *combine(["arch=sm_80 mma=mma_sync"], each("copy", "registers", "cp_async")),
    ],
)
TILES = [
    *combine([f"{HOPPER} warps=4x2"], each("tile", "128x320x64", "320x128x64")),
    *combine([f"{HOPPER} warps=8x1"], each("tile", "128x256x64", "128x144x64", "128x208x64")),
    f"{HOPPER} warps=12x1 tile=192x96x64",
    f"{HOPPER} warps=4x1 tile=64x40x128 layout=nt",
    "mma=mma_sync warps=2x2 tile=96x80x32",
    "mma=ffma warps=2x1 tile=96x96x8",
    "mma=ffma warps=1x4 tile=16x128x32 type=f32 split=3",
]
TARGETS = [
    *combine(each("arch", *(arch for arch in ARCHS if arch != "sm_90a")), each("mma", *ATOMS[:2])),
    *combine(each("arch", "sm_100", "sm_120"), ["copy=tma mma=mma_sync specialize=on"]),
    "arch=sm_100 copy=tma cluster=2x1",
]
CASES = PAIRINGS + TYPES_AND_LAYOUTS + NARROW_TYPES + AROUND_THE_LOOP + EPILOGUES
CASES += CLUSTER_SUMS + STREAMS + STAGGERS + WARPGROUP_STORES + SCHEDULES + TILES + TARGETS
CASES += UNEVEN_SHARES + SPLIT_FACTORS


def run(machine, problem, config, depth=None):
    """Multiplies the first `depth` of K, and gives the program that ran."""
    print(problem, config, f"depth={depth}", sep="\n")
    a_storage, b_storage, out_storage = problem.storages
    a_shape, b_shape, out_shape = problem.shapes
    a_dtype, b_dtype, out_dtype = problem.dtypes
    a = a_storage.integers(a_shape, a_dtype, seed=1)[..., :depth]
    b = b_storage.integers(b_shape, b_dtype, seed=2)[..., :depth, :]

    if problem.form == "matmul":
        out = out_storage.poisoned(out_shape, out_dtype)
        check_matmul(machine, a, b, out, config=config)
        return Request(a, b, out=out, config=config).make_call(config).program

    if problem.form == "accumulate":
        c = out_storage.integers(out_shape, out_dtype, seed=3)
        kernel = compile_accumulation(a, b, c, problem.static, config=config)
        check_accumulation(machine, kernel, a, b, c)
        return kernel._program

    stored = [
        x.swapaxes(-1, -2) if t == "t" else x for x, t in zip((a, b), problem.layout, strict=True)
    ]
    source = write_tensor_product(*stored, problem.layout, out_dtype, problem.static)
    kernel = tilegemm.compile(source, config=config)
    expected = multiply(a, b).astype(out_dtype)
    if out_dtype == BF16 != a_dtype:
        # With NumPy, and no argument of that type, bf16 travels as float32.
        expected = expected.astype(machine.choose(sim=F32, gpu=BF16))
    assert_same_bits(machine.call(kernel, *stored), expected)
    return kernel._program


def draw_for(machine, case, seed):
    problem, config = draw(case, seed)
    settings = parse_settings(config)
    cluster = math.prod(parse_numbers(settings["cluster"]))
    if settings["reduce"] == "cluster":
        cluster *= int(settings["split"])
    machine.target(settings["arch"], sms=max(2, cluster), seed=seed)
    return problem, config


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.replace(" ", "+").replace("=", ":"))
def test_sweep(machine, case, sweep_seed):
    problem, config = draw_for(machine, case, sweep_seed)
    program = run(machine, problem, config)
    assert program.get_artifact(Artifact.CUBIN).startswith(b"\x7fELF")
    assert b"C75" not in program.get_artifact(Artifact.PTXAS_WARNINGS)
    if not problem.static:
        # Less than the ring holds, with the same alignment.
        k_tile = math.lcm(parse_numbers(parse_settings(config)["tile"])[2], 16)
        for depth in (0, (problem.k - 2) % k_tile + 2):
            run(machine, problem, config, depth)
    if machine.choose(sim=False, gpu=True):
        run(machine, problem.grow(config), config)


@pytest.mark.sanitizer
@pytest.mark.parametrize("path", PATHS)
def test_sample_of_each_path(gpu, path):
    run(gpu, *draw_for(gpu, f"{PATHS[path]} stages=2", seed=0))
