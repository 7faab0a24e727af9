"""`matmul` and `linear` among PyTorch's features: autograd, autocast, modes and compilers."""

import io
import weakref

import numpy as np
import pytest
from processes import run_python

import tilegemm

torch = pytest.importorskip("torch")
from recorders import RECORDERS  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

import tilegemm.torch  # noqa: E402

F = torch.nn.functional
assert_close = torch.testing.assert_close

ACTIVATIONS = {
    None: lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
}


def random(device, *shape, dtype=torch.float32, grad=True):
    return torch.randn(shape).to(device, dtype).requires_grad_(grad)


def reference_matmul(a, b, bias=0, activation=None, scale_a=1, scale_b=1):
    return ACTIVATIONS[activation](a @ b * scale_a * scale_b + bias)


def reference_linear(input, weight, bias=None, activation=None):
    return ACTIVATIONS[activation](F.linear(input, weight, bias))


def check_gradients(function, reference, tolerance=1e-4, **arguments):
    """Compares the result and all gradients with PyTorch's in float64."""
    leaves = {name: x for name, x in arguments.items() if getattr(x, "requires_grad", False)}
    wide = {name: x.detach().double() for name, x in arguments.items() if torch.is_tensor(x)}
    result = function(**arguments)
    expected = reference(
        **arguments | wide | {name: wide[name].requires_grad_() for name in leaves}
    )
    seed = torch.randn_like(result)
    actual = torch.autograd.grad(result, list(leaves.values()), seed)
    wanted = torch.autograd.grad(expected, [wide[name] for name in leaves], seed.double())
    for ours, theirs in zip((result, *actual), (expected, *wanted), strict=True):
        scale = theirs.abs().max().item() if theirs.numel() else 0
        assert_close(ours.double(), theirs, rtol=0, atol=tolerance * scale)
    return actual


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "bias_shape"),
    [
        ((8, 12), (12, 16), (16,)),
        ((12,), (12,), ()),
        ((12,), (12, 16), (16,)),
        ((8, 12), (12,), (8,)),
        ((12,), (3, 12, 16), (3, 1)),
        ((2, 3, 8, 12), (12,), (3, 8)),
        ((2, 3, 8, 12), (12, 16), (8, 16)),
        ((8, 12), (2, 12, 16), (8, 1)),
        ((2, 1, 8, 12), (3, 12, 16), (1,)),
        ((0, 12), (12, 16), (16,)),
        ((8, 0), (0, 16), (16,)),
    ],
    ids=str,
)
def test_gradients_undo_broadcasts(device, a_shape, b_shape, bias_shape):
    a, b, bias = (random(device, *shape) for shape in (a_shape, b_shape, bias_shape))
    check_gradients(tilegemm.matmul, reference_matmul, a=a, b=b, bias=bias)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_of_linear(device, activation):
    x, weight, bias = (random(device, *shape) for shape in ((2, 4, 12), (16, 12), (16,)))
    arguments = {"input": x, "weight": weight, "bias": bias, "activation": activation}
    _, for_weight, _ = check_gradients(tilegemm.linear, reference_linear, **arguments)
    assert for_weight.is_contiguous()


@pytest.mark.parametrize("wanted", ["a", "b", "scale_a", "scale_b", "bias"])
def test_each_gradient_alone(device, wanted):
    shapes = {"a": (8, 12), "b": (16, 12), "scale_a": (8, 1), "scale_b": (16,), "bias": (16,)}
    arguments = {name: random(device, *shapes[name], grad=name == wanted) for name in shapes}
    arguments["b"] = arguments["b"].T
    for activation in (None, "silu"):
        check_gradients(tilegemm.matmul, reference_matmul, activation=activation, **arguments)


def test_gradients_with_numbers_and_narrow_types(device):
    a, b = (random(device, *shape, dtype=torch.bfloat16) for shape in ((2, 8, 16), (16, 24)))
    options = {"scale_a": 0.25, "scale_b": 3, "bias": random(device, 24), "activation": "gelu"}
    check_gradients(tilegemm.matmul, reference_matmul, 2**-6, a=a, b=b, **options)


