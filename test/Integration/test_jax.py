"""JAX's arrays, in eager code and under its transforms."""

import os

import numpy as np
import pytest
from harness import BF16, E4M3, F16, F32, I8, assert_same_bits, integers, multiply
from machines import Gpu

import tilegemm

# JAX would take most of the GPU's memory from the other workers.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

A, B = integers((40, 48), F16, seed=1), integers((48, 24), F16, seed=2)
ACCUMULATE = """
!t = memref<16x16xf32>
func.func @main(%a: !t, %c: !t) {
  linalg.matmul ins(%a, %a : !t, !t) outs(%c : !t)
  return
}"""
SQUARE = """
!t = tensor<16x16xf32>
func.func @main(%a: !t) -> !t {
  %r = linalg.matmul ins(%a, %a : !t, !t) outs(%a : !t) -> !t
  return %r : !t
}"""


@pytest.fixture
def jax(machine):
    jax = pytest.importorskip("jax")
    if isinstance(machine, Gpu):
        if jax.default_backend() != "gpu":
            pytest.skip("JAX has no GPU")
        yield jax
    else:
        with machine.simulator, jax.default_device(jax.devices("cpu")[0]):
            yield jax


@pytest.mark.parametrize("dtype", [BF16, E4M3, I8], ids=str)
def test_jax_gets_a_jax_array(jax, dtype):
    x, weight = integers((2, 8, 48), dtype, seed=1), integers((24, 48), dtype, seed=2)
    arrays = [jax.numpy.asarray(array) for array in (x, weight, np.ones(24, F32))]
    result = tilegemm.linear(*arrays, out_dtype=jax.numpy.float32)
    assert isinstance(result, jax.Array) and result.devices() == arrays[0].devices()
    assert_same_bits(np.asarray(result), multiply(x, weight.T).astype(F32) + 1)


def test_jax_results_share_no_memory(jax):
    ones = jax.numpy.ones(8, F32)
    results = [tilegemm.matmul(ones, ones, scale_a=scale) for scale in (1, 2)]
    assert [*map(float, results), float(jax.numpy.zeros((), F32))] == [8, 16, 0]


def test_jax_result_is_committed_only_if_an_operand_is(jax):
    free = jax.numpy.ones((8, 8), F32)
    committed = jax.device_put(free, *free.devices())
    with jax.transfer_guard("disallow"):
        results = [tilegemm.matmul(free, b) for b in (free, committed, free)]
    assert [result.committed for result in results] == [False, True, False]


def test_jax_work_before_and_after_is_ordered(machine, jax):
    size, steps = machine.choose(sim=(24, 2), gpu=(4096, 10))
    x, shift = jax.numpy.eye(size, dtype=F16), jax.numpy.roll(jax.numpy.eye(size, dtype=F16), 1, 1)
    for _ in range(steps):
        x = tilegemm.matmul(x @ shift, shift)
    assert (x == jax.numpy.roll(jax.numpy.eye(size, dtype=F16), 2 * steps, 1)).all()


def test_compiled_kernel_reads_jax_arrays_and_writes_none(jax):
    a = integers((16, 16), F32)
    array = jax.numpy.asarray(a)
    assert_same_bits(np.asarray(tilegemm.compile(SQUARE)(array)), multiply(a, a) + a)
    with pytest.raises(ValueError, match="argument 1 is a JAX array, which is immutable"):
        tilegemm.compile(ACCUMULATE)(array, array + 1)


def test_jax_errors_name_the_argument(jax):
    a, b, deleted = (jax.numpy.asarray(array) for array in (A, B, B + 1))
    deleted.delete()
    with pytest.raises(ValueError, match="out is a JAX array, which is immutable"):
        tilegemm.matmul(a, b, out=a @ b)
    with pytest.raises(TypeError, match="b must be a JAX array like the first array, not ndarray"):
        tilegemm.matmul(a, B)
    with pytest.raises(ValueError, match="b has been deleted"):
        tilegemm.matmul(a, deleted)
    with pytest.raises(ValueError, match="has 48 columns, but b of shape"):
        jax.jit(tilegemm.matmul)(a, a)
    with pytest.raises(RuntimeError, match="config 'stages=99' cannot be used"):
        tilegemm.matmul(a, b, config="stages=99").block_until_ready()


def test_cpu_arrays_need_a_simulator():
    jax = pytest.importorskip("jax")
    a = jax.device_put(A, jax.devices("cpu")[0])
    with pytest.raises(ValueError, match="a is on cpu; move it to a GPU, or enter"):
        tilegemm.matmul(a, a.T)
    with pytest.raises(RuntimeError, match="the arrays are on the CPU; move them"):
        jax.jit(tilegemm.matmul)(a, a.T).block_until_ready()


