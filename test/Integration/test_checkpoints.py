"""Packed weights in files and in models."""

import copy
import io
import json
from pathlib import Path

import pytest

import tilegemm

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors")
from exact import assert_near  # noqa: E402

INPUTS = Path(__file__).parents[1] / "Inputs"
BF16, F32 = torch.bfloat16, torch.float32
FORMATS = ["int4", "int8", "fp8", "mxfp4", "nvfp4", "fp8_block", "2:4"]


def read_layers(path):
    """For each: its tensors, what the metadata has for it, and its values."""
    layers = {}
    with safetensors.safe_open(path, "pt") as file:
        for key in list(file.keys()):
            name, own = key.split(".")
            layers.setdefault(name, {})[own] = file.get_tensor(key)
        notes = file.metadata() or {}
    return {
        name: (own, json.loads(notes.get(name, "{}")), own.pop("values"))
        for name, own in layers.items()
    }


LAYERS = read_layers(INPUTS / "checkpoints/layers.safetensors")


@pytest.mark.parametrize("name", LAYERS)
def test_a_checkpoint_keeps_its_librarys_values(device, name):
    tensors, config, values = LAYERS[name]
    named = {f"model.layers.0.{key}": tensor for key, tensor in tensors.items()}
    weight = tilegemm.PackedWeight.from_checkpoint(named, config)
    assert torch.equal(weight.dequantize(values.dtype), values)
    x = torch.eye(values.shape[-1], dtype=values.dtype, device=device)
    if values.dim() == 3:
        ends = torch.tensor([0, len(x)], dtype=torch.int32, device=device)
        assert torch.equal(tilegemm.grouped_matmul(x, weight.to(device), ends).cpu(), values[1].mT)
    else:
        error = 2**-7 if weight.format == "fp8_block" else 0
        y = tilegemm.linear(x, weight.to(device)).cpu()
        torch.testing.assert_close(y, values.mT, rtol=error, atol=0)


@pytest.mark.parametrize(
    ("name", "tensors", "config", "words"),
    [
        ("gptq", {}, {"quant_method": "hqq"}, "quant_method = 'hqq', but only gptq, awq"),
        ("gptq", {}, {"bits": 3}, "bits = 3, but only 4 and 8"),
        ("gptq", {}, {"checkpoint_format": "marlin"}, "format 'marlin' cannot be read"),
        ("gptq", {"scales": torch.ones(3, 32)}, {}, "'scales' must have 2 x 32, but has shape"),
        ("gptq", {"g_idx": torch.zeros(64).int()}, {}, "'g_idx' does not give each group 32"),
        ("gptq", {"other.qzeros": torch.ones(1)}, {}, "pass one layer"),
        ("awq", {}, {"version": "gemv"}, "only with bits = 4 and version = 'gemm'"),
        ("ct_int4", {"weight_scale": torch.ones(32, 5)}, {}, "'weight_scale' must have 32 x 2"),
        ("fp8_block", {}, {"weight_block_size": [64, 64]}, "only those of .128, 128."),
        ("mxfp4", {}, {"quant_method": "awq", "bits": 4}, "the tensor 'qweight' is missing"),
    ],
)
def test_checkpoints_in_error(name, tensors, config, words):
    with pytest.raises(ValueError, match=words):
        tilegemm.PackedWeight.from_checkpoint(LAYERS[name][0] | tensors, LAYERS[name][1] | config)


def test_a_sparse_checkpoint_must_be_sparse():
    config = {"quant_method": "compressed-tensors", "sparsity_config": {"format": "dense"}}
    rows = tilegemm.quantize(torch.randn(6, 40).half(), "2:4").dequantize()
    rows[0, :4] = 0
    read = tilegemm.PackedWeight.from_checkpoint
    assert torch.equal(read({"weight": rows}, config).dequantize(), rows)
    rows[3, 8:11] = 1
    with pytest.raises(ValueError, match=r"'weight' is not 2:4: row 3 .* columns from 8"):
        read({"weight": rows}, config)


def test_other_gptq_packers_take_one_from_each_field():
    tensors, config, values = LAYERS["gptq_v2_shuffled"]
    fields = tensors["qzeros"].view(torch.uint8)
    lessened = (fields - 1 & 15 | fields - 16 & 240).view(torch.int32)
    config = config | {"checkpoint_format": "gptq", "meta": None}
    weight = tilegemm.PackedWeight.from_checkpoint(tensors | {"qzeros": lessened}, config)
    assert torch.equal(weight.dequantize(), values)


def reload(value):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("format", FORMATS)
def test_a_weight_is_saved_and_loaded(tmp_path, format):
    weight = tilegemm.quantize(torch.randn(2, 9, 150).to(BF16), format)
    weight.save(tmp_path / "a weight.safetensors")
    for again in (tilegemm.PackedWeight.load(tmp_path / "a weight.safetensors"), reload(weight)):
        assert repr(again) == repr(weight) and torch.equal(again.dequantize(), weight.dequantize())
    assert len(list(tmp_path.iterdir())) == 1