def test_scale_of_an_integer_product_has_a_gradient(device):
    a, b = (torch.randint(-9, 9, (16, 16), dtype=torch.int8, device=device) for _ in range(2))
    check_gradients(tilegemm.matmul, reference_matmul, a=a, b=b, scale_b=random(device, 16))


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_second_derivative(device, activation):
    def penalise(linear):
        def penalty(input, weight):
            result = linear(input, weight, activation=activation)
            return torch.autograd.grad(result.square().sum(), input, create_graph=True)[0]

        return penalty

    arguments = {"input": random(device, 8, 12), "weight": random(device, 16, 12)}
    check_gradients(penalise(tilegemm.linear), penalise(reference_linear), **arguments)


def test_gradient_of_zeros_without_memory(device):
    a, b = random(device, 8, 12), random(device, 12, 16)
    tilegemm.matmul(a, b).sgn().sum().backward()
    assert not a.grad.any() and not b.grad.any()


def test_frozen_weight_lets_the_input_go(device):
    x = random(device, 8, 12) * 2
    result, watch = tilegemm.linear(x, random(device, 16, 12, grad=False)), weakref.ref(x)
    del x
    assert result.requires_grad and watch() is None


def test_gradient_that_cannot_be_given_is_refused(device):
    a, plain = random(device, 16, 16), random(device, 16, 16, grad=False)
    fp8 = plain.to(torch.float8_e4m3fn)
    forward_ad = torch.autograd.forward_ad
    with pytest.raises(ValueError, match="b requires a gradient, but a call with out has none"):
        tilegemm.matmul(plain, a, out=torch.empty_like(plain))
    with pytest.raises(TypeError, match="a requires a gradient, but it is fp8"):
        tilegemm.matmul(a.to(fp8.dtype), fp8)
    with pytest.raises(TypeError, match="a requires a gradient, but the result is fp8"):
        tilegemm.matmul(a, plain, out_dtype=fp8.dtype)
    with forward_ad.dual_level(), pytest.raises(ValueError, match="a call with out has none"):
        tilegemm.matmul(forward_ad.make_dual(plain, plain), plain, out=torch.empty_like(plain))
    with pytest.raises(TypeError, match="a requires a gradient, but the result is fp8"):
        torch.func.jvp(lambda x: tilegemm.matmul(x, plain, out_dtype=fp8.dtype), (plain,), (plain,))


@pytest.mark.parametrize("activation", ["silu", "gelu", "gelu_tanh"])
def test_sum_that_overflows_float16_has_a_gradient(device, activation):
    a = torch.full((1, 1), -300.0, device=device).half().requires_grad_()
    result = tilegemm.matmul(a, a.new_full((1, 8), 250), activation=activation)
    result.sum().backward()
    assert not result.any() and a.grad == 0


def test_gradient_outside_the_range_of_float16_is_not_rounded_first(device):
    def find_gradient(b, incoming, **options):
        a = torch.ones(8, 8, device=device).half().requires_grad_()
        result = tilegemm.matmul(a, torch.full_like(a, b), **options)
        return torch.autograd.grad(result, a, torch.full_like(result, incoming))[0][0, 0].item()

    for scale in (1e-4, torch.tensor(1e-4, device=device)):
        assert find_gradient(1000, 1e-4, scale_a=scale) == pytest.approx(8e-5, rel=2e-3)
    assert find_gradient(1e-3, 1e5, out_dtype=torch.float32) == pytest.approx(800, rel=2e-3)


def vmap_with_a_gradient(f):
    return torch.func.vmap(torch.func.grad(lambda *x: f(*x).sum(), (0, 1)), (0, *[None] * 3))


