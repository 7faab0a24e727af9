"""Products with packed weights, scales for blocks, groups or a gate.

Their operands are matrices, with the groups as the only batch, so nothing is folded.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from . import _tuning_file
from ._backend import Backend, find_backend
from ._dequantization import PROLOGUE_INPUTS
from ._formats import FORMATS, Packing
from ._plans import Plans
from ._product import MAX_SIZE, Form, Product, settle_strides
from ._program import encode_float, find_setting
from ._quantizer import BLOCK, view_quantized
from ._request import (
    FP8,
    Arguments,
    Planner,
    check_dtype,
    check_options,
    check_size,
    list_result_dtypes,
    view_result,
)
from ._views import VECTOR_BYTES, Shape, View, divide_up, spans_meet

HALVES = ("float16", "bfloat16")


class Options(NamedTuple):
    activation: str | None = None
    out_dtype: Any = None
    config: str | None = None
    # If there is one, b and its sides are a packed weight's tensors.
    packing: Packing | None = None
    blocks: tuple[int, int, int] | None = None
    # If so, the first half of b's columns goes through the activation, and multiplies the second.
    is_gated: bool = False


def read_blocks(block_a: Any, block_b: Any, scale_a: Any, scale_b: Any) -> tuple[int, int, int]:
    """The rows, columns and steps of K that share a scale."""
    for name, block, scale in (("a", block_a, scale_a), ("b", block_b, scale_b)):
        if not isinstance(block, tuple | list) or [type(size) for size in block] != [int, int]:
            raise TypeError(f"block_{name} must be two ints, such as (128, 128), not {block!r}")
        if not 0 < min(block) <= max(block) <= MAX_SIZE:
            raise ValueError(f"block_{name} must have sizes from 1 to {MAX_SIZE}, not {block}")
        if scale is None or isinstance(scale, Real):
            raise TypeError(f"with block_{name}, scale_{name} must be an array")
    if block_a[1] != block_b[0] or block_a[1] % 32:
        raise ValueError(
            "block_a and block_b must have one size along K, a multiple of 32, "
            f"but have {block_a[1]} and {block_b[0]}"
        )
    return block_a[0], block_b[1], block_a[1]


def _check_shape(name: str, view: View, shape: Shape, reason: str) -> None:
    if view.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, {reason}, but has {view.shape}")


def get_grouped_shape(a: Shape, b: Shape, ends: Shape) -> Shape:
    """The sizes may be PyTorch's symbols."""
    if len(ends) != 1:
        raise ValueError(f"ends must have one dimension, but has shape {ends}")
    if (len(a), len(b)) not in ((2, 2), (2, 3), (3, 2)):
        raise ValueError(
            f"a and b must be matrices, of which one may be a stack, but have shapes {a} and {b}"
        )
    if a[-1] != b[-2]:
        raise ValueError(f"a of shape {a} has {a[-1]} columns, but b of shape {b} has {b[-2]} rows")
    if len(a) == len(b):
        return (*ends, a[0], b[1])
    if (count := a[0] if len(a) == 3 else b[0]) != ends[0]:
        raise ValueError(f"there are {count} matrices, but {ends[0]} ends")
    if not count:
        raise ValueError("there must be at least one group")
    return a[-2], b[-1]