def test_weights_of_format_version_1_still_open(device):
    layers = read_layers(INPUTS / "release/packed-weights-1.safetensors")
    assert {name.split()[0] for name in layers} == set(FORMATS)
    for tensors, _, values in layers.values():
        weight = tilegemm.PackedWeight.from_state_dict(tensors).to(device)
        assert torch.equal(weight.dequantize().cpu(), values)


def test_files_in_error(tmp_path):
    from safetensors.torch import save_file

    state, path = tilegemm.quantize(torch.ones(4, 64), "int4").state_dict(), tmp_path / "file"
    for change, words in [
        ({"packing": state["packing"] + 1}, "format version 2, but this tilegemm reads 1"),
        ({"packing": torch.ones(1)}, "use from_checkpoint"),
        ({"codes": state["codes"][:2]}, "the tensor 'codes' must be"),
    ]:
        save_file(state | change, path)
        with pytest.raises(ValueError, match=f"file is no packed weight.*{words}"):
            tilegemm.PackedWeight.load(path)
    path.write_bytes(path.read_bytes()[:-7])
    with pytest.raises(ValueError, match="file is no packed weight"):
        tilegemm.PackedWeight.load(path)


def make_llama(device):
    pytest.importorskip("transformers")
    from benchmarks.models import make_model

    sizes = {"hidden_size": 64, "intermediate_size": 80, "num_hidden_layers": 1, "vocab_size": 40}
    return make_model("llama", BF16, device, **sizes, num_attention_heads=2, num_key_value_heads=1)


def copy_dequantised(packed, dense):
    """Gives `dense` the values that `packed` stands for."""
    layers = ([x for x in m.modules() if isinstance(x, torch.nn.Linear)] for m in (packed, dense))
    for ours, theirs in zip(*layers, strict=True):
        if isinstance(ours, tilegemm.torch.PackedLinear):
            theirs.weight.data = ours.weight.dequantize()
    return dense


@pytest.mark.parametrize("format", FORMATS)
def test_a_quantised_model(device, format, capsys):
    dense, tokens = make_llama(device), torch.randint(40, (2, 5), device=device)
    model = tilegemm.torch.quantize(copy.deepcopy(dense), format)
    assert "quantizing" in capsys.readouterr().err
    assert type(model.lm_head) is torch.nn.Linear
    assert model.model.layers[0].mlp.up_proj.weight.format == format
    with torch.no_grad():
        logits, expected = model(tokens).logits, copy_dequantised(model, dense)(tokens).logits
        error = 0.06 if format == "fp8_block" else 0.01
        assert (logits - expected).norm() < error * expected.norm()
        other = tilegemm.torch.quantize(make_llama(device), "int8")
        other.load_state_dict(model.state_dict())
        assert torch.equal(other(tokens).logits, logits)
        assert torch.equal(reload(model.cpu()).to(device)(tokens).logits, logits)


def test_nothing_changes_if_a_layer_cannot_be_packed():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4))
    model[1].weight.data[0, 0] = torch.nan
    with pytest.raises(ValueError, match=r"1\.weight has an infinity or a NaN"):
        tilegemm.torch.quantize(model, "int4")
    assert type(model[0]) is torch.nn.Linear


@pytest.mark.parametrize("backend", [None, "aot_eager"])
@pytest.mark.parametrize("name", ["gptq_v2_shuffled", "ct_mxfp4"])
def test_gradients_reach_an_adapter_before_it(device, name, backend):
    weight = tilegemm.PackedWeight.from_checkpoint(*LAYERS[name][:2]).to(device)
    layer = tilegemm.torch.PackedLinear(weight, torch.zeros(32, dtype=weight.dtype, device=device))
    x = torch.randn(2, 3, 64, dtype=weight.dtype, device=device, requires_grad=True)
    y = (torch.compile(layer, backend=backend, fullgraph=True) if backend else layer)(x)
    gradient = torch.randint_like(y, 3)
    y.backward(gradient)
    assert_near(x.grad, gradient, weight.dequantize(), 2**-8)
    assert torch.equal(layer.bias.grad, gradient.sum((0, 1)))


@pytest.mark.parametrize("format", ["int4", "mxfp4"])
def test_a_pretrained_model(machine, device, thorough, format):
    if not thorough:
        pytest.skip("it needs --thorough")
    transformers, name = pytest.importorskip("transformers"), "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        dense = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=BF16).to(device)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    model = tilegemm.torch.quantize(copy.deepcopy(dense), format)
    tokens = tokenizer("The capital of France is", return_tensors="pt").input_ids.to(device)
    with torch.no_grad():
        ours, theirs = model(tokens).logits, copy_dequantised(model, dense)(tokens).logits
        exact = dense.float()(tokens).logits
    errors = [((each - exact).norm() / exact.norm()).item() for each in (ours, theirs)]
    print(format, "against float32, ours and PyTorch's:", errors)
    assert errors[0] < 1.5 * errors[1]