TRANSFORMS = {
    "jvp": lambda f, *x: torch.func.jvp(f, x, tuple(each.cos() for each in x)),
    "grad for each row": lambda f, *x: vmap_with_a_gradient(f)(*x),
    "jacrev": lambda f, *x: torch.func.jacrev(f, (0, 1, 2, 3))(*x),
    "hessian": lambda f, *x: torch.func.hessian(f)(*x),
    "jacfwd twice": lambda f, *x: torch.func.jacfwd(torch.func.jacfwd(f))(*x),
    "jacrev twice": lambda f, *x: torch.func.jacrev(torch.func.jacrev(f))(*x),
    "vectorized": lambda f, *x: torch.autograd.functional.jacobian(f, x, vectorize=True),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_give_what_pytorchs_ops_give(device, name):
    def bind(matmul):
        return lambda a, b, scale, bias: matmul(a, b, scale_b=scale, bias=bias, activation="silu")

    inputs = [random(device, *shape, grad=False) for shape in ((2, 4), (4, 4), (4,), (4,))]
    ours, theirs = (TRANSFORMS[name](bind(f), *inputs) for f in (tilegemm.matmul, reference_matmul))
    assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("shapes", "dims"),
    [
        (((3, 4), (4,), ()), (0, None, None)),
        (((4,), (4, 3, 8), (8, 3)), (None, 1, 1)),
        (((2, 8, 4, 3), (3, 4), (8,)), (3, 0, None)),
        (((8, 4), (2, 4, 8), (3, 8, 1)), (None, None, 0)),
        (((3, 8, 4), (2, 4, 8), (8,)), (0, None, None)),
    ],
    ids=str,
)
def test_vmap_is_one_product(device, shapes, dims):
    def run(matmul):
        return torch.vmap(lambda a, b, bias: matmul(a, b, bias=bias), dims)(*inputs)

    inputs = [random(device, *shape, grad=False) for shape in shapes]
    with FlopCounterMode(display=False) as counter:
        result = run(tilegemm.matmul)
    assert_close(result, run(reference_matmul))
    assert counter.get_total_flops() == 2 * 4 * result.numel()


def test_autograd_learns_that_out_was_overwritten(device):
    a, saved = random(device, 8, 8), random(device, 8, 8, grad=False)
    loss = (a * saved).sum()
    tilegemm.matmul(a.detach(), a.detach(), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_autocast_narrows_the_factors(device):
    x, weight, bias = (random(device, *shape) for shape in ((8, 16), (24, 16), (24,)))

    def linear(**arguments):
        with torch.autocast(device, torch.bfloat16):
            result = tilegemm.linear(**arguments)
        assert result.dtype == torch.bfloat16
        return result

    for function in (linear, torch.compile(linear, fullgraph=True, backend="aot_eager")):
        check_gradients(function, reference_linear, 2**-6, input=x, weight=weight, bias=bias)


def test_autocast_converts_a_weight_once_for_all_ops(device):
    x, weight = random(device, 2, 8), random(device, 8, 8)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda x: x):
        for _ in range(2):
            with torch.autocast(device):
                for linear in (tilegemm.linear, F.linear, tilegemm.linear):
                    linear(x, weight)
    assert len({each.data_ptr() for each in saved if each.numel() == 64}) == 2


def test_checkpoint_under_autocast_gives_the_same_gradient(device):
    def run(x):
        return tilegemm.linear(tilegemm.linear(x, weight), weight)

    x, weight = random(device, 2, 8), random(device, 8, 8)
    with torch.autocast(device, torch.bfloat16):
        results = run(x), torch.utils.checkpoint.checkpoint(run, x, use_reentrant=False)
    assert_close(*(torch.autograd.grad(y.sum(), weight, retain_graph=True) for y in results))


def test_backward_ignores_autocast(device):
    a, b = random(device, 8, 12), random(device, 12, 16)
    result = tilegemm.matmul(a, b)
    with torch.autocast(device, torch.bfloat16):
        result.sum().backward()
    assert_close(a.grad, b.detach().sum(1).expand(8, 12))


