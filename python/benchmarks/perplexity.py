"""What each format costs a pretrained model in perplexity. It needs no GPU.

The weights are dequantised, and the model runs in float32. The text is Python's language reference.
"""

import argparse
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers

import tilegemm

from .comparing import print_heading, print_row
from .options import positive_int

FORMATS = [
    *(("int8", None), ("fp8", None), ("fp8_block", None), ("int4", 32), ("int4", 128)),
    *(("nvfp4", None), ("mxfp4", None), ("2:4", None)),
]
_WINDOW = 512


def measure(model: Any, windows: Any) -> str:
    losses = [model(tokens, labels=tokens).loss for tokens in windows[:, None]]
    return f"{torch.stack(losses).mean().exp():.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--windows", type=positive_int, default=8, help=f"of {_WINDOW} tokens")
    options = parser.parse_args()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    tokens = tokenizer("\n".join(topics.values()), return_tensors="pt", verbose=False).input_ids[0]
    windows = tokens.unfold(0, _WINDOW, len(tokens) // options.windows)[: options.windows]
    weights = {
        layer.weight: layer.weight.detach().bfloat16()
        for layer in model.base_model.modules()
        if isinstance(layer, torch.nn.Linear)
    }

    print_heading("Format", "Group", "Perplexity")
    with torch.no_grad():
        print_row("bfloat16", "", measure(model, windows))
        for format, group in FORMATS:
            for parameter, original in weights.items():
                parameter.copy_(tilegemm.quantize(original, format, group=group).dequantize())
            print_row(format, group or "", measure(model, windows))


if __name__ == "__main__":
    main()
