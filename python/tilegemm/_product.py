"""From the views that `matmul` is given to the simplest product that does the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from ._views import VECTOR_BYTES, Shape, View

# kMaxSize of Problem.h.
MAX_SIZE = 2**31 - 2**16
ROW, COLUMN = -2, -1


def get_result_shape(a: Shape, b: Shape) -> Shape:
    """By the rules of torch.matmul. The sizes may be PyTorch's symbols."""
    for name, shape in (("a", a), ("b", b)):
        if not shape:
            raise ValueError(f"{name} must have at least one dimension")
    depth = b[0] if len(b) == 1 else b[-2]
    if a[-1] != depth:
        raise ValueError(f"a of shape {a} has {a[-1]} columns, but b of shape {b} has {depth} rows")
    batch = []
    for left, right in zip_longest(reversed(a[:-2]), reversed(b[:-2]), fillvalue=1):
        if left != right and 1 not in (left, right):
            raise ValueError(f"the batch sizes of a {a[:-2]} and b {b[:-2]} do not broadcast")
        batch.append(right if left == 1 else left)
    return (*reversed(batch), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


def _as_matrices(views: Mapping[str, View]) -> dict[str, View]:
    """Gives all views the same batch dimensions, and two more."""
    a, b, shape = views["a"], views["b"], views["out"].shape
    batch_rank = max(len(a.shape), len(b.shape), 2) - 2

    def stretch(name: str, view: View, wanted: Shape) -> View:
        if (stretched := view.broadcast(wanted)) is None:
            raise ValueError(
                f"{name} of shape {view.shape} does not broadcast to the result's shape {shape}"
            )
        return stretched

    matrices = {}
    for name, view in views.items():
        if name == "a":
            matrix = a.insert(0) if len(a.shape) == 1 else a
        elif name == "b":
            matrix = b.insert(1) if len(b.shape) == 1 else b
        else:
            matrix = stretch(name, view, shape)
            matrix = matrix.insert(batch_rank) if len(a.shape) == 1 else matrix
            matrix = matrix.insert(batch_rank + 1) if len(b.shape) == 1 else matrix
        matrices[name] = stretch(name, matrix, shape[:batch_rank] + matrix.shape[-2:])
    return matrices


class _Axis(NamedTuple):
    size: int
    strides: dict[str, int]


def _fold_batch(matrices: Mapping[str, View]) -> dict[str, View]:
    """Merges neighbours among the batch dimensions and M, as far as strides allow.

    M is a batch dimension along which B does not move, so one rule serves for both.
    """
    axes: list[_Axis] = []
    rows = len(matrices["out"].shape) - 2
    for dim, size in enumerate(matrices["out"].shape[:-1]):
        if size == 1:
            continue
        strides = {name: matrix.strides[dim] for name, matrix in matrices.items()}
        if dim == rows:
            strides["b"] = 0
        if (
            axes
            and axes[-1].size * size <= MAX_SIZE
            and all(axes[-1].strides[name] == size * step for name, step in strides.items())
        ):
            axes[-1] = _Axis(axes[-1].size * size, strides)
        else:
            axes.append(_Axis(size, strides))
    if not axes or axes[-1].strides["b"]:
        axes.append(_Axis(1, dict.fromkeys(matrices, 0)))

    folded = {}
    for name, matrix in matrices.items():
        own = axes[:-1] if name == "b" else axes
        kept = len(own) - len(axes) - 1
        folded[name] = matrix._replace(
            shape=(*(axis.size for axis in own), *matrix.shape[kept:]),
            strides=(*(axis.strides[name] for axis in own), *matrix.strides[kept:]),
        )
    return folded


def settle_strides(matrix: View) -> View:
    """Where a stride addresses nothing, picks the one that allows the widest accesses."""
    *batch, rows, columns = matrix.shape
    *batch_strides, row_stride, column_stride = matrix.strides

    def pitch(size: int) -> int:
        return (size // VECTOR_BYTES + 1) * VECTOR_BYTES

    if matrix.is_empty:
        # It keeps its layout, so that K = 0 takes the kernel that other calls have compiled.
        inner = (1, pitch(rows)) if row_stride == 1 != column_stride else (pitch(columns), 1)
        return matrix._replace(strides=(*[VECTOR_BYTES] * len(batch), *inner), phase=0)
    if rows == 1 and (columns == 1 or column_stride == 1):
        row_stride, column_stride = pitch(columns), 1
    elif rows == 1:
        row_stride = 1
    elif columns == 1:
        column_stride = pitch(rows) if row_stride == 1 else 1
    return matrix._replace(strides=(*batch_strides, row_stride, column_stride))


def find_unit_dim(matrix: View) -> int | None:
    """ROW or COLUMN, whichever has stride 1."""
    return next((dim for dim in (COLUMN, ROW) if matrix.strides[dim] == 1), None)


class Form(NamedTuple):
    """How a product differs from that of two dense matrices."""

    # The MLIR type of the elements that b's words hold, if it is packed.
    codes: str | None = None
    # How many steps of K share b's scales and zero points. 0 stands for all.
    group: int = 0
    is_sparse: bool = False
    # The rows, columns and steps of K that share a scale of the sums.
    blocks: tuple[int, int, int] | None = None
    # "m" or "k", if groups divide that.
    ragged: str | None = None
    # Whether there are two products g and u, by default for activation(g) * u.
    is_gated: bool = False


@dataclass(frozen=True)
class Product:
    """out = activation(a @ b * scale_a * scale_b + bias), with the same batch in all matrices."""

    a: View
    b: View
    # Those of scale_a, scale_b, scale_bias and bias that exist, in this order. None is a number.
    # scale_bias multiplies the bias, as beta does in BLAS.
    inputs: dict[str, View | None]
    out: View
    activation: str | None
    form: Form = field(default_factory=Form)
    # What else the loop reads, in the order of a gemm's operands. With a gate, the names of the
    # second product's operands end in 1, as those among `inputs` do.
    sides: dict[str, View] = field(default_factory=dict)
    # The activations as they are given, if a kernel first makes a and its scales of them.
    unquantized: View | None = None
    # In place of the usual epilogue: ops from %sum, %sum1 and each %NAME_element to their yield.
    steps: str | None = None
    # What those write besides `out`.
    further_outs: dict[str, View] = field(default_factory=dict)

    @staticmethod
    def simplify(operands: Mapping[str, View | None], activation: str | None) -> "Product":
        """`operands` has a, b, the inputs, and `out` in the shape of the result."""
        views = {name: view for name, view in operands.items() if view is not None}
        matrices = _fold_batch(_as_matrices(views))
        a, b, out = (settle_strides(matrices[name]) for name in ("a", "b", "out"))
        inputs = {name: matrices.get(name) for name in operands if name not in ("a", "b", "out")}
        return Product(a, b, inputs, out, activation)

    @property
    def batch(self) -> Shape:
        return self.out.shape[:-2]

    @property
    def arguments(self) -> dict[str, View | None]:
        """Those of the gemm."""
        loop = {"a": self.a, "b": self.b, **self.sides}
        return {**loop, **self.inputs, "out": self.out, **self.further_outs}

    @property
    def given(self) -> dict[str, View | None]:
        """Those of a call."""
        if not self.unquantized:
            return self.arguments
        return {
            name: self.unquantized if name == "a" else view
            for name, view in self.arguments.items()
            if name != "blocks_a"
        }
