"""Writes layers.safetensors: small layers that each format's own library has packed.

Beside each layer's tensors stands "values", the weight as that library unpacks it. The metadata has
its quantization_config. It needs the libraries that the imports name; the tests do not.
"""

import json
from importlib.metadata import version
from pathlib import Path

import torch
from awq.modules.linear.gemm import WQLinear_GEMM
from awq.utils.packing_utils import dequantize_gemm
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import (
    QuantizationArgs,
    QuantizationScheme,
    preset_name_to_scheme,
)
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from gptqmodel.nn_modules.qlinear.torch import TorchLinear
from gptqmodel.quantization import QuantizeConfig
from gptqmodel.utils.model import convert_gptq_v2_to_v1_format_module
from safetensors.torch import save_file
from transformers import FineGrainedFP8Config
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

ROWS, DEPTH, GROUP = 32, 64, 32


def draw_linear(bits, groups):
    """One whose values are whole steps. Some zero points are the least and the largest code."""
    scales = (torch.rand(ROWS, DEPTH // GROUP) + 0.1).half()
    zeros = torch.randint(2**bits, scales.shape)
    zeros[3], zeros[4], zeros[9] = 0, 2**bits - 1, 0
    linear = torch.nn.Linear(DEPTH, ROWS, bias=False)
    steps = torch.randint(2**bits, (ROWS, DEPTH)) - zeros[:, groups]
    linear.weight.data = steps * scales[:, groups].float()
    return linear, scales, zeros


def make_gptq(bits, format, is_shuffled):
    groups = (torch.randperm(DEPTH) if is_shuffled else torch.arange(DEPTH)).int() // GROUP
    layer = TorchLinear(bits, GROUP, False, is_shuffled, DEPTH, ROWS)
    layer.pack_original(*draw_linear(bits, groups), groups)
    values = layer.dequantize_weight().mT
    if format == "gptq":
        convert_gptq_v2_to_v1_format_module(layer, QuantizeConfig(bits=bits, group_size=GROUP))
    config = {
        "quant_method": "gptq",
        "bits": bits,
        "group_size": GROUP,
        "checkpoint_format": format,
    }
    config["meta"] = {"quantizer": [f"gptqmodel:{version('gptqmodel')}"]}
    return layer.state_dict(), config, values


def make_awq():
    linear, scales, zeros = draw_linear(4, torch.arange(DEPTH) // GROUP)
    layer = WQLinear_GEMM.from_linear(linear, 4, GROUP, scales=scales.mT.float(), zeros=zeros.mT)
    config = {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "gemm"}
    values = dequantize_gemm(layer.qweight, layer.qzeros, layer.scales, 4, GROUP).mT
    return layer.state_dict(), config, values


def make_compressed(format, arguments, shape=(ROWS, DEPTH)):
    if isinstance(arguments, str):
        arguments = preset_name_to_scheme(arguments, ["Linear"]).weights
    weight = torch.randn(shape).bfloat16()
    state = {"weight": weight}
    if arguments.strategy == "block":
        padded = torch.nn.functional.pad(weight, (0, -shape[1] % 128, 0, -shape[0] % 128))
        parts = padded.unflatten(1, (-1, 128)).unflatten(0, (-1, 128)).transpose(1, 2).flatten(2)
    else:
        parts = weight.unflatten(1, (-1, arguments.group_size or shape[1]))
    if arguments.strategy == "tensor_group":
        state["weight_global_scale"] = generate_gparam(weight.min(), weight.max())
    state["weight_scale"], state["weight_zero_point"] = calculate_qparams(
        parts.amin(-1), parts.amax(-1), arguments, state.get("weight_global_scale")
    )
    scheme = QuantizationScheme(targets=["Linear"], weights=arguments)
    compressor = BaseCompressor.get_value_from_registry(format)
    packed = compressor.compress(state, scheme)
    groups = {"group_0": scheme.model_dump(mode="json")}
    config = {"quant_method": "compressed-tensors", "format": format, "config_groups": groups}
    return packed, config, compressor.decompress(packed, scheme)["weight"]


def make_mxfp4():
    blocks = torch.randint(256, (2, ROWS, DEPTH // 32, 16), dtype=torch.uint8)
    scales = torch.randint(110, 140, blocks.shape[:-1], dtype=torch.uint8)
    tensors = {"down_proj_blocks": blocks, "down_proj_scales": scales}
    return tensors, {"quant_method": "mxfp4"}, convert_moe_packed_tensors(blocks, scales).mT


def make_fp8():
    """In the names of DeepSeek's checkpoints."""
    packed, _, values = make_compressed("float-quantized", "FP8_BLOCK", (136, 144))
    tensors = {"weight": packed["weight"], "weight_scale_inv": packed["weight_scale"].float()}
    return tensors, FineGrainedFP8Config().to_dict(), values


def main():
    torch.manual_seed(0)
    integers = {"strategy": "group", "group_size": GROUP}
    layers = {
        "gptq": make_gptq(4, "gptq", is_shuffled=False),
        "gptq_v2_shuffled": make_gptq(4, "gptq_v2", is_shuffled=True),
        "gptq_8_shuffled": make_gptq(8, "gptq", is_shuffled=True),
        "awq": make_awq(),
        "ct_int4": make_compressed("pack-quantized", QuantizationArgs(num_bits=4, **integers)),
        "ct_int4_zeros": make_compressed(
            "pack-quantized", QuantizationArgs(num_bits=4, symmetric=False, **integers), (20, 96)
        ),
        "ct_int8_packed": make_compressed("pack-quantized", "W8A16", (8, 256)),
        "ct_int8": make_compressed("int-quantized", "W8A8"),
        "ct_fp8": make_compressed("float-quantized", "FP8_DYNAMIC"),
        "ct_fp8_block": make_compressed("float-quantized", "FP8_BLOCK", (16, 272)),
        "ct_mxfp4": make_compressed("mxfp4-pack-quantized", "MXFP4A16"),
        "ct_nvfp4": make_compressed("nvfp4-pack-quantized", "NVFP4A16"),
        "mxfp4": make_mxfp4(),
        "fp8_block": make_fp8(),
    }
    tensors = {
        f"{name}.{key}": tensor.clone(memory_format=torch.contiguous_format)
        for name, (own, _, values) in layers.items()
        for key, tensor in {**own, "values": values}.items()
    }
    metadata = {name: json.dumps(config) for name, (_, config, _) in layers.items()}
    makers = ("autoawq", "compressed-tensors", "gptqmodel", "transformers")
    metadata["made by"] = ", ".join(f"{name} {version(name)}" for name in makers)
    save_file(tensors, Path(__file__).with_name("layers.safetensors"), metadata)


if __name__ == "__main__":
    main()
