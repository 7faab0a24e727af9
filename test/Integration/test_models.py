"""`tilegemm.torch.convert`, on layers and on models of `transformers` with random weights."""

import copy
import pickle
import re
from pathlib import Path

import pytest

import tilegemm

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
assert_close = torch.testing.assert_close

TINY = {
    "gpt2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "vocab_size": 43},
    "llama": {
        "hidden_size": 16,
        "intermediate_size": 24,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "vocab_size": 40,
    },
}

# All of GPT-2, and as much of Llama as a dozen workers can hold on one GPU.
LARGE = {"gpt2": {}, "llama": {"num_hidden_layers": 4, "vocab_size": 32000}}


@pytest.fixture(params=TINY)
def make_model(request):
    pytest.importorskip("transformers")
    from benchmarks import models

    def make(dtype, device):
        sizes = (TINY if device == "cpu" else LARGE)[request.param]
        return models.make_model(request.param, dtype, device, **sizes)

    return make


def make_tokens(model, shape):
    return torch.randint(model.config.vocab_size, shape, device=model.device)


def count_converted(model):
    return sum(type(module).__module__ == "tilegemm.torch" for module in model.modules())


def measure_error(actual, exact):
    return ((actual.float() - exact).norm() / exact.norm()).item()


def assert_as_accurate(ours, theirs, exact, what):
    """Roundings differ and spread, so both are measured against a run in float32."""
    errors = measure_error(ours, exact), measure_error(theirs, exact)
    assert errors[0] <= 1.5 * errors[1] + 2**-8 and errors[0] < 0.1, (what, errors)


def test_logits_are_the_same_within_rounding(machine, device, make_model):
    model = make_model(torch.bfloat16, device)
    tokens = make_tokens(model, machine.choose(sim=(2, 6), gpu=(2, 200)))

    @torch.no_grad()
    def prefill_and_decode(model):
        prefill = model(tokens[:, :-1])
        step = model(tokens[:, -1:], past_key_values=prefill.past_key_values)
        return prefill.logits, step.logits

    exact, theirs = prefill_and_decode(copy.deepcopy(model).float()), prefill_and_decode(model)
    ours = prefill_and_decode(tilegemm.torch.convert(model))
    for results in zip(ours, theirs, exact, ("prefill", "decode"), strict=True):
        assert_as_accurate(*results)


def test_training_step_gives_the_same_gradients(machine, device, make_model):
    model = make_model(torch.float32, device)
    tokens = make_tokens(model, machine.choose(sim=(2, 4), gpu=(2, 128)))

    def step(autocast):
        with torch.autocast(device, torch.bfloat16, enabled=autocast):
            loss = model(tokens, labels=tokens).loss
        return torch.autograd.grad(loss, list(model.parameters()))

    exact, theirs = step(autocast=False), step(autocast=True)
    tilegemm.torch.convert(model)
    names = [name for name, _ in model.named_parameters()]
    for name, ours, expected in zip(names, step(autocast=False), exact, strict=True):
        assert measure_error(ours, expected) < 1e-4, name
    for gradients in zip(step(autocast=True), theirs, exact, names, strict=True):
        assert_as_accurate(*gradients)


def test_converted_model_compiles_whole(machine, device, make_model):
    model = tilegemm.torch.convert(make_model(torch.bfloat16, device))
    tokens, graphs = make_tokens(model, machine.choose(sim=(2, 5), gpu=(2, 199))), []
    compiled = torch.compile(
        model, fullgraph=True, backend=lambda graph, _: graphs.append(graph.code) or graph
    )
    with torch.no_grad():
        assert_close(*(run(tokens, use_cache=False).logits for run in (compiled, model)))
    assert graphs[0].count("torch.ops.tilegemm.") == count_converted(model)


def test_converted_layers_train_in_inductors_cuda_graphs(gpu):
    model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 32)).cuda()
    converted = tilegemm.torch.convert(copy.deepcopy(model))
    compiled = torch.compile(converted, fullgraph=True, mode="reduce-overhead")
    # The first step warms up, the second is captured, and the others are replayed.
    for x in torch.randn(4, 48, 64, device="cuda"):
        gradients = [
            torch.autograd.grad(each(x).square().mean(), list(each.parameters()))
            for each in (compiled, model)
        ]
        assert_close(*gradients)


def test_no_layer_calls_cublas(gpu, make_model):
    model = make_model(torch.bfloat16, "cuda")
    tokens = make_tokens(model, (2, 128))

    def trace_step():
        model(tokens, labels=tokens).loss.backward()
        with torch.profiler.profile() as profile:
            model(tokens, labels=tokens).loss.backward()
            torch.cuda.synchronize()
        events = profile.events()
        kernels = [event.name for event in events if event.device_type.name == "CUDA"]
        ours = [name for name in kernels if re.fullmatch(r"gemm\w*", name)]
        theirs = [name for name in kernels if re.search("nvjet|cublas|xmma|gemm|gemv", name)]
        # Llama's rotary embedding has a product that is no layer.
        rotary = [k.name for e in events if e.name == "aten::bmm" for k in e.kernels]
        return ours, [name for name in theirs if name not in ours + rotary]

    ours, theirs = trace_step()
    layers = count_converted(tilegemm.torch.convert(model))
    assert not ours and len(theirs) >= 3 * layers > 50
    ours, theirs = trace_step()
    assert not theirs and len(ours) >= 3 * layers


