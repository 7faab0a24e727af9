"""Between codes, one to an element, and the tensors that kernels read."""

from typing import Any

import torch
from torch.nn.functional import pad

from .._views import VECTOR_BYTES

FP8 = torch.float8_e4m3fn
E2M1 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
# A nibble of metadata is stored XOR this, so that zeros are valid.
_FIRST_PLACES = 0b0100


def pad_to(tensor: Any, multiple: int) -> Any:
    """Zeros after each row, of any type."""
    missing = -tensor.shape[-1] % multiple * tensor.element_size()
    packed = tensor.clone(memory_format=torch.contiguous_format)
    if not missing:
        return packed
    bits = packed.flatten().view(torch.uint8).view(*tensor.shape[:-1], -1)
    return pad(bits, (0, missing)).view(tensor.dtype)


def lay_out_side(values: Any) -> Any:
    """From N x groups to a row for each group, which TMA can copy."""
    return pad_to(values.mT, VECTOR_BYTES)


def join_nibbles(codes: Any) -> Any:
    return codes[..., 0::2] | codes[..., 1::2] << 4


def split_fields(words: Any, bits: int) -> Any:
    """The fields of each row's integers as uint8, the lowest first."""
    data = words.clone(memory_format=torch.contiguous_format).view(torch.uint8)
    return data if bits == 8 else torch.stack((data & 15, data >> 4), -1).flatten(-2)


def pack_codes(codes: Any, bits: int) -> Any:
    """From uint8 to words in the order of `tilegemm.unpack`."""
    per_half = 16 // bits
    runs = pad_to(codes, 8 * per_half).unflatten(-1, (-1, per_half, 8))
    fields = runs.mT.flatten(-3)
    return (join_nibbles(fields) if bits == 4 else fields).contiguous().view(torch.int32)


def unpack_codes(words: Any, bits: int, depth: int) -> Any:
    runs = split_fields(words, bits).unflatten(-1, (-1, 8, 16 // bits))
    return runs.mT.flatten(-3)[..., :depth]


def decode_e2m1(codes: Any) -> Any:
    magnitude = codes & 7
    size = torch.where(magnitude < 4, magnitude * 0.5, magnitude - 2.0 + (magnitude == 7))
    return torch.where(codes > 7, -size, size).float()


def encode_e2m1(values: Any) -> Any:
    """To the nearest, and from a tie to the even code."""
    size, codes = values.abs(), values.signbit().to(torch.uint8) << 3
    for code in range(1, len(E2M1)):
        middle = (E2M1[code - 1] + E2M1[code]) / 2
        codes += size > middle if code % 2 else size >= middle
    return codes


def decode_e8m0(codes: Any) -> Any:
    bits = codes.to(torch.int32) << 23
    return torch.where((codes == 0) | (codes == 255), bits | 1 << 22, bits).view(torch.float32)


def pack_sparse(weight: Any) -> dict[str, Any]:
    """The two largest of each four along K, and their metadata."""
    quads = pad_to(weight, 32).unflatten(-1, (-1, 4))
    order = quads.abs().argsort(dim=-1, descending=True, stable=True)
    places = order[..., :2].sort(dim=-1).values
    nibbles = (places[..., 0] | places[..., 1] << 2).to(torch.uint8) ^ _FIRST_PLACES
    metadata = join_nibbles(nibbles).contiguous().view(torch.int32)
    return {"codes": quads.gather(-1, places).flatten(-2), "metadata": lay_out_side(metadata)}


def read_places(metadata: Any, rows: int) -> Any:
    """N x K/4 x 2."""
    nibbles = split_fields(metadata[..., :rows].mT, 4) ^ _FIRST_PLACES
    return torch.stack((nibbles & 3, nibbles >> 2), -1)


def unpack_sparse(values: Any, metadata: Any, depth: int) -> Any:
    pairs = values.unflatten(-1, (-1, 2))
    quads = pairs.new_zeros((*pairs.shape[:-1], 4))
    places = read_places(metadata, values.shape[-2]).long()
    return quads.scatter(-1, places, pairs).flatten(-2)[..., :depth]
