"""The configs that large products get make clean code on every target."""

import numpy as np
import pytest
from harness import (
    ARCHS,
    BF16,
    F16,
    F32,
    I32,
    LAYOUTS,
    Storage,
    assert_same_bits,
    check_matmul,
    integers,
    make_factors,
    multiply,
)
from sweep import BYTE_TYPES, TYPES, Problem, get_tile, parse_settings

import tilegemm
from tilegemm._program import Artifact
from tilegemm._request import Request

DTYPES = TYPES | {name: a for name, (a, _) in BYTE_TYPES.items()}
DEFAULTS = [
    *(("sm_90a", type, layout) for type in ("bf16", "f32") for layout in LAYOUTS),
    *(("sm_90a", type, "nt") for type in ("tf32", "e4m3", "i8")),
    *(
        (arch, type, LAYOUTS[(i + j) % 4])
        for i, arch in enumerate(ARCHS)
        for j, type in enumerate(("f16", "f32"))
        if arch != "sm_90a"
    ),
]


@pytest.mark.parametrize(("arch", "type", "layout"), DEFAULTS)
def test_clean_main_loop_and_no_spills(sim, arch, type, layout):
    dtype = DTYPES[type]
    result_dtype = {"e4m3": BF16, "i8": I32}.get(type, dtype)
    precision = "tf32" if type == "tf32" else "full"
    storages = (*(Storage(letter == "t") for letter in layout), Storage())
    large = Problem("matmul", False, (dtype, dtype, result_dtype), (), 4096, 4096, 4096, storages)
    config = large.complete(f"arch={arch} precision={precision}")
    m, n, depth = get_tile(parse_settings(config))

    sim.target(arch)
    a, b = make_factors(m, n, 4 * depth, dtype, *storages[:2])
    check_matmul(sim, a, b, storages[2].poisoned((m, n), result_dtype), config=config)
    stats = sim.simulator.stats
    assert stats["main_loop_bank_conflicts"] == 0 < stats["main_loop_iterations"], config
    assert stats["main_loop_block_barriers"] <= stats["main_loop_iterations"], config

    program = Request(a, b, config=config).make_call(config).program
    assert program.get_artifact(Artifact.PTXAS_WARNINGS) == b"", config
    assert b".local" not in program.get_artifact(Artifact.PTX), config


# With the bytes that all rows are aligned to.
ODD_ROWS = [
    ("sm_80", "i8", "nt", 1),
    ("sm_86", "i8", "tn", 2),
    ("sm_80", "f16", "nn", 2),
    ("sm_120", "bf16", "nn", 4),
    ("sm_100", "e4m3", "nt", 4),
]


@pytest.mark.parametrize(("arch", "type", "layout", "alignment"), ODD_ROWS)
def test_narrow_copies_do_not_spill(sim, arch, type, layout, alignment):
    dtype = DTYPES[type]
    size = 4096 + alignment // dtype.itemsize
    sim.target(arch)
    a, b = (np.empty((size, size), dtype, order="F" if each == "t" else "C") for each in layout)
    with sim.simulator:
        request = Request(a, b)
        config = request.choose_config()
        assert f"align={alignment}x{alignment}x" in config
        program = request.make_call(config).program
        assert program.get_artifact(Artifact.PTXAS_WARNINGS) == b"", config


def test_dynamic_m_has_kernels_for_few_rows(machine):
    n, k = 256, machine.choose(sim=2048, gpu=8192)
    machine.target("sm_90a", sms=4)
    kernel = tilegemm.compile(f"""
        func.func @main(%x: tensor<?x{k}xf16>, %w: tensor<{k}x{n}xf16>, %c: tensor<?x{n}xf32>)
            -> tensor<?x{n}xf32> {{
          %y = linalg.matmul ins(%x, %w : tensor<?x{k}xf16>, tensor<{k}x{n}xf16>)
              outs(%c : tensor<?x{n}xf32>) -> tensor<?x{n}xf32>
          return %y : tensor<?x{n}xf32>
        }}""")
    assert len({parse_settings(line)["tile"] for line in kernel.config.splitlines()}) > 1
    weight = integers((k, n), F16)
    limits = machine.choose(sim=[64], gpu=[16, 64, 128, 256, 512, 1024])
    for m in (0, 1, *limits, *(limit + 1 for limit in limits)):
        x, c = integers((m, k), F16), integers((m, n), F32)
        assert_same_bits(machine.call(kernel, x, weight, c), c + multiply(x, weight))
