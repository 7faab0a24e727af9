"""`tilegemm.moe`, and the experts of `transformers`."""

import copy

import pytest
from processes import run_python

import tilegemm

torch = pytest.importorskip("torch")
from exact import ARCHS, draw_integers, target  # noqa: E402

from tilegemm._special import Options, multiply_special  # noqa: E402
from tilegemm.torch._routing_ops import route  # noqa: E402

BF16, F32 = torch.bfloat16, torch.float32


def draw_layer(tokens, device, dtype=BF16, experts=5, hidden=72, width=40, top=3):
    def normal(*shape):
        return (torch.randn(shape, device=device) * shape[-1] ** -0.5).to(dtype)

    x = torch.randn(tokens, hidden, device=device).to(dtype)
    chosen = torch.randint(experts, (tokens, top), device=device)
    weights = torch.rand(tokens, top, device=device).to(dtype)
    return [x, normal(experts, 2 * width, hidden), normal(experts, hidden, width), chosen, weights]


def run_each(x, gate_up, down, chosen, weights, activation=torch.nn.functional.silu):
    out = torch.zeros_like(x, dtype=torch.float64)
    for expert, (first, second) in enumerate(zip(gate_up.double(), down.double(), strict=True)):
        tokens, places = (chosen == expert).nonzero().unbind(1)
        gate, up = (x[tokens].double() @ first.mT).chunk(2, 1)
        results = (activation(gate) * up) @ second.mT
        out = out.index_add(0, tokens, results * weights[tokens, places, None])
    return out


def assert_close(actual, expected, error=2**-6):
    assert actual.shape == expected.shape
    assert (actual.double() - expected).abs().max() <= error * expected.abs().max()


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize(("tokens", "top", "count"), [(1, 8, 128), (7, 1, 1), (700, 3, 9)])
def test_routing_is_a_sort(machine, device, tokens, top, count, dtype):
    tokens *= machine.choose(sim=1, gpu=100 if tokens > 100 else 1)
    chosen = torch.randint(-1, count + 2, (tokens, top), dtype=dtype, device=device)
    chosen[0, 0] = 2**32 if dtype == torch.int64 else -(2**31)
    ends, rows, owners = route(chosen, count)
    is_kept = (chosen >= 0) & (chosen < count)
    assert torch.equal(ends, chosen[is_kept].bincount(minlength=count).cumsum(0).int())
    assert torch.equal(rows[is_kept].sort().values.cpu(), torch.arange(ends[-1].item()).int())
    assert torch.equal(torch.bucketize(rows[is_kept], ends, right=True), chosen[is_kept].long())
    assert torch.equal(owners[rows[is_kept]].long(), is_kept.nonzero()[:, 0])
    assert (rows[~is_kept] == -1).all() and (owners[ends[-1] :] == -1).all()


@pytest.mark.parametrize(
    "config",
    [
        *("swap=off", "swap=on", "swap=off cluster=2x1", "swap=off cluster=1x2", "pingpong=on"),
        *("stages=2 blocks_per_sm=2", "specialize=off copy=tma", "mma=mma_sync copy=tma"),
        *("copy=cp_async", "copy=registers", "pad=a", "trim=on"),
    ],
)
def test_rows_are_picked_as_they_are_loaded(machine, device, config):
    m, n, k = machine.choose(sim=(200, 136, 200), gpu=(5000, 1032, 1000))
    x, b = draw_integers((50, k), BF16, device), draw_integers((3, n, k), BF16, device).mT
    places = torch.randint(-1, 52, (m,), dtype=torch.int32, device=device)
    ends = torch.tensor([m - 70, m - 70, m - 5], dtype=torch.int32, device=device)
    rows = torch.nn.functional.pad(x, (0, 0, 0, 2))[places]
    operands = {"a": x, "b": b, "places": places, "ends": ends}
    y = multiply_special(operands, Options(out_dtype=F32, config=config))
    assert torch.equal(y, tilegemm.grouped_matmul(rows, b, ends, out_dtype=F32))


@pytest.mark.parametrize("arch", [*ARCHS, "sm_75"])
@pytest.mark.parametrize("tokens", [1, 70])
def test_a_layer(machine, device, tokens, arch):
    operands = draw_layer(tokens, device, torch.float16)
    with target(machine, arch):
        assert_close(tilegemm.moe(*operands), run_each(*operands), 2**-9)


