"""`tilegemm.moe`. torch.compile traces all of this file."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .._formats import TENSOR_NAMES, Packed
from .._product import MAX_SIZE
from .._request import FLOATS, check_dtype
from .._routing import MAX_CHOICES
from .._special import Options
from ._autocast import autocast, get_cast_dtype
from ._backend import check_device, check_tensor, name_dtype
from ._dispatch import needs_gradient
from ._routing_ops import combine, expert_linear, route
from ._special_ops import ACTIVATIONS, call_grouped, multiply_packed, prepare_packed


class Experts(NamedTuple):
    """One projection of all experts. The shape is E x out_features x in_features."""

    shape: tuple[int, ...]
    # A dense weight is the only one, as "codes".
    tensors: dict[str, Any]
    packing: str | None = None
    bias: Any = None

    @staticmethod
    def of(name: str, weight: Any, bias: Any = None) -> "Experts":
        if isinstance(weight, Packed):
            packed: Any = weight
            return Experts(tuple(packed.shape), packed.tensors, packed.packing.encode(), bias)
        check_tensor(name, weight)
        return Experts(tuple(weight.shape), {"codes": weight}, None, bias)

    def multiply(self, rows: Any, ends: Any) -> Any:
        if self.packing:
            values = (self.tensors, self.packing, self.bias, ends)
            return multiply_packed(rows, *values, Options(), None)
        operands = {"a": rows, "b": self.tensors["codes"].mT, "ends": ends, "bias": self.bias}
        return call_grouped(operands, Options(), None)

    def multiply_tokens(self, x: Any, tokens: Any, ends: Any, gate: str | None) -> Any:
        if self.packing:
            x, tensors = prepare_packed(x, self.tensors)
        else:
            tensors = [autocast(self.tensors["codes"])]
        return expert_linear(x, tokens, ends, tensors, self.bias, self.packing, gate)

    def can_pick(self, x: Any) -> bool:
        """Whether a product can read its rows from x. Those of block fp8 are quantised first."""
        values = (x, self.bias, *(self.tensors.get(name) for name in TENSOR_NAMES))
        is_trained = any(needs_gradient(value) for value in values)
        return not (is_trained or (self.packing or "").startswith("fp8_block"))


def _check(x: Any, first: Experts, down: Experts, choices: Any, weights: Any) -> None:
    named = {"x": x, "experts": choices, "weights": weights}
    for name, tensor in named.items():
        check_tensor(name, tensor)
        if tensor.dim() != 2:
            raise ValueError(f"{name} must have two dimensions, not shape {tuple(tensor.shape)}")
    for name, own in (("gate_up", first), ("down", down)):
        named[name] = own.tensors["codes"]
        if len(own.shape) != 3 or not own.shape[0]:
            raise ValueError(f"{name} must be one matrix for each expert, not of shape {own.shape}")
        if not own.packing and (dtype := get_cast_dtype(named[name])) != get_cast_dtype(x):
            raise TypeError(f"x is {x.dtype}, but {name} is {dtype}; convert one")
    for name, tensor in named.items():
        check_device(name, tensor, x.device)
    check_dtype("x", name_dtype(x.dtype), FLOATS)
    check_dtype("weights", name_dtype(weights.dtype), FLOATS)
    if choices.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"experts must be int32 or int64, not {choices.dtype}")
    if choices.shape != weights.shape or choices.shape[0] != x.shape[0]:
        raise ValueError(
            f"experts and weights must both be {x.shape[0]} x top, a row for each token, "
            f"but have shapes {tuple(choices.shape)} and {tuple(weights.shape)}"
        )
    if not 0 < choices.shape[1] <= MAX_CHOICES or choices.numel() > MAX_SIZE:
        raise ValueError(
            f"a token can choose 1 to {MAX_CHOICES} experts, and all of them {MAX_SIZE}, "
            f"but experts has shape {tuple(choices.shape)}"
        )
    if first.shape[2] != x.shape[1] or first.shape[0] != down.shape[0]:
        raise ValueError(
            f"gate_up must take {x.shape[1]} features and have as many experts as down, "
            f"but they have shapes {first.shape} and {down.shape}"
        )


def run_layer(
    x: Any, first: Experts, down: Experts, routing: tuple[Any, Any], gate: str | Callable[..., Any]
) -> Any:
    """`gate` is the activation of a gated unit, or any function between the two products."""
    choices, weights = routing
    _check(x, first, down, choices, weights)
    if isinstance(gate, str) and first.shape[1] != 2 * down.shape[2]:
        raise ValueError(
            f"gate_up must have twice as many rows as down has columns, "
            f"but they have shapes {first.shape} and {down.shape}"
        )
    x = autocast(x)
    ends, rows, tokens = route(choices, first.shape[0])
    fused = None
    if first.can_pick(x):
        fused = gate if isinstance(gate, str) else None
        hidden = first.multiply_tokens(x, tokens, ends, fused)
    else:
        ones = torch.ones_like(tokens, dtype=torch.float32)
        hidden = first.multiply(combine(x, tokens[:, None], ones[:, None], rows), ends)
    if not isinstance(gate, str):
        hidden = gate(hidden).to(x.dtype)
    elif not fused:
        width = down.shape[2]
        hidden = ACTIVATIONS[gate](hidden[:, :width]) * hidden[:, width:]
    return combine(down.multiply(hidden, ends), rows, weights, tokens[:, None])


def moe(
    x: Any, gate_up: Any, down: Any, experts: Any, weights: Any, *, activation: str = "silu"
) -> Any:
    """A layer of gated experts: for each token, the weighted sum of its experts' results.

    The host never reads `experts`, and the same call gives the same bits.

    Args:
        x: a PyTorch tensor of T x H.
        gate_up: E x 2I x H, the gate's rows first. It may be a `PackedWeight`.
        down: E x H x I. It may be a `PackedWeight`.
        experts: T x top, int32 or int64. One that is negative, or E or more, is skipped.
        weights: T x top.
        activation: the gate's: "silu", "relu", "gelu" or "gelu_tanh".
    """
    if not isinstance(activation, str) or activation not in ACTIVATIONS:
        raise ValueError(f"activation must be one of {', '.join(ACTIVATIONS)}, not {activation!r}")
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"x must be a PyTorch tensor, not {type(x).__name__}")
    both = Experts.of("gate_up", gate_up), Experts.of("down", down)
    return run_layer(x, *both, (experts, weights), activation)
