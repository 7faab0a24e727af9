"""ATen's pointwise ops as the steps of an epilogue.

As in Inductor's own kernels, numbers are float32 between ops, and are rounded when they are stored.
"""

import sys
from collections.abc import Callable
from ctypes import c_float
from numbers import Real
from typing import Any, NamedTuple

import torch
from torch._inductor import config
from torch.fx import Node

from .._views import ELEMENTS
from ._backend import name_dtype

aten = torch.ops.aten
TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.bool)


class Scalar(NamedTuple):
    name: str
    # f32, or else i1.
    is_float: bool = True


class Steps:
    """MLIR's ops on scalars, on one line. Each method takes scalars or Python's numbers."""

    def __init__(self) -> None:
        self._ops: list[str] = []

    def _add(self, op: str, is_float: bool = True) -> Scalar:
        self._ops.append(f"%v{len(self._ops)} = {op}")
        return Scalar(f"%v{len(self._ops) - 1}", is_float)

    def number(self, value: Any) -> str:
        if not isinstance(value, Scalar):
            bits = int.from_bytes(c_float(float(value)), sys.byteorder)
            return self._add(f"arith.constant {bits:#010x} : f32").name
        return (
            value.name
            if value.is_float
            else self._add(f"arith.uitofp {value.name} : i1 to f32").name
        )

    def truth(self, value: Any) -> str:
        is_truth = isinstance(value, Scalar) and not value.is_float
        return str((value if is_truth else self.compare("une", value, 0)).name)

    def apply(self, op: str, *operands: Any) -> Scalar:
        return self._add(f"{op} {', '.join(map(self.number, operands))} : f32")

    def divide(self, lhs: Any, rhs: Any) -> Scalar:
        """As in Inductor's own kernels. A rounded quotient would branch at each element."""
        flags = "" if config.eager_numerics.division_rounding else " fastmath<afn>"
        return self._add(f"arith.divf {self.number(lhs)}, {self.number(rhs)}{flags} : f32")

    def combine(self, op: str, *operands: Any) -> Scalar:
        return self._add(f"{op} {', '.join(map(self.truth, operands))} : i1", is_float=False)

    def compare(self, predicate: str, lhs: Any, rhs: Any) -> Scalar:
        operands = f"{self.number(lhs)}, {self.number(rhs)}"
        return self._add(f"arith.cmpf {predicate}, {operands} : f32", is_float=False)

    def select(self, condition: Any, then: Any, otherwise: Any) -> Scalar:
        choices = f"{self.number(then)}, {self.number(otherwise)}"
        return self._add(f"arith.select {self.truth(condition)}, {choices} : f32")

    def load(self, name: str, dtype: Any) -> Scalar:
        if dtype == torch.bool:
            return self._add(f"arith.trunci {name} : i8 to i1", is_float=False)
        if dtype == torch.float32:
            return Scalar(name)
        return self._add(f"arith.extf {name} : {_spell(dtype)} to f32")

    def store(self, value: Any, dtype: Any) -> str:
        if dtype == torch.bool:
            return self._add(f"arith.extui {self.truth(value)} : i1 to i8").name
        if dtype == torch.float32:
            return self.number(value)
        return self._add(f"arith.truncf {self.number(value)} : f32 to {_spell(dtype)}").name

    def round(self, value: Any, dtype: Any) -> Scalar:
        return self.load(self.store(value, dtype), dtype)

    def finish(self, results: list[tuple[Scalar, Any]]) -> str:
        values = ", ".join(self.store(*result) for result in results)
        types = ", ".join(_spell(dtype) for _, dtype in results)
        return " ".join([*self._ops, f"tilegemm.yield {values} : {types}"])


def _spell(dtype: Any) -> str:
    return "i8" if dtype == torch.bool else ELEMENTS[str(name_dtype(dtype))].mlir


def scale(steps: Steps, value: Any, factor: Any) -> Any:
    return value if factor == 1 else steps.apply("arith.mulf", value, factor)


def _sigmoid(steps: Steps, x: Any) -> Scalar:
    exp = steps.apply("math.exp", steps.apply("arith.negf", x))
    return steps.divide(1, steps.apply("arith.addf", exp, 1))


def _power(steps: Steps, x: Any, exponent: Any) -> Scalar:
    """As in PyTorch, a root differs from the power at -0 and -inf."""
    root = {0.5: "math.sqrt", -0.5: "math.rsqrt"}.get(exponent)
    return steps.apply(root, x) if root else steps.apply("math.powf", x, exponent)


