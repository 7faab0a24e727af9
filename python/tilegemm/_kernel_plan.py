"""Checks a call of a compiled function against its signature, and plans it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from ._backend import Backend
from ._program import Call, Parameter, Program, encode_float
from ._views import ELEMENTS, Bounds, View, find_dtypes, get_packed_strides, spans_meet

# The type has no infinity, so a larger number is clamped, as the results of `matmul` are.
_LARGEST_E4M3 = 448.0


def name_argument(index: int) -> str:
    return f"argument {index}"


def _spell(numbers: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if number is None else str(number) for number in numbers)}]"


def check_scalar(name: str, parameter: Parameter, value: object) -> float:
    """Gives a float, or the signed 64-bit word of an integer."""
    dtypes, is_float = find_dtypes(parameter.element), parameter.is_float
    if is_float and isinstance(value, Real):
        number = float(value)
        if parameter.element == "f8E4M3FN" and abs(number) > _LARGEST_E4M3:
            number = math.copysign(_LARGEST_E4M3, number)
        return number
    if is_float or not isinstance(value, Integral):
        kind = "a number" if is_float else "an integer"
        raise TypeError(f"{name} must be {kind} ({parameter.element}), not {type(value).__name__}")
    bits = 1 if dtypes == ["bool"] else 8 * ELEMENTS[dtypes[0]].size if dtypes else 64
    if not -(2 ** (bits - 1)) <= int(value) < 2**bits:
        raise ValueError(f"{name} is {value}, which does not fit {parameter.element}")
    if (
        bits > 1
        and parameter.sign == ("unsigned" if int(value) < 0 else "signed")
        and not 0 <= int(value) < 2 ** (bits - 1)
    ):
        raise ValueError(
            f"{name} is {value}, but the function reads it as {parameter.sign} {parameter.element}"
        )
    return (int(value) + 2**63) % 2**64 - 2**63


def encode_scalar(name: str, parameter: Parameter, value: object) -> int:
    number = check_scalar(name, parameter, value)
    return encode_float(number) if parameter.is_float else int(number)


def check_array(name: str, parameter: Parameter, view: View) -> None:
    if view.dtype not in find_dtypes(parameter.element):
        raise TypeError(f"{name} is {view.dtype}, but the function takes {parameter.element}")
    signed = view.dtype.removeprefix("u")
    wanted_dtype = {"signed": signed, "unsigned": f"u{signed}", None: view.dtype}[parameter.sign]
    if view.dtype not in (wanted_dtype, "bool"):
        raise TypeError(
            f"{name} is {view.dtype}, but the function reads it as {wanted_dtype}; convert it, or "
            f"view it as {wanted_dtype} if those are the bits that you mean"
        )
    sizes = parameter.sizes
    if len(view.shape) != len(sizes) or any(
        wanted not in (None, size) for size, wanted in zip(view.shape, sizes, strict=True)
    ):
        raise ValueError(
            f"{name} has shape {_spell(view.shape)}, but the function takes {_spell(sizes)}"
        )
    if parameter.written and view.may_overlap_itself():
        raise ValueError(f"{name} may overlap itself, but the call writes to it")


def _fit_layout(parameter: Parameter, view: View) -> View | None:
    """The same elements with the strides that the type states, if it describes them."""
    wanted = get_packed_strides(view.shape) if parameter.packed else parameter.strides
    strides = []
    for size, stride, static in zip(view.shape, view.strides, wanted, strict=True):
        if static not in (None, stride) and size > 1 and not view.is_empty:
            return None
        strides.append(stride if static is None else static)
    if parameter.offset == 0 and view.phase:
        return None
    return view._replace(strides=tuple(strides))


def view_result(index: int, parameter: Parameter, shape: tuple[int, ...]) -> View:
    dtypes = find_dtypes(parameter.element)
    if not dtypes:
        raise TypeError(f"result {index} is {parameter.element}, which no array can hold")
    return View.packed(dtypes[0], shape)


class Overlaps(NamedTuple):
    """What it takes to tell whether a written argument may overlap another."""

    bounds: Mapping[int, Bounds]
    written: list[int]

    def check_apart(self, addresses: Mapping[int, int] | Sequence[int]) -> None:
        for index in self.written:
            below, span = self.bounds[index]
            for other, (other_below, other_span) in self.bounds.items():
                if other != index and spans_meet(
                    addresses[index] - below, span, addresses[other] - other_below, other_span
                ):
                    raise ValueError(
                        f"the call writes to {name_argument(index)}, "
                        f"which may overlap {name_argument(other)}; pass a copy"
                    )

    @staticmethod
    def measure(
        backend: Backend, parameters: Iterable[Parameter], arguments: Sequence[Any]
    ) -> "Overlaps":
        arrays = {index: each for index, each in enumerate(parameters) if not each.is_scalar}
        bounds = {index: backend.get_bounds(arguments[index]) for index in arrays}
        return Overlaps(bounds, [index for index, each in arrays.items() if each.written])


@dataclass(frozen=True)
class KernelPlan:
    """All that calls with the same description have in common."""

    backend: Backend
    call: Call
    # The arguments that go through a packed copy.
    copied: list[int]
    overlaps: Overlaps
    results: list[View]

    @staticmethod
    def make(backend: Backend, program: Program, arguments: Sequence[Any]) -> "KernelPlan":
        parameters = program.signature.arguments
        operands: list[View | int] = []
        copied = []
        for index, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
            if parameter.is_scalar:
                operands.append(argument)
                continue
            name = name_argument(index)
            view = backend.view(name, argument, written=parameter.written)
            check_array(name, parameter, view)
            fitted = _fit_layout(parameter, view) if backend.is_addressable(argument) else None
            if fitted is None:
                copied.append(index)
                fitted = _fit_layout(parameter, View.packed(view.dtype, view.shape))
            if fitted is None:
                raise ValueError(
                    f"{name} has strides {_spell(view.strides)} and is {view.phase} bytes "
                    f"past a multiple of 16, but the function takes {_spell(parameter.strides)}"
                    + (" and an aligned address" if parameter.offset == 0 else "")
                )
            operands.append(fitted)

        shapes = zip(program.signature.results, program.get_result_shapes(operands), strict=True)
        results = [view_result(index, *result) for index, result in enumerate(shapes)]
        call = Call(program, backend.device, [*operands, *results])
        overlaps = Overlaps.measure(backend, parameters, arguments)
        return KernelPlan(backend, call, copied, overlaps, results)

    def run(self, arguments: Sequence[Any], values: list[int]) -> list[Any]:
        """`values` has the address of each array, and the word of each scalar."""
        backend = self.backend
        self.overlaps.check_apart(values)
        copies = {
            index: backend.pack(name_argument(index), arguments[index]) for index in self.copied
        }
        for index, copy in copies.items():
            values[index] = backend.address(copy)
        results = list(map(backend.empty, self.results))
        backend.run(self.call, [*values, *map(backend.address, results)])
        for index in self.overlaps.written:
            if index in copies:
                backend.copy(arguments[index], copies[index])
            else:
                backend.note_write(arguments[index])
        return results
