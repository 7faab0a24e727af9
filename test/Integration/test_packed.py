"""Packed, block-scaled and sparse weights, against their dequantised values."""

import pytest

import tilegemm

torch = pytest.importorskip("torch")
from exact import ARCHS, assert_near, draw_integers, multiply_blocks, target  # noqa: E402

from tilegemm.torch._codes import lay_out_side, pack_codes  # noqa: E402

BF16, F16, F32, FP8 = torch.bfloat16, torch.float16, torch.float32, torch.float8_e4m3fn
WEIGHT_ONLY = ["int4", "int8", "fp8", "mxfp4", "nvfp4", "2:4"]


def make_weight(format, n, k, dtype, device, group=None):
    rows = torch.randn(n, k, device=device) * torch.rand(n, 1, device=device).add(0.1)
    return tilegemm.quantize(rows.to(dtype), format, group=group).check()


def check_linear(x, weight, config=None):
    y = tilegemm.linear(x, weight, out_dtype=F32, config=config)
    assert_near(y, x, weight.dequantize(x.dtype).mT)


def assemble(format, codes, dtype, group, **sides):
    tensors = {name: lay_out_side(side) for name, side in sides.items()}
    tensors["codes"] = pack_codes(codes.to(torch.uint8), 4 if format.endswith("4") else 8)
    return tilegemm.PackedWeight(format, codes.shape, dtype, group, tensors).check()


