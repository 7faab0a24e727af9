"""Other libraries' quantised layers, as their checkpoints hold them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from .._formats import FORMATS, count_groups
from .._quantizer import BLOCK
from .._views import VECTOR_BYTES, divide_up
from ._backend import from_numpy
from ._codes import FP8, lay_out_side, pack_codes, pack_sparse, pad_to, split_fields
from ._weights import WEIGHT_DTYPES, PackedWeight, check_group

_WORDS = (torch.int32,)
_INTEGERS = (torch.int32, torch.int64, torch.int16, torch.int8, torch.uint8)
# The nibble of an AWQ word that holds each of its eight columns.
_AWQ_NIBBLES = (0, 4, 1, 5, 2, 6, 3, 7)

Config = Mapping[str, Any]


class _Layer:
    """One layer's tensors, by the ends of their names."""

    def __init__(self, tensors: Mapping[str, Any]) -> None:
        if not isinstance(tensors, Mapping):
            raise TypeError(f"tensors must be a dict, not {type(tensors).__name__}")
        self._tensors = tensors

    def _find(self, suffix: str) -> list[str]:
        endings = (f".{suffix}", f"_{suffix}")
        return [name for name in self._tensors if name == suffix or name.endswith(endings)]

    def has(self, suffix: str) -> bool:
        return any(self._tensors[name] is not None for name in self._find(suffix))

    def get(self, suffix: str, dtypes: tuple[Any, ...], *shapes: tuple[int | None, ...]) -> Any:
        """It has one of `shapes`, if any is given. None stands for any size."""
        names = self._find(suffix)
        if not names:
            raise ValueError(f"the tensor '{suffix}' is missing; there are {sorted(self._tensors)}")
        if len(names) > 1:
            raise ValueError(f"both '{names[0]}' and '{names[1]}' are given; pass one layer")
        tensor = self._tensors[names[0]]
        tensor = from_numpy(tensor) if isinstance(tensor, np.ndarray) else tensor
        if getattr(tensor, "dtype", None) not in dtypes:
            kind = getattr(tensor, "dtype", type(tensor).__name__)
            raise TypeError(f"the tensor '{names[0]}' must be {dtypes[0]}, not {kind}")

        def fits(shape: tuple[int | None, ...]) -> bool:
            sizes = zip(shape, tensor.shape, strict=False)
            return len(shape) == tensor.dim() and all(size in (None, own) for size, own in sizes)

        if not tensor.numel() or (shapes and not any(map(fits, shapes))):
            wanted = " x ".join(str(size or "any") for size in shapes[0]) if shapes else "elements"
            raise ValueError(
                f"the tensor '{names[0]}' must have {wanted}, but has shape {tuple(tensor.shape)}"
            )
        return tensor.detach()


def _read_bits(config: Config, *keys: str) -> int:
    bits = next((config[key] for key in keys if key in config), None)
    if bits not in (4, 8):
        raise ValueError(
            f"quantization_config has {keys[0]} = {bits}, but only 4 and 8 can be read"
        )
    return int(bits)


def _find_order(layer: _Layer, suffix: str, depth: int, group: int) -> Any:
    """The order of the columns that brings each group's together, unless they are so."""
    if not layer.has(suffix):
        return None
    groups = layer.get(suffix, _INTEGERS, (depth,)).long()
    in_order = torch.arange(depth, device=groups.device) // (group or depth)
    # compressed-tensors leaves -1 where there is no order.
    if torch.equal(groups, in_order) or (groups == -1).all():
        return None
    found, order = groups.sort(stable=True)
    if not torch.equal(found, in_order):
        raise ValueError(f"the tensor '{suffix}' does not give each group {group or depth} columns")
    return order.int()


