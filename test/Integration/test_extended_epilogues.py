"""Products whose epilogues combine two columns, or reduce along M or N."""

import numpy as np
import pytest
from harness import (
    F16,
    F32,
    assert_same_bits,
    integers,
    measure_workspace,
    spell_element,
    spell_shaped,
)

import tilegemm

TARGETS = [("sm_90a", F16), ("sm_80", F16), ("sm_80", F32)]


def spell(*shape, dtype=F32):
    return spell_shaped("tensor", shape, dtype, True)


def write_product(m, n, k, dtype):
    """%c is a @ b + bias, in f32. Gives the arguments and the ops."""
    a, b, c = spell(m, k, dtype=dtype), spell(k, n, dtype=dtype), spell(m, n)
    ops = f"""%empty = tensor.empty() : {c}
        %biased = linalg.broadcast ins(%bias : {spell(n)}) outs(%empty : {c}) dimensions = [0]
        %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%biased : {c}) -> {c}"""
    return f"%a: {a}, %b: {b}, %bias: {spell(n)}", ops


def draw_product(m, n, k, dtype):
    a, b = integers((m, k), dtype, seed=1), integers((k, n), dtype, seed=2)
    bias = integers((n,), F32, seed=3)
    return (a, b, bias), a.astype(F32) @ b.astype(F32) + bias


def write_rotary(m, heads, depth, distance, dtype, order):
    """c * cos + turned(c) * sin. The result has the tokens and the heads in `order`."""
    arguments, product = write_product(m, heads * depth, 32, dtype)
    groups = depth // distance // 2
    whole, half = spell(m, heads, groups, 2, distance), spell(m, heads, groups, 1, distance)
    table, split = spell(m, depth), spell(m, heads, depth)
    result = spell(*((m, heads)[dim] for dim in order), depth, dtype=dtype)
    narrow = f"arith.truncf %sum : f32 to {spell_element(dtype)}"
    sizes = f"[{m}, {heads}, {groups}, 1, {distance}] [1, 1, 1, 1, 1] : {whole} to {half}"
    return f"""func.func @f({arguments}, %cos: {table}, %sin: {table}) -> {result} {{
        {product}
        %pairs = tensor.expand_shape %c [[0], [1, 2, 3, 4]]
            output_shape [{m}, {heads}, {groups}, 2, {distance}]
            : {spell(m, heads * depth)} into {whole}
        %first = tensor.extract_slice %pairs[0, 0, 0, 0, 0] {sizes}
        %second = tensor.extract_slice %pairs[0, 0, 0, 1, 0] {sizes}
        %negated = arith.negf %second : {half}
        %joined = tensor.concat dim(3) %negated, %first : ({half}, {half}) -> {whole}
        %turned = tensor.collapse_shape %joined [[0], [1], [2, 3, 4]] : {whole} into {split}
        %own = tensor.collapse_shape %pairs [[0], [1], [2, 3, 4]] : {whole} into {split}
        %out = tensor.empty() : {result}
        %y = linalg.generic {{
            indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>,
                             affine_map<(d0, d1, d2) -> (d0, d1, d2)>,
                             affine_map<(d0, d1, d2) -> (d0, d2)>,
                             affine_map<(d0, d1, d2) -> (d0, d2)>,
                             affine_map<(d0, d1, d2) -> (d{order[0]}, d{order[1]}, d2)>],
            iterator_types = ["parallel", "parallel", "parallel"]}}
            ins(%own, %turned, %cos, %sin : {split}, {split}, {table}, {table})
            outs(%out : {result}) {{
          ^bb0(%x: f32, %t: f32, %u: f32, %v: f32, %o: {spell_element(dtype)}):
            %xu = arith.mulf %x, %u : f32
            %tv = arith.mulf %t, %v : f32
            %sum = arith.addf %xu, %tv : f32
            {"linalg.yield %sum : f32" if dtype == F32 else f"%n = {narrow} linalg.yield %n : f16"}
        }} -> {result}
        return %y : {result}
    }}"""


def check_rotary(machine, m, heads, depth, distance, dtype=F16, order=(0, 1), **options):
    kernel = tilegemm.compile(write_rotary(m, heads, depth, distance, dtype, order), **options)
    operands, c = draw_product(m, heads * depth, 32, dtype)
    cos, sin = (integers((m, depth), F32, seed=seed) for seed in (4, 5))
    pairs = c.reshape(m, heads, -1, 2, distance)
    turned = np.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).reshape(m, heads, depth)
    expected = c.reshape(turned.shape) * cos[:, None] + turned * sin[:, None]
    result = machine.call(kernel, *operands, cos, sin)
    np.testing.assert_array_equal(result, expected.transpose(*order, 2).astype(dtype))
    return kernel.summary