def test_ops_keep_pytorchs_rules(device):
    x, weight, bias = (random(device, *shape) for shape in ((2, 4, 12), (16, 12), (16,)))
    ops = torch.ops.tilegemm
    rest = (None, None, bias, None, None, None, "relu", None, False, None)
    torch.library.opcheck(ops.linear.default, (x, weight, *rest))
    torch.library.opcheck(ops.matmul.default, (x, weight.detach().T.requires_grad_(), *rest))
    rest = (None, None, None, 2.0, None, None, None, None, False, None)
    into = (x.detach(), weight.detach().T, *rest, random(device, 2, 4, 16, grad=False))
    torch.library.opcheck(ops.matmul_into.default, into)


def test_compiled_function_trains_at_any_size(machine, device):
    def layers(matmul, linear):
        def run(x, weight, bias):
            hidden = linear(x, weight, bias, activation="gelu")
            return matmul(hidden, weight, scale_a=0.5, scale_b=x.shape[1]) + 1

        return run

    graphs = []
    backend = torch._dynamo.lookup_backend(machine.choose(sim="aot_eager", gpu="inductor"))
    compiled = torch.compile(
        layers(tilegemm.matmul, tilegemm.linear),
        fullgraph=True,
        dynamic=True,
        backend=lambda graph, inputs: graphs.append(graph.code) or backend(graph, inputs),
    )
    weight, bias = random(device, 16, 12), random(device, 16)
    for batch in (2, 3, 5):
        arguments = {"x": random(device, batch, 4, 12), "weight": weight, "bias": bias}
        check_gradients(compiled, layers(reference_matmul, reference_linear), **arguments)
    assert len(graphs) == 1
    assert "tilegemm.linear" in graphs[0] and "tilegemm.matmul" in graphs[0]


def test_compiled_batches_broadcast_at_any_size(device):
    compiled = torch.compile(tilegemm.matmul, fullgraph=True, dynamic=True, backend="aot_eager")
    for batch in (2, 3):
        a, b = random(device, batch, 1, 8, 12), random(device, batch + 2, 12, 16)
        check_gradients(compiled, reference_matmul, a=a, b=b, scale_b=random(device, 16))


def test_compiled_scale_is_no_constant(device):
    graphs = []
    backend = torch._dynamo.lookup_backend("aot_eager")
    a = torch.ones(8, 8, device=device)
    compiled = torch.compile(
        lambda s: tilegemm.matmul(a * s, a, scale_a=s + 1.0),
        fullgraph=True,
        backend=lambda graph, inputs: graphs.append(graph) or backend(graph, inputs),
    )
    assert [compiled(s)[0, 0].item() for s in (1.0, 2.0, 4.0, 5.0)] == [16, 48, 160, 240]
    assert len(graphs) == 2


def test_exported_scale_may_depend_on_a_size(device):
    class Scores(torch.nn.Module):
        def forward(self, a, b):
            return tilegemm.matmul(a, b, scale_a=1 / a.shape[-1])

    def make_inputs(depth):
        return torch.ones(3, depth, device=device), torch.ones(depth, 5, device=device)

    depth = torch.export.Dim("depth")
    program = torch.export.export(Scores(), make_inputs(8), dynamic_shapes=({1: depth}, {0: depth}))
    assert (program.module()(*make_inputs(16)) == 1).all()


def test_compiled_batch_may_depend_on_data(device):
    def bind(matmul):
        return lambda a, b: matmul(matmul(a[keep], b[0]), b[keep])

    keep = torch.tensor([True, False, True], device=device)
    compiled = torch.compile(bind(tilegemm.matmul), fullgraph=True, backend="aot_eager")
    a, b = random(device, 3, 2, 8), random(device, 3, 8, 8)
    check_gradients(compiled, bind(reference_matmul), a=a, b=b)


def test_compiled_function_keeps_a_tangent(device):
    def find_tangent(x):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, x)
            return forward_ad.unpack_dual(dual + tilegemm.matmul(dual, x)).tangent

    forward_ad, x = torch.autograd.forward_ad, random(device, 8, 8, grad=False)
    assert_close(torch.compile(find_tangent, backend="eager")(x), x + x @ x)


