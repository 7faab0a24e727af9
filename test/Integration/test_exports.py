"""Programs from real exporters, and random ones in their idioms."""

import runpy
import shlex
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from exported_programs import Model
from processes import ROOT, find_tool

import tilegemm

EXAMPLE = ROOT / "examples/pretrained/run.py"


@pytest.mark.parametrize("case", range(40))
def test_random_model_agrees_with_numpy(sweep_seed, machine, case):
    model = Model(1000 * sweep_seed + case)
    kernel = tilegemm.compile(model.text)
    result = machine.call(kernel, *(argument.array for argument in model.arguments))
    np.testing.assert_array_equal(result, model.result.array, err_msg=model.text)
    products, launches = kernel.summary.splitlines()[:2]
    assert "left alone" not in products and "plain" not in launches, kernel.summary
    assert model.element == "f32" or "ffma" not in products, kernel.summary


@pytest.fixture(scope="module")
def example():
    for package in ("torch_mlir", "transformers"):
        pytest.importorskip(package, reason=f"exporting needs {package}")
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


@pytest.mark.parametrize(
    ("name", "dtype", "dynamic"),
    [
        ("distilbert/distilgpt2", "float16", False),
        ("sentence-transformers/all-MiniLM-L6-v2", "bfloat16", True),
    ],
)
def test_one_pretrained_layer(example, name, dtype, dynamic):
    try:
        module = example.load(name, getattr(example.torch, dtype), layers=1)
    except OSError as error:
        pytest.skip(f"the model hub did not give {name}: {error}")
    # The rest of the vocabulary would only take time.
    module.model.resize_token_embeddings(256)
    kernel = tilegemm.compile(example.export(module, example.draw_inputs(module, 8), dynamic))
    assert "missed the tensor cores" not in kernel.summary
    for length in (5, 16) if dynamic else (8,):
        ids = example.draw_inputs(module, length)
        ours, theirs = example.measure_errors(module, ids, example.run(kernel, ids))
        assert ours <= example.ALLOWED_ERROR_RATIO * theirs


TORCH_FUNCTIONS = {
    "cumsum": lambda x, ids: (x.cumsum(1), ids.cumsum(0)),
    "sort": lambda x, ids: (*x.sort(1, descending=True), ids.sort().values),
    "topk": lambda x, ids: x.topk(3, dim=0),
    "gather": lambda x, ids: (x[ids], x.gather(0, ids[:, None].expand(-1, 24))),
    "scatter": lambda x, ids: (x.index_put((ids,), x[:5], accumulate=True),),
}


@pytest.mark.parametrize("name", TORCH_FUNCTIONS)
def test_op_that_torch_mlir_leaves_beside_linalg(device, name):
    fx = pytest.importorskip("torch_mlir.fx", reason="exporting needs torch_mlir")
    import torch

    class Module(torch.nn.Module):
        def forward(self, x, ids):
            return tuple(TORCH_FUNCTIONS[name](x, ids))

    arguments = torch.randperm(7 * 24).view(7, 24).float(), torch.tensor([6, 0, 3, 0, 1])
    exported = fx.export_and_import(Module(), *arguments, output_type="linalg-on-tensors")
    results = tilegemm.compile(str(exported))(*(each.to(device) for each in arguments))
    results = results if isinstance(results, tuple) else (results,)
    torch.testing.assert_close(results, Module()(*arguments), rtol=0, atol=0, check_device=False)


def follow_advice(source, folder):
    """Gives what the command in tg-compile's error makes of the source."""
    path = folder / "it's a model.mlir"
    path.write_text(source)
    done = subprocess.run([find_tool("tg-compile"), path], capture_output=True, text=True)
    assert done.returncode == 1
    command = done.stderr.splitlines()[0].partition("with: ")[2]
    if not find_tool(program := shlex.split(command)[0]):
        pytest.skip(f"{program} is not installed")
    subprocess.run(command, shell=True, check=True)
    return tilegemm.compile(path.with_suffix(".linalg.mlir").read_bytes())


def test_advice_for_jax_works(sim, tmp_path):
    jax = pytest.importorskip("jax")

    def attend(q, k, codes):
        weights = jax.nn.softmax(jax.numpy.einsum("hid,hjd->hij", q, k).astype("float32"))
        return weights.sum(0) * codes

    random = np.random.default_rng(0)
    q, k = random.integers(-1, 2, (2, 3, 16, 8)).astype(np.float16)
    codes = random.integers(0, 256, 16).astype(np.uint8)
    kernel = follow_advice(jax.jit(attend).lower(q, k, codes).as_text(), tmp_path)
    assert kernel.summary.startswith("1 product: 1 wgmma")
    np.testing.assert_allclose(sim.call(kernel, q, k, codes), attend(q, k, codes), rtol=1e-5)


TOSA = """
!zero = tensor<1xf16>
func.func @main(%a: tensor<1x16x32xf16>, %b: tensor<1x32x24xf16>) -> tensor<4x96xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : !zero} : () -> !zero
  %p = tosa.matmul %a, %b, %zero, %zero
      : (tensor<1x16x32xf16>, tensor<1x32x24xf16>, !zero, !zero) -> tensor<1x16x24xf32>
  %shape = tosa.const_shape {values = dense<[4, 96]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.reshape %p, %shape : (tensor<1x16x24xf32>, !tosa.shape<2>) -> tensor<4x96xf32>
  return %r : tensor<4x96xf32>
}"""


def test_advice_for_tosa_works(sim, tmp_path):
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, s).astype(np.float16) for s in [(1, 16, 32), (1, 32, 24)])
    result = sim.call(follow_advice(TOSA, tmp_path), a, b)
    np.testing.assert_array_equal(result, (a @ b).reshape(4, 96))
