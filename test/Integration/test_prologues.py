"""Factors that are computed as they are multiplied, on each path and against NumPy."""

import random

import numpy as np
import pytest
from harness import (
    ALIGNED,
    ALIGNED_T,
    BF16,
    E4M3,
    F16,
    F32,
    F64,
    I8,
    PACKED,
    PATHS,
    Storage,
    check_writes,
    spell_element,
    spell_memref,
    use_path,
)

import tilegemm
from tilegemm._program import Artifact


def write_prologue(name, stored, dtype, scale):
    """(x + 1) * scale, which is not zero past an edge. With a scale, it is not even finite."""
    wide, own = "f64" if dtype == F64 else "f32", spell_element(stored)
    lines = [f"%one = arith.constant 1.0 : {wide}"]
    if own == wide:
        lines.append(f"%sum = arith.addf %x, %one : {wide}")
    else:
        op = "sitofp" if stored == I8 else "extf"
        lines.append(f"%wide = arith.{op} %x : {own} to {wide}")
        lines.append(f"%sum = arith.addf %wide, %one : {wide}")
    value = "%sum"
    if scale is not None:
        lines.append(f"%scaled = arith.divf %sum, %scale : {wide}")
        value = "%scaled"
    if spell_element(dtype) != wide:
        lines.append(f"%narrow = arith.truncf {value} : {wide} to {spell_element(dtype)}")
        value = "%narrow"
    argument = "" if scale is None else f", %scale: {wide}"
    body = "\n".join([*lines, f"tilegemm.yield {value} : {spell_element(dtype)}"])
    return f"prologue {name} {{\n^bb0(%x: {own}{argument}):\n{body}\n}}"


def draw_scales(kind, shape, k_dim, group, dtype):
    """Powers of two, as the kernel takes them and for each element."""
    if kind is None:
        return None, 1
    if kind == "scalar":
        return 0.5, 0.5
    sizes = list(shape)
    sizes[k_dim] //= group
    own = [
        1 if kind == "channel" and dim == len(shape) + k_dim else n for dim, n in enumerate(sizes)
    ]
    scales = np.exp2(np.random.default_rng(3).integers(-1, 2, own)).astype(dtype)
    scales = np.broadcast_to(scales, sizes)
    return scales, np.repeat(scales, group, k_dim)