def read_through_kernel(weight, dtype, config):
    identity = torch.eye(weight.shape[1], dtype=dtype, device=weight.device)
    return tilegemm.linear(identity, weight, config=config).mT


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("dtype", [BF16, F16])
@pytest.mark.parametrize("format", ["int4", "int8", "fp8", "mxfp4", "nvfp4"])
def test_every_code_in_every_place(machine, device, format, dtype, arch):
    count, group = 16 if format.endswith("4") else 256, 16 if format == "nvfp4" else 32
    codes = (torch.arange(256)[:, None] + torch.arange(64) * 7) % count
    if format == "fp8":
        codes = codes.where(codes & 127 != 127, 0)
    shape = (256, 64 // group)
    sides = {"scales": (torch.rand(shape) * 3 + 2**-6).to(dtype)}
    if format.startswith("int"):
        sides["zeros"] = torch.randint(count, shape, dtype=torch.uint8)
    elif format == "mxfp4":
        sides["scales"] = torch.randint(115, 140, shape, dtype=torch.uint8)
    elif format == "nvfp4":
        sides = {"scales": sides["scales"].to(FP8), "multiplier": torch.full((256, 1), 0.37)}
    weight = assemble(format, codes, dtype, group, **sides).to(device)
    with target(machine, arch) as config:
        assert torch.equal(read_through_kernel(weight, dtype, config), weight.dequantize())


@pytest.mark.parametrize("dtype", [BF16, F16])
@pytest.mark.parametrize("format", ["int4", "int8", "fp8", "mxfp4", "nvfp4"])
def test_extreme_scales(device, format, dtype):
    """A row with an infinity or a NaN is NaN where the identity has its zeros."""
    limits = torch.finfo(dtype)
    if format.endswith("fp4"):
        scales = torch.arange(256).to(torch.uint8)
        scales = scales if format == "mxfp4" else scales.view(FP8)
    else:
        numbers = [0, -1.5, limits.tiny / 8, limits.tiny, 3000, limits.max / 16, limits.max]
        scales = torch.tensor([*numbers, torch.inf, torch.nan]).to(dtype)
    group = 16 if format == "nvfp4" else 32
    codes = (torch.arange(group) * (1 if format.endswith("4") else 7) % 256).expand(len(scales), -1)
    weight = assemble(
        format, codes % (16 if "4" in format else 256), dtype, group, scales=scales[:, None]
    )
    expected = (weight.dequantize().double() @ torch.eye(group).double()).to(dtype)
    actual = read_through_kernel(weight.to(device), dtype, None).cpu()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("format", WEIGHT_ONLY)
def test_no_size_is_refused(machine, device, format, arch):
    sizes = [(1, 1, 1), (3, 9, 50), (70, 100, 201)]
    sizes += machine.choose(sim=[(2, 40, 576)], gpu=[(1, 1000, 2880), (1000, 1000, 2880)])
    with target(machine, arch) as config:
        for dtype, (m, n, k) in zip([BF16, F16] * 3, sizes, strict=False):
            x = torch.randn(m, k, device=device).to(dtype)
            check_linear(x, make_weight(format, n, k, dtype, device), config)


@pytest.mark.parametrize("format", ["int4", "mxfp4", "2:4"])
def test_older_gpus(machine, device, format):
    x, weight = torch.randn(9, 200, device=device).half(), make_weight(format, 40, 200, F16, device)
    with target(machine, "sm_75") as config:
        if format != "2:4":
            return check_linear(x, weight, config)
        with pytest.raises(tilegemm.Error, match="sm_80 or newer"):
            check_linear(x, weight, config)


@pytest.mark.parametrize("group", [16, 32, 48, 64, 128, 384, -1])
@pytest.mark.parametrize(
    "config",
    ["split=3 reduce=kernel", "tile=64x16x64 split=2 reduce=cluster", "mma=mma_sync split=5"],
)
def test_split_k_may_cut_a_group(device, group, config):
    x = torch.randn(5, 904, device=device).to(BF16)
    check_linear(x, make_weight("int4", 72, 904, BF16, device, group), config)


@pytest.mark.parametrize("format", ["int4", "mxfp4", "2:4"])
@pytest.mark.parametrize(
    "config",
    [
        *(f"stages={stages} persistent=on" for stages in (2, 3, 5)),
        *("cluster=2x1", "cluster=1x2", "pingpong=on", "stream_k=2", "side_tiles=off"),
        *("copy=cp_async", "copy=registers", "specialize=off copy=tma", "mma=mma_sync copy=tma"),
    ],
)
def test_schedules(machine, device, format, config):
    m, n = machine.choose(sim=(24, 200), gpu=(700, 5000))
    for k in (32, 704):
        x = torch.randn(m, k, device=device).to(BF16)
        check_linear(x, make_weight(format, n, k, BF16, device), config)


@pytest.mark.parametrize("format", WEIGHT_ONLY)
def test_views_among_nans(device, format):
    weight = make_weight(format, 24, 72, F16, device)
    buffer = torch.full((40, 100), torch.nan, dtype=F16, device=device)
    for x in (buffer[:6, :72], buffer[8:14, 1:73], buffer.view(100, 40)[24:96, 3:9].mT):
        check_linear(x.normal_(), weight)
        x.fill_(torch.nan)
    check_linear(torch.randn(1, 72, device=device).half().expand(5, 72), weight)
    assert tilegemm.linear(buffer[:0, :72], weight).shape == (0, 24)


@pytest.mark.parametrize("format", [*WEIGHT_ONLY, "fp8_block"])
def test_bias_activation_and_batches(device, format):
    weight = make_weight(format, 40, 128, BF16, device)
    x, bias = draw_integers((2, 3, 128), BF16, device), torch.randn(40, device=device)
    sums = tilegemm.linear(x, weight, out_dtype=F32)
    y = tilegemm.linear(x, weight, bias, activation="gelu", out_dtype=F32)
    torch.testing.assert_close(y, torch.nn.functional.gelu(sums + bias), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("format", [*WEIGHT_ONLY, "fp8_block"])
@pytest.mark.parametrize("dtype", [BF16, F16, F32])
def test_quantising_keeps_zeros_and_the_largest_numbers(format, dtype):
    rows = torch.zeros(3, 256, dtype=dtype)
    rows[1, 128::2], rows[2, 0] = 1, torch.finfo(dtype).max
    values = tilegemm.quantize(rows, format).dequantize()
    assert values.isfinite().all() and not values[rows == 0].any()
    assert values[2, 0] >= 0.7 * rows[2, 0]


@pytest.mark.parametrize(
    ("format", "error"),
    [("int4", 0.11), ("int8", 0.01), ("fp8", 0.03), ("mxfp4", 0.13), ("nvfp4", 0.11), ("2:4", 0.4)],
)
def test_rounding_costs_what_the_format_must(format, error):
    rows = torch.randn(64, 512, generator=torch.Generator().manual_seed(0)).to(BF16)
    values = tilegemm.quantize(rows, format).dequantize()
    assert (values - rows).float().norm() < error * rows.float().norm()


def draw_blocks(m, n, k, blocks, dtype, device):
    a, b = draw_integers((m, k), dtype, device), draw_integers((n, k), dtype, device).mT
    rows, columns, depth = (
        -(-size // block) for size, block in zip((m, n, k), blocks, strict=True)
    )
    scales = (
        2.0 ** torch.randint(-2, 3, shape, device=device)
        for shape in ((rows, depth), (depth, columns))
    )
    return a, b, *scales


def check_blocks(size, blocks, dtype, device, config):
    a, b, scale_a, scale_b = draw_blocks(*size, blocks, dtype, device)
    rows, columns, depth = blocks
    options = {"block_a": (rows, depth), "block_b": (depth, columns), "out_dtype": F32}
    y = tilegemm.matmul(a, b, scale_a=scale_a, scale_b=scale_b, config=config, **options)
    assert torch.equal(y, multiply_blocks(a, b, scale_a, scale_b, blocks))


@pytest.mark.parametrize("arch", ["sm_90a", "sm_89", "sm_80"])
@pytest.mark.parametrize("size", [(1, 200, 300), (70, 130, 144), (5, 8, 0), (130, 300, 256)])
def test_block_scales_at_any_size(machine, device, size, arch):
    with target(machine, arch) as config:
        check_blocks(size, (1, 128, 128), FP8, device, config)


@pytest.mark.parametrize(
    "config",
    [
        *("tile=128x256x128 swap=off", "tile=128x176x128 swap=off", "tile=192x24x128 swap=on"),
        *("tile=64x96x64 swap=off", "split=2 reduce=cluster", "stream_k=2", "pingpong=on"),
    ],
)
def test_tiles_may_straddle_blocks(machine, device, config):
    size = machine.choose(sim=(70, 400, 384), gpu=(1500, 4000, 1424))
    check_blocks(size, (1, 128, 128), FP8, device, config)


@pytest.mark.parametrize("blocks", [(128, 128, 128), (1, 1, 32), (3, 50, 96)])
@pytest.mark.parametrize("dtype", [FP8, BF16])
def test_other_blocks(device, blocks, dtype):
    check_blocks((140, 150, 200), blocks, dtype, device, None)


@pytest.mark.parametrize("size", [(1, 200, 300), (70, 130, 256)])
def test_activations_are_quantised_on_the_way(device, size):
    m, n, k = size
    x = torch.randn(m, k, device=device).to(BF16)
    weight = make_weight("fp8_block", n, k, BF16, device)
    x[0, :128] = 0
    groups = torch.nn.functional.pad(x.float(), (0, -k % 128)).view(m, -1, 128)
    scales = (groups.abs().amax(-1, keepdim=True).cpu() / 448).clamp(min=2**-126).to(device)
    rounded = ((groups / scales).to(FP8).float() * scales).view(m, -1)[:, :k]
    y = tilegemm.linear(x, weight, out_dtype=F32)
    assert_near(y, rounded, weight.dequantize(F32).mT, 2**-10)


def test_numpy_arrays_run_in_the_simulator():
    x = draw_integers((3, 64), F16, "cpu")
    weight = tilegemm.quantize(torch.randn(8, 64).half().numpy(), "int8")
    y = tilegemm.linear(x.numpy(), weight, out_dtype="float32")
    assert_near(torch.from_numpy(y), x, weight.dequantize().mT)


def test_a_graph_and_two_streams(gpu):
    weight, x = make_weight("int4", 4096, 4096, BF16, "cuda"), torch.randn(3, 4096).to("cuda", BF16)
    check_linear(x, weight, "split=4 reduce=kernel")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = tilegemm.linear(x, weight, out_dtype=F32, config="split=4 reduce=kernel")
    x.normal_()
    graph.replay()
    assert_near(y, x, weight.dequantize().mT)
    torch.cuda.synchronize()
    results = []
    for stream in (torch.cuda.Stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            for _ in range(50):
                results.append(
                    tilegemm.linear(x, weight, out_dtype=F32, config="split=4 reduce=kernel")
                )
    torch.cuda.synchronize()
    assert all(torch.equal(y, each) for each in results)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"format": "int3"}, ValueError, "format must be one of int4"),
        ({"group": 20}, ValueError, "multiple of 16"),
        ({"format": "mxfp4", "group": 64}, ValueError, "mxfp4 takes no group but 32"),
        ({"weight": torch.ones(4)}, ValueError, "N x K or G x N x K"),
        ({"weight": torch.ones(4, 4).int()}, TypeError, "not torch.int32"),
        ({"weight": torch.full((4, 4), torch.inf)}, ValueError, "an infinity or a NaN"),
    ],
)
def test_what_cannot_be_quantised(change, kind, words):
    with pytest.raises(kind, match=words):
        tilegemm.quantize(**{"weight": torch.ones(4, 64), "format": "int4", **change})