def test_jit_has_one_call_and_a_workspace(jax):
    @jax.jit
    def layers(a, b, scale):
        hidden = tilegemm.matmul(a + 1, b, scale_a=scale, config="split=2 reduce=kernel")
        return tilegemm.linear(hidden, b, 1, out_dtype=F32)

    a, b = map(jax.numpy.asarray, (A, B))
    assert layers.lower(a, b, 0.5).as_text().count("@tilegemm(") == 2
    hidden = (multiply(A + 1, B) / 2).astype(F16)
    assert_same_bits(np.asarray(layers(a, b, 0.5)), multiply(hidden, B.T) + 1)


def draw(jax, *shapes):
    return [jax.numpy.asarray(integers(shape, F32, seed) / 4) for seed, shape in enumerate(shapes)]


def compute(jax, a, b, bias=0, scale=1, activation=None):
    functions = {None: lambda x: x, "relu": jax.nn.relu, "silu": jax.nn.silu}
    return functions[activation](jax.numpy.matmul(a, b, precision="highest") * scale + bias)


@pytest.mark.parametrize("axes", [(0, 0, 0), (0, None, None), (None, 1, None), (None, None, 0)])
@pytest.mark.parametrize("shapes", [[(5, 8), (8, 6), (6,)], [(8,), (2, 8, 6), (2, 1)]])
def test_vmap(jax, axes, shapes):
    arrays = draw(
        jax, *(s if x is None else (*s[:x], 3, *s[x:]) for s, x in zip(shapes, axes, strict=True))
    )
    ours = jax.vmap(lambda a, b, bias: tilegemm.matmul(a, b, bias=bias), axes)
    theirs = jax.vmap(lambda *arrays: compute(jax, *arrays), axes)
    np.testing.assert_array_equal(jax.jit(ours)(*arrays), theirs(*arrays))


@pytest.mark.parametrize(
    ("shapes", "activation"),
    [
        ([(5, 8), (8, 6), (6,), (5, 1)], "silu"),
        ([(2, 5, 8), (8, 6), (6,), ()], "relu"),
        ([(5, 8), (2, 8, 6), (2, 1, 1), ()], None),
        ([(3, 1, 5, 8), (2, 8, 6), (), (6,)], None),
        ([(8,), (8, 6), (6,), ()], "silu"),
        ([(2, 5, 8), (8,), (5,), (2, 1)], None),
    ],
)
def test_gradients(jax, shapes, activation):
    def ours(a, b, bias, scale):
        return tilegemm.matmul(a, b, bias=bias, scale_a=scale, activation=activation)

    def differentiate(function):
        return jax.jit(jax.grad(lambda *x: (function(*x) ** 2).sum(), (0, 1, 2, 3)))(*arrays)

    arrays = draw(jax, *shapes)
    expected = differentiate(lambda *arrays: compute(jax, *arrays, activation))
    for result, wanted in zip(differentiate(ours), expected, strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-4)


def test_second_derivatives_and_gradients_of_each_example(jax):
    def derive(linear):
        each = jax.vmap(jax.grad(lambda w, x: (linear(x, w) ** 2).sum()), (None, 0))
        return jax.jit(jax.grad(lambda w, x: (each(w, x) ** 2).sum(), (0, 1)))(*arrays)

    arrays = draw(jax, (6, 8), (3, 2, 5, 8))
    expected = derive(lambda x, w: compute(jax, x, w.T))
    for result, wanted in zip(derive(tilegemm.linear), expected, strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-2)


def test_float16_gradient_keeps_the_range_of_a_scale(jax):
    a, b = (jax.numpy.full(shape, 2.0**12, F16) for shape in [(8, 16), (16, 8)])
    gradient = jax.grad(lambda a: tilegemm.matmul(a, b, scale_a=2.0**-28).astype(F32).sum())(a)
    assert_same_bits(np.asarray(gradient), np.full((8, 16), 2.0**-13, F16))


def test_groups_and_kernels_under_jit_and_vmap(jax):
    a, b, squares = integers((20, 16), F16), integers((2, 16, 8), F16), integers((2, 16, 16), F32)
    ends, kernel = np.array([7, 20], np.int32), tilegemm.compile(SQUARE)
    grouped = jax.jit(lambda *x: tilegemm.grouped_matmul(*x, bias=1))(a, b, ends)
    np.testing.assert_array_equal(grouped, np.concatenate([a[:7] @ b[0], a[7:] @ b[1]]) + 1)
    np.testing.assert_array_equal(jax.jit(jax.vmap(kernel))(squares), squares @ squares + squares)