def check(machine, config, sides, *, dtype=F16, stored=I8, scales=None, group=1, **problem):
    """`sides` has the factors with a prologue. Gives the kernel."""
    m, n, k = problem.get("sizes", (40, 72, 200 // group * group))
    batch, static = problem.get("batch", ()), problem.get("static", False)
    wide = F64 if dtype == F64 else F32
    arrays, values, inputs, regions = [], [], [], []
    for name, shape, k_dim, storage in zip(
        "ab", ((m, k), (k, n)), (-1, -2), problem.get("storages", (ALIGNED, ALIGNED_T)), strict=True
    ):
        array = storage.integers((*batch, *shape), stored if name in sides else dtype)
        if array.dtype == I8:
            array[...] = array // 32
        arrays.append(array)
        values.append(array.astype(float))
        if name in sides:
            scale, each = draw_scales(scales, array.shape, k_dim, group, wide)
            values[-1] = (values[-1] + 1) / each
            inputs += [] if scale is None else [scale]
            regions.append(write_prologue(name, stored, dtype, scale))
    out = ALIGNED.poisoned((*batch, m, n), wide)

    def spell(operand):
        if isinstance(operand, float):
            return spell_element(wide)
        return spell_memref(operand, static or 0 in operand.strides)

    operands = [*arrays, *inputs, out]
    types = list(map(spell, operands))
    names = [f"%v{index}" for index in range(len(operands))]
    ins = f"ins({', '.join(names[2:-1])} : {', '.join(types[2:-1])})" if inputs else ""
    source = f"""
        func.func @main({", ".join(map(": ".join, zip(names, types, strict=True)))}) {{
          tilegemm.gemm %v0, %v1 : {types[0]}, {types[1]} {ins} outs({names[-1]} : {types[-1]})
          {f"attributes {{group_size = {group}}}" if group > 1 else ""} {" ".join(regions)}
          epilogue {{
          ^bb0(%sum: {spell_element(wide)}):
            tilegemm.yield %sum : {spell_element(wide)}
          }}
          return
        }}"""
    kernel = tilegemm.compile(source, config=config)
    check_writes(machine, out, values[0] @ values[1] + 0.0, kernel, *operands)
    return kernel


@pytest.mark.parametrize("scales", [None, "group"])
@pytest.mark.parametrize("path", PATHS)
def test_each_path(machine, path, scales):
    config = use_path(machine, path)
    side = "b" if "swap=on" in config or "wgmma" not in config else "a"
    check(machine, config, side, scales=scales, group=32 if scales else 1)


@pytest.mark.parametrize(
    ("dtype", "stored", "config"),
    [
        (BF16, E4M3, "mma=wgmma"),
        (E4M3, F16, "mma=wgmma"),
        (E4M3, I8, "mma=mma_sync"),
        (F32, F16, "mma=wgmma precision=tf32"),
        (F32, F32, "mma=wgmma precision=tf32 tile=128x32x32 warps=4x1 swap=on"),
        (F32, I8, "precision=bf16x6"),
        (F32, F32, "mma=ffma"),
        (F64, F32, "mma=mma_sync"),
    ],
    ids=str,
)
def test_each_type(machine, dtype, stored, config):
    machine.target("sm_90a")
    check(machine, config, "b", dtype=dtype, stored=stored, scales="channel")


@pytest.mark.parametrize("seed", range(24))
def test_drawn_problem_with_the_default_config(machine, seed):
    draw = random.Random(seed)
    machine.target(arch := draw.choice(["sm_90a", "sm_90a", "sm_80", "sm_75"]))
    scales = draw.choice([None, "scalar", "channel", "group", "group", "element"])
    group = draw.choice([16, 48, 64, 128]) if scales == "group" else 1
    k = group * draw.randint(0, 3) if group > 1 else draw.choice([1, 8, 64, 77, 192])
    storages = [ALIGNED, ALIGNED_T, PACKED, Storage(transposed=True, offset=1), Storage(step=2)]
    check(
        machine,
        f"arch={arch} {draw.choice(['', '', 'pad=a', 'pad=b', 'split=2'])}",
        draw.choice(["a", "b", "b", "ab"]),
        stored=draw.choice([I8, I8, F16]),
        scales=scales,
        group=group,
        sizes=(draw.choice([1, 16, 70]), draw.choice([8, 33, 136]), k),
        batch=draw.choice([(), (), (2,)]),
        static=draw.choice([False, True]),
        storages=(draw.choice(storages), draw.choice(storages)),
    )


def compile_int8_weights(rows, **options):
    x, w, y = f"memref<{rows}x4096xf16>", "memref<4096x4096xi8>", f"memref<{rows}x4096xf32>"
    return tilegemm.compile(
        f"""func.func @f(%x: {x}, %w: {w}, %y: {y}) {{
          linalg.matmul ins(%x, %w : {x}, {w}) outs(%y : {y})
          return
        }}""",
        **options,
    )


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_few_rows_convert_their_weights_in_registers(arch):
    kernel = compile_int8_weights(16, arch=arch)
    assert "pad=" not in " ".join(kernel._program.configs)
    assert not kernel._program.get_artifact(Artifact.PTXAS_WARNINGS)


@pytest.mark.parametrize("depth", [64, 128])
@pytest.mark.parametrize(
    ("body", "gives_input"),
    [
        ("tilegemm.yield %x", False),
        ("%c = arith.constant 1.0 : f16 %y = arith.mulf %x, %c : f16 tilegemm.yield %y", False),
        ("tilegemm.yield %input", True),
    ],
)
def test_prologue_that_folds_away(machine, body, gives_input, depth):
    machine.target("sm_90a")
    a, b = ALIGNED.integers((64, 512), F16), ALIGNED_T.integers((512, 64), F16)
    other = np.broadcast_to(ALIGNED.integers((1, 512), F16) + 1, a.shape)
    out = ALIGNED.poisoned((64, 64), F32)
    types = [spell_memref(array, True) for array in (a, b, other, out)]
    source = """
        func.func @main(%a: {0}, %b: {1}, %other: {2}, %out: {3}) {{
          tilegemm.gemm %a, %b : {0}, {1} ins(%other : {2}) outs(%out : {3}) prologue a {{
          ^bb0(%x: f16, %input: f16):
            {4} : f16
          }} epilogue {{
          ^bb0(%sum: f32):
            tilegemm.yield %sum : f32
          }}
          return
        }}""".format(*types, body)
    config = f"mma=wgmma copy=tma tile=64x64x{depth} warps=4x1 swap=off pad=off split=1"
    kernel = tilegemm.compile(source, config=config)
    # The halves of a k tile still overlap.
    assert "wgmma.wait_group.sync.aligned 1" in " ".join(kernel.ptx.split())
    expected = (other if gives_input else a).astype(float) @ b.astype(float) + 0.0
    check_writes(machine, out, expected, kernel, a, b, other, out)