def test_calls_in_error(device):
    weight, x = make_weight("int4", 8, 64, BF16, device), torch.ones(2, 64, device=device)
    with pytest.raises(TypeError, match="must be float16 or bfloat16, not float32"):
        tilegemm.linear(x, weight)
    with pytest.raises(
        ValueError, match=r"has 60 features, but weight of shape \(8, 64\) takes 64"
    ):
        tilegemm.linear(x[:, :60].to(BF16), weight)
    with pytest.raises(TypeError, match="pass it to linear"):
        tilegemm.matmul(x.to(BF16), weight)
    a, b, scale_a, scale_b = draw_blocks(4, 200, 256, (1, 128, 128), FP8, device)
    blocks = {"block_a": (1, 128), "block_b": (128, 128)}
    with pytest.raises(ValueError, match=r"scale_b must have shape \(2, 2\), a scale for each"):
        tilegemm.matmul(a, b, scale_a=scale_a, scale_b=scale_b[:1], **blocks)


@pytest.mark.parametrize("kind", ["int4", "2:4", "fp8_block", "blocks", "groups"])
def test_tuning(gpu, tmp_path, kind):
    x, call, options = torch.randn(48, 512, device="cuda").to(BF16), tilegemm.linear, {}
    if kind == "blocks":
        x, b, scale_a, scale_b = draw_blocks(48, 256, 512, (1, 128, 128), FP8, "cuda")
        options = {
            "scale_a": scale_a,
            "scale_b": scale_b,
            "block_a": (1, 128),
            "block_b": (128, 128),
        }
        call = tilegemm.matmul
    elif kind == "groups":
        b, call = draw_integers((2, 512, 256), BF16, "cuda"), tilegemm.grouped_matmul
        options = {"ends": torch.tensor([9, 48], dtype=torch.int32, device="cuda")}
    else:
        b = make_weight(kind, 256, 512, BF16, "cuda")
    try:
        winner = tilegemm.tune(x, b, file=tmp_path / "file", candidates=4, **options)
        assert winner in (tmp_path / "file").read_text()
        assert torch.equal(call(x, b, **options), call(x, b, config=winner, **options))
    finally:
        tilegemm.use_tuning(None)
