"""Pooling, depthwise convolutions, concatenations and other linear loads, against NumPy."""

import re

import numpy as np
import pytest
from harness import (
    F16,
    F32,
    I32,
    assert_same_bits,
    between_nans,
    count_launches,
    integers,
    spell_shaped,
)
from numpy.lib.stride_tricks import sliding_window_view

import tilegemm


def write_windows(op, x, w, y, pads, stride, dilation, dynamic):
    def spell(array):
        sizes = ["?" if dim in dynamic else size for dim, size in enumerate(array.shape)]
        return spell_shaped("tensor", sizes, array.dtype, True)

    low, high = map(list, zip(*pads, strict=True))
    image, padded, result = map(spell, (x, np.pad(x, pads), y))
    filters = spell_shaped("tensor", w.shape, w.dtype, True)
    return f"""func.func @f(%x: {image}, %w: {filters}, %y: {result}) -> {result} {{
      %outside = arith.constant {"0xFC00" if "max" in op else "0.0"} : f16
      %p = tensor.pad %x low{low} high{high} {{
      ^bb0(%i: index, %j: index, %k: index, %l: index):
        tensor.yield %outside : f16
      }} : {image} to {padded}
      %z = linalg.{op} {{strides = dense<{stride}> : vector<2xi64>,
                         dilations = dense<{dilation}> : vector<2xi64>}}
          ins(%p, %w : {padded}, {filters}) outs(%y : {result}) -> {result}
      return %z : {result}
    }}"""


OPS = [
    "depthwise_conv_2d_nchw_chw",
    "depthwise_conv_2d_nhwc_hwc",
    "pooling_nchw_max",
    "pooling_nhwc_max",
    "pooling_nchw_sum",
]
# The window, the padding, the stride and the dilation.
WINDOWS = [
    ((3, 3), ((1, 1), (1, 1)), 1, 1),
    ((3, 3), ((0, 1), (2, 0)), 2, 1),
    ((2, 2), ((0, 0), (0, 0)), 2, 1),
    ((7, 7), ((3, 3), (3, 3)), 1, 1),
    ((1, 4), ((0, 0), (8, 0)), 1, 2),
    ((10, 9), ((5, 5), (4, 4)), 3, 1),
]


@pytest.mark.parametrize("dynamic", ["", "batch", "width"])
@pytest.mark.parametrize(("window", "padding", "stride", "dilation"), WINDOWS)
@pytest.mark.parametrize("op", OPS)
def test_windows(machine, op, window, padding, stride, dilation, dynamic):
    # There are enough results for a thread to take whole windows.
    x = integers((3, 24, 23, 24), F16)
    w = integers((24, *window), F16, seed=1)
    pads = ((0, 0), (0, 0), *padding)
    padded = np.pad(x.astype(F32), pads, constant_values=-np.inf if "max" in op else 0)
    spans = [(size - 1) * dilation + 1 for size in window]
    windows = sliding_window_view(padded, spans, (2, 3))
    windows = windows[:, :, ::stride, ::stride, ::dilation, ::dilation]
    y = integers(windows.shape[:4], F16 if "max" in op else F32, seed=2)
    if "depthwise" in op:
        expected = y + np.einsum("nchwij,cij->nchw", windows, w.astype(F32))
    else:
        w = w[0]
        expected = np.maximum(y, windows.max((4, 5))) if "max" in op else y + windows.sum((4, 5))
    if "nhwc" in op:
        x, y, expected = (np.moveaxis(array, 1, -1) for array in (x, y, expected))
        w, pads = np.moveaxis(w, 0, -1) if w.ndim == 3 else w, ((0, 0), *padding, (0, 0))
    x, w, y = map(np.ascontiguousarray, (x, w, y))

    dims = {"": [], "batch": [0], "width": [2 if "nhwc" in op else 3]}[dynamic]
    kernel = tilegemm.compile(write_windows(op, x, w, y, pads, stride, dilation, dims))
    assert "1 launch: 1 between products" in kernel.summary
    result = machine.call(kernel, between_nans(x), w, y)
    assert_same_bits(result + 0, expected.astype(y.dtype) + 0)


def test_thread_takes_whole_windows_with_vectors_of_channels():
    x, w = np.empty((8, 28, 28, 64), F16), np.empty((3, 3, 64), F16)
    pads = ((0, 0), (1, 1), (1, 1), (0, 0))
    source = write_windows(OPS[1], x, w, np.empty(x.shape, F32), pads, 1, 1, [])
    aligned = tilegemm.compile(source).ptx.split(".entry")[1]
    assert "shfl.sync.bfly" not in aligned
    assert not re.search(r"ld\.global\S*\.[bu]16", aligned)


