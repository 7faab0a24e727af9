"""The arguments of `matmul` and `linear`, and all checks of them."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

from . import _tuning_file
from ._backend import Backend, find_backend
from ._library import Error, encode
from ._product import MAX_SIZE, Product, get_result_shape
from ._program import Call, find_setting, get_program
from ._selection import Selection
from ._source import ACTIVATIONS, write_source
from ._tuning_file import TuningFile
from ._views import Shape, View

FLOATS = ("float16", "bfloat16", "float32")
FP8 = ("float8_e4m3fn", "float8_e5m2")
_BYTES = ("int8", "uint8")
_FACTORS = (*FLOATS, "float64", *FP8, *_BYTES)


class Arguments(NamedTuple):
    """The operands, in the order of the kernel's arguments, and then the options."""

    a: Any
    b: Any
    scale_a: Any = None
    scale_b: Any = None
    bias: Any = None
    out: Any = None
    activation: str | None = None
    out_dtype: Any = None
    allow_tf32: bool = False
    config: str | None = None
    # If so, `b` is a weight, which is transposed.
    is_linear: bool = False


NUM_INPUTS, NUM_OPERANDS = 5, 6
_NAMES = ("a", "b", "scale_a", "scale_b", "bias", "out")
_LINEAR_NAMES = ("input", "weight", *_NAMES[2:])


def name_operands(arguments: Arguments) -> tuple[str, ...]:
    """As the caller knows them."""
    return _LINEAR_NAMES if arguments.is_linear else _NAMES


def check_options(activation: object, config: object) -> None:
    encode("config", config)
    if activation not in (None, *ACTIVATIONS):
        raise ValueError(
            f"activation must be None or one of {', '.join(ACTIVATIONS)}, not {activation!r}"
        )


def check_dtype(name: str, dtype: object, allowed: tuple[str, ...]) -> None:
    if dtype not in allowed:
        raise TypeError(f"{name} must be {', '.join(allowed[:-1])} or {allowed[-1]}, not {dtype}")


def check_size(name: str, view: View) -> None:
    if (size := max(view.shape, default=0)) > MAX_SIZE:
        raise ValueError(f"{name} has a size of {size}, but the limit is {MAX_SIZE}")


def list_result_dtypes(arguments: Arguments, dtypes: Sequence[str | None]) -> tuple[str, ...]:
    """The default is first. `dtypes` has that of each input that is an array, and else None."""
    names, (a, b) = name_operands(arguments), dtypes[:2]
    check_dtype(names[0], a, _FACTORS)
    check_dtype(names[1], b, _FACTORS)
    if a != b and {a, b} not in (set(FP8), set(_BYTES)):
        raise TypeError(f"{names[0]} is {a}, but {names[1]} is {b}; convert one")
    exact = arguments.activation in (None, "relu")
    for index in range(2, NUM_INPUTS):
        if dtypes[index]:
            is_integer_bias = names[index] == "bias" and a in _BYTES
            allowed = FLOATS + ("float64",) * (a == "float64") + ("int32",) * is_integer_bias
            check_dtype(names[index], dtypes[index], allowed)
        exact &= arguments[index] is None or dtypes[index] == "int32"

    if a in _BYTES:
        defaults = ("int32", "float32") if exact else ("float32",)
    else:
        defaults = ("bfloat16" if a in FP8 else str(a),)
    return tuple(dict.fromkeys(defaults + FLOATS + FP8))


def find_result_shape(arguments: Arguments, a: Shape, b: Shape) -> Shape:
    """The sizes may be PyTorch's symbols."""
    if not arguments.is_linear:
        return get_result_shape(a, b)
    if not a:
        raise ValueError("input must have at least one dimension")
    if len(b) != 2:
        raise ValueError(f"weight must have two dimensions, but has shape {b}")
    if a[-1] != b[1]:
        raise ValueError(
            f"input of shape {a} has {a[-1]} features, but weight of shape {b} takes {b[1]}"
        )
    return (*a[:-1], b[0])


