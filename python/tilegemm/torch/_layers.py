"""Layers that multiply with tilegemm where they can, and as before where they cannot."""

import sys
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack

from .._request import Arguments
from .._simulator import get_entered_simulator
from ._arguments import call
from ._backend import FLOAT_DTYPES
from ._settings import allows_tf32

# Any other subclass, such as a sharded or quantised tensor, may have a product of its own.
_PLAIN_TYPES = (Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)

Model = TypeVar("Model")


def _is_simulating() -> bool:
    return get_entered_simulator() is not None


def _is_exporting_to_onnx() -> bool:
    onnx = sys.modules.get("torch.onnx")
    return bool(onnx and onnx.is_in_onnx_export())


# What torch.compiler.assume_constant_result does, without the seconds of importing the compiler.
for _function in (_is_simulating, _is_exporting_to_onnx, allows_tf32):
    _function.__dict__["_dynamo_marked_constant"] = True


def _is_plain(tensor: Any) -> bool:
    return (
        type(tensor) in _PLAIN_TYPES
        and tensor.dtype in FLOAT_DTYPES
        and tensor.layout is torch.strided
        and not tensor.is_nested
    )


def _may_be_redefined() -> bool:
    """PyTorch's own function modes, such as `torch.device`, leave a product's meaning alone."""
    for mode in _get_current_function_mode_stack():
        if not type(mode).__module__.startswith(("torch.", "tilegemm.")):
            return True
    return False


def apply_layer(input: Any, weight: Any, bias: Any, is_linear: bool) -> Any:
    """None for what tilegemm does not take."""
    if (
        not (_is_plain(input) and _is_plain(weight) and (bias is None or _is_plain(bias)))
        or not (weight.is_cuda or (weight.is_cpu and _is_simulating()))
        or _may_be_redefined()
        or _is_exporting_to_onnx()
    ):
        return None
    tf32 = weight.dtype is torch.float32 and allows_tf32()
    return call(Arguments(input, weight, None, None, bias, None, None, None, tf32, None, is_linear))


class Linear(torch.nn.Linear):  # type: ignore[misc]
    """A `torch.nn.Linear` that multiplies with tilegemm."""

    __module__ = "tilegemm.torch"

    def forward(self, input: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if not torch.jit.is_scripting():
            result = apply_layer(input, weight, bias, is_linear=True)
            if result is not None:
                return result
        return functional.linear(input, weight, bias)


class _Redirection(TorchFunctionMode):  # type: ignore[misc]
    """Catches the product of the method that a layer had before its class changed."""

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = None
        if function is functional.linear and len(args) == 3:
            result = apply_layer(args[0], args[1], args[2], is_linear=True)
        elif function is torch.addmm and not kwargs and args[1].dim() == args[2].dim() == 2:
            result = apply_layer(args[1], args[2], args[0], is_linear=False)
        return function(*args, **(kwargs or {})) if result is None else result


def _call_redirected(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with _Redirection():
        return forward(*args, **kwargs)


def change_class(layer: Any, converted: type[Any]) -> None:
    """A wrapper of `forward` on the instance still holds the old class's method."""
    old = MethodType(type(layer).forward, layer)
    layer.__class__ = converted
    own = vars(layer)
    # accelerate's hooks keep it in an attribute, where it can be replaced.
    holders = [name for name, value in own.items() if type(value) is MethodType and value == old]
    own.update(dict.fromkeys(holders, MethodType(converted.forward, layer)))
    if "forward" in own and not holders:
        own["forward"] = partial(_call_redirected, own["forward"])


def find_conv1d_classes() -> dict[type, type]:
    """From GPT-2's layer to ours. Empty if no model can have one, which saves a slow import."""
    if "transformers.pytorch_utils" not in sys.modules:
        return {}
    from ._conv1d import Conv1D

    return {Conv1D.__bases__[0]: Conv1D}


def convert(model: Model) -> Model:
    """Makes the `torch.nn.Linear` and GPT-2 `Conv1D` layers of `model` multiply with tilegemm.

    Each layer stays the same object with the same parameters, and only its class changes. Layers of
    a subclass are left alone, since they may compute something else. It returns `model`.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    classes: dict[type, type] = {torch.nn.Linear: Linear, **find_conv1d_classes()}
    for module in model.modules():
        if type(module) in classes:
            change_class(module, classes[type(module)])
    return model
