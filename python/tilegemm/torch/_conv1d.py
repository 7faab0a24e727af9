"""GPT-2's layer. Importing this imports `transformers`."""

from typing import Any

from transformers import pytorch_utils

from .._functions import matmul
from ._layers import allows_tf32, can_multiply


class Conv1D(pytorch_utils.Conv1D):  # type: ignore[misc]
    """A `Conv1D` of `transformers` that multiplies with tilegemm."""

    __module__ = "tilegemm.torch"

    def forward(self, x: Any) -> Any:
        weight = self.weight
        if not can_multiply(x, weight):
            return super().forward(x)
        return matmul(x, weight, bias=self.bias, allow_tf32=allows_tf32(weight))
