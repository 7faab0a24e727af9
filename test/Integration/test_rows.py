"""Elementwise ops and reductions between products, against NumPy."""

import re

import numpy as np
import pytest
from harness import (
    BF16,
    F16,
    F32,
    F64,
    I8,
    I32,
    U8,
    Storage,
    assert_same_bits,
    check_writes,
    count_launches,
    integers,
    spell_element,
    spell_memref,
    spell_shaped,
)

import tilegemm

I64 = np.dtype(np.int64)


def spell(shape, dtype, static=True):
    return spell_shaped("tensor", shape, dtype, static)


def write_empty(name, shape, dims, dtype, static):
    """An empty tensor with some dimensions of %x, and its type."""
    kind = spell([shape[dim] for dim in dims], dtype, static)
    sizes = "" if static else ", ".join(f"%size{dim}" for dim in dims)
    return f"%{name} = tensor.empty({sizes}) : {kind}", kind


def write_function(x, static, results, body):
    kind = spell(x.shape, x.dtype, static)
    sizes = "".join(
        f"%c{dim} = arith.constant {dim} : index %size{dim} = tensor.dim %x, %c{dim} : {kind}\n"
        for dim in range(x.ndim)
    )
    return f"func.func @f(%x: {kind}) -> ({results}) {{\n{sizes}{body}\n}}"


def compile_without_plain(source, most_launches=1):
    kernel = tilegemm.compile(source)
    assert not re.search("plain|left alone", kernel.summary), kernel.summary
    assert count_launches(kernel) <= most_launches, kernel.summary
    return kernel


def compile_softmax(x, dim, static=True, most_launches=1):
    empty, kind = write_empty("empty", x.shape, range(x.ndim), x.dtype, static)
    body = f"""{empty}
        %y = linalg.softmax dimension({dim}) ins(%x : {kind}) outs(%empty : {kind}) -> {kind}
        return %y : {kind}"""
    return compile_without_plain(write_function(x, static, kind, body), most_launches)


