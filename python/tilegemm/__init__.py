"""Matrix products for NVIDIA GPUs, compiled from MLIR. docs/python.md is the manual.

The arrays of PyTorch, CuPy and JAX run on their GPU, and NumPy's in the simulator.
"""

from importlib import import_module
from typing import Any

from ._functions import linear, matmul
from ._kernel import Kernel, compile
from ._library import Error
from ._simulator import Simulator
from ._tune import tune
from ._tuning_file import use_tuning

__all__ = ["Error", "Kernel", "Simulator", "compile", "linear", "matmul", "tune", "use_tuning"]


def __getattr__(name: str) -> Any:
    """`tilegemm.torch` imports PyTorch, so it waits until it is named."""
    if name == "torch":
        return import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