def test_conversion_keeps_the_state_and_survives_copies(make_model):
    model = make_model(torch.float32, "cpu")
    state, modules = model.state_dict(), list(model.modules())
    assert tilegemm.torch.convert(tilegemm.torch.convert(model)) is model
    assert list(model.modules()) == modules
    assert count_converted(model) == {"gpt2": 5, "llama": 8}[model.config.model_type]
    model.load_state_dict(state)
    for twin in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert count_converted(twin) == count_converted(model)
        assert twin.lm_head.weight is twin.get_input_embeddings().weight
        assert_close(twin.state_dict(), state, rtol=0, atol=0)


def test_hooks_stay_and_subclasses_are_left_alone(sim):
    class Doubled(nn.Linear):
        def forward(self, input):
            return 2 * super().forward(input)

    model, x = nn.Sequential(nn.Linear(12, 16), Doubled(16, 8)), torch.randn(4, 12)
    model[0].register_forward_hook(lambda _layer, _inputs, output: output + 1)
    expected = model(x)
    assert_close(sim.call(tilegemm.torch.convert(model), x), expected)
    assert sim.simulator.stats["kernel_launches"] == 1
    with pytest.raises(TypeError, match=r"model must be a torch\.nn\.Module, not dict"):
        tilegemm.torch.convert({})


def test_what_tilegemm_does_not_take_goes_to_pytorch(sim):
    layer, x = nn.Linear(12, 16), torch.randn(4, 12)
    expected, converted = layer(x), tilegemm.torch.convert(copy.deepcopy(layer))
    assert_close(converted(x), expected)
    with sim.simulator:
        assert_close(torch.fx.symbolic_trace(converted)(x), expected)
        assert_close(
            converted(torch.nested.as_nested_tensor([x], layout=torch.jagged))[0], expected
        )
        assert_close(converted.double()(x.double()).float(), expected)
    assert sim.simulator.stats["kernel_launches"] == 0


def test_redefinition_of_linear_is_kept(device):
    def double_linear(function, args, kwargs):
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **(kwargs or {})) * 2 if function is F.linear else None

    class Halved(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = double_linear(function, args, kwargs)
            return (
                super().__torch_function__(function, types, args, kwargs)
                if result is None
                else result
            )

    class Doubling(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = double_linear(function, args, kwargs)
            return function(*args, **(kwargs or {})) if result is None else result

    layer, x = tilegemm.torch.Linear(8, 8, device=device), torch.randn(4, 8, device=device)
    expected = 2 * layer(x)
    assert_close(layer(x.as_subclass(Halved)), expected)
    with Doubling():
        assert_close(layer(x), expected)
        assert_close(torch.compile(layer, backend="aot_eager")(x), expected)
    with torch.device(device):
        assert "Product" in layer(x).grad_fn.name()


@pytest.mark.parametrize("wrapper", ["closure", "attribute"])
def test_wrapped_forward_is_converted(sim, wrapper):
    conv1d = pytest.importorskip("transformers.pytorch_utils").Conv1D
    model, x = nn.Sequential(nn.Linear(8, 8), conv1d(8, 8)), torch.randn(4, 8)
    for layer in model:
        if wrapper == "closure":
            layer.forward = lambda x, old=layer.forward: old(x) + 1
        else:
            layer.old, layer.forward = layer.forward, lambda x, layer=layer: layer.old(x) + 1
    expected = model(x)
    assert_close(sim.call(tilegemm.torch.convert(model), x), expected)
    assert sim.simulator.stats["kernel_launches"] == 2


def test_converted_layers_script_and_count_their_flops(device):
    conv1d = pytest.importorskip("transformers.pytorch_utils").Conv1D
    model = tilegemm.torch.convert(nn.Sequential(nn.Linear(8, 8), conv1d(8, 8))).to(device)
    x = torch.randn(2, 2, 8, device=device, requires_grad=True)
    assert_close(torch.jit.script(model)(x), model(x))
    with torch.utils.flop_counter.FlopCounterMode(display=False) as counter:
        model(x).sum().backward()
    assert counter.get_total_flops() == 2 * 3 * 512


def test_pickle_of_the_first_release_loads(sim):
    pytest.importorskip("transformers")
    model = torch.load(
        Path(__file__).parents[1] / "Inputs/release/converted.pt", weights_only=False
    )
    first, bias, second, last = ((torch.arange(n) % 5 - 2.0) for n in (128, 16, 128, 8))
    x = torch.arange(32.0).view(4, 8)
    expected = (x @ first.view(16, 8).T + bias) @ second.view(16, 8) + last
    assert torch.equal(sim.call(model, x), expected)
    assert sim.simulator.stats["kernel_launches"] == 2


def test_layers_follow_pytorchs_setting_for_tf32(device, monkeypatch):
    layer = tilegemm.torch.Linear(16, 16, bias=False, device=device)
    nn.init.eye_(layer.weight)
    x = torch.full((8, 16), 1 + 3 * 2**-12, device=device)
    assert (layer(x) == x).all()
    torch.set_float32_matmul_precision("high")
    try:
        assert (layer(x) == 1 + 2**-10).all()
        monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
        assert (layer(x) == x).all()
    finally:
        torch.set_float32_matmul_precision("highest")