def test_compiled_function_writes_to_out(device):
    a, b, out = (random(device, 8, 8, grad=False) for _ in range(3))
    torch.compile(tilegemm.matmul, fullgraph=True, backend="aot_eager")(a, b, out=out)
    assert_close(out, a @ b)


def test_first_call_of_a_process_may_be_compiled():
    script = """
import tilegemm, torch
compiled = torch.compile(lambda x: tilegemm.linear(x, x), fullgraph=True, backend="eager")
with tilegemm.Simulator():
    print(compiled(torch.ones(8, 12))[0, 0].item())
"""
    assert run_python("-c", script) == "12.0\n"


def test_exported_program_holds_the_op(device):
    layer = tilegemm.torch.convert(torch.nn.Linear(12, 16, device=device))
    x, file = random(device, 8, 12, grad=False), io.BytesIO()
    sizes = [{0: torch.export.Dim("batch", max=4096)}]
    torch.export.save(torch.export.export(layer, (x,), dynamic_shapes=sizes), file)
    program = torch.export.load(file)
    assert "tilegemm.linear" in program.graph_module.code
    assert_close(program.module()(x[:5]), F.linear(x[:5], layer.weight, layer.bias))


@pytest.mark.parametrize("name", RECORDERS)
def test_recorded_op_keeps_its_rules(device, name):
    a, b, other = (random(device, 8, 8, grad=False) for _ in range(3))
    recorded = RECORDERS[name](lambda a, b: tilegemm.matmul(a @ a, b), a, b)
    assert_close(recorded(other, b), other @ other @ b)
    assert_close(torch.func.jvp(lambda b: recorded(a, b), (b,), (other,))[1], a @ a @ other)
    with torch.autocast(device, torch.bfloat16):
        assert recorded(a, b).dtype == torch.bfloat16


def test_meta_tensors_give_the_shape_and_the_type():
    a, b = (torch.empty(shape, dtype=torch.int8, device="meta") for shape in ((2, 8, 4), (4,)))
    results = [tilegemm.matmul(a, b), tilegemm.matmul(a, b, scale_a=2)]
    assert [(x.shape, x.dtype) for x in results] == [((2, 8), torch.int32), ((2, 8), torch.float32)]


def test_pending_negation_is_applied(device):
    a, b = (random(device, 8, 8, grad=False) for _ in range(2))
    assert_close(tilegemm.matmul(a, b), a @ b)
    assert_close(tilegemm.matmul(a._neg_view(), b), -a @ b)
    assert_close(tilegemm.matmul(a, b, out=torch.empty_like(a)._neg_view()), a @ b)


def test_errors_name_the_argument(device):
    a = random(device, 8, 8, grad=False)
    freed, shrunk = (a.repeat(2, 1)[8:] for _ in range(2))
    freed.untyped_storage().resize_(0)
    shrunk.untyped_storage().resize_(4 * 127)
    tilegemm.matmul(a, a, out=a.clone())
    tilegemm.matmul(a, a)
    for arguments, error, message in [
        ({"b": a.to("meta")}, ValueError, f"b is on meta, but the first array is on {device}"),
        ({"b": a.to_sparse()}, TypeError, "b must be dense, not torch.sparse_coo"),
        ({"b": freed}, ValueError, "b has no memory"),
        ({"out": shrunk}, ValueError, "out has no memory"),
        ({"b": a.half()}, TypeError, "a is float32, but b is float16"),
        ({"out": a.clone().requires_grad_()}, ValueError, "out requires a gradient"),
        ({"bias": np.ones(8)}, TypeError, "bias must be a PyTorch tensor .*, not ndarray"),
        ({"out_dtype": np.float32}, TypeError, "out_dtype must be .*a dtype of a's library"),
    ]:
        with pytest.raises(error, match=message):
            tilegemm.matmul(**{"a": a, "b": a, **arguments})


def test_cpu_tensor_needs_a_simulator():
    with pytest.raises(ValueError, match=r"input is on cpu; move it to a GPU, or enter a tilegemm"):
        tilegemm.linear(torch.ones(8, 8), torch.ones(8, 8))
