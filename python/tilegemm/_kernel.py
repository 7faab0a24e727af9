"""`tilegemm.compile`."""

import hashlib
import re
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakSet, WeakValueDictionary

import tilegemm

from . import _tuning_file
from ._backend import Backend, find_backend, get_jax_side
from ._device import DEFAULT_ARCH, Device, find_current_gpu
from ._kernel_plan import KernelPlan, Overlaps, encode_scalar, name_argument
from ._library import Error
from ._plans import Plans
from ._program import Artifact, Program, find_setting
from ._simulator import get_entered_simulator
from ._views import Shape, View, find_dtypes

# How the simulator names an instruction that has no line info.
_PTX_LINE = re.compile(r" in kernel '.*\bline \d+ \(", re.DOTALL)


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
        self._plans: Plans[KernelPlan] = Plans()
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
            side: Any = tilegemm.torch
            results = side._kernel_ops.call_kernel(self, arguments)
        elif side := get_jax_side(arguments[self._first_array]):
            results = side.call_kernel(self, arguments)
        else:
            results = self._call(arguments)
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def _call(self, arguments: Sequence[Any]) -> list[Any]:
        """Autograd and tracers see nothing of it."""
        first = self._first_array or 0
        backend = find_backend(name_argument(first), arguments[first], self._forced_arch, arguments)
        if backend.has_bfloat16(arguments):
            return self._run(backend, arguments)
        return self._run_through_float32(backend, arguments)

    def _find_result_shapes(self, arguments: Sequence[Any]) -> list[Shape]:
        """`arguments` has a shape for each array."""
        operands: list[View | int] = []
        for index, parameter in enumerate(self._signature.arguments):
            if parameter.is_scalar:
                operands.append(encode_scalar(name_argument(index), parameter, arguments[index]))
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
                backend.view(
                    name_argument(index), arguments[index], written=parameters[index].written
                )
            addresses = {index: backend.address(arguments[index]) for index in arrays}
            Overlaps.measure(backend, parameters, arguments).check_apart(addresses)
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
                values[index] = encode_scalar(name_argument(index), parameter, arguments[index])
                words.append(values[index])
        description, addresses = backend.describe(values)
        key = (backend, *words, *description)
        plan = self._plans.find(key)
        if plan is None:
            plan = KernelPlan.make(backend, self._get_program(backend.device), values)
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
                KernelPlan.make(backend, program, values).run(values, addresses)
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
