"""Matrix products for NVIDIA GPUs, compiled from MLIR. docs/python.md is the manual.

The arrays of PyTorch, CuPy and JAX run on their GPU, and NumPy's in the simulator.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._functions import grouped_matmul, linear, matmul
from ._kernel import Kernel, compile
from ._library import Error
from ._simulator import Simulator
from ._tune import tune
from ._tuning_file import use_tuning

if TYPE_CHECKING:
    from .torch._moe import moe as moe
    from .torch._rounding import quantize as quantize
    from .torch._weights import PackedWeight as PackedWeight

__all__ = [
    "Error",
    "Kernel",
    "Simulator",
    "compile",
    "grouped_matmul",
    "linear",
    "matmul",
    "tune",
    "use_tuning",
]

# These import PyTorch, so they wait until they are named.
_MODULES = {"PackedWeight": ".torch._weights", "moe": ".torch._moe", "quantize": ".torch._rounding"}


def __getattr__(name: str) -> Any:
    if name == "torch":
        return import_module(".torch", __name__)
    if name in _MODULES:
        return getattr(import_module(_MODULES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
