"""What callers do around a call: shapes of any rank, aliases, threads, streams and graphs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import (
    E4M3,
    F16,
    F32,
    PACKED,
    U8,
    Storage,
    assert_same_bits,
    check_writes,
    get_arch,
    integers,
    make_factors,
    multiply,
)

import tilegemm
from tilegemm import _program
from tilegemm._request import Request


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((24,), (24,)),
        ((24,), (24, 16)),
        ((16, 24), (24,)),
        ((24,), (3, 24, 16)),
        ((2, 3, 8, 24), (24,)),
        ((2, 3, 8, 24), (24, 16)),
        ((8, 24), (2, 3, 24, 16)),
        ((2, 1, 8, 24), (3, 24, 16)),
        ((2, 1, 2, 1, 8, 24), (2, 1, 2, 24, 16)),
    ],
    ids=str,
)
def test_shapes_follow_matmul(machine, a_shape, b_shape):
    a, b = integers(a_shape, F16, seed=1), integers(b_shape, F16, seed=2)
    assert_same_bits(machine.call(tilegemm.matmul, a, b), multiply(a, b).astype(F16))


@pytest.mark.parametrize("aliased", ["a", "b", "bias", "rows of a"])
def test_out_overlaps_an_input(machine, aliased):
    size = machine.choose(sim=136, gpu=2056)
    tall = PACKED.integers((size + 8, size), F16, seed=1)
    a, b, bias = tall[:size], *(PACKED.integers((size, size), F16, seed) for seed in (2, 3))
    outs = [
        PACKED.poisoned((size, size), F16),
        {"a": a, "b": b, "bias": bias}.get(aliased, tall[8:]),
    ]
    # The first call leaves a plan, which must not be taken for the second.
    for out in outs:
        check_writes(machine, out, multiply(a, b) + bias, tilegemm.matmul, a, b, bias=bias, out=out)


def test_calls_from_new_threads(machine):
    def multiply_in_threads(a, b):
        with ThreadPoolExecutor(4) as pool:
            return tuple(pool.map(lambda i: tilegemm.matmul(a[i], b, scale_a=i + 1), range(8)))

    a, b = integers((8, 40, 48), F16, seed=1), integers((48, 24), F16, seed=2)
    for i, result in enumerate(machine.call(multiply_in_threads, a, b)):
        assert_same_bits(result, (multiply(a[i], b) * (i + 1)).astype(F16))


def test_product_reads_the_one_before(machine):
    """With dependent launch a kernel starts early, but must not read before its turn."""
    size = machine.choose(sim=72, gpu=2056)
    a, shift = integers((size, size), F16), np.roll(np.eye(size, dtype=F16), 1, axis=1)
    steps = machine.choose(sim=3, gpu=40)

    def shift_repeatedly(a, shift):
        for _ in range(steps):
            a = tilegemm.matmul(a, shift)
        return a

    assert_same_bits(machine.call(shift_repeatedly, a, shift), np.roll(a, steps, axis=1))


# Shapes and configs. All but the first go through a workspace.
CALLS = [
    ((520, 392, 264), None),
    ((128, 128, 16384), "split=8"),
    ((520, 391, 263), "pad=ab"),
    ((128, 128, 4096), "split=4 reduce=cluster"),
    ((520, 392, 2048), "stream_k=132"),
]


def make_inputs(shape, seed):
    m, n, k = shape
    return integers((m, k), F16, seed), integers((k, n), F16, seed + 100)


@pytest.mark.parametrize(("shape", "config"), CALLS, ids=str)
def test_graph_replays_with_new_inputs(gpu, shape, config):
    torch = gpu.torch
    a, b = map(gpu.upload, make_inputs(shape, 0))
    graph = torch.cuda.CUDAGraph()
    # No other test has this epilogue, so the capture also compiles and loads a kernel.
    with torch.cuda.graph(graph):
        result = tilegemm.matmul(a, b, scale_b=2.0, out_dtype=torch.float32, config=config)
    for seed in (1, 2):
        inputs = make_inputs(shape, seed)
        a.copy_(gpu.upload(inputs[0]))
        b.copy_(gpu.upload(inputs[1]))
        graph.replay()
        assert_same_bits(gpu.download(result), 2 * multiply(*inputs))


@pytest.mark.parametrize(("shape", "config"), CALLS, ids=str)
def test_two_streams_at_once(gpu, shape, config):
    """Each stream fills its A late, so a kernel on any other stream would find zeros."""
    torch = gpu.torch
    inputs = [make_inputs(shape, seed) for seed in (1, 2)]
    tensors = [[gpu.upload(array) for array in pair] for pair in inputs]
    late = [torch.zeros_like(a) for a, _ in tensors]
    tilegemm.matmul(*tensors[0], out_dtype=torch.float32, config=config)
    torch.cuda.synchronize()

    streams, results = [torch.cuda.Stream() for _ in inputs], [[], []]
    for step in range(10):
        for i, (a, b) in enumerate(tensors):
            with torch.cuda.stream(streams[i]):
                if step == 0:
                    torch.cuda._sleep(20_000_000)
                    late[i].copy_(a)
                results[i].append(
                    tilegemm.matmul(late[i], b, out_dtype=torch.float32, config=config)
                )
    torch.cuda.synchronize()
    for pair, products in zip(inputs, results, strict=True):
        expected = multiply(*pair)
        for product in products:
            assert_same_bits(gpu.download(product), expected)


@pytest.mark.parametrize(
    "config",
    [
        "arch=sm_80 split=7",
        "arch=sm_90a split=4 reduce=cluster",
        "arch=sm_90a tile=64x128x64 cluster=1x1 stream_k=50",
    ],
)
def test_split_gives_the_same_bits_every_time(machine, config):
    """These sums are not exact, so their order shows."""
    m, n, k = machine.choose(sim=(40, 24, 1024), gpu=(256, 256, 32768))
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(F16) for shape in ((m, k), (k, n)))
    results = []
    for seed in range(machine.choose(sim=3, gpu=20)):
        machine.target(get_arch(config), seed=seed)
        results.append(machine.call(tilegemm.matmul, a, b, out_dtype=F32, config=config))
        assert_same_bits(results[-1], results[0])
    np.testing.assert_allclose(results[0], multiply(a, b), atol=k * 1e-6)


def test_every_batch_size_shares_a_few_kernels(gpu):
    x, weight = integers((4096, 768), F16, seed=1), integers((2304, 768), F16, seed=2)
    expected = gpu.upload(multiply(x, weight.T).astype(F16))
    x, weight = gpu.upload(x), gpu.upload(weight)
    before, wrong = len(_program._programs), 0
    for m in range(1, 4097):
        wrong += (tilegemm.linear(x[:m], weight) != expected[:m]).sum()
    assert wrong.item() == 0
    assert len(_program._programs) - before <= 44


def test_second_gpu(gpu):
    torch = gpu.torch
    if torch.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    inputs = make_inputs(CALLS[0][0], 0)
    for device in ("cuda:0", "cuda:1"):
        result = tilegemm.matmul(
            *(gpu.upload(x).to(device) for x in inputs), out_dtype=torch.float32
        )
        assert (str(result.device), torch.cuda.current_device()) == (device, 0)
        assert_same_bits(gpu.download(result), multiply(*inputs))


def test_second_simulated_gpu(sim):
    inputs = make_inputs((72, 40, 24), 0)
    for arch in ("sm_90a", "sm_80", "sm_90a"):
        sim.target(arch)
        assert_same_bits(sim.call(tilegemm.matmul, *inputs, out_dtype=F32), multiply(*inputs))
        assert sim.simulator.stats["kernel_launches"] == 1


@pytest.mark.filterwarnings("error:.*wrong result")
@pytest.mark.parametrize(
    ("dtype", "activation"), [(F16, "gelu_tanh"), (E4M3, "silu"), (U8, None)], ids=str
)
def test_tuner_saves_a_config_that_later_calls_take(gpu, tmp_path, dtype, activation):
    m, n, k = 520, 392, 528
    a, b = make_factors(m, n, k, dtype, b=Storage(transposed=True, offset=4))
    options = {"scale_a": 2**-6, "bias": integers((n,), F16)} if activation else {}

    def tune_then_multiply(a, b, **options):
        untuned = tilegemm.matmul(a, b, **options)
        config = tilegemm.tune(a, b, file=tmp_path / "file", candidates=3, **options)
        assert f": {config}  # " in (tmp_path / "file").read_text()
        assert Request(a, b, **options).choose_config() == config
        return untuned, tilegemm.matmul(a, b, **options)

    try:
        assert_same_bits(*gpu.call(tune_then_multiply, a, b, activation=activation, **options))
    finally:
        tilegemm.use_tuning(None)