@pytest.mark.parametrize("tokens", [1, 16, 512, 4096])
def test_a_large_layer_repeats_its_bits(gpu, tokens):
    operands = draw_layer(tokens, "cuda", experts=32, hidden=1024, width=384, top=8)
    y = tilegemm.moe(*operands)
    assert_close(y, run_each(*operands))
    assert all(torch.equal(y, tilegemm.moe(*operands)) for _ in range(20))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = tilegemm.moe(*operands)
    operands[3].random_(7)
    graph.replay()
    assert_close(y, run_each(*operands))


@pytest.mark.parametrize("dtype", [BF16, F32])
def test_odd_sizes_and_views(device, dtype):
    operands = draw_layer(9, device, dtype, hidden=37, width=11, top=10)
    expected = run_each(*operands, activation=torch.nn.functional.gelu)
    assert_close(tilegemm.moe(*operands, activation="gelu"), expected)
    transposed = [x.mT.contiguous().mT for x in operands]
    assert_close(tilegemm.moe(*transposed, activation="gelu"), expected)
    assert tilegemm.moe(*draw_layer(0, device, dtype)).shape == (0, 72)


def test_experts_are_skipped_or_counted_twice(device):
    operands = x, gate_up, down, chosen, weights = draw_layer(4, device)
    chosen.copy_(torch.tensor([[1, 1, 1], [5, 0, 99], [-1, 5, 6], [3, 1, 3]]))
    expected = run_each(*operands)
    x[2] = gate_up[2] = down[4] = weights[1, 0] = weights[2] = torch.nan
    assert_close(tilegemm.moe(*operands), expected)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("format", ["int4", "int8", "fp8", "mxfp4", "nvfp4", "2:4", "fp8_block"])
def test_packed_experts(machine, device, format, arch):
    for width in (40, 64):
        x, *dense, chosen, weights = draw_layer(9, device, hidden=160, width=width)
        packed = [tilegemm.quantize(weight, format) for weight in dense]
        expected = run_each(x, *(weight.dequantize() for weight in packed), chosen, weights)
        with target(machine, arch):
            y = tilegemm.moe(x, *packed, chosen, weights)
        assert_close(y, expected, 2**-3 if format == "fp8_block" else 2**-6)


@pytest.mark.parametrize("top", [1, 3])
def test_gradients(device, top):
    operands = draw_layer(20, device, top=top)
    operands[3][::4, 0] = 5
    trained = [x.requires_grad_() for x in operands if x.is_floating_point()]
    gradient = torch.randn_like(operands[0])
    expected = torch.autograd.grad(run_each(*operands), trained, gradient.double())
    first, second = (torch.autograd.grad(tilegemm.moe(*operands), trained, gradient) for _ in "12")
    assert all(map(torch.equal, first, second))
    for actual, exact in zip(first, expected, strict=True):
        assert_close(actual, exact.double())


@pytest.mark.parametrize("is_trained", [False, True])
def test_it_compiles_whole(device, is_trained):
    x, gate_up, down, *routing = draw_layer(6, device)
    operands = x.requires_grad_(is_trained), gate_up, tilegemm.quantize(down, "int4"), *routing
    moe = torch.compile(tilegemm.moe, backend="aot_eager", fullgraph=True)
    assert torch.equal(moe(*operands), tilegemm.moe(*operands))
    if is_trained:
        ours, eager = (torch.autograd.grad(f(*operands).sum(), x)[0] for f in (moe, tilegemm.moe))
        assert torch.equal(ours, eager)


def test_autocast_converts_the_tokens_and_the_experts(device):
    x, gate_up, down, *routing = draw_layer(4, device)
    with torch.autocast(device, BF16):
        y = tilegemm.moe(x.float(), gate_up.float(), down, *routing)
    assert torch.equal(y, tilegemm.moe(x, gate_up, down, *routing))


