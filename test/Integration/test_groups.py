"""`grouped_matmul`, against one product for each group."""

from itertools import accumulate, pairwise

import pytest

import tilegemm

torch = pytest.importorskip("torch")
from enabling import count_ours, enabled  # noqa: E402
from exact import ARCHS, draw_integers, target  # noqa: E402

BF16, F32 = torch.bfloat16, torch.float32
SIZES = {
    "empty": [0, 0, 70, 0, 0, 0, 131, 9, 0],
    "one": [0, 210, 0],
    "rows": [1] * 9,
    "none": [0, 0],
    "many": [int(group % 97 == 5) * 3 for group in range(1024)],
}


def make_ends(sizes, device):
    return torch.tensor(list(accumulate(sizes)), dtype=torch.int32, device=device)


def list_slices(ends):
    return [slice(*bounds) for bounds in pairwise([0, *ends.tolist()])]


def multiply_each(a, b, ends):
    a, b = a.double(), b.double()
    if a.dim() == 3:
        return multiply_each(b.mT, a.mT, ends).mT
    if b.dim() == 2:
        return torch.stack([a[:, own] @ b[own] for own in list_slices(ends)])
    parts = [a[own] @ matrix for own, matrix in zip(list_slices(ends), b, strict=True)]
    return torch.cat([*parts, a.new_zeros(len(a) - ends[-1], b.shape[-1])])


def draw(ragged, groups, total, dtype, device, n=40, k=72):
    """In the layouts of an expert layer."""
    rows = draw_integers((total, k), dtype, device)
    if ragged == "k":
        return rows.mT, draw_integers((total, n), dtype, device)
    stack = draw_integers((groups, n, k), dtype, device)
    return (rows, stack.mT) if ragged == "m" else (stack, rows.mT)


