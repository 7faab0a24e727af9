"""`tilegemm.compile`."""

import hashlib
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple
from weakref import WeakSet, WeakValueDictionary

import tilegemm

from . import _tuning_file
from ._backend import Backend, find_backend, get_jax_side
from ._device import DEFAULT_ARCH, Device, find_current_gpu
from ._library import Error
from ._plans import Plans
from ._program import Artifact, Call, Parameter, Program, encode_float, find_setting
from ._simulator import get_entered_simulator
from ._views import ELEMENTS, Bounds, Shape, View, find_dtypes, get_packed_strides, spans_meet

# The type has no infinity, so a larger number is clamped, as the results of `matmul` are.
_LARGEST_E4M3 = 448.0
# How the simulator names an instruction that has no line info.
_PTX_LINE = re.compile(r" in kernel '.*\bline \d+ \(", re.DOTALL)


def _name(index: int) -> str:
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


def _encode_scalar(name: str, parameter: Parameter, value: object) -> int:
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


class _Layout(NamedTuple):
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
                        f"the call writes to {_name(index)}, which may overlap {_name(other)}; "
                        "pass a copy"
                    )

    @staticmethod
    def measure(
        backend: Backend, parameters: Iterable[Parameter], arguments: Sequence[Any]
    ) -> "_Layout":
        arrays = {index: each for index, each in enumerate(parameters) if not each.is_scalar}
        bounds = {index: backend.get_bounds(arguments[index]) for index in arrays}
        return _Layout(bounds, [index for index, each in arrays.items() if each.written])


@dataclass(frozen=True)
class _Plan:
    """All that calls with the same description have in common."""

    backend: Backend
    call: Call
    # The arguments that go through a packed copy.
    copied: list[int]
    layout: _Layout
    results: list[View]

    @staticmethod
    def make(backend: Backend, program: Program, arguments: Sequence[Any]) -> "_Plan":
        parameters = program.signature.arguments
        operands: list[View | int] = []
        copied = []
        for index, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
            if parameter.is_scalar:
                operands.append(argument)
                continue
            view = backend.view(_name(index), argument, written=parameter.written)
            check_array(_name(index), parameter, view)
            fitted = _fit_layout(parameter, view) if backend.is_addressable(argument) else None
            if fitted is None:
                copied.append(index)
                fitted = _fit_layout(parameter, View.packed(view.dtype, view.shape))
            if fitted is None:
                raise ValueError(
                    f"{_name(index)} has strides {_spell(view.strides)} and is {view.phase} bytes "
                    f"past a multiple of 16, but the function takes {_spell(parameter.strides)}"
                    + (" and an aligned address" if parameter.offset == 0 else "")
                )
            operands.append(fitted)

        shapes = zip(program.signature.results, program.get_result_shapes(operands), strict=True)
        results = [view_result(index, *result) for index, result in enumerate(shapes)]
        call = Call(program, backend.device, [*operands, *results])
        layout = _Layout.measure(backend, parameters, arguments)
        return _Plan(backend, call, copied, layout, results)

    def run(self, arguments: Sequence[Any], values: list[int]) -> list[Any]:
        """`values` has the address of each array, and the word of each scalar."""
        backend = self.backend
        self.layout.check_apart(values)
        copies = {index: backend.pack(_name(index), arguments[index]) for index in self.copied}
        for index, copy in copies.items():
            values[index] = backend.address(copy)
        results = list(map(backend.empty, self.results))
        backend.run(self.call, [*values, *map(backend.address, results)])
        for index in self.layout.written:
            if index in copies:
                backend.copy(arguments[index], copies[index])
            else:
                backend.note_write(arguments[index])
        return results


# By digest. Each kernel owns its set, so an entry lasts as long as any kernel in it.
_kernels: "WeakValueDictionary[str, WeakSet[Kernel]]" = WeakValueDictionary()


def find_kernel(digest: str) -> "Kernel":
    for kernel in _kernels.get(digest, ()):
        return kernel
    raise Error(
        "the graph calls a Kernel that this process does not have; compile the same source with "
        "the same options, and keep the Kernel while the graph is in use"
    )