def test_calls_in_error(device):
    names = ("x", "gate_up", "down", "experts", "weights")
    given = dict(zip(names, draw_layer(4, device), strict=True))
    for change, kind, words in [
        ({"x": given["x"][None]}, ValueError, "x must have two dimensions"),
        ({"x": given["x"].half()}, TypeError, "but gate_up is torch.bfloat16; convert one"),
        ({"x": [[1.0]]}, TypeError, "x must be a PyTorch tensor"),
        ({"gate_up": given["gate_up"][:, :40]}, ValueError, "twice as many rows"),
        ({"down": given["down"][:2]}, ValueError, "as many experts as down"),
        ({"experts": given["weights"]}, TypeError, "int32 or int64"),
        ({"weights": given["weights"][:, :2]}, ValueError, "both be 4 x top"),
        ({"activation": "tanh"}, ValueError, "activation must be one of"),
    ]:
        with pytest.raises(kind, match=words):
            tilegemm.moe(**given | change)


MODELS = {
    "mixtral": {"intermediate_size": 24, "num_local_experts": 4},
    "qwen3_moe": {"moe_intermediate_size": 24, "num_experts": 4},
    "gpt_oss": {"intermediate_size": 24, "num_local_experts": 4, "head_dim": 16},
}


def make_model(kind, device):
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.for_model(
        kind,
        **{"hidden_size": 32, "num_hidden_layers": 1, "vocab_size": 40, "initializer_range": 0.3},
        **{"num_attention_heads": 2, "num_key_value_heads": 1, "num_experts_per_tok": 2},
        **{"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, **MODELS[kind]},
    )
    model = transformers.AutoModelForCausalLM.from_config(config, experts_implementation="eager")
    for name, parameter in model.named_parameters():
        if name.endswith("_bias"):
            parameter.detach().normal_()
    return model.to(device)


@pytest.mark.parametrize("kind", MODELS)
def test_models_match_their_eager_experts(device, kind):
    model, tokens = make_model(kind, device), torch.randint(40, (2, 7), device=device)

    def run():
        with torch.no_grad():
            inferred = model(tokens).logits
        trained = model(tokens, labels=tokens)
        return inferred, trained.logits, *torch.autograd.grad(trained.loss, [*model.parameters()])

    expected = run()
    model.set_experts_implementation("tilegemm")
    with torch.utils.flop_counter.FlopCounterMode(display=False) as counter:
        actual = run()
    assert torch.ops.tilegemm.expert_linear in counter.get_flop_counts()["Global"]
    for ours, theirs in zip(actual, expected, strict=True):
        assert_close(ours, theirs.double(), 1e-4)


@pytest.mark.parametrize("kind", ["mixtral", "gpt_oss"])
def test_quantize_packs_the_experts(device, kind):
    model, tokens = make_model(kind, device).to(BF16), torch.randint(40, (1, 7), device=device)
    packed = tilegemm.torch.quantize(copy.deepcopy(model), "mxfp4", skip=["self_attn", "lm_head"])
    dense, ours = (each.model.layers[0].mlp.experts for each in (model, packed))
    for name in ("gate_up_proj", "down_proj"):
        values = getattr(ours, name).get().dequantize()
        getattr(dense, name).data = values.mT if dense.is_transposed else values
    with torch.no_grad():
        assert_close(packed(tokens).logits, model(tokens).logits.double(), 2**-5)


@pytest.mark.parametrize("order", [1, -1])
def test_either_may_be_imported_first(order):
    pytest.importorskip("transformers")
    imports = ["import tilegemm.torch", "import transformers.integrations.moe as moe"][::order]
    run_python("-c", "; ".join([*imports, "assert 'tilegemm' in moe.ALL_EXPERTS_FUNCTIONS"]))


def test_offsets_past_31_bits(gpu):
    """In the experts' weights, in x, and in the rows between the products."""
    tokens, count, hidden, width = 2**19 + 64, 1025, 4096, 512
    x = torch.zeros(tokens, hidden, dtype=BF16, device="cuda")
    gate_up = torch.zeros(count, 2 * width, hidden, dtype=BF16, device="cuda")
    down = torch.zeros(count, hidden, width, dtype=BF16, device="cuda")
    last = draw_layer(8, "cuda", experts=1, hidden=hidden, width=width, top=1)
    x[-8:], gate_up[-1:], down[-1:] = last[:3]
    chosen = torch.zeros(tokens, 1, dtype=torch.int32, device="cuda")
    weights = torch.ones(tokens, 1, dtype=BF16, device="cuda")
    chosen[-8:], weights[-8:] = count - 1, last[4]
    assert_close(tilegemm.moe(x, gate_up, down, chosen, weights)[-8:], run_each(*last))
    del x, gate_up, down
    torch.cuda.empty_cache()