class SpecialRequest(Planner):
    """A call, checked but not yet compiled. `operands` has a, b, what else there is, and out."""

    def __init__(self, operands: Mapping[str, Any], options: Options, backend: Backend) -> None:
        super().__init__(backend, options.config)
        self.options, self.operands = options, operands
        # Of the inputs that are arrays.
        self.views = {
            name: backend.view(name, operand)
            for name, operand in operands.items()
            if name != "out" and not (name == "bias" and isinstance(operand, Real))
        }
        # For each operand of the kernel: the one that it is part of, and how many bytes into it.
        self.sources = {name: (name, 0) for name in (*operands, "out")}
        self._sides: dict[str, View] = {}
        self._form = Form(is_gated=options.is_gated)
        self._a, self._b = self.views["a"], self.views["b"]
        self._unquantized: View | None = None
        for name, view in self.views.items():
            check_size(name, view)

        shape = self._find_shape()
        self.result = self._view_result(shape)
        if options.packing:
            self._add_weight(options.packing)
        elif options.blocks:
            self._add_blocks(options.blocks, self.views["scale_a"], self.views["scale_b"])
            self.sources |= {"blocks_a": ("scale_a", 0), "blocks_b": ("scale_b", 0)}
        inputs = self._view_bias()
        if options.is_gated:
            inputs = self._halve(inputs)
        if "places" in self.views:
            self._sides["places"] = self.views["places"]
        if "ends" in self.views:
            self._sides["ends"] = self.views["ends"]
            self._form = self._form._replace(ragged="m" if len(shape) == 2 else "k")
        matrices = (self._a, self._b, self.result)
        if len(self._a.shape) == 3:
            # Ragged columns are the ragged rows of the transposed product.
            if inputs:
                raise ValueError("there can be no bias where groups divide the columns")
            matrices = (self._b.transpose(), self._a.transpose(), self.result.transpose())
            self.sources |= {"a": ("b", 0), "b": ("a", 0)}
        a, b, out = map(settle_strides, matrices)
        self.product = Product(
            a, b, inputs, out, options.activation, self._form, self._sides, self._unquantized
        )

    def _find_shape(self) -> Shape:
        a, b, packing = self._a.shape, self._b.shape, self.options.packing
        if places := self.views.get("places"):
            a = (*places.shape, a[-1])
        if packing:
            b = (*b[:-2], packing.depth, packing.rows)
        if ends := self.views.get("ends"):
            if ends.dtype != "int32":
                raise TypeError(f"ends must be int32, not {ends.dtype}")
            shape = get_grouped_shape(a, b, ends.shape)
        elif len(a) != 2 or len(b) != 2 or a[1] != b[0]:
            raise ValueError(f"a and b must be M x K and K x N, but have shapes {a} and {b}")
        else:
            shape = (a[0], b[1])
        return (*shape[:-1], shape[-1] // 2) if self.options.is_gated else shape

    def _view_result(self, shape: Shape) -> View:
        activation, out_dtype, config, packing, *_ = self.options
        a, bias = self._a, self.views.get("bias")
        if packing:
            check_dtype("input", a.dtype, HALVES)
        given: dict[str, Any] = {name: self.operands.get(name) for name in ("bias", "out")}
        arguments = Arguments(
            a, self._b, **given, activation=activation, out_dtype=out_dtype, config=config
        )
        check_options(activation, config)
        dtypes = [a.dtype, a.dtype if packing else self._b.dtype, None, None, bias and bias.dtype]
        return view_result(self.backend, arguments, shape, list_result_dtypes(arguments, dtypes))

    def _view_bias(self) -> dict[str, View | None]:
        """With groups, its first dimension of two counts those."""
        if "bias" not in self.operands:
            return {}
        if not (bias := self.views.get("bias")):
            return {"bias": None}
        columns = self.result.shape[-1] * (2 if self.options.is_gated else 1)
        shape, wanted = (*self.result.shape[-2:-1], columns), "the result's"
        if ends := self.views.get("ends"):
            shape, wanted = (*ends.shape, *shape), "G x N"
            bias = bias.insert(1) if len(bias.shape) == 2 else bias
        if not (stretched := bias.broadcast(shape)) or len(self.views["bias"].shape) > 2:
            raise ValueError(
                f"bias of shape {self.views['bias'].shape} does not broadcast to {wanted} shape"
            )
        return {"bias": stretched}

    def _add_blocks(self, blocks: tuple[int, int, int], of_a: View, of_b: View) -> None:
        check_dtype("with scales for blocks, a", self._a.dtype, (*FP8, *HALVES))
        (m, k), (*groups, _, n) = self._a.shape, self._b.shape
        rows, columns, depth = map(divide_up, (m, n, k), blocks)
        for name, view, shape in (
            ("scale_a", of_a, (rows, depth)),
            ("scale_b", of_b, (*groups, depth, columns)),
        ):
            if view.dtype != "float32":
                raise TypeError(f"{name} must be float32, not {view.dtype}")
            _check_shape(name, view, shape, "a scale for each block")
        self._sides |= {"blocks_a": of_a, "blocks_b": of_b}
        self._form = self._form._replace(blocks=blocks)

    def _add_weight(self, packing: Packing) -> None:
        """`PackedWeight` has checked its tensors. Their rows are padded."""
        self._b = self._b.transpose()
        if packing.format == "fp8_block":
            self._unquantized = settle_strides(self._a)
            self._a, scales = view_quantized(self._a, self._b.shape[-2])
            self._add_blocks((1, BLOCK, BLOCK), scales, self.views["scales"].transpose())
            self.sources["blocks_b"] = ("scales", 0)
            return
        if packing.format == "2:4":
            self._b = self._b.resize(-2, divide_up(packing.depth, 4) * 2)
            self._sides["metadata"] = self.views["metadata"].resize(-1, packing.rows)
            self._form = self._form._replace(is_sparse=True)
            return
        num_groups = divide_up(packing.depth, packing.group or 1)
        for name in PROLOGUE_INPUTS:
            if side := self.views.get(name):
                # One that serves all of K is repeated.
                step = 1 if packing.group and name in ("scales", "zeros") else 0
                self._sides[name] = side.resize(-1, packing.rows).resize(-2, num_groups, step)
        self._form = self._form._replace(codes=FORMATS[packing.format].codes, group=packing.group)

    def _halve(self, inputs: dict[str, View | None]) -> dict[str, View | None]:
        """Gives each product its columns of b, of b's sides and of the inputs."""

        def halve(name: str, view: View) -> dict[str, View]:
            count = view.shape[-1] // 2
            offset = view.strides[-1] * view.element.size * count
            self.sources[name + "1"] = (self.sources[name][0], offset)
            first = view.resize(-1, count)
            return {
                name: first,
                name + "1": first._replace(phase=(view.phase + offset) % VECTOR_BYTES),
            }

        both = halve("b", self._b)
        self._b, sides = both["b"], {"b1": settle_strides(both["b1"])}
        for name, side in self._sides.items():
            sides |= halve(name, side)
        # The first prologue's inputs all come before the second's.
        seconds = [name + "1" for name in PROLOGUE_INPUTS]
        self._sides = dict(sorted(sides.items(), key=lambda item: item[0] in seconds))
        bias = inputs.get("bias")
        return {**halve("bias", bias)} if bias else {}


class _Plan:
    def __init__(self, request: SpecialRequest) -> None:
        self.result = request.result
        self.call = None if self.result.is_empty else request.make_call(request.choose_config())
        self.sources = [request.sources[name] for name in request.product.given]
        self.spans = {name: view.span for name, view in request.views.items()}


_plans: Plans[_Plan] = Plans()


def multiply_special(operands: Mapping[str, Any], options: Options) -> Any:
    """Operands that are None are left out. Autograd, autocast and tracing see nothing of it."""
    given = {name: operand for name, operand in operands.items() if operand is not None}
    arrays = list(given.values())
    backend = find_backend("a", given["a"], find_setting(options.config, "arch"), arrays)
    description, words = backend.describe(arrays)
    key = (backend, _tuning_file.in_use, options, *given, *description)
    out = given.get("out")
    if not (plan := _plans.find(key)):
        request = SpecialRequest(given, options, backend)
        if not all(map(backend.is_addressable, arrays)):
            return _multiply_copies(backend, given, options)
        plan = _Plan(request)
        _plans.remember(key, plan)

    values = dict(zip(given, words, strict=True))
    if out is None:
        out = backend.empty(plan.result)
        values["out"] = backend.address(out)
    elif any(
        spans_meet(values[name], span, values["out"], plan.result.span)
        for name, span in plan.spans.items()
    ):
        return _multiply_copies(backend, given, options)
    else:
        backend.note_write(out)
    if "bias" in values and "bias" not in plan.spans:
        values["bias"] = encode_float(values["bias"])
    if plan.call:
        backend.run(plan.call, [values[name] + offset for name, offset in plan.sources])
    return out


def _multiply_copies(backend: Backend, given: Mapping[str, Any], options: Options) -> Any:
    """For what a kernel cannot address, or an `out` that overlaps an input."""
    copies = {name: backend.make_addressable(name, x) for name, x in given.items() if name != "out"}
    if "out" not in given:
        return multiply_special(copies, options)
    copies["out"] = backend.empty_like("out", given["out"])
    backend.copy(given["out"], multiply_special(copies, options))
    return given["out"]
