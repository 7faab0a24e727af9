"""`tilegemm.quantize`: rounding to the nearest value of a format."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._formats import FORMATS
from .._quantizer import BLOCK
from .._views import VECTOR_BYTES
from ._backend import from_numpy
from ._codes import (
    E2M1,
    FP8,
    decode_e8m0,
    encode_e2m1,
    lay_out_side,
    pack_codes,
    pack_sparse,
    pad_to,
)
from ._weights import WEIGHT_DTYPES, PackedWeight, check_group

_LARGEST_FP8 = torch.finfo(FP8).max
_E8M0_BIAS = 127

# From N x groups x elements in float32, and the weight's type, to uint8 codes and their sides.
Rounding = Callable[[Any, Any], dict[str, Any]]


def _round_scales_up(scales: Any, dtype: Any) -> Any:
    """So no value lies past the last code. A group of zeros gets the least scale, and not 0."""
    rounded = scales.to(dtype)
    bits = rounded.view(torch.uint8 if dtype == FP8 else getattr(torch, f"int{8 * dtype.itemsize}"))
    return (bits + ((rounded.float() < scales) | (bits == 0))).view(dtype)


def _divide(groups: Any, scales: Any) -> Any:
    return groups / scales.float()[..., None]


def _round_to_integers(groups: Any, scales: Any, least: Any, most: Any) -> Any:
    numbers = _divide(groups, scales).round().clamp(least, most)
    overflows = (numbers * scales.float()[..., None]).to(scales.dtype).isinf()
    return numbers - numbers.sign() * overflows


def _round_int4(groups: Any, dtype: Any) -> dict[str, Any]:
    least, most = groups.amin(-1).clamp(max=0), groups.amax(-1).clamp(min=0)
    scales = _round_scales_up(((most.double() - least) / 15).float(), dtype)
    zeros = (-least / scales.float()).round().clamp(0, 15)[..., None]
    codes = _round_to_integers(groups, scales, -zeros, 15 - zeros) + zeros
    return {
        "codes": codes.to(torch.uint8),
        "scales": scales,
        "zeros": zeros[..., 0].to(torch.uint8),
    }


def _round_int8(groups: Any, dtype: Any) -> dict[str, Any]:
    scales = _round_scales_up(groups.abs().amax(-1) / 127, dtype)
    codes = _round_to_integers(groups, scales, -127, 127) + 128
    return {"codes": codes.to(torch.uint8), "scales": scales}


def _round_fp8(groups: Any, dtype: Any) -> dict[str, Any]:
    scales = _round_scales_up(groups.abs().amax(-1) / _LARGEST_FP8, dtype)
    numbers = _divide(groups, scales).clamp(-_LARGEST_FP8, _LARGEST_FP8).to(FP8)
    overflows = (numbers.float() * scales.float()[..., None]).to(dtype).isinf()
    return {"codes": numbers.view(torch.uint8) - overflows.to(torch.uint8), "scales": scales}


def _round_mxfp4(groups: Any, dtype: Any) -> dict[str, Any]:
    fraction, exponent = (groups.abs().amax(-1).double() / E2M1[-1]).frexp()
    powers = (exponent - (fraction == 0.5).int()).clamp(min=-_E8M0_BIAS)
    scales = (powers + _E8M0_BIAS).to(torch.uint8)
    numbers = _divide(groups, decode_e8m0(scales))
    codes = encode_e2m1(numbers)
    # Rounding up to 4 may pass the largest number of the type.
    is_top = (4 * decode_e8m0(scales)).to(dtype).isinf()[..., None]
    return {"codes": codes - (is_top & (codes & 7 > 5)).to(torch.uint8), "scales": scales}


def _round_nvfp4(groups: Any, _dtype: Any) -> dict[str, Any]:
    sizes = groups.abs().amax(-1) / E2M1[-1]
    multiplier = (sizes.amax() / _LARGEST_FP8).clamp(min=torch.finfo(torch.float32).tiny * 2**9)
    scales = _round_scales_up((sizes / multiplier).clamp(max=_LARGEST_FP8), FP8)
    codes = encode_e2m1(_divide(groups, scales.float() * multiplier))
    return {"codes": codes, "scales": scales, "multiplier": multiplier.expand(len(groups), 1)}


_ROUNDINGS: dict[str, Rounding] = {
    "int4": _round_int4,
    "int8": _round_int8,
    "fp8": _round_fp8,
    "mxfp4": _round_mxfp4,
    "nvfp4": _round_nvfp4,
}


def _round_blocks(matrix: Any) -> dict[str, Any]:
    rows, depth = matrix.shape
    padded = torch.nn.functional.pad(matrix.float(), (0, -depth % BLOCK, 0, -rows % BLOCK))
    blocks = padded.unflatten(1, (-1, BLOCK)).unflatten(0, (-1, BLOCK))
    scales = _round_scales_up(blocks.abs().amax((1, 3)) / _LARGEST_FP8, torch.float32)
    numbers = (blocks / scales[:, None, :, None]).clamp(-_LARGEST_FP8, _LARGEST_FP8)
    codes = numbers.view(padded.shape)[:rows, :depth].to(FP8)
    return {"codes": pad_to(codes, VECTOR_BYTES), "scales": scales}


def _round_matrix(matrix: Any, format: str, group: int) -> dict[str, Any]:
    if format == "2:4":
        return pack_sparse(matrix)
    if format == "fp8_block":
        return _round_blocks(matrix)
    depth = matrix.shape[1]
    size = min(group, depth) or depth
    sides = _ROUNDINGS[format](pad_to(matrix.float(), size).unflatten(1, (-1, size)), matrix.dtype)
    codes = pack_codes(sides.pop("codes").flatten(1)[:, :depth], FORMATS[format].bits)
    return {"codes": codes} | {name: lay_out_side(side) for name, side in sides.items()}


def check_weight(weight: Any) -> None:
    if not isinstance(weight, torch.Tensor) or weight.dtype not in WEIGHT_DTYPES:
        kind = getattr(weight, "dtype", type(weight).__name__)
        raise TypeError(f"weight must be a tensor of float16, bfloat16 or float32, not {kind}")
    if weight.dim() not in (2, 3) or not weight.numel():
        raise ValueError(f"weight must be N x K or G x N x K, not {tuple(weight.shape)}")
    if weight.is_meta:
        raise ValueError("weight is on the meta device, and has no values; load it first")
    if not weight.isfinite().all():
        raise ValueError("weight has an infinity or a NaN, which would spoil its whole group")


def quantize(weight: Any, format: str, *, group: int | None = None) -> PackedWeight:
    """Rounds a weight to the nearest values of a format, on its own device.

    Args:
        weight: N x K or G x N x K, of float16, bfloat16 or float32, from PyTorch or NumPy.
        format: "int4" with zero points, "int8", "fp8", "mxfp4", "nvfp4", "fp8_block", or "2:4",
            which keeps the two largest of each four.
        group: for the first three, how many elements of a row share a scale: a multiple of 16, or
            -1 for all. The default is 128 for "int4", and else the whole row.
    """
    weight = from_numpy(weight) if isinstance(weight, np.ndarray) else weight
    check_weight(weight)
    group = check_group(format, group, weight.shape[-1])

    if weight.dim() == 2:
        tensors = _round_matrix(weight.detach(), format, group)
    else:
        # One at a time, since the temporaries are several times as large.
        each = [_round_matrix(matrix, format, group) for matrix in weight.detach()]
        tensors = {name: torch.stack([own[name] for own in each]) for name in each[0]}
    return PackedWeight(format, weight.shape, weight.dtype, group, tensors)
