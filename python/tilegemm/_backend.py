"""The little that the package needs of an array library."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from ._device import Device
from ._program import Call
from ._simulator import get_entered_simulator
from ._views import Bounds, View


class Backend(ABC):
    """Arrays of one library on one device. Two that are equal share their plans."""

    device: Device

    @abstractmethod
    def describe(self, operands: Sequence[Any]) -> tuple[list[object], list[Any]]:
        """Gives a key, and the operands but for None, with each array replaced by its address.

        Keys are equal if the arrays have the same views, and all else has the same types. Every
        call pays for this.
        """

    @abstractmethod
    def is_addressable(self, operand: Any) -> bool:
        """False for an array that a kernel can only use through a copy."""

    @abstractmethod
    def view(self, name: str, array: Any, *, written: bool = False) -> View:
        """Raises an error about `name` unless it is an array for this backend."""

    def get_bounds(self, array: Any) -> Bounds:
        """For an array that `view` takes, even if it is not addressable."""
        return 0, self.view("an array", array).span

    @abstractmethod
    def name_dtype(self, dtype: Any) -> str | None: ...

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def empty(self, view: View) -> Any:
        """`view` is packed and aligned."""

    @abstractmethod
    def run(self, call: Call, values: Sequence[int]) -> None:
        """`values` has an address for each array, and a word for each scalar."""

    def has_bfloat16(self, arguments: Sequence[Any]) -> bool:
        """Whether whoever passes `arguments` has a type for bfloat16."""
        return True

    def note_write(self, array: Any) -> None:
        """Tells the library, if it cares, that a kernel wrote to an array of the caller's."""
        return

    def copy(self, destination: Any, source: Any) -> None:
        destination[...] = source

    def empty_like(self, name: str, array: Any) -> Any:
        """It is packed and aligned."""
        view = self.view(name, array)
        return self.empty(View.packed(view.dtype, view.shape))

    def pack(self, name: str, array: Any) -> Any:
        """A packed and aligned copy."""
        packed = self.empty_like(name, array)
        self.copy(packed, array)
        return packed

    def make_addressable(self, name: str, operand: Any) -> Any:
        return operand if self.is_addressable(operand) else self.pack(name, operand)


def require_simulator(name: str, place: object) -> Device:
    """For an array of a GPU library that is in host memory, which is more often a mistake."""
    if simulator := get_entered_simulator():
        return simulator
    raise ValueError(f"{name} is on {place}; move it to a GPU, or enter a tilegemm.Simulator")


# Each library's type of array, and the module and function that find a backend for one.
_LIBRARIES = (
    ("torch", "Tensor", ".torch._backend", "find_torch_backend"),
    ("cupy", "ndarray", "._cupy", "find_cupy_backend"),
    (f"{__package__}._xla", "Buffer", "._xla", "find_xla_backend"),
    ("numpy", "ndarray", "._numpy", "find_numpy_backend"),
)

Finder = Callable[[str, Any, str | None, Sequence[Any]], Backend]
_finders: dict[type, Finder] = {}


def _import_finder(name: str, array: object) -> Finder:
    """Whoever has an array has imported its library, so no other is ever imported."""
    for library, kind, module, function in _LIBRARIES:
        if isinstance(array, getattr(sys.modules.get(library), kind, ())):
            finder: Finder = getattr(import_module(module, __package__), function)
            _finders[type(array)] = finder
            return finder
    raise TypeError(
        f"{name} must be an array of PyTorch, CuPy, JAX or NumPy, not {type(array).__name__}"
    )


def find_backend(name: str, array: object, arch: str | None, arguments: Sequence[Any]) -> Backend:
    """`array` is the first among `arguments`. `arch` is the target that the caller has forced."""
    finder = _finders.get(type(array)) or _import_finder(name, array)
    return finder(name, array, arch, arguments)


def get_jax_side(array: object) -> Any:
    """The module for JAX's arrays, if this is one. They reach a backend only through XLA."""
    if isinstance(array, getattr(sys.modules.get("jax"), "Array", ())):
        return import_module("._jax", __package__)
    return None
