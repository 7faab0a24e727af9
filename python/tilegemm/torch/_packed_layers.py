"""`tilegemm.torch.quantize`, and the layers that it leaves."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._formats import TENSOR_NAMES
from .._progress import show_progress
from .._special import Options
from . import _rounding
from ._layers import Linear, Model, change_class, find_conv1d_classes
from ._special_ops import apply_weight
from ._weights import HEADER, PackedWeight, check_group

EXPERTS_IMPLEMENTATION = "tilegemm"
_BUFFERS = (*TENSOR_NAMES, "order")


class PackedStore(torch.nn.Module):  # type: ignore[misc]
    """A packed weight as a module's buffers, so that it moves and is saved with its model."""

    __module__ = "tilegemm.torch"

    def __init__(self, weight: PackedWeight) -> None:
        super().__init__()
        self.put(weight)

    def put(self, weight: PackedWeight) -> None:
        self.shape, self.packing = tuple(weight.shape), weight.packing.encode()
        self._form = (weight.format, self.shape, weight.dtype, weight.group)
        for name in _BUFFERS:
            self.register_buffer(name, weight.tensors.get(name))

    def get_tensors(self) -> dict[str, Any]:
        return {name: x for name in _BUFFERS if (x := getattr(self, name)) is not None}

    def get(self) -> PackedWeight:
        return PackedWeight(*self._form, self.get_tensors())

    def extra_repr(self) -> str:
        return repr(self.get())

    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> Any:
        """A model's `half()` must not take fp8 codes for numbers to convert."""
        weight = self.get()
        dtype = fn(torch.empty(0, dtype=weight.dtype, device=weight.device)).dtype
        weight = weight.to(dtype)
        weight.tensors = {
            name: fn(x.view(torch.uint8)).view(x.dtype) for name, x in weight.tensors.items()
        }
        self.put(weight)
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination.update({prefix + name: x for name, x in self.get().state_dict().items()})

    def _load_from_state_dict(self, state: Any, prefix: str, *reports: Any) -> None:
        """It takes whatever format was saved."""
        *_, missing, _, errors = reports
        own = {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}
        if not own:
            missing.append(prefix + HEADER)
            return
        try:
            weight = PackedWeight.from_state_dict(own)
            if weight.shape != self.shape:
                raise ValueError(f"it has shape {tuple(weight.shape)}, and not {self.shape}")
        except ValueError as error:
            errors.append(f"{prefix[:-1]} cannot be loaded: {error}")
            return
        device = weight.device if self.codes.is_meta else self.codes.device
        weight.tensors = {name: x.to(device, copy=True) for name, x in weight.tensors.items()}
        self.put(weight)


class PackedLinear(torch.nn.Linear):  # type: ignore[misc]
    """A linear layer whose `weight` is a `PackedWeight`. Only its bias can be trained."""

    __module__ = "tilegemm.torch"

    def __init__(self, weight: PackedWeight, bias: Any = None) -> None:
        torch.nn.Module.__init__(self)
        self.register_parameter("bias", None if bias is None else torch.nn.Parameter(bias))
        self.adopt(weight)

    def adopt(self, weight: PackedWeight) -> None:
        self.out_features, self.in_features = weight.shape
        self.packed = PackedStore(weight)

    @property
    def weight(self) -> PackedWeight:
        return self.packed.get()

    def forward(self, input: Any) -> Any:
        store = self.packed
        return apply_weight(
            input, store.get_tensors(), store.shape, store.packing, self.bias, Options()
        )


def _is_skipped(name: str, skip: Iterable[str]) -> bool:
    return any(f".{part}." in f".{name}." for part in skip)


def _list_projections(module: Any) -> list[str]:
    """The names of the stacks of weights, if `module` has the experts of a `transformers` model."""
    if not all(hasattr(module, name) for name in ("has_gate", "is_transposed", "config")):
        return []
    names = ["gate_up_proj" if module.has_gate else "up_proj", "down_proj"]
    return [name for name in names if name in module._parameters]


def quantize(
    model: Model,
    format: str,
    *,
    group: int | None = None,
    skip: Iterable[str] = ("lm_head",),
    progress: bool = True,
) -> Model:
    """Packs the weights of `model`'s linear layers in place, and returns it.

    Each layer stays the same object, and becomes a `PackedLinear`. Layers of other subclasses are
    left alone, since they may compute something else. The experts of a `transformers` model are
    packed too, and then run here. Nothing changes if a layer cannot be packed.

    Args:
        format, group: as for `tilegemm.quantize`.
        skip: the modules to leave, with all in them, each by one or more parts of its name.
        progress: whether to draw a progress bar on standard error.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    check_group(format, group, -1)
    skip = [skip] if isinstance(skip, str) else list(skip)
    conv1d = find_conv1d_classes()
    transposed = [*conv1d, *conv1d.values()]
    weights: list[tuple[str, Any, str]] = []
    for name, module in model.named_modules():
        is_linear = type(module) in (torch.nn.Linear, Linear, *transposed)
        if not _is_skipped(name, skip):
            keys = ["weight"] if is_linear else _list_projections(module)
            weights += [(name, module, key) for key in keys]
    for name, layer, key in weights:
        if type(layer._parameters.get(key)) is not torch.nn.Parameter:
            raise TypeError(f"{name}.{key} is no plain parameter; add '{name}' to skip")
        try:
            _rounding.check_weight(getattr(layer, key))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}.{key}{str(error).removeprefix('weight')}") from None

    for _, layer, key in show_progress("quantizing", weights, len(weights), progress):
        weight = getattr(layer, key)
        is_transposed = type(layer) in transposed if key == "weight" else layer.is_transposed
        packed = _rounding.quantize(weight.mT if is_transposed else weight, format, group=group)
        delattr(layer, key)
        if key == "weight":
            change_class(layer, PackedLinear)
            layer.adopt(packed)
        else:
            setattr(layer, key, PackedStore(packed))
            layer.config._experts_implementation = EXPERTS_IMPLEMENTATION
    return model