def _applying(op: str) -> Callable[..., Scalar]:
    return lambda steps, *operands: steps.apply(op, *operands)


_COMPARISONS = {
    aten.eq: "oeq",
    aten.ne: "une",
    aten.lt: "olt",
    aten.le: "ole",
    aten.gt: "ogt",
    aten.ge: "oge",
}
_FUNCTIONS = "ceil cos erf exp exp2 expm1 floor log log1p log2 rsqrt sin sqrt tanh"
# Each takes the steps, and then the op's own arguments.
_ARITHMETIC: dict[Any, Callable[..., Any]] = {
    **{getattr(aten, name): _applying(f"math.{name}") for name in _FUNCTIONS.split()},
    aten.abs: _applying("math.absf"),
    aten.neg: _applying("arith.negf"),
    aten.mul: _applying("arith.mulf"),
    aten.div: Steps.divide,
    aten.maximum: _applying("arith.maximumf"),
    aten.minimum: _applying("arith.minimumf"),
    aten.clamp_min: _applying("arith.maximumf"),
    aten.clamp_max: _applying("arith.minimumf"),
    aten.add: lambda s, x, y, alpha=1: s.apply("arith.addf", x, scale(s, y, alpha)),
    aten.sub: lambda s, x, y, alpha=1: s.apply("arith.subf", x, scale(s, y, alpha)),
    aten.reciprocal: lambda s, x: s.divide(1, x),
    aten.relu: lambda s, x: s.apply("arith.maximumf", x, 0),
    aten.sigmoid: _sigmoid,
    aten.pow: _power,
    aten.where: Steps.select,
}
_LOGIC: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys(
        (aten.logical_and, aten.bitwise_and), lambda s, *x: s.combine("arith.andi", *x)
    ),
    **dict.fromkeys((aten.logical_or, aten.bitwise_or), lambda s, *x: s.combine("arith.ori", *x)),
    **dict.fromkeys(
        (aten.logical_not, aten.bitwise_not), lambda s, x: s.combine("arith.xori", x, 1)
    ),
}
# The one argument of each that gives its value. The others are types, shapes and layouts.
_MOVES = {
    torch.ops.prims.convert_element_type: 0,
    aten.clone: 0,
    aten.expand: 0,
    aten.scalar_tensor: 0,
    aten.full: 1,
}


def _get_packet(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def is_move(node: Node) -> bool:
    return _get_packet(node) in _MOVES


def list_arguments(node: Node) -> list[Any]:
    return [node.args[_MOVES[_get_packet(node)]]] if is_move(node) else list(node.args)


def is_operand(argument: Any, device: Any) -> bool:
    if not isinstance(argument, Node):
        return isinstance(argument, Real)
    value = argument.meta.get("val")
    return isinstance(value, torch.Tensor) and value.dtype in TYPES and value.device == device


def is_pointwise(node: Node, device: Any) -> bool:
    packet = _get_packet(node)
    if not (is_operand(node, device) and packet):
        return False
    is_known = packet in _COMPARISONS or packet in _LOGIC
    is_known |= packet in _ARITHMETIC and node.meta["val"].dtype != torch.bool
    options = [isinstance(value, Real) and name == "alpha" for name, value in node.kwargs.items()]
    return (is_move(node) or (is_known and all(options))) and all(
        is_operand(argument, device) for argument in list_arguments(node)
    )


def translate(steps: Steps, node: Node, operands: list[Any]) -> Any:
    """`operands` stand for the node's arguments."""
    packet, dtype = _get_packet(node), node.meta["val"].dtype
    if packet in _COMPARISONS:
        # Another kernel may have found the maximum of the stored values, say, to compare with.
        values = [x.meta["val"] if isinstance(x, Node) else x for x in node.args]
        common = torch.result_type(*values)
        common = common if common in TYPES else torch.float32
        return steps.compare(_COMPARISONS[packet], *(steps.round(x, common) for x in operands))
    if is_move(node):
        is_exact = isinstance(operands[0], Scalar) and dtype != torch.bool
        return operands[0] if is_exact else steps.round(operands[0], dtype)
    return (_LOGIC.get(packet) or _ARITHMETIC[packet])(steps, *operands, **node.kwargs)
