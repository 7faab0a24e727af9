"""Products of f64, on each path that takes them."""

import numpy as np
import pytest
from activations import ACTIVATIONS
from harness import (
    ALIGNED,
    ALIGNED_T,
    F64,
    PACKED,
    Storage,
    assert_same_bits,
    check_accumulation,
    check_matmul,
    compile_accumulation,
    get_arch,
    make_factors,
)

import tilegemm

CONFIGS = [
    *(f"arch={arch}" for arch in ("sm_75", "sm_80", "sm_90a", "sm_120")),
    "arch=sm_80 copy=registers",
    "arch=sm_80 copy=cp_async shared=swizzled epilogue=shared swap=on",
    "arch=sm_90a copy=tma",
    "arch=sm_90a copy=tma cluster=2x1 tile=32x32x8 warps=2x1",
    "arch=sm_90a split=3",
    "arch=sm_90a stream_k=5 tile=32x32x8",
    "arch=sm_90a pad=ab epilogue=direct",
    "arch=sm_90a tile=128x128x16 warps=4x2",
]


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("transposed", [False, True])
def test_each_path(machine, config, transposed):
    machine.target(get_arch(config))
    storages = (ALIGNED_T, ALIGNED) if transposed else (ALIGNED, ALIGNED_T)
    a, b = make_factors(70, 38, 53, F64, *storages)
    # No float of 32 bits holds these, or their sums.
    a *= 2**30 + 1
    check_matmul(machine, a, b, config=config)


def test_linalg_on_odd_strides(machine):
    a, b = make_factors(33, 17, 21, F64, Storage(offset=1), Storage(step=3), batch=(2,))
    c = PACKED.integers((2, 33, 17), F64)
    kernel = compile_accumulation(a, b, c)
    assert "mma=mma_sync" in kernel._program.configs[0]
    check_accumulation(machine, kernel, a, b, c)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_epilogue_keeps_all_digits(machine, activation):
    random = np.random.default_rng(0)
    a, b, bias = (random.standard_normal(shape) for shape in ((9, 40), (40, 24), 24))
    result = machine.call(tilegemm.matmul, a, b, scale_a=0.1, bias=bias, activation=activation)
    expected = ACTIVATIONS[activation](a @ b * 0.1 + bias)
    np.testing.assert_allclose(result, expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_simulator_has_the_bits_of_the_gpu(sim, gpu, arch):
    random = np.random.default_rng(0)
    a, b = random.standard_normal((40, 100)), random.standard_normal((100, 24))
    config = f"arch={arch} tile=32x32x16 split=1"
    for machine in (sim, gpu):
        machine.target(arch)
    simulated, real = (each.call(tilegemm.matmul, a, b, config=config) for each in (sim, gpu))
    assert_same_bits(simulated, real)


def test_gradients_keep_all_digits(device):
    import torch

    def layer(a, b, bias, scale):
        return tilegemm.matmul(a, b, bias=bias, scale_b=scale, activation="silu")

    operands = [
        torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)
        for shape in ((2, 3, 4), (4, 2), (2,), (2,))
    ]
    assert torch.autograd.gradcheck(layer, operands, fast_mode=True, check_forward_ad=True)