def softmax(x, dim):
    with np.errstate(invalid="ignore"):
        terms = np.exp(x.astype(F64) - np.fmax.reduce(x, dim, keepdims=True))
        return terms / terms.sum(dim, keepdims=True)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize(
    "length", [1, 7, 64, 256, 257, 1000, 2049, 4096, 4097, 50257, 200000, 240000, 262208, 460000]
)
def test_softmax(machine, length, static):
    x = np.random.default_rng(0).normal(0, 3, (5 if length < 10000 else 2, length)).astype(F32)
    x[0, 1::3] = -np.inf
    if length < 10000:
        x[1], x[2, length // 2] = -np.inf, np.nan
    result = machine.call(compile_softmax(x, 1, static), x)
    np.testing.assert_allclose(result, softmax(x, 1), rtol=2e-5, atol=0)


@pytest.mark.parametrize(
    "bound",
    [size << shift for shift in range(9) for size in (128, 192)] + [10240, 14336, 20480, 28672],
)
def test_dynamic_lengths_where_one_kernel_gives_way_to_the_next(machine, bound):
    for length in (bound - 4, bound - 1, bound, bound + 1, bound + 4):
        x = np.random.default_rng(0).normal(0, 3, (4096 // bound + 1, length)).astype(F32)
        result = machine.call(compile_softmax(x, 1, static=False), x)
        np.testing.assert_allclose(result, softmax(x, 1), rtol=2e-5)


@pytest.mark.parametrize("length", [64, 197, 768])
def test_few_and_many_dynamic_rows(machine, length):
    kind = f"tensor<?x{length}xf32>"
    kernel = compile_without_plain(f"""func.func @f(%x: {kind}) -> {kind} {{
      %y = linalg.softmax dimension(1) ins(%x : {kind}) outs(%x : {kind}) -> {kind}
      return %y : {kind}
    }}""")
    for rows in (3, 2**21 // length + 3):
        x = np.random.default_rng(0).normal(0, 3, (rows, length)).astype(F32)
        np.testing.assert_allclose(machine.call(kernel, x), softmax(x, 1), rtol=2e-5)


@pytest.mark.parametrize("shape", [(3, 40, 24), (2, 700, 9), (300, 2, 2)])
@pytest.mark.parametrize("dim", [0, 1])
def test_softmax_across_memory(machine, shape, dim):
    x = np.random.default_rng(0).normal(0, 3, shape).astype(F32)
    np.testing.assert_allclose(machine.call(compile_softmax(x, dim), x), softmax(x, dim), rtol=2e-5)


def write_rows(x, body, results):
    """A `rows` along the last dimension. `results` has a type and whether it is for each row."""
    rows, length = x.shape
    types = [f"memref<{rows}{'' if per_row else f'x{length}'}x{kind}>" for kind, per_row in results]
    names = [f"%y{number}" for number in range(len(results))]
    maps = ["(i, j)", *("(i)" if per_row else "(i, j)" for _, per_row in results)]
    array = spell_shaped("memref", x.shape, x.dtype, True)
    arguments = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
    return f"""func.func @f(%x: {array}, {arguments}) {{
      tilegemm.rows ins(%x : {array}) outs({", ".join(names)} : {", ".join(types)}) attributes {{
          loop_sizes = affine_map<() -> ({rows}, {length})>, columns = 1,
          indexing_maps = [{", ".join(f"affine_map<(i, j) -> {each}>" for each in maps)}]}} {{
      ^bb0(%i: index, %j: index, %element: {spell_element(x.dtype)}):
        {body}
      }}
      return
    }}"""


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("length", [5120, 12288, 16385, 40000, 131080])
def test_long_rows_with_wide_sums_and_a_result_for_each_row(machine, arch, length):
    machine.target(arch)
    x = integers((machine.choose(sim=2, gpu=900), length), I32)
    body = """%wide = arith.extsi %element : i32 to i64
        %place = arith.index_cast %j : index to i64
        %weighed = arith.muli %wide, %place : i64
        %sum = tilegemm.combine addi %weighed : i64
        %moved = arith.subi %weighed, %sum : i64
        %largest = tilegemm.combine maxs %moved : i64
        %below = arith.subi %moved, %largest : i64
        tilegemm.yield %below, %largest : i64, i64"""
    kernel = tilegemm.compile(write_rows(x, body, [("i64", False), ("i64", True)]), arch=arch)
    assert ("mbarrier" in kernel.ptx) == (arch == "sm_90a" and length > 16384)
    below, largest = np.empty(x.shape, I64), np.empty(len(x), I64)
    machine.call(kernel, x, below, largest)
    moved = x * np.arange(length) - (x * np.arange(length)).sum(1, keepdims=True)
    assert_same_bits(largest, moved.max(1))
    assert_same_bits(below, moved - moved.max(1, keepdims=True))


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_fast_softmax_is_within_an_ulp_of_the_exact_one(machine, dtype):
    # The exps reach from 1 to below f32's least number.
    x = np.random.default_rng(0).uniform(0, 1, (64, 1000)) * -np.geomspace(1, 120, 64)[:, None]
    x = x.astype(F32)
    x[:, 0], x[::2, 1], x[1, 2] = 0, -np.inf, np.nan
    element = spell_element(dtype)
    body = f"""%exp = math.exp %element : f32
        %sum = tilegemm.combine addf %exp : f32
        %share = arith.divf %exp, %sum : f32
        %narrow = arith.truncf %share : f32 to {element}
        tilegemm.yield %narrow : {element}"""
    results, sizes = [], []
    for setting in ("on", "off"):
        source = write_rows(x, body, [(element, False)])
        kernel = tilegemm.compile(source, config=f"fast_math={setting}")
        results.append(np.empty(x.shape, dtype))
        machine.call(kernel, x, results[-1])
        sizes.append(kernel.ptx.count("fma"))
    assert sizes[0] < sizes[1]
    fast, exact = (result.view(np.int16).astype(int) for result in results)
    assert np.array_equal(np.isnan(results[0]), np.isnan(results[1]))
    assert np.abs(fast - exact)[~np.isnan(results[1])].max() <= 1
    assert np.mean(fast != exact) < 0.01


def test_softmax_of_few_long_rows_is_shared_out(machine):
    x = np.random.default_rng(0).normal(0, 3, (1, 1 << 21)).astype(F32)
    kernel = compile_softmax(x, 1, most_launches=6)
    assert "1 launch:" not in kernel.summary
    if machine.choose(sim=False, gpu=True):
        np.testing.assert_allclose(machine.call(kernel, x), softmax(x, 1), rtol=2e-5)


def compile_reduction(x, dims, op, start, static=True):
    kept = [dim for dim in range(x.ndim) if dim not in dims]
    empty, kind = write_empty("empty", x.shape, kept, x.dtype, static)
    element = spell_element(x.dtype)
    body = f"""{empty}
        %start = arith.constant {start} : {element}
        %full = linalg.fill ins(%start : {element}) outs(%empty : {kind}) -> {kind}
        %y = linalg.reduce {{ arith.{op} }} ins(%x : {spell(x.shape, x.dtype, static)})
            outs(%full : {kind}) dimensions = {list(dims)}
        return %y : {kind}"""
    return compile_without_plain(write_function(x, static, kind, body), most_launches=2)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("dims", [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)])
@pytest.mark.parametrize("shape", [(5, 7, 9), (300, 24, 16), (4, 0, 8)])
def test_sum_over_any_dimensions(machine, shape, dims, static):
    x = integers(shape, F32)
    result = machine.call(compile_reduction(x, dims, "addf", "2.0", static), x)
    assert_same_bits(result, x.sum(dims) + F32.type(2))


@pytest.mark.parametrize(("shape", "dims"), [((1 << 17,), (0,)), ((4096, 40), (0,))])
def test_long_sum_is_shared_among_blocks(machine, shape, dims):
    x = integers(shape, F32)
    kernel = compile_reduction(x, dims, "addf", "0.0")
    assert "2 launches" in kernel.summary
    assert_same_bits(machine.call(kernel, x), x.sum(dims))


def test_narrow_sum_is_rounded_once(machine):
    x = np.ones((3, 5000), BF16)
    result = machine.call(compile_reduction(x, (1,), "addf", "0.0"), x)
    assert_same_bits(result, np.full(3, 5000, BF16))


@pytest.mark.parametrize(
    ("op", "start", "dtype", "function"),
    [
        ("maximumf", "-9.0", F16, np.max),
        ("minimumf", "9.0", BF16, np.min),
        ("maxnumf", "-9.0", F32, np.fmax.reduce),
        ("minnumf", "9.0", F64, np.fmin.reduce),
        ("addi", "0", I8, lambda x, axis: x.sum(axis, I8)),
        ("muli", "1", I64, np.prod),
        ("maxsi", "-128", I8, np.max),
        ("minsi", "127", I32, np.min),
        ("maxui", "0", U8, np.max),
        ("minui", "-1", U8, np.min),
        ("andi", "-1", I8, np.bitwise_and.reduce),
        ("ori", "0", I8, np.bitwise_or.reduce),
        ("xori", "0", I32, np.bitwise_xor.reduce),
    ],
)
@pytest.mark.parametrize("length", [3, 150])
def test_each_way_to_combine(machine, op, start, dtype, function, length):
    x = integers((6, length), dtype)
    if op.endswith("f"):
        x[1, 1] = np.nan
    result = machine.call(compile_reduction(x.view(I8) if dtype == U8 else x, (1,), op, start), x)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(
            result.view(dtype).astype(F64), function(x, axis=1).astype(F64)
        )


# Each has its steps in MLIR, and as a function of the best value, its index, and the next two.
CHOICES = {
    "torch-mlir's": (
        """%v = arith.maximumf %x0, %best : f32  %takes = arith.cmpf ogt, %x0, %best : f32""",
        lambda best, at, x, i: (np.maximum(x, best), np.where(x > best, i, at)),
    ),
    "the last smallest number": (
        """%takes = arith.cmpf ole, %x0, %best : f32  %v = arith.select %takes, %x0, %best : f32""",
        lambda best, at, x, i: (np.where(x <= best, x, best), np.where(x <= best, i, at)),
    ),
    "JAX's": (
        """%more = arith.cmpf ogt, %best, %x0 : f32  %nan = arith.cmpf une, %best, %best : f32
        %keeps = arith.ori %more, %nan : i1  %v = arith.select %keeps, %best, %x0 : f32
        %tie = arith.cmpf oeq, %best, %x0 : f32  %first = arith.cmpi slt, %at, %i : i64
        %wins = arith.andi %tie, %first : i1  %stays = arith.ori %keeps, %wins : i1
        %w = arith.select %stays, %at, %i : i64""",
        lambda best, at, x, i: (
            np.where(keeps := (best > x) | np.isnan(best), best, x),
            np.where(keeps | ((best == x) & (at < i)), at, i),
        ),
    ),
    "the last NaN": (
        """%more = arith.cmpf ogt, %x0, %best : f32  %nan = arith.cmpf uno, %x0, %x0 : f32
        %takes = arith.ori %more, %nan : i1  %v = arith.select %takes, %x0, %best : f32""",
        lambda best, at, x, i: (
            np.where(takes := (x > best) | np.isnan(x), x, best),
            np.where(takes, i, at),
        ),
    ),
    "one that is not a choice": (
        """%v = arith.maximumf %x0, %best : f32  %takes = arith.cmpf olt, %x0, %best : f32""",
        lambda best, at, x, i: (np.maximum(x, best), np.where(x < best, i, at)),
    ),
}


@pytest.mark.parametrize("name", CHOICES)
@pytest.mark.parametrize("length", [5, 300, 20000])
def test_argmax_has_the_ties_and_nans_of_its_body(machine, name, length):
    steps, function = CHOICES[name]
    steps += "" if "%w =" in steps else " %w = arith.select %takes, %i, %at : i64"
    x = integers((8 if length < 1000 else 3, length), F32)
    x[1, [length // 2, -1]], x[2] = np.nan, -np.inf
    x[3:4, 0], x[4:5, -2:], x[5:6] = np.nan, 7, np.nan
    start = np.array([0, -np.inf, -np.inf, 0, np.nan, 0, 3, 9], F32)[: len(x)]
    values, places = spell(start.shape, F32), spell(start.shape, I64)
    kernel = tilegemm.compile(f"""
      func.func @f(%x: {spell(x.shape, F32)}, %start: {values}) -> ({values}, {places}) {{
        %none = arith.constant dense<2> : {places}
        %y:2 = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
            affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}}
            ins(%x : {spell(x.shape, F32)}) outs(%start, %none : {values}, {places}) {{
        ^bb0(%x0: f32, %best: f32, %at: i64):
          %j = linalg.index 1 : index  %i = arith.index_cast %j : index to i64
          {steps}
          linalg.yield %v, %w : f32, i64
        }} -> ({values}, {places})
        return %y#0, %y#1 : {values}, {places}
      }}""")
    assert ("plain" in kernel.summary) == ("not a choice" in name)
    expected = start, np.full(len(x), 2)
    for i in range(length):
        expected = function(*expected, x[:, i], i)
    for result, wanted in zip(machine.call(kernel, x, start), expected, strict=True):
        np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("dtype", [I8, F16, F64])
@pytest.mark.parametrize("order", [(0, 2, 1), (2, 1, 0), (1, 0, 2)])
@pytest.mark.parametrize("shape", [(3, 32, 48), (8, 49, 16)])
def test_transposition(machine, shape, order, dtype, static):
    x = integers(shape, dtype)
    empty, kind = write_empty("empty", shape, order, dtype, static)
    body = f"""{empty}
        %y = linalg.transpose ins(%x : {spell(shape, dtype, static)}) outs(%empty : {kind})
            permutation = {list(order)}
        return %y : {kind}"""
    kernel = compile_without_plain(write_function(x, static, kind, body))
    assert_same_bits(machine.call(kernel, x), np.ascontiguousarray(x.transpose(order)))


@pytest.mark.parametrize(
    "storage", [Storage(pitch=16), Storage(offset=1), Storage(transposed=True), Storage(step=3)]
)
@pytest.mark.parametrize("static", [True, False])
def test_views_of_buffers_are_updated_in_place(machine, storage, static):
    x, y = Storage(pitch=16).integers((37, 24), F16), storage.integers((37, 24), F16, seed=1)
    ins, outs = spell_memref(x, static), spell_memref(y, static)
    kernel = compile_without_plain(f"""func.func @f(%x: {ins}, %y: {outs}) {{
        linalg.sub ins(%x, %y : {ins}, {outs}) outs(%y : {outs})
        return
    }}""")
    check_writes(machine, y, x - y, kernel, x, y)


GROUP_NORM = """
#all = affine_map<(n, g, c, p) -> (n, g, c, p)>
#group = affine_map<(n, g, c, p) -> (n, g)>
!x = tensor<2x12x5x8xf32>
!groups = tensor<2x3x4x40xf32>
!sums = tensor<2x3xf32>
func.func @f(%x: !x, %r: !x, %gain: tensor<12xf32>) -> (!x, !x, !sums) {
  %h = arith.addf %x, %r : !x
  %flat = tensor.collapse_shape %h [[0], [1], [2, 3]] : !x into tensor<2x12x40xf32>
  %g = tensor.expand_shape %flat [[0], [1, 2], [3]] output_shape [2, 3, 4, 40]
      : tensor<2x12x40xf32> into !groups
  %zeros = arith.constant dense<0.0> : !sums
  %s = linalg.reduce { arith.addf } ins(%g : !groups) outs(%zeros : !sums) dimensions = [2, 3]
  %e = tensor.empty() : !groups
  %b = linalg.broadcast ins(%s : !sums) outs(%e : !groups) dimensions = [2, 3]
  %d = arith.subf %g, %b : !groups
  %back = tensor.collapse_shape %d [[0], [1, 2], [3]] : !groups into tensor<2x12x40xf32>
  %image = tensor.expand_shape %back [[0], [1], [2, 3]] output_shape [2, 12, 5, 8]
      : tensor<2x12x40xf32> into !x
  %f = tensor.empty() : !x
  %gains = linalg.broadcast ins(%gain : tensor<12xf32>) outs(%f : !x) dimensions = [0, 2, 3]
  %y = arith.mulf %image, %gains : !x
  return %y, %h, %s : !x, !x, !sums
}"""


def test_group_norm_and_what_it_computes_on_the_way_are_one_kernel(machine):
    x, r, gain = integers((2, 12, 5, 8), F32), integers((2, 12, 5, 8), F32, 1), integers((12,), F32)
    y, h, sums = machine.call(compile_without_plain(GROUP_NORM), x, r, gain)
    groups = (x + r).reshape(2, 3, -1)
    assert_same_bits(h, x + r)
    assert_same_bits(sums, groups.sum(2))
    assert_same_bits(y, (groups - sums[..., None]).reshape(x.shape) * gain[:, None, None])


LOOKUP = """
func.func @f(%table: tensor<10x24xf32>, %ids: tensor<?xi64>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1 : i64
  %n = tensor.dim %ids, %c0 : tensor<?xi64>
  %e = tensor.empty(%n) : tensor<?x24xf32>
  %rows = linalg.generic {iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>]}
      ins(%ids : tensor<?xi64>) outs(%e : tensor<?x24xf32>) {
  ^bb0(%id: i64, %unused: f32):
    %positive = arith.cmpi sge, %id, %one : i64
    cf.assert %positive, "ids count from 1"
    %less = arith.subi %id, %one : i64
    %i = arith.index_cast %less : i64 to index
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%i, %j] : tensor<10x24xf32>
    linalg.yield %element : f32
  } -> tensor<?x24xf32>
  %f = tensor.empty(%n) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%f : tensor<?xf32>) -> tensor<?xf32>
  %y = linalg.reduce { arith.addf } ins(%rows : tensor<?x24xf32>) outs(%zeros : tensor<?xf32>)
      dimensions = [1]
  return %y : tensor<?xf32>
}"""


def test_lookup_neither_reads_nor_fails_past_an_edge(machine):
    table, ids = integers((10, 24), F32), np.array([3, 10, 1, 3, 7])
    result = machine.call(compile_without_plain(LOOKUP), table, ids)
    assert_same_bits(result, table[ids - 1].sum(1))


def test_lookup_still_asserts(sim):
    with pytest.raises(tilegemm.Error, match="ids count from 1"):
        sim.call(tilegemm.compile(LOOKUP), integers((10, 24), F32), np.array([3, 0]))


def test_long_chain_takes_few_kernels(sim):
    kind, count = "tensor<5x8xf32>", 2000
    lines = "".join(
        f"%v{i + 1} = arith.{['addf', 'subf', 'maximumf'][i % 3]} %v{i}, %c : {kind}\n"
        for i in range(count)
    )
    source = (
        f"func.func @f(%v0: {kind}, %c: {kind}) -> {kind} {{ {lines} return %v{count} : {kind} }}"
    )
    x, c = integers((5, 8), F32), integers((5, 8), F32, 1)
    assert_same_bits(sim.call(compile_without_plain(source, 8), x, c), np.maximum(x, c) + 0)


def test_cluster_holds_a_row_in_the_smallest_green_context(gpu):
    from torch.cuda.green_contexts import GreenContext

    x = np.random.default_rng(0).normal(0, 3, (20, 200000)).astype(F32)
    kernel, given = compile_softmax(x, 1), gpu.torch.from_numpy(x).cuda()
    gpu.torch.cuda.synchronize()
    green = GreenContext.create(num_sms=8, device_id=0)
    with gpu.torch.cuda.stream(green.Stream()):
        result = kernel(given).cpu()
    np.testing.assert_allclose(result.numpy(), softmax(x, 1), rtol=2e-5)