def _assemble(format: str, group: int, codes: Any, order: Any = None, **sides: Any) -> PackedWeight:
    """`codes` are N x K as uint8, and `sides` N x groups."""
    stored = codes if order is None else codes[..., order]
    tensors = {"codes": pack_codes(stored, FORMATS[format].bits)}
    zeros = sides.get("zeros")
    if zeros is None or (zeros == 2 ** (FORMATS[format].bits - 1)).all():
        sides.pop("zeros", None)
    tensors |= {name: lay_out_side(side) for name, side in sides.items()}
    tensors |= {} if order is None else {"order": order}
    dtype = sides["scales"].dtype if sides["scales"].dtype in WEIGHT_DTYPES else torch.bfloat16
    return PackedWeight(format, codes.shape, dtype, group, tensors)


def _read_gptq(layer: _Layer, config: Config) -> PackedWeight:
    bits = _read_bits(config, "bits")
    version = config.get("checkpoint_format") or config.get("format")
    if version not in (None, "gptq", "gptq_v2"):
        raise ValueError(f"GPTQ's format {version!r} cannot be read; only gptq and gptq_v2 can")
    codes = split_fields(layer.get("qweight", _WORDS, (None, None)).mT, bits)
    rows, depth = codes.shape
    group = check_group(f"int{bits}", config.get("group_size", -1), depth)
    count = count_groups(depth, group)
    words = layer.get("qzeros", _WORDS, (count, divide_up(rows * bits, 32)))
    if version == "gptq_v2":
        zeros = split_fields(words, bits)
    elif "gptqmodel" in str((config.get("meta") or {}).get("quantizer")):
        # It takes the ones from whole words, so a zero point of 0 borrows from its neighbour.
        zeros = split_fields(words + (2**32 - 1) // (2**bits - 1), bits)
    else:
        zeros = (split_fields(words, bits) + 1) & (2**bits - 1)
    scales = layer.get("scales", WEIGHT_DTYPES, (count, rows))
    order = _find_order(layer, "g_idx", depth, group)
    return _assemble(f"int{bits}", group, codes, order, scales=scales.mT, zeros=zeros[:, :rows].mT)


def _read_awq(layer: _Layer, config: Config) -> PackedWeight:
    version = str(config.get("version") or config.get("format") or "gemm")
    if _read_bits(config, "bits", "w_bit") != 4 or not version.lower().endswith("gemm"):
        raise ValueError("AWQ can be read only with bits = 4 and version = 'gemm'")

    def unpack(words: Any) -> Any:
        return split_fields(words, 4).unflatten(1, (-1, 8))[..., _AWQ_NIBBLES].flatten(1).mT

    codes = unpack(layer.get("qweight", _WORDS, (None, None)))
    rows, depth = codes.shape
    group = check_group("int4", config.get("group_size", config.get("q_group_size")), depth)
    count = count_groups(depth, group)
    zeros = unpack(layer.get("qzeros", _WORDS, (count, rows // 8)))
    scales = layer.get("scales", WEIGHT_DTYPES, (count, rows)).mT
    return _assemble("int4", group, codes, scales=scales, zeros=zeros)


def _read_mxfp4(layer: _Layer, _config: Config) -> PackedWeight:
    blocks = layer.get("blocks", (torch.uint8,), (None, None, None, 16), (None, None, 16))
    scales = layer.get("scales", (torch.uint8,), tuple(blocks.shape[:-1]))
    return _assemble("mxfp4", 32, split_fields(blocks.flatten(-2), 4), scales=scales)


def _read_fp4(layer: _Layer, format: str, suffix: str, **whole: str) -> PackedWeight:
    """`whole` has the suffix of the multiplier or divisor of all scales."""
    codes = split_fields(layer.get(suffix, (torch.uint8,), (None, None)), 4)
    group = FORMATS[format].group
    rows, depth = codes.shape
    dtypes = (FP8,) if format == "nvfp4" else (torch.uint8, torch.float8_e8m0fnu)
    scales = layer.get("weight_scale", dtypes, (rows, count_groups(depth, group)))
    sides = {
        name: layer.get(own, WEIGHT_DTYPES, (), (1,)).float().expand(rows, 1)
        for name, own in whole.items()
    }
    return _assemble(format, group, codes, scales=scales.view(dtypes[0]), **sides)


def _read_blocks(layer: _Layer, suffix: str, block: Any) -> PackedWeight:
    if list(block) != [BLOCK, BLOCK]:
        raise ValueError(f"blocks of {block} cannot be read; only those of [128, 128] can")
    codes = layer.get("weight", (FP8,), (None, None), (None, None, None))
    shape = (*codes.shape[:-2], *(count_groups(size, BLOCK) for size in codes.shape[-2:]))
    scales = layer.get(suffix, (*WEIGHT_DTYPES, torch.float8_e8m0fnu), shape).float().contiguous()
    tensors = {"codes": pad_to(codes, VECTOR_BYTES), "scales": scales}
    return PackedWeight("fp8_block", codes.shape, torch.bfloat16, BLOCK, tensors)


def _read_sides(layer: _Layer, suffix: str, dtypes: tuple[Any, ...], rows: int, count: int) -> Any:
    """With one group, there may be a single value for the whole weight."""
    others = [(rows,), (), (1,), (1, 1)] if count == 1 else []
    return layer.get(suffix, dtypes, (rows, count), *others).reshape(-1, count).expand(rows, count)


def _read_bytes(layer: _Layer, group: Any = None, suffix: str = "weight_scale") -> PackedWeight:
    """int8 or fp8, one to a byte."""
    weight = layer.get("weight", (torch.int8, FP8), (None, None))
    format, (rows, depth) = "fp8" if weight.dtype == FP8 else "int8", weight.shape
    group = check_group(format, group, depth)
    count = count_groups(depth, group)
    sides = {"scales": _read_sides(layer, suffix, WEIGHT_DTYPES, rows, count)}
    if format == "fp8":
        return _assemble(format, group, weight.view(torch.uint8), **sides)
    if layer.has("weight_zero_point"):
        zeros = _read_sides(layer, "weight_zero_point", (torch.int8,), rows, count)
        sides["zeros"] = zeros.view(torch.uint8) ^ 128
    order = _find_order(layer, "weight_g_idx", depth, group)
    return _assemble(format, group, weight.view(torch.uint8) ^ 128, order, **sides)


def _read_fp8(layer: _Layer, config: Config) -> PackedWeight:
    suffix = "weight_scale_inv" if layer.has("weight_scale_inv") else "weight_scale"
    if block := config.get("weight_block_size"):
        return _read_blocks(layer, suffix, block)
    return _read_bytes(layer, suffix=suffix)


def _read_modelopt(layer: _Layer, _config: Config) -> PackedWeight:
    if layer.has("pre_quant_scale"):
        raise ValueError("the tensor 'pre_quant_scale' scales the input, which a weight cannot")
    if layer.has("weight_scale_2"):
        return _read_fp4(layer, "nvfp4", "weight", multiplier="weight_scale_2")
    return _read_bytes(layer)


def _read_packed_integers(layer: _Layer, scheme: Config) -> PackedWeight:
    bits = _read_bits(scheme, "num_bits")
    rows, depth = layer.get("weight_shape", _INTEGERS, (2,)).tolist()
    words = layer.get("weight_packed", _WORDS, (rows, divide_up(depth * bits, 32)))
    group = check_group(f"int{bits}", scheme.get("group_size") or -1, depth)
    count = count_groups(depth, group)
    sides = {"scales": _read_sides(layer, "weight_scale", WEIGHT_DTYPES, rows, count)}
    if scheme.get("symmetric") is False or layer.has("weight_zero_point"):
        zeros = layer.get("weight_zero_point", (torch.int32, torch.int8))
        if zeros.dtype == torch.int8:
            zeros = _read_sides(layer, "weight_zero_point", (torch.int8,), rows, count)
            sides["zeros"] = zeros.view(torch.uint8) + 2 ** (bits - 1)
        else:
            zeros = layer.get("weight_zero_point", _WORDS, (divide_up(rows * bits, 32), count))
            sides["zeros"] = split_fields(zeros.mT, bits)[:, :rows].mT
    order = _find_order(layer, "weight_g_idx", depth, group)
    return _assemble(f"int{bits}", group, split_fields(words, bits)[:, :depth], order, **sides)


def _read_scheme(layer: _Layer, scheme: Config) -> PackedWeight:
    if scheme.get("strategy") == "block":
        return _read_blocks(layer, "weight_scale", scheme.get("block_structure"))
    if scheme.get("type", "int") == "int" and layer.has("weight_packed"):
        return _read_packed_integers(layer, scheme)
    if _read_bits(scheme, "num_bits") == 8 or scheme.get("type", "int") == "int":
        return _read_bytes(layer, scheme.get("group_size"))
    if scheme.get("group_size") == FORMATS["mxfp4"].group:
        return _read_fp4(layer, "mxfp4", "weight_packed")
    return _read_fp4(layer, "nvfp4", "weight_packed", divisor="weight_global_scale")


def _read_sparse(layer: _Layer) -> PackedWeight:
    name = "bitmask" if layer.has("bitmask") else "weight"
    if name == "weight":
        weight = layer.get("weight", WEIGHT_DTYPES, (None, None), (None, None, None))
    else:
        rows, depth = layer.get("shape", _INTEGERS, (2,), (2, 1)).flatten().tolist()
        mask = layer.get("bitmask", (torch.uint8,), (rows, divide_up(depth, 8)))
        bits = mask[..., None] >> torch.arange(8, device=mask.device) & 1
        is_kept = bits.flatten(1)[:, :depth].bool()
        values = layer.get("compressed", WEIGHT_DTYPES, (rows, depth // 2))
        if is_kept.sum() != values.numel():
            raise ValueError("the tensor 'bitmask' is not 2:4: it does not keep half of the weight")
        weight = values.new_zeros(rows, depth).masked_scatter(is_kept, values)
    counts = (pad_to(weight, 4).unflatten(-1, (-1, 4)) != 0).sum(-1)
    if (counts > 2).any():
        *row, quad = (counts > 2).nonzero()[0].tolist()
        raise ValueError(
            f"the tensor '{name}' is not 2:4: row {row[-1]} has more than two values in the four "
            f"columns from {4 * quad}; tilegemm.quantize(weight, '2:4') would prune it"
        )
    return PackedWeight("2:4", weight.shape, weight.dtype, 0, pack_sparse(weight))


def _read_compressed_tensors(layer: _Layer, config: Config) -> PackedWeight:
    if config.get("transform_config"):
        raise ValueError("quantization_config has a transform_config, which a weight cannot apply")
    if not layer.has("weight_scale") and config.get("sparsity_config"):
        return _read_sparse(layer)
    groups = (config.get("config_groups") or {}).values()
    schemes = [group["weights"] for group in groups if group.get("weights")]
    if not schemes:
        raise ValueError("quantization_config has no config_groups with a scheme for weights")
    # A layer's tensors do not say which group it is in, but their shapes and types do.
    errors, weights = [], {}
    for scheme in schemes:
        try:
            weight = _read_scheme(layer, scheme)
            weights[weight.packing] = weight
        except (TypeError, ValueError) as error:
            errors.append(error)
    if len(weights) > 1:
        raise ValueError("several of config_groups fit these tensors; pass only the layer's own")
    if not weights:
        raise errors[0]
    return weights.popitem()[1]


_READERS: dict[str, Callable[[_Layer, Config], PackedWeight]] = {
    "gptq": _read_gptq,
    "awq": _read_awq,
    "compressed-tensors": _read_compressed_tensors,
    "mxfp4": _read_mxfp4,
    "fp8": _read_fp8,
    "modelopt": _read_modelopt,
}


def read_checkpoint(tensors: Mapping[str, Any], config: Any) -> PackedWeight:
    config = config.to_dict() if hasattr(config, "to_dict") else config
    if not isinstance(config, Mapping):
        raise TypeError(f"quantization_config must be a dict, not {type(config).__name__}")
    method = config.get("quant_method")
    # In transformers it is an enum.
    reader = _READERS.get(str(getattr(method, "value", method)).lower().replace("_", "-"))
    if not reader:
        raise ValueError(
            f"quantization_config has quant_method = {method!r}, "
            f"but only {', '.join(_READERS)} can be read"
        )
    return reader(_Layer(tensors), config).check()
