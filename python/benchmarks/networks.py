"""Parts of real networks as PyTorch functions, whose weights are arguments."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn import functional

_HEAD = 64


class Block(NamedTuple):
    function: Callable[..., Any]
    dtype: Any
    shapes: list[tuple[int, ...]]
    # The dimensions of the input that are exported without their sizes.
    dynamic: tuple[int, ...] = ()

    def draw(self, device: str) -> list[Any]:
        """The first is the input. Weights are scaled so that sums stay near 1."""
        scales = [1, *(math.prod(shape[1:]) ** -0.5 for shape in self.shapes[1:])]
        pairs = zip(self.shapes, scales, strict=True)
        return [(torch.randn(shape, device=device) * x).to(self.dtype) for shape, x in pairs]

    def export(self) -> str:
        from torch_mlir import fx

        module = type("Block", (torch.nn.Module,), {"forward": staticmethod(self.function)})()
        arguments = [torch.empty(shape, dtype=self.dtype) for shape in self.shapes]
        sizes = torch.export.ShapesCollection()
        sizes[arguments[0]] = dict.fromkeys(self.dynamic, torch.export.Dim.DYNAMIC)
        program = torch.export.export(module, tuple(arguments), dynamic_shapes=sizes)
        return str(fx.export_and_import(program, output_type="linalg-on-tensors"))


def rms_norm(x: Any, gain: Any) -> Any:
    wide = x.float()
    return (wide * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype) * gain


def layer_norm(x: Any, gain: Any, shift: Any) -> Any:
    return functional.layer_norm(x, gain.shape, gain, shift)


def softmax(x: Any) -> Any:
    return x.float().softmax(-1).to(x.dtype)


def gated_mlp(x: Any, gain: Any, gate: Any, up: Any, down: Any) -> Any:
    normed = rms_norm(x, gain)
    hidden = functional.silu(functional.linear(normed, gate)) * functional.linear(normed, up)
    return x + functional.linear(hidden, down)


def norm_mlp(x: Any, *weights: Any) -> Any:
    hidden = functional.gelu(functional.linear(layer_norm(x, *weights[:2]), *weights[2:4]))
    return x + functional.linear(hidden, *weights[4:])


def _split_heads(x: Any) -> Any:
    return x.unflatten(-1, (-1, _HEAD)).transpose(1, 2)


def _join_heads(x: Any) -> Any:
    return x.transpose(1, 2).flatten(2)


def encoder(x: Any, *weights: Any) -> Any:
    qkv = functional.linear(layer_norm(x, *weights[:2]), *weights[2:4])
    q, k, v = map(_split_heads, qkv.chunk(3, -1))
    mixed = _join_heads((q @ k.mT * _HEAD**-0.5).softmax(-1) @ v)
    return norm_mlp(x + functional.linear(mixed, *weights[4:6]), *weights[6:])


def decoder(x: Any, cos: Any, sin: Any, mask: Any, gain: Any, *weights: Any) -> Any:
    def rotate(heads: Any) -> Any:
        first, second = heads.chunk(2, -1)
        return heads * cos + torch.cat((-second, first), -1) * sin

    def share(heads: Any) -> Any:
        return heads[:, :, None].expand(-1, -1, q.shape[1] // k.shape[1], -1, -1).flatten(1, 2)

    normed = rms_norm(x, gain)
    q, k, v = (_split_heads(functional.linear(normed, weight)) for weight in weights[:3])
    mixed = softmax(rotate(q) @ share(rotate(k)).mT * _HEAD**-0.5 + mask) @ share(v)
    return gated_mlp(x + functional.linear(_join_heads(mixed), weights[3]), *weights[4:])


def residual(x: Any, *weights: Any) -> Any:
    hidden = functional.conv2d(x, *weights[:2], padding=1).relu()
    return (x + functional.conv2d(hidden, *weights[2:], padding=1)).relu()


def patches(x: Any, weight: Any, bias: Any, position: Any) -> Any:
    return functional.conv2d(x, weight, bias, stride=16).flatten(2).mT + position


def list_blocks(is_small: bool = False) -> dict[str, Block]:
    """The small ones suit the simulator."""
    hidden, inner, tokens = (128, 256, 48) if is_small else (2048, 8192, 512)
    width, batch, length = (128, 2, 24) if is_small else (1024, 32, 256)
    channels, images, side = (16, 2, 8) if is_small else (128, 64, 28)

    def dense(outputs: int, inputs: int) -> list[tuple[int, ...]]:
        return [(outputs, inputs), (outputs,)]

    gated = [(hidden,), (inner, hidden), (inner, hidden), (hidden, inner)]
    norm: list[tuple[int, ...]] = [(width,), (width,)]
    mlp = [*norm, *dense(4 * width, width), *dense(width, 4 * width)]
    mixing = [*norm, *dense(3 * width, width), *dense(width, width)]
    tables = [(tokens, _HEAD), (tokens, _HEAD), (tokens, tokens), (hidden,)]
    heads = [(rows, hidden) for rows in (hidden, *[max(_HEAD, hidden // 4)] * 2, hidden)]
    filters = [(channels, channels, 3, 3), (channels,)] * 2
    embedding = [(width, 3, 16, 16), (width,), (side**2 // 4, width)]
    return {
        "gated_mlp": Block(gated_mlp, torch.bfloat16, [(1, tokens, hidden), *gated]),
        "gated_mlp_decode": Block(gated_mlp, torch.bfloat16, [(8, 1, hidden), *gated]),
        "norm_mlp": Block(norm_mlp, torch.float16, [(batch, length, width), *mlp]),
        "encoder": Block(encoder, torch.float16, [(batch, length, width), *mixing, *mlp]),
        "decoder": Block(decoder, torch.bfloat16, [(1, tokens, hidden), *tables, *heads, *gated]),
        "residual": Block(residual, torch.float16, [(images, channels, side, side), *filters]),
        "patches": Block(patches, torch.float16, [(images, 3, 8 * side, 8 * side), *embedding]),
    }


def list_rows() -> dict[str, Block]:
    """Each reads and writes 2^26 elements or so."""
    kinds: list[tuple[Callable[..., Any], int, tuple[int, ...], tuple[int, ...]]] = [
        (rms_norm, 1, (), (128, 4096, 14336)),
        (layer_norm, 2, (), (768, 4096, 5120, 12288, 65536)),
        (layer_norm, 2, (0,), (768, 4096)),
        (softmax, 0, (), (197, 256, 2048, 32000, 50257, 128256, 151936, 262144)),
        (softmax, 0, (0, 1), (197, 520, 1025, 1500, 4104, 8200, 12001, 16392, 32000)),
    ]
    return {
        f"{function.__name__}_{length}{'_dynamic' if dynamic else ''}": Block(
            function,
            torch.bfloat16,
            [(2**26 // length, length), *[(length,)] * num_weights],
            dynamic,
        )
        for function, num_weights, dynamic, lengths in kinds
        for length in lengths
    }
