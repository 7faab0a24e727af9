"""`torch.compile(backend="tilegemm")`, against eager PyTorch in float64."""

import copy
import re
from functools import partial

import pytest
from processes import run_python

torch = pytest.importorskip("torch")
from enabling import count_ours, list_reasons  # noqa: E402
from torch._inductor import config  # noqa: E402
from torch._inductor.utils import run_and_get_code  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402

import tilegemm  # noqa: E402
from tilegemm.torch import _report  # noqa: E402


@pytest.fixture(autouse=True)
def fresh_state():
    torch._dynamo.reset()
    _report.reset()
    with config.patch(compile_threads=1, fx_graph_cache=False):
        yield


def draw(device, *shapes, dtype=torch.bfloat16):
    return [(torch.randn(shape) * 0.3).to(device, dtype) for shape in shapes]


def assert_close(results, expected, tolerance=2**-7):
    for result, wanted in zip(results, expected, strict=True):
        assert result.shape == wanted.shape
        assert (result.double() - wanted.double()).norm() <= tolerance * wanted.double().norm()


def count_kernels(codes):
    """Ours, and Inductor's own."""
    text = "\n".join(line for code in codes for line in code.splitlines() if "#" not in line)
    others = ("async_compile.triton(", "async_compile.cpp", "extern_kernels.")
    return text.count("= torch.ops.tilegemm.fused"), sum(map(text.count, others))


def check(function, arguments, kernels, **options):
    compiled = torch.compile(function, backend="tilegemm", fullgraph=True, **options)
    results, codes = run_and_get_code(compiled, *arguments)
    expected = function(*(x.double() if x.is_floating_point() else x for x in arguments))
    assert_close(results, expected)
    assert [x.dtype for x in results] == [x.dtype for x in function(*arguments)]
    assert count_kernels(codes) == kernels
    return compiled


def gated(x, gate, up, down):
    return (x + functional.linear(functional.silu(x @ gate.T) * (x @ up.T), down),)


GATED = [(2, 40, 32), (48, 32), (48, 32), (32, 48)]


def test_gated_layer_is_two_kernels(device):
    check(gated, draw(device, *GATED), (2, 0))
    assert count_ours() == 3


def chain(x, w, row, column, whole):
    y = torch.addmm(row, x, w, alpha=2, beta=-0.5)
    z = functional.gelu(y).sub(column, alpha=3).abs().sqrt() + torch.sigmoid(whole)
    return functional.leaky_relu(y.clamp(-1, 1) * 9 + 20) / z.add(1) ** 2, y.exp().float() + 1 > 0


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_any_pointwise_ops_and_several_results(device, dtype):
    check(chain, draw(device, (24, 32), (32, 40), (40,), (24, 1), (24, 40), dtype=dtype), (1, 0))


def test_scaled_bias_needs_no_kernel(device):
    check(lambda x, w, row: (x @ w + row * 0.5,), draw(device, (24, 32), (32, 40), (40,)), (1, 0))


def test_batches_and_masks(device):
    def scores(q, k, mask):
        return (torch.where(mask, q @ k.mT * 0.5, -3.0),)

    q, k, mask = draw(device, (2, 3, 16, 8), (2, 3, 24, 8), (16, 24))
    check(scores, (q, k, mask > 0), (1, 0))


def test_what_cannot_join_is_inductors(device):
    def centre(x, w, position):
        y = (x @ w).float()
        return y - y.mean(-1, keepdim=True), x @ w.flip(0) + position

    arguments = draw(device, (3, 30, 32), (32, 32), (30, 32))
    compiled = torch.compile(centre, backend="tilegemm")
    results, codes = run_and_get_code(compiled, *arguments)
    assert_close(results, centre(*(x.double() for x in arguments)))
    assert count_kernels(codes)[0] == 2
    # The norm's kernel widens the product itself.
    assert "'float32'" not in codes[0]


def test_few_rows_share_a_kernel_unless_one_product_needs_the_other(device):
    arguments = draw(device, (4, 32), (32, 32), (32, 32))
    check(lambda x, k, v: (x @ k, (x @ v).relu()), arguments, (1, 0))
    check(lambda x, k, v: (x @ (k @ (x @ v).T.repeat(1, 8)),), arguments, (3, 1))


def test_dynamic_shapes_compile_once(device):
    compiled = check(gated, draw(device, *GATED), (2, 0), dynamic=True)
    with torch.compiler.set_stance("fail_on_recompile"):
        arguments = draw(device, (3, 7, 32), *GATED[1:])
        assert_close(compiled(*arguments), gated(*(x.double() for x in arguments)))


