"""Autocast: as a rule of the dense ops, and for the functions that call the others."""

from typing import Any

import torch

from ._backend import FLOAT_DTYPES
from ._dispatch import hide_from_compiler, is_plain, without_autocast


def get_cast_dtype(factor: Any) -> Any:
    """Its type under autocast, if that is on."""
    kind = factor.device.type
    is_float = factor.dtype in FLOAT_DTYPES
    is_cast = is_float and kind in ("cuda", "cpu") and torch.is_autocast_enabled(kind)
    return torch.get_autocast_dtype(kind) if is_cast else factor.dtype


def autocast(factor: Any) -> Any:
    dtype = get_cast_dtype(factor)
    return factor if dtype == factor.dtype else factor.to(dtype)


def _get_cached_copy(weight: Any) -> Any:
    """The copy that all of PyTorch's ops share until autocast ends.

    Python cannot ask for it, so this has an empty product convert the weight and save it.
    """
    no_rows = weight.new_empty((0, weight.shape[0]), requires_grad=True)
    saved: list[Any] = []
    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(saved.append, lambda x: x):
        torch.mm(no_rows, weight)
    return next(x for x in saved if x.numel())


def _narrow(factor: Any, dtype: Any, keyset: Any) -> Any:
    if factor.dtype is dtype or factor.dtype not in FLOAT_DTYPES:
        return factor
    is_weight = factor.requires_grad and factor.is_leaf and factor.dim() == 2 and factor.numel()
    if is_weight and is_plain(keyset) and not torch.is_inference_mode_enabled():
        return _get_cached_copy(factor)
    return factor.to(dtype)


@hide_from_compiler
def narrow_factors(op: Any, device_type: str, keyset: Any, a: Any, b: Any, *others: Any) -> Any:
    """The epilogue takes its inputs in any float type, so only the factors are converted."""
    dtype = torch.get_autocast_dtype(device_type)
    a, b = _narrow(a, dtype, keyset), _narrow(b, dtype, keyset)
    with without_autocast():
        return op(a, b, *others)
