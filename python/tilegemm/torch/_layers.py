"""Layers that multiply with tilegemm where they can, and as before where they cannot."""

import sys
from typing import Any, TypeVar

import torch

from .._request import FLOATS
from .._simulator import get_entered_simulator
from ._backend import DTYPES
from ._ops import call, is_transformed, try_replay

_DTYPES = tuple(DTYPES[name] for name in FLOATS)

Model = TypeVar("Model")


def _is_simulating() -> bool:
    return get_entered_simulator() is not None


def _allows_tf32() -> bool:
    matmul = torch.backends.cuda.matmul
    # Reading the older setting is an error once the newer has been used.
    precision = getattr(matmul, "fp32_precision", None)
    return bool(precision == "tf32" if precision else matmul.allow_tf32)


# What torch.compiler.assume_constant_result does, without the seconds of importing the compiler.
for _function in (_is_simulating, _allows_tf32):
    _function.__dict__["_dynamo_marked_constant"] = True


def _is_dense(tensor: Any) -> bool:
    """Sharded and quantised tensors wrap others, and have products of their own."""
    is_wrapper = hasattr(tensor, "__tensor_flatten__")
    return tensor.layout is torch.strided and not (tensor.is_nested or is_wrapper)


def _can_multiply(input: Any, weight: Any) -> bool:
    return (
        (weight.is_cuda or (weight.is_cpu and _is_simulating()))
        and _is_dense(input)
        and _is_dense(weight)
        and not is_transformed()
    )


def apply_layer(layer: Any, input: Any, is_linear: bool) -> Any:
    """None for what tilegemm does not take."""
    weight = layer.weight
    dtype = weight.dtype
    if not isinstance(input, torch.Tensor) or dtype not in _DTYPES:
        return None
    tf32 = dtype is torch.float32 and _allows_tf32()
    fields = (input, weight, None, None, layer.bias, None, None, None, tf32, None, is_linear)
    result = try_replay(fields)
    return call(fields) if result is None and _can_multiply(input, weight) else result


class Linear(torch.nn.Linear):  # type: ignore[misc]
    """A `torch.nn.Linear` that multiplies with tilegemm."""

    __module__ = "tilegemm.torch"

    def forward(self, input: Any) -> Any:
        result = apply_layer(self, input, is_linear=True)
        return super().forward(input) if result is None else result


def convert(model: Model) -> Model:
    """Makes the `torch.nn.Linear` and GPT-2 `Conv1D` layers of `model` multiply with tilegemm.

    Each layer stays the same object with the same parameters, and only its class changes. Layers of
    a subclass are left alone, since they may compute something else. It returns `model`.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    classes: dict[type, type] = {torch.nn.Linear: Linear}
    if "transformers.pytorch_utils" in sys.modules:
        from ._conv1d import Conv1D

        classes[Conv1D.__bases__[0]] = Conv1D
    for module in model.modules():
        if type(module) in classes:
            module.__class__ = classes[type(module)]
    return model
