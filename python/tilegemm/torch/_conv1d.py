"""GPT-2's layer. Importing this imports `transformers`."""

from typing import Any

from transformers import pytorch_utils

from ._layers import apply_layer


class Conv1D(pytorch_utils.Conv1D):  # type: ignore[misc]
    """A `Conv1D` of `transformers` that multiplies with tilegemm."""

    __module__ = "tilegemm.torch"

    def forward(self, x: Any) -> Any:
        result = apply_layer(self, x, is_linear=False)
        return super().forward(x) if result is None else result
