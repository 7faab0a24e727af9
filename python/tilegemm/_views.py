"""What decides how an array is addressed, apart from where it lies."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

VECTOR_BYTES = 16

Shape = tuple[int, ...]
# How many bytes an array's lowest address lies below its first element, and its span from there.
Bounds = tuple[int, int]


class Element(NamedTuple):
    mlir: str
    size: int

    @property
    def signless(self) -> str:
        return self.mlir.removeprefix("u")

    @property
    def is_integer(self) -> bool:
        return self.signless.startswith("i")


# By the name that NumPy and PyTorch both use.
ELEMENTS = {
    "float8_e4m3fn": Element("f8E4M3FN", 1),
    "float8_e5m2": Element("f8E5M2", 1),
    "float16": Element("f16", 2),
    "bfloat16": Element("bf16", 2),
    "float32": Element("f32", 4),
    "float64": Element("f64", 8),
    "bool": Element("i1", 1),
    **{f"int{bits}": Element(f"i{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": Element(f"ui{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}


def divide_up(size: int, divisor: int) -> int:
    return -(-size // divisor)


def round_up(size: int, multiple: int) -> int:
    return divide_up(size, multiple) * multiple


def find_dtypes(mlir: str) -> list[str]:
    """Those that hold an MLIR type. A signless integer takes both signs, the signed first."""
    spellings = (mlir, "u" + mlir, mlir.removeprefix("s"), "i64" if mlir == "index" else "")
    return [dtype for dtype, element in ELEMENTS.items() if element.mlir in spellings]


def get_packed_strides(shape: Sequence[int]) -> Shape:
    strides = [1] * len(shape)
    for dim in reversed(range(len(shape) - 1)):
        strides[dim] = strides[dim + 1] * max(shape[dim + 1], 1)
    return tuple(strides)


class View(NamedTuple):
    dtype: str
    shape: Shape
    # In elements, and never negative.
    strides: Shape
    # The address of the first element, modulo VECTOR_BYTES.
    phase: int = 0

    @staticmethod
    def packed(dtype: str, shape: Shape) -> "View":
        return View(dtype, shape, get_packed_strides(shape))

    @property
    def element(self) -> Element:
        return ELEMENTS[self.dtype]

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def span(self) -> int:
        """The bytes from the start of the first element to the end of the last."""
        if self.is_empty:
            return 0
        last = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        return (last + 1) * self.element.size

    def may_overlap_itself(self) -> bool:
        reach = 1
        for stride, size in sorted(zip(self.strides, self.shape, strict=True)):
            if size > 1 and stride < reach:
                return not self.is_empty
            reach += (size - 1) * stride
        return False

    def broadcast(self, shape: Shape) -> "View | None":
        """None unless this stretches to `shape`. A dimension of size 1 gets stride 0."""
        added = len(shape) - len(self.shape)
        if added < 0:
            return None
        sizes, strides = (1,) * added + self.shape, (0,) * added + self.strides
        if any(size not in (1, wanted) for size, wanted in zip(sizes, shape, strict=True)):
            return None
        steps = (0 if size == 1 else step for size, step in zip(sizes, strides, strict=True))
        return self._replace(shape=shape, strides=tuple(steps))

    def insert(self, dim: int) -> "View":
        """Adds a dimension of size 1."""
        return self._replace(
            shape=(*self.shape[:dim], 1, *self.shape[dim:]),
            strides=(*self.strides[:dim], 0, *self.strides[dim:]),
        )

    def transpose(self) -> "View":
        """Exchanges the last two dimensions."""
        *batch, rows, columns = self.shape
        *batch_strides, row_stride, column_stride = self.strides
        return self._replace(
            shape=(*batch, columns, rows), strides=(*batch_strides, column_stride, row_stride)
        )

    def resize(self, dim: int, size: int, step: int = 1) -> "View":
        """So many elements of a dimension, `step` apart. A step of 0 repeats the first."""
        shape, strides = list(self.shape), list(self.strides)
        shape[dim], strides[dim] = size, strides[dim] * step
        return self._replace(shape=tuple(shape), strides=tuple(strides))


def measure_bounds(shape: Shape, byte_strides: Shape, element_size: int) -> Bounds:
    reaches = [(size - 1) * stride for size, stride in zip(shape, byte_strides, strict=True)]
    span = 0 if 0 in shape else sum(map(abs, reaches)) + element_size
    return -sum(reach for reach in reaches if reach < 0), span


def spans_meet(first: int, first_span: int, second: int, second_span: int) -> bool:
    return (
        first < second + second_span
        and second < first + first_span
        and 0 not in (first_span, second_span)
    )


def lay_out_words(operands: Sequence[View | int]) -> "tuple[array[int], list[int]]":
    """The words of a call, and which of them holds each operand's address or value.

    Addresses are made up. They have the right alignment, and lie too far apart to overlap.
    """
    words, slots = array("q"), []
    for operand in operands:
        slots.append(len(words))
        if isinstance(operand, View):
            address = (len(slots) << 48) + operand.phase
            words.extend((address, len(operand.shape), *operand.shape, *operand.strides))
        else:
            words.append(operand)
    return words, slots
