"""Times a step of decoding at batch 1 in a CUDA graph, with weights in bf16 and in int4.

The models have the sizes of Llama 3.1 8B and random weights. PyTorch multiplies those in bf16.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import nn
from torch.nn import functional

import tilegemm
from tilegemm.torch._timing import Stopwatch, race

from .comparing import capture_step, compare, parse_options, print_heading, print_row
from .models import make_model, make_step

_HIDDEN, _WIDTH, _LAYERS, _VOCABULARY = 4096, 14336, 32, 128256
_HEADS, _SHARED_HEADS, _HEAD = 32, 8, 128
_CACHED = 512


class Layer(nn.Module):  # type: ignore[misc]
    """As a server has it: one product for q, k and v, one for gate and up, and a static cache."""

    def __init__(self) -> None:
        super().__init__()
        self.before, self.between = nn.RMSNorm(_HIDDEN), nn.RMSNorm(_HIDDEN)
        self.qkv = nn.Linear(_HIDDEN, (_HEADS + 2 * _SHARED_HEADS) * _HEAD, bias=False)
        self.out = nn.Linear(_HIDDEN, _HIDDEN, bias=False)
        self.gate_up = nn.Linear(_HIDDEN, 2 * _WIDTH, bias=False)
        self.down = nn.Linear(_WIDTH, _HIDDEN, bias=False)
        self.cache = nn.Buffer(torch.randn(2, 1, _SHARED_HEADS, _CACHED + 1, _HEAD))

    def forward(self, x: Any, turn: Any) -> Any:
        heads = self.qkv(self.before(x)).view(-1, _HEAD)
        rotated = heads[: _HEADS + _SHARED_HEADS]
        pairs = torch.view_as_complex(rotated.float().view(-1, _HEAD // 2, 2))
        rotated.copy_(torch.view_as_real(pairs * turn).flatten(1))
        self.cache[:, 0, :, -1] = heads[_HEADS:].view(2, _SHARED_HEADS, _HEAD)
        query = heads[None, :_HEADS, None]
        mixed = functional.scaled_dot_product_attention(query, *self.cache, enable_gqa=True)
        x = x + self.out(mixed.reshape(1, _HIDDEN))
        gate, up = self.gate_up(self.between(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


class Decoder(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.norm = nn.Embedding(_VOCABULARY, _HIDDEN), nn.RMSNorm(_HIDDEN)
        self.layers = nn.ModuleList(Layer().bfloat16() for _ in range(_LAYERS))
        self.lm_head = nn.Linear(_HIDDEN, _VOCABULARY, bias=False)

    def make_step(self) -> Callable[[], Any]:
        token = torch.randint(_VOCABULARY, (1,), device="cuda")
        turn = torch.exp(1j * torch.rand(_HEAD // 2, device="cuda"))

        def step() -> Any:
            x = self.embedding(token)
            for layer in self.layers:
                x = layer(x, turn)
            return self.lm_head(self.norm(x))

        return step


def report(name: str, rounds: int) -> None:
    if name == "server":
        with torch.device("cuda"):
            dense = Decoder().bfloat16()
    else:
        sizes = {"hidden_size": _HIDDEN, "intermediate_size": _WIDTH, "num_hidden_layers": _LAYERS}
        dense = make_model("llama", torch.bfloat16, "cuda", **sizes, tie_word_embeddings=False)
    packed = tilegemm.torch.quantize(deepcopy(dense), "int4", progress=False)

    def enter(model: Any) -> Stopwatch:
        step = model.make_step() if name == "server" else make_step(model, 1, 1, _CACHED)
        return capture_step(step)

    times = race({"bf16": enter(dense), "int4": enter(packed)}, rounds, ms=30)
    print_row(name, *compare(list(times.values())))


def main() -> None:
    names, rounds = parse_options(__doc__, ["server", "transformers"])
    print_heading("Model", "bf16, ms", "int4", "speed")
    with torch.no_grad(), torch.cuda.stream(torch.cuda.Stream()):
        for name in names:
            report(name, rounds)


if __name__ == "__main__":
    main()