def draw_index(rng, free):
    """An offset, and loops with their steps. Most are `free` of any other index."""
    offset = int(rng.choice([0, 0, -1, -8, 8, 3]))
    terms = [
        (loop, int(rng.choice([1, 1, 1, 2, 8, -1]))) for loop in range(3) if rng.random() < 0.1
    ]
    terms += [(free.pop(), int(rng.choice([1, 1, 1, 1, 2]))) for _ in free[: rng.integers(1, 3)]]
    return offset, terms


@pytest.mark.parametrize("seed", range(60))
def test_guarded_loads_at_random_linear_indices(machine, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 3, 8, 16, 40], 3).tolist()
    x = integers(tuple(rng.choice([1, 7, 8, 32], rng.integers(1, 4)).tolist()), I32) + 100
    # A guard may ask for more than the bounds do.
    limits = [size - (rng.random() < 0.15) for size in x.shape]
    outside, free = int(rng.choice([0, 0, -5])), rng.permutation(3).tolist()
    body, places, guard = [], [], "%true"
    for dim, limit in enumerate(limits):
        offset, terms = draw_index(rng, free)
        body.append(f"%s{dim}_0 = arith.constant {offset} : index")
        for count, (loop, step) in enumerate(terms):
            name = f"{dim}_{count}"
            body.append(f"""%c{name} = arith.constant {step} : index
              %m{name} = arith.muli %i{loop}, %c{name} : index
              %s{dim}_{count + 1} = arith.addi %s{name}, %m{name} : index""")
        body.append(f"""%limit{dim} = arith.constant {limit} : index
          %within{dim} = arith.cmpi ult, %s{dim}_{len(terms)}, %limit{dim} : index
          %guard{dim} = arith.andi {guard}, %within{dim} : i1""")
        guard = f"%guard{dim}"
        place = sum(
            (np.indices(sizes)[loop] * step for loop, step in terms), np.full(sizes, offset)
        )
        places.append((f"%s{dim}_{len(terms)}", place))
    array = spell_shaped("tensor", x.shape, I32, rng.random() < 0.7)
    result = spell_shaped("tensor", sizes, I32, True)
    source = f"""func.func @f(%x: {array}) -> {result} {{
      %true = arith.constant true
      %outside = arith.constant {outside} : i32
      %empty = tensor.empty() : {result}
      %y = linalg.generic {{indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>],
          iterator_types = ["parallel", "parallel", "parallel"]}} outs(%empty : {result}) {{
      ^bb0(%unused: i32):
        {" ".join(f"%i{loop} = linalg.index {loop} : index" for loop in range(3))}
        {" ".join(body)}
        %element = scf.if {guard} -> i32 {{
          %loaded = tensor.extract %x[{", ".join(name for name, _ in places)}] : {array}
          scf.yield %loaded : i32
        }} else {{
          scf.yield %outside : i32
        }}
        linalg.yield %element : i32
      }} -> {result}
      return %y : {result}
    }}"""
    inside = np.all([(at >= 0) & (at < n) for (_, at), n in zip(places, limits, strict=True)], 0)
    expected = np.where(inside, x[tuple(at * inside for _, at in places)], outside)
    assert_same_bits(machine.call(tilegemm.compile(source), x), expected.astype(I32))


@pytest.mark.parametrize("rows", [5, "?", 0])
@pytest.mark.parametrize(
    ("lengths", "launches"),
    [
        ((1, 40), 1),
        ((8, 16, 0, 24), 1),
        ((3, 0), 1),
        ((0, 0), 1),
        ((8, 8, 0), 1),
        ((2,) * 9 + (0,), 10),
        (("?", 8, 0), 3),
    ],
)
def test_concatenation(machine, lengths, launches, rows):
    shapes = [(rows, length) for length in lengths]
    pieces = [
        integers([5 if size == "?" else size for size in shape], F32, seed)
        for seed, shape in enumerate(shapes)
    ]
    types = [spell_shaped("tensor", shape, F32, True) for shape in shapes]
    whole = spell_shaped("tensor", (rows, "?" if "?" in lengths else sum(lengths)), F32, True)
    names = [f"%x{number}" for number in range(len(shapes))]
    kernel = tilegemm.compile(f"""
      func.func @f({", ".join(map("{}: {}".format, names, types))}) -> {whole} {{
        %y = tensor.concat dim(1) {", ".join(names)} : ({", ".join(types)}) -> {whole}
        %z = arith.negf %y : {whole}
        return %z : {whole}
      }}""")
    assert count_launches(kernel) <= launches
    assert_same_bits(machine.call(kernel, *pieces), -np.concatenate(pieces, 1))
    if rows == "?" and 0 not in lengths:
        with pytest.raises(tilegemm.Error, match="disagree"):
            machine.call(kernel, pieces[0][1:], *pieces[1:])