def view_result(
    backend: Backend, arguments: Arguments, shape: Shape, dtypes: tuple[str, ...]
) -> View:
    dtype, given = None, arguments.out_dtype
    if given is not None:
        dtype = backend.name_dtype(given)
        check_dtype("out_dtype", dtype or f"{given!r}; it is a dtype of a's library", dtypes)
    if arguments.out is None:
        return View.packed(dtype or dtypes[0], shape)

    view = backend.view("out", arguments.out, written=True)
    check_dtype("out", view.dtype, dtypes)
    if dtype not in (None, view.dtype):
        raise TypeError(f"out is {view.dtype}, but out_dtype is {dtype}")
    if view.shape != shape:
        raise ValueError(f"out has shape {view.shape}, but the result has shape {shape}")
    if view.may_overlap_itself():
        raise ValueError(f"out may overlap itself: its strides are {view.strides} elements")
    return view


class Planner:
    """From a product to its config and its call."""

    product: Product

    def __init__(self, backend: Backend, config: str | None) -> None:
        self.backend = backend
        is_forced = find_setting(config, "arch")
        self._arch = None if is_forced else backend.device.arch
        self._config = config if is_forced else backend.device.add_settings(config)

    @property
    def selection(self) -> Selection:
        return Selection(self.product, self._arch, self._config)

    def rank_configs(self, limit: int) -> list[str]:
        """By the cost model alone. The first is what a call takes if it is not tuned."""
        first = self._choose(None)
        others = self.selection.list_configs(limit) if limit > 1 else []
        return list(dict.fromkeys([first, *others]))[:limit]

    def _choose(self, tuning: TuningFile | None) -> str:
        try:
            return self.selection.choose_config(tuning.path if tuning else None)
        except Error as error:
            culprit = f"config '{self._config or ''}'" + (f" with {tuning.path}" if tuning else "")
            raise Error(f"{culprit} cannot be used: {error}") from None

    def choose_config(self) -> str:
        return self._choose(_tuning_file.in_use)

    def make_call(self, config: str) -> Call:
        program = get_program(write_source(self.product).encode(), config=config)
        operands = [view or 0 for view in self.product.given.values()]
        return Call(program, self.backend.device, operands)


class Request(Planner):
    """A call, checked but not yet compiled. It is made like `Arguments`.

    The `backend` is by default that of the first array.
    """

    def __init__(self, *operands: Any, backend: Backend | None = None, **options: Any) -> None:
        arguments = Arguments(*operands, **options)
        check_options(arguments.activation, arguments.config)
        names, config = name_operands(arguments), arguments.config
        forced_arch = find_setting(config, "arch")
        backend = backend or find_backend(names[0], arguments.a, forced_arch, arguments)
        super().__init__(backend, config)

        a, b = backend.view(names[0], arguments.a), backend.view(names[1], arguments.b)
        self.factors = [a, b]
        # Of the inputs that are given, by their position. None is a number.
        self.inputs: dict[int, View | None] = {0: a, 1: b}
        for index in range(2, NUM_INPUTS):
            if isinstance(arguments[index], Real):
                self.inputs[index] = None
            elif arguments[index] is not None:
                self.inputs[index] = backend.view(names[index], arguments[index])
        dtypes = [view and view.dtype for view in map(self.inputs.get, range(NUM_INPUTS))]
        result_dtypes = list_result_dtypes(arguments, dtypes)
        for name, view in zip(names, self.factors, strict=False):
            check_size(name, view)
        shape = find_result_shape(arguments, a.shape, b.shape)
        self.result = view_result(backend, arguments, shape, result_dtypes)

        views = {_NAMES[index]: view for index, view in self.inputs.items()}
        if arguments.is_linear:
            views["b"] = b.transpose()
        self.product = Product.simplify({**views, "out": self.result}, arguments.activation)

        if arguments.allow_tf32 and a.dtype == "float32" and not find_setting(config, "precision"):
            self._config = f"{self._config or ''} precision=tf32"
