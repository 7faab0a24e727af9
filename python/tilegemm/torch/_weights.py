"""`tilegemm.PackedWeight`."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

import tilegemm

from .._formats import FORMATS, TENSOR_NAMES, Packed, Packing, count_groups
from .._product import MAX_SIZE
from .._quantizer import BLOCK
from .._views import VECTOR_BYTES, divide_up, round_up
from ._codes import decode_e2m1, decode_e8m0, read_places, unpack_codes, unpack_sparse

FORMAT_VERSION = 1
# A saved weight names its type by its place here.
WEIGHT_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
# The int64 vector beside a saved weight's tensors: the version, the places of the format and the
# type in their tables, the group, and the shape.
HEADER = "packing"
_GROUP_GRANULE = 16


def check_group(format: str, group: Any, depth: int) -> int:
    """0 for a whole row."""
    if format not in FORMATS:
        raise ValueError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    _, _, default, is_fixed = FORMATS[format]
    if group is None or (is_fixed and group == default):
        return default
    if is_fixed:
        raise ValueError(f"{format} takes no group" + (f" but {default}" if default else ""))
    if type(group) is not int:
        raise TypeError(f"group must be an int or None, not {group!r}")
    if group in (-1, 0, depth):
        return 0
    if not 0 < group <= MAX_SIZE or group % _GROUP_GRANULE:
        raise ValueError(
            f"a group must be a multiple of {_GROUP_GRANULE}, or -1 for a whole row, not {group}"
        )
    return group


def describe_tensors(packing: Packing, dtype: Any) -> dict[str, tuple[Any, ...]]:
    """For each tensor: its last two sizes, its types, and whether it must be there."""
    name, rows, depth, group = packing
    codes, bits, *_ = FORMATS[name]
    width, f32 = round_up(rows, VECTOR_BYTES), (torch.float32,)
    if name == "2:4":
        return {
            "codes": ((rows, round_up(depth, 32) // 2), (dtype,), True),
            "metadata": ((divide_up(depth, 32), width), (torch.int32,), True),
        }
    if name == "fp8_block":
        return {
            "codes": ((rows, round_up(depth, VECTOR_BYTES)), (torch.float8_e4m3fn,), True),
            "scales": ((divide_up(rows, BLOCK), divide_up(depth, BLOCK)), f32, True),
        }
    sides = (count_groups(depth, group), width)
    scales = {"mxfp4": (torch.uint8,), "nvfp4": (torch.float8_e4m3fn,)}.get(name, WEIGHT_DTYPES)
    tensors = {
        "codes": ((rows, round_up(depth * bits, 128) // 32), (torch.int32,), True),
        "scales": (sides, scales, True),
    }
    if codes in ("i4", "i8"):
        tensors["zeros"] = (sides, (torch.uint8,), False)
    if name == "nvfp4":
        tensors |= dict.fromkeys(("multiplier", "divisor"), ((1, width), f32, False))
    return tensors


def dequantize(tensors: Mapping[str, Any], packing: Packing, dtype: Any) -> Any:
    """With the columns as they are stored."""
    name, rows, depth, group = packing
    if name == "2:4":
        return unpack_sparse(tensors["codes"], tensors["metadata"], depth).to(dtype)
    if name == "fp8_block":
        numbers = tensors["codes"][..., :depth].float()
        scales = tensors["scales"].repeat_interleave(BLOCK, -2)[..., :rows, :]
        return (numbers * scales.repeat_interleave(BLOCK, -1)[..., :depth]).to(dtype)

    sides = {
        key: x[..., :rows].mT for key, x in tensors.items() if key != "codes" and x is not None
    }
    scales = decode_e8m0(sides["scales"]) if name == "mxfp4" else sides["scales"].float()
    scales = scales * sides.get("multiplier", 1) / sides.get("divisor", 1)
    bits, size = FORMATS[name].bits, min(group, depth) or depth
    codes = unpack_codes(tensors["codes"], bits, depth)
    groups = torch.nn.functional.pad(codes, (0, scales.shape[-1] * size - depth))
    groups = groups.unflatten(-1, (scales.shape[-1], size))
    if name == "fp8":
        numbers = groups.view(torch.float8_e4m3fn).float()
    elif name.endswith("fp4"):
        numbers = decode_e2m1(groups)
    else:
        zeros = (sides["zeros"] & 2**bits - 1)[..., None] if "zeros" in sides else 2 ** (bits - 1)
        numbers = groups.float() - zeros
    return (numbers * scales[..., None]).to(dtype).flatten(-2)[..., :depth]


class PackedWeight(Packed):
    """A weight of N x K, or G x N x K, in few bits. `quantize` and `from_checkpoint` make one.

    Attributes:
        format: such as "int4".
        group: how many elements of a row share a scale. 0 stands for all.
        shape, dtype: those of `dequantize()`.
        tensors: what kernels read. With "order", the columns are stored in that order.
    """

    __module__ = "tilegemm"

    def __init__(
        self, format: str, shape: Any, dtype: Any, group: int, tensors: Mapping[str, Any]
    ) -> None:
        self.format, self.shape, self.dtype, self.group = format, torch.Size(shape), dtype, group
        self.tensors = dict(tensors)

    @property
    def packing(self) -> Packing:
        return Packing(self.format, self.shape[-2], self.shape[-1], self.group)

    @property
    def device(self) -> Any:
        return self.tensors["codes"].device

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors.values())

    def __repr__(self) -> str:
        group = f", group={self.group}" if self.group else ""
        size = "x".join(map(str, self.shape))
        return f"PackedWeight({self.format}{group}, {size}, {self.dtype}, {self.device})"

    def check(self) -> "PackedWeight":
        """Raises an error unless a kernel could take the tensors."""
        if len(self.shape) not in (2, 3) or not 0 < min(self.shape) <= max(self.shape) <= MAX_SIZE:
            raise ValueError(f"a weight must be N x K or G x N x K, not {tuple(self.shape)}")
        if self.group != check_group(self.format, self.group, -1):
            raise ValueError(f"{self.format} cannot have groups of {self.group}")
        wanted = describe_tensors(self.packing, self.dtype)
        for name, (sizes, dtypes, is_needed) in wanted.items():
            tensor, shape = self.tensors.get(name), (*self.shape[:-2], *sizes)
            if tensor is None and is_needed:
                raise ValueError(f"the tensor '{name}' of {self.format} is missing")
            if tensor is not None and (tensor.shape != shape or tensor.dtype not in dtypes):
                raise ValueError(
                    f"the tensor '{name}' must be {dtypes[0]} of shape {shape}, "
                    f"but is {tensor.dtype} of shape {tuple(tensor.shape)}"
                )
        if unknown := self.tensors.keys() - wanted.keys() - {"order"}:
            raise ValueError(f"{self.format} has no tensor '{min(unknown)}'")
        if (order := self.tensors.get("order")) is not None and not torch.equal(
            order.long().sort().values.cpu(), torch.arange(self.shape[-1])
        ):
            raise ValueError("the tensor 'order' must have each column once")
        if (metadata := self.tensors.get("metadata")) is not None:
            first, second = read_places(metadata, self.shape[-2]).unbind(-1)
            if (first >= second).any():
                raise ValueError("the tensor 'metadata' has places that do not rise")
        return self

    def dequantize(self, dtype: Any = None) -> Any:
        """Exactly the weight that a kernel multiplies activations of `dtype` by.

        For "fp8_block" that is so in float32, since its scales apply to the sums.
        """
        tensors = {name: self.tensors.get(name) for name in TENSOR_NAMES}
        stored = dequantize(tensors, self.packing, dtype or self.dtype)
        order = self.tensors.get("order")
        return stored.contiguous() if order is None else stored[..., order.argsort()]

    def to(self, *arguments: Any, **options: Any) -> "PackedWeight":
        """As `Tensor.to`. Another float type rounds the scales, or the values of "2:4"."""
        probe = torch.empty(0, dtype=self.dtype, device=self.device).to(*arguments, **options)
        if probe.dtype not in WEIGHT_DTYPES:
            raise TypeError(f"a weight must be float16, bfloat16 or float32, not {probe.dtype}")
        converts = probe.dtype != self.dtype and self.format != "fp8_block"
        tensors = {}
        for name, x in self.tensors.items():
            is_converted = converts and name in ("codes", "scales") and x.dtype in WEIGHT_DTYPES
            tensors[name] = x.to(probe.device, probe.dtype if is_converted else x.dtype)
        return PackedWeight(self.format, self.shape, probe.dtype, self.group, tensors)

    def cpu(self) -> "PackedWeight":
        return self.to("cpu")

    def cuda(self, device: Any = None) -> "PackedWeight":
        return self.to("cuda" if device is None else torch.device(device))

    def state_dict(self) -> dict[str, Any]:
        """Tensors alone, from which `from_state_dict` makes the weight again."""
        codes = [list(FORMATS).index(self.format), WEIGHT_DTYPES.index(self.dtype), self.group]
        header = torch.tensor([FORMAT_VERSION, *codes, *self.shape], device="cpu")
        return {HEADER: header, **self.tensors}

    @staticmethod
    def from_state_dict(state: Mapping[str, Any]) -> "PackedWeight":
        tensors = dict(state)
        header = tensors.pop(HEADER, torch.empty(0))
        if header.dtype != torch.int64 or header.dim() != 1 or not len(header):
            raise ValueError(
                f"it has no tensor '{HEADER}'; for others' formats, use from_checkpoint"
            )
        version, *fields = header.tolist()
        if version != FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, but this tilegemm reads {FORMAT_VERSION}; "
                "upgrade tilegemm"
            )
        if (
            len(fields) < 5
            or fields[0] not in range(len(FORMATS))
            or fields[1] not in range(len(WEIGHT_DTYPES))
        ):
            raise ValueError(f"the tensor '{HEADER}' is damaged")
        format, dtype, group, *shape = fields
        return PackedWeight(
            list(FORMATS)[format], shape, WEIGHT_DTYPES[dtype], group, tensors
        ).check()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a safetensors file, wholly or not at all."""
        from safetensors.torch import save

        target = Path(path).resolve()
        data = save(self.cpu().state_dict())
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(data)
            draft.replace(target)

    @staticmethod
    def load(path: str | os.PathLike[str], device: Any = "cpu") -> "PackedWeight":
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            return PackedWeight.from_state_dict(load(Path(path).read_bytes())).to(device)
        except (SafetensorError, ValueError) as error:
            raise ValueError(f"{path} is no packed weight that can be read: {error}") from None

    @staticmethod
    def from_checkpoint(tensors: Mapping[str, Any], quantization_config: Any) -> "PackedWeight":
        """Repacks one layer of a checkpoint, without changing any value.

        Args:
            tensors: the layer's, by their names or the ends of those, such as "qweight".
            quantization_config: that entry of config.json, for GPTQ, AWQ, compressed-tensors,
                MXFP4, fp8 or ModelOpt.
        """
        from ._checkpoints import read_checkpoint

        return read_checkpoint(tensors, quantization_config)

    @classmethod
    def __torch_function__(
        cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """It also keeps PyTorch's fused layers from taking it for a tensor."""
        if function is not torch.nn.functional.linear:
            return NotImplemented
        return tilegemm.linear(*args, **(kwargs or {}))