def test_comparison_sees_the_stored_values(device):
    def find_largest(x, w, largest):
        return (x @ w == largest,)

    x, w = draw(device, (16, 32), (32, 24))
    largest = tilegemm.matmul(x, w).amax(1, keepdim=True)
    assert torch.compile(find_largest, backend="tilegemm")(x, w, largest)[0].any(1).all()


def test_argument_is_read_before_it_is_written(device):
    def update(x, w):
        y = x @ w
        x.add_(1)
        return y.relu() + x

    x, w = draw(device, (16, 32), (32, 32))
    wide = x.double()
    assert_close(
        [torch.compile(update, backend="tilegemm")(x, w), x], [update(wide, w.double()), wide]
    )


def test_training(device):
    def train(function, arguments):
        arguments = [x.detach().requires_grad_() for x in arguments]
        (result,) = function(*arguments)
        result.backward(torch.ones_like(result).cumsum(-1))
        return [result, *(x.grad for x in arguments)]

    arguments = draw(device, *GATED)
    results, codes = run_and_get_code(train, torch.compile(gated, backend="tilegemm"), arguments)
    assert_close(results, train(gated, [x.double() for x in arguments]), 2**-6)
    assert count_ours() == 9
    assert [count_kernels([code]) for code in codes] == [(2, 0), (6, 0)]


def make_llama(device, **sizes):
    transformers = pytest.importorskip("transformers")
    settings = transformers.LlamaConfig(
        **sizes, intermediate_size=48, vocab_size=50, num_hidden_layers=1
    )
    return transformers.LlamaForCausalLM(settings).to(device, torch.bfloat16)


def test_llama(device):
    model = make_llama(device, hidden_size=32, num_attention_heads=2, num_key_value_heads=1)
    ids = torch.randint(50, (2, 9), device=device)
    with torch.no_grad():
        logits = torch.compile(model, backend="tilegemm")(ids, use_cache=False).logits
        assert_close([logits], [copy.deepcopy(model).double()(ids, use_cache=False).logits], 2**-6)
    assert count_ours() >= 8


def test_llama_decodes_from_its_cache_without_copying_it(device):
    transformers = pytest.importorskip("transformers")
    model = make_llama(device, hidden_size=96, num_attention_heads=6, num_key_value_heads=2)
    ids = torch.randint(50, (3, 11), device=device)
    cache = transformers.StaticCache(config=model.config, max_cache_len=13)
    compiled = torch.compile(model, backend="tilegemm", fullgraph=True)

    def decode():
        return [compiled(ids[:, [at]], past_key_values=cache).logits for at in range(8, 11)]

    with torch.no_grad():
        model(ids[:, :8], past_key_values=cache)
        logits, codes = run_and_get_code(decode)
        assert_close(logits, model.double()(ids).logits[:, 8:].split(1, 1), 2**-6)
    assert not any(re.search(r"empty_strided\w+\(\(3, (6|2|2, 3), 13, 16\)", x) for x in codes)


def attend_repeated(q, k, v, mask=None, is_causal=False):
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    return functional.scaled_dot_product_attention(q, k, v, mask, is_causal=is_causal)


def check_attention(function, arguments, kernel=SDPBackend.FLASH_ATTENTION, **options):
    """Gives the heads of the keys that the kernel gets."""
    graphs = []
    with sdpa_kernel(kernel), config.patch(post_grad_custom_post_pass=graphs.append):
        result = torch.compile(function, backend="tilegemm", fullgraph=True, **options)(*arguments)
    assert_close([result], [function(*(x.double() for x in arguments))])
    (node,) = (x for x in graphs[0].nodes if "_scaled_dot_product" in str(x.target))
    return node.args[1].meta["val"].shape[1]


@pytest.mark.parametrize(
    ("heads", "tokens", "is_causal"), [(2, 1, False), (1, 1, False), (3, 40, True), (2, 5, False)]
)
def test_repeated_heads_are_shared(device, heads, tokens, is_causal):
    arguments = [x * 3 for x in draw(device, (2, 6, tokens, 32), *[(2, heads, 40, 32)] * 2)]
    assert check_attention(partial(attend_repeated, is_causal=is_causal), arguments) == heads


