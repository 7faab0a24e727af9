"""`tilegemm.torch.enable()` changes who multiplies, and nothing else."""

import copy
import io
import threading

import pytest

import tilegemm
from tilegemm._views import View

torch = pytest.importorskip("torch")
from enabling import count_ours, enabled, list_reasons  # noqa: E402
from recorders import RECORDERS  # noqa: E402

from tilegemm.torch import _background, _policy, disable, enable, report  # noqa: E402

nn, assert_close = torch.nn, torch.testing.assert_close


def integers(device, *shape, dtype=torch.float16):
    return torch.randint(-3, 4, shape, device=device).to(dtype)


@pytest.mark.parametrize("has_out", [False, True])
@pytest.mark.parametrize(
    ("op", "options"),
    [
        ("mm", {}),
        ("bmm", {}),
        ("addmm", {}),
        ("addmm", {"alpha": 2, "beta": -0.5}),
        ("baddbmm", {"alpha": 0.5}),
        ("baddbmm", {"beta": 0}),
    ],
    ids=str,
)
def test_each_product_is_ours_and_exact(device, op, options, has_out):
    batch = (3,) if "bmm" in op else ()
    inputs = [integers(device, *batch, 24, 40), integers(device, *batch, 16, 40).mT]
    if "add" in op:
        # With a beta of 0, it is not read.
        inputs.insert(0, integers(device, 16) * (torch.nan if options.get("beta") == 0 else 1))
    expected = getattr(torch, op)(*inputs, **options)
    out = {"out": torch.empty_like(expected.mT.contiguous()).mT} if has_out else {}
    with enabled():
        result = getattr(torch, op)(*inputs, **options, **out)
    assert torch.equal(result, expected) and count_ours() == 1
    assert result is out["out"] if has_out else result.stride() == expected.stride()
    assert result._version == has_out


def test_it_lasts_until_disabled(device):
    a = integers(device, 16, 16)
    before = torch._C._dispatch_dump("aten::mm")
    with enabled():
        with enable():
            a @ a
        a @ a
    a @ a
    disable()
    assert count_ours() == 2 and torch._C._dispatch_dump("aten::mm") == before
    assert report().splitlines() == [
        "2 of 2 products ran in tilegemm, and 0 in PyTorch.",
        "Calls  Op  Type     M x N x K  Ran in",
        "2      mm  float16  16x16x16   tilegemm",
    ]


HANDED_BACK = {
    "the type is not": lambda a: a.double() @ a.double(),
    "a size is 0": lambda a: torch.addmm(a, a[:, :0], a[:0]),
    "alpha is 0": lambda a: torch.addmm(a, a * torch.nan, a, alpha=0),
    "out must be resized": lambda a: torch.mm(a, a, out=a.new_empty(0)),
    "out overlaps an input": lambda a: torch.addmm(c := a.clone(), a, a, out=c),
}


@pytest.mark.parametrize("reason", HANDED_BACK)
def test_what_we_cannot_take_goes_back(device, reason):
    a = integers(device, 16, 16, dtype=torch.float32)
    expected = HANDED_BACK[reason](a)
    with enabled():
        assert_close(HANDED_BACK[reason](a), expected, equal_nan=True)
    assert count_ours() == 0 and f"PyTorch: {reason}" in report()


