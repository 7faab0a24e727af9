"""tilegemm in PyTorch's models. docs/pytorch.md is the manual.

Importing it defines the custom ops, which an exported program needs before it is loaded.
"""

from . import _experts, _kernel_ops, _ops, _special_ops  # noqa: F401
from ._aten import disable, enable
from ._layers import Linear, convert
from ._packed_layers import PackedLinear, quantize
from ._packed_layers import PackedStore as PackedStore
from ._report import report

__all__ = ["Linear", "PackedLinear", "convert", "disable", "enable", "quantize", "report"]


def __getattr__(name: str) -> type:
    """`Conv1D` imports `transformers`, so it waits until it is named, as a pickle does."""
    if name == "Conv1D":
        from ._conv1d import Conv1D

        return Conv1D
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