@pytest.mark.parametrize("mask", [(1, 1), (3, 1), (1, 14), (3, 14)])
@pytest.mark.parametrize(("heads", "tokens"), [(2, 1), (1, 1), (7, 3)])
def test_cudnn_shares_heads_under_any_mask(gpu, heads, tokens, mask):
    shapes = (3, 14, tokens, 64), *[(3, heads, 77, 64)] * 2, (*mask, tokens, 77)
    arguments = [x * 3 for x in draw("cuda", *shapes)]
    assert check_attention(attend_repeated, arguments, SDPBackend.CUDNN_ATTENTION) == heads


def test_kernel_that_cannot_share_heads_keeps_the_copies(gpu):
    arguments = draw("cuda", (2, 6, 1, 32), *[(2, 2, 40, 32)] * 2)
    assert check_attention(attend_repeated, arguments, SDPBackend.EFFICIENT_ATTENTION) == 6


@pytest.mark.parametrize("dynamic", [False, True])
def test_shared_heads_in_odd_layouts(device, dynamic):
    def attend(q, k, v):
        return attend_repeated(q, k[..., 1:33], v.mT.expand(2, -1, -1, -1))

    arguments = [x * 3 for x in draw(device, (2, 6, 1, 32), (2, 2, 40, 40), (1, 2, 32, 40))]
    assert check_attention(attend, arguments, dynamic=dynamic) == 2


@pytest.mark.parametrize(
    "repeat_values",
    [
        lambda v: v[:, :2].repeat(1, 3, 1, 1),
        lambda v: v[:, None, :2].expand(-1, 3, -1, -1, -1).flatten(1, 2),
        lambda v: v.repeat_interleave(2, 1),
        lambda v: v.view(2, 2, 1, 60, 32).expand(-1, -1, 2, -1, -1).reshape(2, 6, 40, 32),
    ],
)
def test_heads_that_repeat_otherwise_are_not_shared(device, repeat_values):
    def attend(q, k, v):
        k = k.repeat_interleave(3, 1)
        return functional.scaled_dot_product_attention(q, k, repeat_values(v))

    arguments = [x * 3 for x in draw(device, (2, 6, 1, 32), (2, 2, 40, 32), (2, 3, 40, 32))]
    assert check_attention(attend, arguments) == 6


def test_shared_heads_are_read_before_they_are_written(device):
    def attend(q, k, v):
        keys, values = (x.repeat_interleave(3, 1) for x in (k, v))
        v.index_fill_(2, torch.arange(9, device=v.device), 5)
        k.mul_(-1)
        return functional.scaled_dot_product_attention(q, keys, values)

    arguments = [x * 3 for x in draw(device, (2, 6, 1, 32), *[(2, 2, 40, 32)] * 2)]
    wide = [x.double() for x in arguments]
    result = torch.compile(attend, backend="tilegemm")(*arguments)
    assert_close([result, *arguments], [attend(*wide), *wide])


def test_training_keeps_repeated_heads(device):
    arguments = [x.requires_grad_() for x in draw(device, (2, 6, 8, 32), *[(2, 2, 8, 32)] * 2)]
    assert check_attention(attend_repeated, arguments) == 6


def test_other_types_are_handed_back_and_reported(device):
    check(lambda a, b: (a @ b,), draw(device, (8, 8), (8, 8), dtype=torch.float64), (0, 1))
    assert list_reasons() == ["the type is not float16, bfloat16 or float32"]


def test_options_apply_to_one_graph_and_keep_a_pass_of_the_callers(device):
    def twice(x, w):
        return ((x @ w + 256) - 256,)

    seen, before = [], config.get_config_copy()
    options = {"post_grad_custom_post_pass": seen.append, "emulate_precision_casts": True}
    arguments = [x / 8 for x in draw(device, (16, 32), (32, 24))]
    assert not torch.compile(twice, backend="tilegemm", options=options)(*arguments)[0].any()
    assert len(seen) == 1 and config.get_config_copy() == before


def test_cuda_graphs(gpu):
    compiled = torch.compile(gated, backend="tilegemm", mode="reduce-overhead")
    for _ in range(5):
        arguments = draw("cuda", *GATED)
        assert_close(compiled(*arguments), gated(*(x.double() for x in arguments)))
    # A replay does not come through Python.
    assert 0 < count_ours() < 15


def test_no_import_is_needed():
    script = "import torch; print(torch._dynamo.lookup_backend('tilegemm').__module__)"
    assert run_python("-c", script) == "tilegemm.torch._compiler\n"
