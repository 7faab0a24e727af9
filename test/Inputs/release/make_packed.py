"""Wrote packed-weights-1.safetensors. A later format version gets a file of its own."""

from pathlib import Path

import torch
from safetensors.torch import save_file

import tilegemm

torch.manual_seed(0)
tensors = {}
for format in ("int4", "int8", "fp8", "mxfp4", "nvfp4", "fp8_block", "2:4"):
    for shape, dtype in (((5, 150), torch.bfloat16), ((2, 3, 40), torch.float16)):
        weight = tilegemm.quantize(torch.randn(shape).to(dtype), format)
        state = {**weight.state_dict(), "values": weight.dequantize()}
        tensors |= {f"{format} {len(shape)}.{name}": x for name, x in state.items()}
save_file(tensors, Path(__file__).with_name("packed-weights-1.safetensors"))