def check(a, b, ends, config=None):
    dtype = F32 if a.dtype in (BF16, torch.float16, torch.float8_e4m3fn) else None
    y = tilegemm.grouped_matmul(a, b, ends, out_dtype=dtype, config=config)
    torch.testing.assert_close(
        y.double(), multiply_each(a, b, ends), rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("ragged", "mkn")
@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
def test_groups_of_any_size(machine, device, sizes, ragged, arch):
    n, k = machine.choose(sim=(8, 16) if len(sizes) > 100 else (40, 72), gpu=(520, 328))
    with target(machine, arch) as config:
        operands = draw(ragged, len(sizes), sum(sizes) + 13, BF16, device, n, k)
        check(*operands, make_ends(sizes, device), config)


@pytest.mark.parametrize("ragged", "mk")
@pytest.mark.parametrize(
    "dtype", [torch.float16, F32, torch.float64, torch.float8_e4m3fn, torch.int8]
)
def test_every_type(device, dtype, ragged):
    check(*draw(ragged, 3, 150, dtype, device, k=80), make_ends([67, 0, 70], device))


@pytest.mark.parametrize("ragged", "mk")
@pytest.mark.parametrize(
    "config",
    [
        *("stages=2", "swap=on", "swap=off", "cluster=2x1", "cluster=1x2", "pingpong=on"),
        *("copy=cp_async", "copy=registers", "specialize=off copy=tma", "epilogue=direct"),
    ],
)
def test_schedules(machine, device, ragged, config):
    sizes, n, k = machine.choose(
        sim=([150, 0, 3, 77], 136, 136), gpu=([1500, 0, 3, 777], 1032, 648)
    )
    check(*draw(ragged, 4, sum(sizes) + 9, BF16, device, n, k), make_ends(sizes, device), config)


@pytest.mark.parametrize("ragged", "mk")
def test_any_layout(device, ragged):
    a, b = draw(ragged, 3, 61, BF16, device, n=21, k=35)
    ends = make_ends([9, 0, 30, 0, 17, 0], device)[::2]
    for left in (a, a.mT.contiguous().mT, a.contiguous()):
        for right in (b, b.mT.contiguous().mT, b.contiguous()):
            check(left, right, ends)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("ragged", "mk")
def test_nan_stays_in_its_group(machine, device, ragged, arch):
    a, b = draw(ragged, 3, 100, BF16, device)
    rows = a if ragged == "m" else a.mT
    rows[21:50] = rows[90:] = b[1 if ragged == "m" else slice(21, 50)] = torch.nan
    with target(machine, arch) as config:
        check(a, b, make_ends([21, 29, 40], device), config)


@pytest.mark.parametrize("ends", [[50, 20, 70], [-5, 30, -(2**31)], [30, 2**31 - 1, 90]])
@pytest.mark.parametrize("ragged", "mk")
def test_ends_are_clamped(device, ends, ragged):
    a, b = draw(ragged, 3, 80, BF16, device)
    ends = torch.tensor(ends, dtype=torch.int32, device=device)
    y, inside = tilegemm.grouped_matmul(a, b, ends, out_dtype=F32), ends.clamp(0, 80)
    expected = multiply_each(a, b, inside.cummax(0).values if ragged == "m" else inside)
    assert torch.equal(y.double(), expected)


def test_empty_sizes(device):
    ends = make_ends([0, 0], device)
    check(*draw("m", 2, 0, BF16, device), ends)
    check(*draw("k", 2, 0, BF16, device), ends)
    check(*draw("m", 2, 5, BF16, device, k=0), ends + 2)
    check(*draw("m", 2, 5, BF16, device, n=0), ends + 2)


@pytest.mark.parametrize("format", [None, "int4", "mxfp4", "nvfp4", "2:4", "fp8_block"])
def test_packed_weights_bias_and_activation(device, format):
    a, b = draw("m", 3, 90, BF16, device, n=136, k=160)
    ends, bias = make_ends([70, 0, 11], device), torch.randn(3, 136, device=device)
    weight = tilegemm.quantize(b.mT, format) if format else b
    dense = weight.dequantize(F32 if format == "fp8_block" else None).mT if format else b
    sums = multiply_each(a, dense, ends)
    for own, row in zip(list_slices(ends), bias, strict=True):
        sums[own] += row
    out = torch.full((90, 150), torch.nan, device=device)
    tilegemm.grouped_matmul(a, weight, ends, bias=bias, activation="silu", out=out[:, :136])
    expected = torch.nn.functional.silu(sums).float()
    torch.testing.assert_close(out[:, :136], expected, rtol=1e-4, atol=2e-3)
    assert out[:, 136:].isnan().all()


@pytest.mark.parametrize("ragged", "mkn")
def test_gradients(device, ragged):
    ends = make_ends([17, 0, 30], device)
    factors = [x.requires_grad_() for x in draw(ragged, 3, 50, BF16, device, n=24, k=16)]
    y = tilegemm.grouped_matmul(*factors, ends)
    gradient = draw_integers(y.shape, BF16, device)
    expected = torch.autograd.grad(multiply_each(*factors, ends), factors, gradient.double())
    assert all(map(torch.equal, torch.autograd.grad(y, factors, gradient), expected))


def test_the_gradient_of_a_bias(device):
    a, b = draw("m", 3, 50, BF16, device)
    ends, bias = make_ends([17, 0, 30], device), torch.zeros(3, 40, device=device).requires_grad_()
    y = tilegemm.grouped_matmul(a, b, ends, bias=bias, activation="relu")
    y.sum().backward()
    assert torch.equal(
        bias.grad, torch.stack([(y[own] > 0).sum(0) for own in list_slices(ends)]).float()
    )


def test_enable_pads_rows_as_pytorch_does(device):
    operands, ends = draw("m", 2, 9, BF16, device, n=20), make_ends([4, 5], device)
    with enabled():
        y = torch._grouped_mm(*operands, offs=ends)
    assert y.stride() == (24, 1) and torch.equal(y.double(), multiply_each(*operands, ends))


def test_enable_takes_grouped_mm(device):
    a, b = (x.requires_grad_() for x in draw("m", 3, 48, BF16, device))
    ends = make_ends([16, 0, 32], device)

    def run():
        y = torch._grouped_mm(a, b, offs=ends)
        return y, *torch.autograd.grad(y, (a, b), torch.ones_like(y))

    expected = run()
    with enabled():
        actual = run()
    assert count_ours() == 3
    assert [x.stride() for x in actual] == [x.stride() for x in expected]
    assert torch.equal(actual[0], expected[0]) and torch.equal(actual[1], expected[1])
    assert torch.equal(actual[2][::2], expected[2][::2]) and not actual[2][1].any()


@pytest.mark.parametrize("ragged", "mk")
def test_ends_may_change_between_replays(gpu, ragged):
    a, b = draw(ragged, 4, 3000, BF16, "cuda", 520, 328)
    ends, graph = make_ends([1, 2, 3, 4], "cuda"), torch.cuda.CUDAGraph()
    check(a, b, ends)
    with torch.cuda.graph(graph):
        y = tilegemm.grouped_matmul(a, b, ends, out_dtype=F32)
    for sizes in ([0, 2999, 0, 1], [700, 701, 0, 9]):
        ends.copy_(make_ends(sizes, "cuda"))
        graph.replay()
        assert torch.equal(y.double(), multiply_each(a, b, ends))


def test_calls_in_error(device):
    a, b = draw("m", 3, 20, BF16, device)
    ends = make_ends([5, 5, 5], device)
    for operands, kind, words in [
        ((a, b, ends.long()), TypeError, "ends must be int32"),
        ((a, b, ends[:2]), ValueError, "3 matrices, but 2 ends"),
        ((a[:, :8], b, ends), ValueError, "has 8 columns, but b"),
        ((a, b.half(), ends), TypeError, "convert one"),
        ((a, b, [5, 10, 15]), TypeError, "ends"),
    ]:
        with pytest.raises(kind, match=words):
            tilegemm.grouped_matmul(*operands)
