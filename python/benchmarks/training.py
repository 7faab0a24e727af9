"""Times eager training steps without and with `tilegemm.torch.enable()`. The weights are random."""

from collections.abc import Callable
from functools import partial
from typing import Any

import peft
import torch
import transformers

from tilegemm.torch import enable

from .comparing import Action, compare, parse_options, print_heading, print_row, time_in_turns
from .models import make_model

# The host limits a step at the first, and the GPU at the second.
_BATCHES = {"small": 1, "large": 8}
_TOKENS, _IMAGES = 512, 16

# A model, and what makes its inputs for a batch.
Workload = tuple[Any, Callable[[int], dict[str, Any]]]


def _draw_text(batch: int) -> dict[str, Any]:
    ids = torch.randint(32000, (batch, _TOKENS), device="cuda")
    return {"input_ids": ids, "labels": ids, "use_cache": False}


def _draw_images(batch: int) -> dict[str, Any]:
    images = torch.randn(batch * _IMAGES, 3, 224, 224, device="cuda")
    return {"pixel_values": images, "labels": torch.randint(1000, images.shape[:1], device="cuda")}


def _make_lora(has_float32_adapters: bool) -> Workload:
    """A third of the layers of Qwen3-4B, with adapters of rank 16 on each of their products."""
    model = make_model("qwen", torch.bfloat16, num_hidden_layers=12)
    config = peft.LoraConfig(r=16, target_modules="all-linear", init_lora_weights=False)
    model = peft.get_peft_model(model, config, autocast_adapter_dtype=has_float32_adapters)
    return model, _draw_text


def _make_vit() -> Workload:
    with torch.device("cuda"):
        model = transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000))
    return model, _draw_images


# With each, whether it runs under autocast.
WORKLOADS: dict[str, tuple[Callable[[], Workload], bool]] = {
    "full": (lambda: (make_model("llama", torch.float32), _draw_text), True),
    "lora_bf16": (partial(_make_lora, has_float32_adapters=False), False),
    "lora_f32": (partial(_make_lora, has_float32_adapters=True), False),
    "vit": (_make_vit, True),
}


def make_step(model: Any, inputs: dict[str, Any], optimizer: Any, is_autocast: bool) -> Action:
    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16, enabled=is_autocast):
            loss = model(**inputs).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def report_workload(name: str, rounds: int) -> None:
    make, is_autocast = WORKLOADS[name]
    model, draw = make()
    trained = [parameter for parameter in model.train().parameters() if parameter.requires_grad]
    # So low a rate keeps the values, and with them the power, the same for both sides.
    optimizer = torch.optim.AdamW(trained, lr=1e-9, fused=True)
    for label, batch in _BATCHES.items():
        step = make_step(model, draw(batch), optimizer, is_autocast)
        print_row(name, label, *compare(time_in_turns(step, step, 1, rounds, context=enable)))


def main() -> None:
    names, rounds = parse_options(__doc__, list(WORKLOADS))
    print_heading("Work", "Batch", "Before, ms", "After", "Speed")
    for name in names:
        report_workload(name, rounds)


if __name__ == "__main__":
    main()
