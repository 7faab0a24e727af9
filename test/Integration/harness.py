"""Operands of small integers, whose products are exact, in buffers that are otherwise NaN."""

import math
import re
import zlib
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from machines import get_buffer

import tilegemm
from tilegemm._program import Call
from tilegemm._views import ELEMENTS, View

F16, BF16, F32, F64 = map(np.dtype, (np.float16, ml_dtypes.bfloat16, np.float32, np.float64))
E4M3, E5M2 = map(np.dtype, (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2))
I8, U8, I32 = map(np.dtype, (np.int8, np.uint8, np.int32))
LAYOUTS = ("nn", "nt", "tn", "tt")
ARCHS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90a", "sm_100", "sm_120")

# One small config for each way to bring tiles to the math units.
PATHS = {
    "registers-ffma": "arch=sm_75 copy=registers mma=ffma tile=32x64x16 warps=2x2",
    "registers-mma_sync": "arch=sm_75 copy=registers mma=mma_sync tile=64x64x32 warps=2x2",
    "registers-wgmma": "arch=sm_90a copy=registers mma=wgmma tile=64x64x32 warps=4x1",
    "cp_async-mma_sync": "arch=sm_80 copy=cp_async mma=mma_sync tile=64x64x32 warps=2x2",
    "cp_async-wgmma": "arch=sm_90a copy=cp_async mma=wgmma tile=64x64x32 warps=4x1",
    "tma-mma_sync": "arch=sm_90a copy=tma mma=mma_sync tile=64x64x32 warps=2x2",
    "tma-wgmma": "arch=sm_90a copy=tma mma=wgmma tile=64x64x32 warps=4x1",
}
# Each of these changes what happens around the loop.
PATHS |= {
    setting.split("=")[0]: f"{PATHS['tma-wgmma']} {setting}"
    for setting in (
        "pingpong=on",
        "split=3 reduce=kernel",
        "reduce=cluster split=3",
        "stream_k=5",
        "swap=on",
        "pad=ab",
    )
}
# Two warpgroups, which store a swapped product's results each by itself.
PATHS["stagger"] = "arch=sm_90a copy=tma mma=wgmma tile=128x48x32 warps=8x1 stagger=on swap=on"


def get_arch(config):
    return re.search(r"\barch=(\w+)", config)[1]


def use_path(machine, path):
    """Aims the machine at the path's architecture, and gives its config."""
    machine.target(get_arch(PATHS[path]))
    return PATHS[path]


@dataclass(frozen=True)
class Storage:
    """How matrices lie in their buffer."""

    transposed: bool = False
    # In elements: before the first, and what each row is rounded up to a multiple of.
    offset: int = 0
    pitch: int = 1
    # Elements between two that are neighbours in a row.
    step: int = 1

    def get_strides(self, shape):
        stored = [*shape[:-2], shape[-1], shape[-2]] if self.transposed else shape
        row = math.ceil(stored[-1] * self.step / self.pitch) * self.pitch
        strides = [row * math.prod(stored[dim + 1 : -1]) for dim in range(len(shape) - 1)]
        if self.transposed:
            return (*strides[:-1], self.step, row)
        return (*strides, self.step)

    def poisoned(self, shape, dtype):
        return poisoned(shape, dtype, self.get_strides(shape), self.offset)

    def integers(self, shape, dtype, seed=0):
        return fill(self.poisoned(shape, dtype), seed)


PACKED = Storage()
# Rows that TMA can take.
ALIGNED = Storage(pitch=16)
ALIGNED_T = Storage(transposed=True, pitch=16)


def is_integer(dtype):
    return np.issubdtype(dtype, np.integer)


def poisoned(shape, dtype, strides, offset=0):
    """A view of a buffer full of NaN, or of 85 for integers, which goes on after it."""
    reach = sum(max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True))
    buffer = np.full(offset + reach + 1024, 85 if is_integer(dtype) else np.nan, dtype)
    byte_strides = [stride * dtype.itemsize for stride in strides]
    return np.ndarray(shape, dtype, buffer, offset * dtype.itemsize, byte_strides)


def fill(view, seed=0):
    random = np.random.default_rng([seed, zlib.crc32(repr((view.shape, view.strides)).encode())])
    if is_integer(view.dtype):
        # Every byte, so that a lost sign shows.
        view[...] = random.integers(-128, 128, view.shape, I8).astype(view.dtype)
    else:
        view[...] = random.integers(-3, 4, view.shape, I8).astype(F32)
    return view


def integers(shape, dtype, seed=0):
    return fill(np.empty(shape, dtype), seed)


def make_factors(m, n, k, dtype=F16, a=ALIGNED, b=ALIGNED_T, batch=()):
    return a.integers((*batch, m, k), dtype, seed=1), b.integers((*batch, k, n), dtype, seed=2)


def multiply(a, b):
    """Adding zero turns -0 into the +0 that a sum from +0 gives."""
    if is_integer(a.dtype):
        return np.matmul(a.astype(float), b.astype(float)).astype(I32)
    wide = F64 if a.dtype == F64 else F32
    return np.matmul(a.astype(wide), b.astype(wide)) + wide.type(0)