class Kernel:
    """A compiled function, as `tilegemm.compile` returns it.

    Its code and constants are freed with it. A pickle holds the source, and loading compiles that.
    """

    __module__ = "tilegemm"

    def __init__(
        self,
        source: bytes,
        entry: str | None,
        arch: str | None,
        config: str | None,
        line_info: bool = False,
    ):
        self._given = (source, entry, arch, config, line_info)
        self._config = config
        self._compile = partial(
            Program, source, entry=entry, tuning=_tuning_file.in_use, line_info=line_info
        )
        self._forced_arch = find_setting(config, "arch") if arch is None else arch
        if self._forced_arch is None:
            simulator = get_entered_simulator()
            arch = simulator.arch if simulator else DEFAULT_ARCH
            if gpu := None if simulator else find_current_gpu():
                arch, config = gpu.arch, gpu.add_settings(config)
        self._program = self._compile(arch=arch, config=config)
        self._programs = {(arch, config): self._program}
        self._signature = self._program.signature
        arrays = (i for i, each in enumerate(self._signature.arguments) if not each.is_scalar)
        self._first_array = next(arrays, None)
        self._plans: Plans[_Plan] = Plans()
        digest = hashlib.sha256(source)
        tuned = _tuning_file.in_use and self.config
        digest.update(repr((entry, self._forced_arch, self._config, tuned)).encode())
        self._digest = digest.hexdigest()[:32]
        self._equals = _kernels.setdefault(self._digest, WeakSet())
        self._equals.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given

    def __copy__(self) -> "Kernel":
        return self

    def __deepcopy__(self, _memo: object) -> "Kernel":
        return self

    @property
    def ptx(self) -> str:
        """The PTX of all the function's kernels, as one module."""
        return self._program.get_artifact(Artifact.PTX).decode()

    @property
    def config(self) -> str:
        """The settings of each product, a line each. A line is a valid `config` for `compile`."""
        configs = list(dict.fromkeys(filter(None, self._program.configs)))
        # The kernels that pad, reduce or run plain loops have no tile.
        return "\n".join([each for each in configs if find_setting(each, "tile")] or configs)

    @property
    def summary(self) -> str:
        """The products by instruction, the launches, and what missed the tensor cores and why."""
        return self._program.get_artifact(Artifact.SUMMARY).decode(errors="replace")

    def explain(self) -> str:
        """Why each product got its config, as `tg-compile --explain` prints it."""
        return self._program.get_artifact(Artifact.EXPLANATION).decode(errors="replace")

    def ir(self, after: str) -> str:
        """The IR after a pass, such as "tg-tile". The error for any other name lists them."""
        return self._program.get_ir(after)

    def sass(self) -> str:
        """What `tg-sass` reports of the machine code. It needs ptxas and nvdisasm, and no GPU."""
        return self._program.get_artifact(Artifact.SASS).decode()

    def __call__(self, *arguments: Any) -> Any:
        """Gives the function's result, a tuple of several, or None."""
        name, parameters, _ = self._signature
        if len(arguments) != len(parameters):
            raise TypeError(f"@{name} takes {len(parameters)} arguments, not {len(arguments)}")
        if self._first_array is None:
            raise TypeError(f"@{name} takes no array, so nothing says where to run it")
        torch = sys.modules.get("torch")
        if torch and isinstance(arguments[self._first_array], torch.Tensor):
            ops = tilegemm.torch._kernel_ops
            results = ops.call_kernel(self, arguments)
        elif side := get_jax_side(arguments[self._first_array]):
            results = side.call_kernel(self, arguments)
        else:
            results = self._call(arguments)
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def _call(self, arguments: Sequence[Any]) -> list[Any]:
        """Autograd and tracers see nothing of it."""
        first = self._first_array or 0
        backend = find_backend(_name(first), arguments[first], self._forced_arch, arguments)
        if backend.has_bfloat16(arguments):
            return self._run(backend, arguments)
        return self._run_through_float32(backend, arguments)

    def _find_result_shapes(self, arguments: Sequence[Any]) -> list[Shape]:
        """`arguments` has a shape for each array."""
        operands: list[View | int] = []
        for index, parameter in enumerate(self._signature.arguments):
            if parameter.is_scalar:
                operands.append(_encode_scalar(_name(index), parameter, arguments[index]))
                continue
            view = View.packed(find_dtypes(parameter.element)[0], arguments[index])
            pairs = zip(parameter.strides, view.strides, strict=False)
            operands.append(
                view._replace(strides=tuple(own if x is None else x for x, own in pairs))
            )
        return self._program.get_result_shapes(operands)

    def _run_through_float32(self, backend: Backend, arguments: Sequence[Any]) -> list[Any]:
        """NumPy by itself lacks bfloat16, so there it travels as float32."""
        from . import _numpy

        _, parameters, result_types = self._signature
        narrowed = {
            index: _numpy.narrow_to_bfloat16(arguments[index])
            for index, parameter in enumerate(parameters)
            if parameter.element == "bf16" and _numpy.is_float32(arguments[index])
        }
        if not narrowed:
            results = self._run(backend, arguments)
        else:
            # The copies never overlap, so the originals are checked.
            arrays = [index for index, each in enumerate(parameters) if not each.is_scalar]
            for index in arrays:
                backend.view(_name(index), arguments[index], written=parameters[index].written)
            addresses = {index: backend.address(arguments[index]) for index in arrays}
            _Layout.measure(backend, parameters, arguments).check_apart(addresses)
            copies = [narrowed.get(*each) for each in enumerate(arguments)]
            results = self._run(_numpy.NarrowingBackend(backend.device), copies)
        for index, array in narrowed.items():
            if parameters[index].written:
                _numpy.widen_written(arguments[index], array)
        return [
            _numpy.widen_bfloat16(result) if parameter.element == "bf16" else result
            for parameter, result in zip(result_types, results, strict=True)
        ]

    def _get_program(self, device: Device) -> Program:
        if self._forced_arch is not None:
            return self._program
        arch, config = device.arch, device.add_settings(self._config)
        if (arch, config) not in self._programs:
            self._programs.setdefault((arch, config), self._compile(arch=arch, config=config))
        return self._programs[arch, config]

    def _run(self, backend: Backend, arguments: Sequence[Any]) -> list[Any]:
        parameters = self._signature.arguments
        values, words = list(arguments), []
        for index, parameter in enumerate(parameters):
            if parameter.is_scalar:
                # The shapes of results may depend on scalars.
                values[index] = _encode_scalar(_name(index), parameter, arguments[index])
                words.append(values[index])
        description, addresses = backend.describe(values)
        key = (backend, *words, *description)
        plan = self._plans.find(key)
        if plan is None:
            plan = _Plan.make(backend, self._get_program(backend.device), values)
            self._plans.remember(key, plan)
        try:
            return plan.run(values, list(addresses))
        except Error as error:
            if not _PTX_LINE.search(str(error)):
                raise
            # Line info costs time, so only a kernel that faults is compiled with it.
            arch, config = next(k for k, v in self._programs.items() if v is plan.call.program)
            program = self._compile(arch=arch, config=config, line_info=True)
            try:
                _Plan.make(backend, program, values).run(values, addresses)
            except Error as located:
                raise located from None
            raise


def compile(
    mlir_text: str | bytes,
    *,
    entry: str | None = None,
    arch: str | None = None,
    config: str | None = None,
    line_info: bool = False,
) -> Kernel:
    """Compiles a function of linalg ops, or a tile program. It needs no GPU.

    Args:
        mlir_text: a module, as text or bytecode.
        entry: the function's name, if the module has several public ones.
        arch: a target such as "sm_80". By default a call uses that of its arguments' device.
        config: settings to force, such as "tile=128x128x64 stages=3".
        line_info: whether the kernels carry the source's lines, for Nsight.
    """
    if isinstance(mlir_text, str):
        mlir_text = mlir_text.encode(errors="replace")
    if not isinstance(mlir_text, bytes):
        raise TypeError(f"mlir_text must be a str or bytes, not {type(mlir_text).__name__}")
    return Kernel(mlir_text, entry, arch, config, bool(line_info))