@pytest.mark.parametrize(("arch", "dtype"), TARGETS)
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(("depth", "distance"), [(64, 32), (32, 1), (32, 8), (128, 64)])
def test_rotary_embedding(machine, arch, dtype, order, depth, distance):
    machine.target(arch)
    summary = check_rotary(machine, 75, 3, depth, distance, dtype, order, arch=arch)
    assert dtype == F32 or ("1 launch:" in summary and "not fused" not in summary)


@pytest.mark.parametrize(
    ("distance", "config"),
    [(2, ""), (24, ""), (32, "tile=64x32x32"), (32, "swap=on"), (32, "tile=64x64x16 split=2")],
)
def test_pairs_that_no_thread_holds_take_a_kernel_of_their_own(machine, distance, config):
    assert "2 launches" in check_rotary(machine, 40, 2, 2 * distance, distance, config=config)


@pytest.mark.parametrize(("dim", "op"), [(0, "addf"), (1, "maximumf")])
def test_large_product_is_reduced_without_being_stored(machine, dim, op):
    m, n = 1900, 1400
    arguments, product = write_product(m, n, 16, F16)
    c, result = spell(m, n), spell((n, m)[dim])
    source = f"""func.func @f({arguments}) -> {result} {{
        {product}
        %start = arith.constant dense<3.0> : {result}
        %total = linalg.reduce {{ arith.{op} }} ins(%c : {c}) outs(%start : {result})
            dimensions = [{dim}]
        %y = arith.mulf %total, %start : {result}
        return %y : {result}
    }}"""
    kernel = tilegemm.compile(source)
    operands, sums = draw_product(m, n, 16, F16)
    expected = (np.sum, np.max)[dim](sums, dim, initial=3) * F32.type(3)
    assert_same_bits(machine.call(kernel, *operands), expected)
    assert measure_workspace(kernel, *operands) < m * n


def check_reduction(machine, batch, m, n, along, dtype=F16, **options):
    """The terms are all below zero, so an edge's zeros would show in both results."""
    a, b = integers((*batch, m, 32), dtype, seed=1), integers((*batch, 32, n), dtype, seed=2)
    terms = a.astype(F32) @ b.astype(F32) - 500
    dim = "mn".index(along) - 2
    expected = terms.sum(dim), terms.max(dim)
    results = [np.full_like(each, np.nan) for each in expected]
    strides = [*[results[0].shape[-1]] * len(batch), *((0, 1), (1, 0))[dim]]
    kinds = [spell_shaped("memref", each.shape, each.dtype, True) for each in (a, b, results[0])]
    view = f"memref<{'x'.join(map(str, terms.shape))}xf32, strided<{strides}>>"
    cast = f"to offset: [0], sizes: {list(terms.shape)}, strides: {strides} : {kinds[2]} to {view}"
    source = f"""func.func @f(%a: {kinds[0]}, %b: {kinds[1]}, %x: {kinds[2]}, %y: {kinds[2]}) {{
        %sums = memref.reinterpret_cast %x {cast}
        %most = memref.reinterpret_cast %y {cast}
        tilegemm.gemm %a, %b : {kinds[0]}, {kinds[1]} outs(%sums, %most : {view}, {view})
            attributes {{reduces = "{along}"}} {{
          ^bb0(%sum: f32):
            %offset = arith.constant 500.0 : f32
            %term = arith.subf %sum, %offset : f32
            %total = tilegemm.combine addf %term : f32
            %largest = tilegemm.combine maximumf %term : f32
            tilegemm.yield %total, %largest : f32, f32
        }}
        return
    }}"""
    machine.call(tilegemm.compile(source, **options), a, b, *results)
    for result, each in zip(results, expected, strict=True):
        assert_same_bits(result, each)


@pytest.mark.parametrize(("arch", "dtype"), TARGETS)
@pytest.mark.parametrize("along", "mn")
@pytest.mark.parametrize(("batch", "m", "n"), [((), 5, 301), ((), 300, 8), ((3,), 131, 200)])
def test_reduction(machine, arch, dtype, along, batch, m, n):
    machine.target(arch)
    check_reduction(machine, batch, m, n, along, dtype, arch=arch)


@pytest.mark.parametrize("along", "mn")
@pytest.mark.parametrize(
    "config",
    ["swap=on", "tile=128x256x64 cluster=2x1", "tile=64x128x32 pingpong=on", "mma=mma_sync"],
)
def test_reduction_with_a_config(machine, along, config):
    check_reduction(machine, (), 333, 520, along, config=config)