def assert_same_bits(actual, expected, what="the result"):
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = f"uint{8 * actual.itemsize}"
    wrong = np.argwhere(np.atleast_1d(actual.view(bits) != expected.view(bits)))
    if len(wrong):
        first = tuple(wrong[0].tolist())[: actual.ndim]
        raise AssertionError(
            f"{what} has {len(wrong)} wrong elements of {actual.size}, within {wrong.min(0)} to "
            f"{wrong.max(0)}; at {first} it is {actual[first]} and not {expected[first]}"
        )


def check_writes(machine, out, expected, function, /, *arguments, **options):
    """The call must leave `expected` in `out`, and the rest of its buffer untouched."""
    expected = expected.astype(out.dtype)
    before = get_buffer(out).copy()
    old = out.copy()
    machine.call(function, *arguments, **options)
    assert_same_bits(out, expected)
    out[...] = old
    assert_same_bits(get_buffer(out), before, "the buffer around the result")


def check_matmul(machine, a, b, out=None, **options):
    """Without `out`, the result has the type of the sums, in padded rows."""
    expected = multiply(a, b)
    if out is None:
        out = ALIGNED.poisoned(expected.shape, expected.dtype)
    check_writes(machine, out, expected, tilegemm.matmul, a, b, out=out, **options)


def spell_element(dtype):
    return ELEMENTS[dtype.name].mlir


def spell_shaped(kind, shape, dtype, static, layout=""):
    sizes = "".join(f"{size if static else '?'}x" for size in shape)
    return f"{kind}<{sizes}{spell_element(dtype)}{layout}>"


def spell_memref(array, static):
    """With `static` all is in the type but the offset; otherwise only the inner stride."""
    strides = [stride // array.itemsize for stride in array.strides]
    inner = array.ndim - 1 - (strides[-2] == 1 != strides[-1])
    spelled = ", ".join(str(s) if static or dim == inner else "?" for dim, s in enumerate(strides))
    layout = f", strided<[{spelled}], offset: ?>"
    return spell_shaped("memref", array.shape, array.dtype, static, layout)


def write_accumulation(a, b, c):
    """c += a * b, for three memref types."""
    op = "linalg.matmul" if a.split(",")[0].count("x") == 2 else "linalg.batch_matmul"
    return f"""
        func.func @main(%a: {a}, %b: {b}, %c: {c}) {{
          {op} ins(%a, %b : {a}, {b}) outs(%c : {c})
          return
        }}"""


def compile_accumulation(a, b, c, static=False, **options):
    types = (spell_memref(array, static) for array in (a, b, c))
    return tilegemm.compile(write_accumulation(*types), **options)


def check_accumulation(machine, kernel, a, b, c):
    check_writes(machine, c, c.astype(F32) + multiply(a, b), kernel, a, b, c)


def write_tensor_product(a, b, layout, result_dtype, static):
    """A zero fill, a product and a rounding, for A and B as they are stored."""
    rank = a.ndim
    batch = "b, " * (rank - 2)
    m_dim, n_dim = rank - 2 + (layout[0] == "t"), rank - 1 - (layout[1] == "t")
    sources = [("a", dim) for dim in range(rank - 2)] + [("a", m_dim), ("b", n_dim)]
    shape = [{"a": a, "b": b}[name].shape[dim] for name, dim in sources]
    indices = ("k, m" if layout[0] == "t" else "m, k", "n, k" if layout[1] == "t" else "k, n")
    maps = ", ".join(f"affine_map<({batch}m, n, k) -> ({batch}{i})>" for i in (*indices, "m, n"))
    sizes = "".join(
        f"%dim{i} = arith.constant {dim} : index\n"
        f"%size{i} = tensor.dim %{name}, %dim{i} : !{name}\n"
        for i, (name, dim) in enumerate(sources)
    )
    rounded = result_dtype != F32
    return f"""
        !a = {spell_shaped("tensor", a.shape, a.dtype, static)}
        !b = {spell_shaped("tensor", b.shape, b.dtype, static)}
        !sums = {spell_shaped("tensor", shape, F32, static)}
        !result = {spell_shaped("tensor", shape, result_dtype, static)}
        func.func @main(%a: !a, %b: !b) -> !result {{
          {"" if static else sizes}
          %empty = tensor.empty({"" if static else ", ".join(f"%size{i}" for i in range(rank))})
              : !sums
          %zero = arith.constant 0.0 : f32
          %zeros = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
          %sums = linalg.{"batch_" * (rank - 2)}matmul indexing_maps = [{maps}]
              ins(%a, %b : !a, !b) outs(%zeros : !sums) -> !sums
          {"%rounded = arith.truncf %sums : !sums to !result" if rounded else ""}
          return {"%rounded" if rounded else "%sums"} : !result
        }}"""


def between_nans(x):
    """A packed copy, in a buffer that goes on before and after it."""
    buffer = Storage(offset=64).poisoned((1, x.size), x.dtype)
    buffer[...] = x.ravel()
    return buffer.reshape(x.shape)


def count_launches(kernel):
    return int(re.search(r"(\d+) launch", kernel.summary)[1])


def measure_workspace(kernel, *arguments):
    operands = [View.packed(x.dtype.name, x.shape) if hasattr(x, "shape") else x for x in arguments]
    return Call(kernel._program, tilegemm.Simulator()._device, operands).workspace_bytes


def list_every(dtype):
    """All numbers of a 16-bit type."""
    return np.arange(2**16, dtype=np.uint16).view(dtype).copy()
