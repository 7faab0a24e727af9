"""Upstream's passes, drawn between ours, keep a program right. `--thorough` draws more."""

import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from exported_programs import Model
from harness import (
    F16,
    PATHS,
    check_accumulation,
    get_arch,
    integers,
    multiply,
    spell_memref,
    use_path,
    write_accumulation,
)
from mixed_pipelines import ASYNC, BUFFERIZE, DEALLOCATE, Native, list_passes, mix, run_passes
from sweep import PERIOD, draw
from tile_checks import check_program, draw_config
from tile_programs import Program

import tilegemm

# A free draw seldom has the last three.
SCHEDULES = [
    "",
    "copy=cp_async",
    *(
        f"copy=tma mma=wgmma {each}"
        for each in ("pingpong=on", "stream_k=5", "reduce=cluster split=2")
    ),
]


def pytest_generate_tests(metafunc):
    count = 250 if metafunc.config.getoption("thorough", False) else 10
    first = 1000 * metafunc.config.getoption("sweep_seed", 0)
    metafunc.parametrize("seed", range(first, first + count))


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("TILEGEMM_CACHE_MIB", "0")


def compile_mixed(rng, source, arch, config=""):
    """What tg-lower-to-nvvm leaves is compiled as usual."""
    passes = mix(rng, list_passes("tg-lower-to-nvvm", arch, config))
    return tilegemm.compile(run_passes(passes, source), arch=arch)


def test_tile_program(sim, seed):
    rng = random.Random(seed)
    check_program(sim, seed, Program.draw(rng), draw_config(rng), partial(compile_mixed, rng))


def test_product_with_a_drawn_config(sim, seed):
    rng = random.Random(seed)
    problem, config = draw(f"form=accumulate {rng.choice(SCHEDULES)}", seed)
    # Loops of no or one iteration fold away.
    short = replace(problem, k=problem.k % PERIOD if rng.random() < 0.8 else 0)
    problem = rng.choice([problem, short]) if short.complete(config) else problem
    a, b, c = (
        storage.integers(shape, dtype)
        for storage, shape, dtype in zip(
            problem.storages, problem.shapes, problem.dtypes, strict=True
        )
    )
    source = write_accumulation(*(spell_memref(each, problem.static) for each in (a, b, c)))
    check_accumulation(sim, compile_mixed(rng, source, "sm_90a", config), a, b, c)


def test_products_of_a_model(sim, seed):
    rng, model = random.Random(seed), Model(seed)
    arch = rng.choice(["sm_80", "sm_90a"])
    sim.target(arch)
    kernel = compile_mixed(rng, model.text, arch)
    result = sim.call(kernel, *(argument.array.copy() for argument in model.arguments))
    np.testing.assert_array_equal(result, model.result.array)


def test_whole_model(sim, seed, tmp_path):
    rng, model = random.Random(-seed), Model(seed + 500)
    passes = mix(rng, list_passes("tg-lower-entries", "sm_90a", ""))
    with Native(run_passes(passes, model.text), tmp_path, sim.simulator) as native:
        words = []
        for argument in model.arguments:
            sizes = np.compress(argument.dynamic, argument.shape).tolist()
            words += [native.upload(argument.array), *sizes]
        result = native.call_entry(words, model.result.array)
    np.testing.assert_array_equal(result, model.result.array)


# Once @layer is inlined, its sizes fold to constants.
TWO_LAYERS = """
!x = tensor<?x64xf16>
!w = tensor<64x64xf16>
!sums = tensor<?x64xf32>
func.func private @layer(%x: !x, %w: !w) -> !x {
  %first = arith.constant 0 : index
  %rows = tensor.dim %x, %first : !x
  %empty = tensor.empty(%rows) : !sums
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
  %sums = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !sums) -> !sums
  %room = tensor.empty(%rows) : !x
  %y = linalg.copy ins(%sums : !sums) outs(%room : !x) -> !x
  return %y : !x
}
func.func @layers(%given: tensor<40x64xf16>, %w: !w) -> !x attributes {llvm.emit_c_interface} {
  %x = tensor.cast %given : tensor<40x64xf16> to !x
  %hidden = func.call @layer(%x, %w) : (!x, !w) -> !x
  %y = func.call @layer(%hidden, %w) : (!x, !w) -> !x
  return %y : !x
}"""
HOST_LOWERING = [
    "convert-bufferization-to-memref",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "finalize-memref-to-llvm{use-generic-functions}",
    "gpu-to-llvm",
    "reconcile-unrealized-casts",
]


def test_in_another_compiler(sim, seed, tmp_path):
    rng = random.Random(seed)
    config = use_path(sim, rng.choice(list(PATHS)))
    passes = mix(rng, list_passes("tg-lower-to-ptx", get_arch(config), config))
    if not {ASYNC, DEALLOCATE} & set(passes):
        passes += [BUFFERIZE, DEALLOCATE]
    x, w = np.sign(integers((40, 64), F16, seed)), np.sign(integers((64, 64), F16, seed))
    expected = multiply(multiply(x, w).astype(F16), w).astype(F16)

    lowered = run_passes([*passes, BUFFERIZE, *HOST_LOWERING], TWO_LAYERS)
    with Native(lowered, tmp_path, sim.simulator) as native:
        descriptors = np.array(
            [[0] * 7] + [[*[native.upload(each)] * 2, 0, *each.shape, 64, 1] for each in (x, w)]
        )
        native.call("_mlir_ciface_layers", *(each.ctypes.data for each in descriptors))
        result = native.download(int(descriptors[0, 1]), expected)
        assert DEALLOCATE not in passes or native.live_buffers == 1
    np.testing.assert_array_equal(result, expected)