MISTAKES = {
    "depth": lambda a: torch.mm(a, a[1:]),
    "rank": lambda a: torch.mm(a, a[0]),
    "types": lambda a: torch.mm(a, a.float()),
    "type of out": lambda a: torch.mm(a, a, out=a.float()),
    "devices": lambda a: torch.mm(a, a.cpu()),
    "batches": lambda a: torch.bmm(a[None], a.expand(2, 16, 16)),
    "bias": lambda a: torch.addmm(a[:3], a, a, beta=0),
    "alpha": lambda a: torch.addmm(a, a, a, alpha=1e300),
    "no batch": lambda a: torch.baddbmm(a, a, a),
    "memory": lambda a: torch.mm(tall := a[:1].expand(2**24, 16), tall.T),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_has_pytorchs_own_outcome(device, name):
    def find_outcome():
        try:
            return MISTAKES[name](a).nan_to_num().tolist()
        except (RuntimeError, IndexError) as error:
            return type(error), str(error)[:30]

    a = integers(device, 16, 16)
    expected = find_outcome()
    with enabled():
        assert find_outcome() == expected


def test_weight_may_start_at_any_byte(sim):
    weight = torch.frombuffer(bytearray(2 + 4 * 64), dtype=torch.float32, offset=2).view(8, 8)
    x = integers("cpu", 8, 8, dtype=torch.float32)
    expected = x @ weight.copy_(x)
    with sim.simulator, enable():
        assert torch.equal(x @ weight, expected)
        assert torch.equal(tilegemm.matmul(x, weight), expected)
    assert sim.simulator.stats["kernel_launches"] == 2


def test_pending_negation_is_applied(device):
    a = integers(device, 16, 16)
    expected = -a @ a
    with enabled():
        assert torch.equal(a._neg_view() @ a, expected)


def test_names_of_dimensions_are_refused_and_not_dropped(device):
    a = integers(device, 16, 16)
    with enabled(), pytest.raises(RuntimeError, match="Named tensors"):
        torch.mm(a.refine_names("row", "column"), a)


def test_tf32_follows_pytorchs_setting(device, monkeypatch):
    x, eye = torch.full((16, 16), 1 + 3 * 2**-12, device=device), torch.eye(16, device=device)

    def multiply():
        return {y[0, 0].item() for y in (x @ eye, torch.addmm(0 * x, x, eye))}

    with enabled():
        assert multiply() == {1 + 3 * 2**-12}
        torch.set_float32_matmul_precision("high")
        try:
            assert multiply() == {1 + 2**-10}
            monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
            tilegemm.torch._replay.forget()
            assert multiply() == {1 + 3 * 2**-12}
        finally:
            torch.set_float32_matmul_precision("highest")
            tilegemm.torch._replay.forget()
    assert count_ours() == 6


def test_bf16x6_lasts_as_long_as_it_is_asked_for(device):
    side = 1024 if device == "cuda" else 16
    # Only with all three parts is this exact, and the last bit of the second is below their limit.
    x = torch.tensor([1 + 2**-23, 2**-125 * (1 + 2**-23)], device=device).repeat(side, side // 2)
    eye = torch.eye(side, device=device)

    def multiply():
        return (torch.addmm(0 * x, x, eye) == x).all(0)[:2].tolist()

    with enabled():
        with enable(precision="bf16x6"):
            assert multiply() == [True, False]
            assert "bf16x6" in report()
        assert multiply() == [True, True]
    with pytest.raises(ValueError, match="precision must be 'full' or 'bf16x6', not 'tf32'"):
        enable(precision="tf32")


def test_gpu_where_pytorch_is_faster_is_left_to_it():
    a = integers("cpu", 16, 16)
    with enable(), tilegemm.Simulator(arch="sm_100") as simulator:
        a @ a
    assert simulator.stats["kernel_launches"] == 0 and "faster on sm_100" in report()


@pytest.mark.parametrize(
    ("dtype", "a_shape", "b_shape", "reason"),
    [
        ("float32", (4096, 2560), (2560, 64), "float32 without tf32"),
        ("float32", (4096, 2560), (2560, 16), None),
        ("float32", (64, 64), (64, 64), None),
        ("bfloat16", (4096, 2560), (2560, 16), None),
        ("bfloat16", (50000, 4, 4), (50000, 4, 4), "tiny results"),
        ("tf32", (1, 768), (768, 3072), "K is not contiguous"),
        ("tf32", (4096, 768), (768, 3072), None),
    ],
    ids=str,
)
def test_product_where_pytorch_is_faster_is_left_to_it(dtype, a_shape, b_shape, reason):
    a, b = (View.packed(dtype.replace("tf", "float"), shape) for shape in (a_shape, b_shape))
    found = _policy.find_slow_product(a, b, is_tf32=dtype == "tf32")
    assert reason in found if reason else found is None


def test_cpu_outside_a_simulator_is_left_alone():
    with enable():
        assert (torch.ones(2, 8) @ torch.ones(8, 2) == 8).all()
    assert report() == "0 of 0 products ran in tilegemm, and 0 in PyTorch."


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, x):
        return torch.einsum("bti,btj->bij", self.attention(x, x, x)[0], x)


def export_to_onnx(model, x):
    pytest.importorskip("onnx")
    file = io.BytesIO()
    torch.onnx.export(model, (x,), file, dynamo=False)
    return list(file.getvalue())


def train(model, x):
    return torch.autograd.grad(model(x).square().sum(), list(model.parameters()))


def count_flops(model, x):
    with torch.utils.flop_counter.FlopCounterMode(display=False) as counter:
        train(model, x)
    return counter.get_total_flops()


USES = {
    "training": train,
    "flops": count_flops,
    "script": lambda model, x: torch.jit.script(model)(x),
    "onnx": export_to_onnx,
    "func": lambda model, x: (torch.func.jvp(model, (x,), (x,)), torch.func.jacrev(model)(x[:1])),
    "compile": lambda model, x: train(torch.compile(model, backend="aot_eager"), x),
    **{name: lambda model, x, f=f: f(model, x)(x + 1) for name, f in RECORDERS.items()},
}


@pytest.mark.parametrize("use", USES)
def test_pytorchs_features_give_what_they_gave(device, use):
    model, x = Attention().to(device), torch.randn(2, 4, 8, device=device)
    expected = USES[use](copy.deepcopy(model), x)
    with enabled():
        actual = USES[use](model, x)
    assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    assert count_ours() >= 5 and not list_reasons()


@pytest.fixture
def held_background():
    """No job starts until it is set."""
    release = threading.Event()
    tilegemm.torch._replay.forget()
    started = threading.Barrier(_background._NUM_THREADS + 1)
    for _ in range(_background._NUM_THREADS):
        _background.submit(lambda: (started.wait(), release.wait()))
    started.wait()
    yield release
    release.set()


def test_pytorch_serves_a_call_until_its_kernel_is_ready(gpu, held_background):
    a = integers("cuda", 72, 72)
    expected = a @ a + a

    def check():
        assert torch.equal(a @ a + a, expected) and torch.equal(torch.addmm(a, a, a), expected)

    with enable():
        check()
        assert count_ours() == 0 and list_reasons() == ["our kernel was not ready yet"]
        held_background.set()
        _background.wait()
        check()
    assert count_ours() == 2


def test_graph_captures_our_kernel_from_the_first_call(gpu, held_background):
    a, graph = integers("cuda", 80, 80), torch.cuda.CUDAGraph()
    with enable():
        a @ a
        with torch.cuda.graph(graph):
            results = a @ a, torch.addmm(a, a, a)
    assert count_ours() == 2
    a.copy_(integers("cuda", 80, 80))
    graph.replay()
    assert_close(results, (a @ a, a @ a + a), rtol=0, atol=0)


def test_product_waits_for_its_own_stream(gpu):
    source = integers("cuda", 128, 4096)
    late, expected = torch.zeros_like(source), (source.float() @ source.float().T).half()
    with enabled():
        late @ late.T
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(20_000_000)
            result = late.copy_(source) @ late.T
    torch.cuda.synchronize()
    assert torch.equal(result, expected) and count_ours() == 2
