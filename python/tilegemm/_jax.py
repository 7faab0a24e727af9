"""Calls on JAX's arrays, traced or not. Each is checked here, and run by XLA."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp

from ._backend import require_simulator
from ._device import DEFAULT_ARCH
from ._kernel import Kernel
from ._kernel_plan import check_array, check_scalar, name_argument, view_result
from ._request import NUM_INPUTS, Arguments, Request, name_operands
from ._simulator import get_default_simulator, get_entered_simulator
from ._special import Options, SpecialRequest
from ._views import View
from ._xla import TARGET, Buffer, Task, XlaBackend, awaited_kernels, register_handlers, simulators

_ACTIVATIONS = {
    "relu": jax.nn.relu,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": jax.nn.gelu,
    "silu": jax.nn.silu,
}


def _describe(name: str, value: Any) -> Any:
    """What stands for an operand while the call is checked, which needs no device."""
    if value is None or isinstance(value, Real):
        return value
    if not isinstance(value, jax.Array):
        raise TypeError(
            f"{name} must be a JAX array like the first array, not {type(value).__name__}"
        )
    if name == "out":
        raise ValueError("out is a JAX array, which is immutable, but the call writes to it")
    if not isinstance(value, jax.core.Tracer):
        if value.is_deleted():
            raise ValueError(f"{name} has been deleted or donated")
        if jax.default_backend() == "cpu" or value.committed:
            _check_platform(name, next(iter(value.devices())).platform)
    backend = XlaBackend(get_default_simulator(DEFAULT_ARCH))
    return Buffer(backend, View.packed(value.dtype.name, value.shape))


def _check_platform(name: str, platform: str) -> None:
    if platform == "cpu":
        require_simulator(name, platform)
    elif platform != "gpu":
        raise ValueError(f"{name} is on {platform}; move it to an NVIDIA GPU")


def _make_task(kind: str, operands: Sequence[Any], **fields: Any) -> Task:
    if not (simulator := get_entered_simulator()):
        return Task(kind, tuple(operands), **fields)
    simulators[id(simulator)] = simulator
    return Task(kind, tuple(operands), simulator=(id(simulator), simulator.arch), **fields)


def _call(task: Task, results: Sequence[View], *arrays: Any) -> Any:
    register_handlers(jax)
    for view in results:
        if jax.dtypes.canonicalize_dtype(view.dtype).name != view.dtype:
            raise TypeError(f"JAX has no {view.dtype} unless jax_enable_x64 is set")
    types = [jax.ShapeDtypeStruct(view.shape, jnp.dtype(view.dtype)) for view in results]
    # A product broadcasts a batch dimension of size 1.
    method = "expand_dims" if task.kind == "matmul" else "sequential"
    return jax.ffi.ffi_call(TARGET, types, vmap_method=method)(*arrays, task=json.dumps(task))


def _as_array(value: Any, a: Any) -> Any:
    """A number is an operand, so that another one needs no new executable."""
    if not isinstance(value, Real):
        return value
    with jax.transfer_guard("allow"):
        return jnp.asarray(np.array(float(value), "float64" if a.dtype == "float64" else "float32"))


def _get_matrix_shape(task: Task, factor: int, array: Any) -> tuple[int, ...]:
    *batch, rows, columns = array.shape
    return (*batch, columns, rows) if task.transposed[factor] else array.shape


def _run_product(task: Task, dtype: str, *arrays: Any) -> Any:
    """The arrays have one rank, of at least 2."""
    a, b = (_get_matrix_shape(task, factor, arrays[factor]) for factor in (0, 1))
    shape = (*jnp.broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1])
    return _call(task, [View.packed(dtype, shape)], *arrays)[0]


def _differentiate_factor(task: Task, factor: int, factors: Sequence[Any], g: Any) -> Any:
    """The gradient of one factor, as it is stored. `g` has the other's type."""
    own, other = factors[factor], factors[1 - factor]
    is_flipped = not task.transposed[1 - factor]
    # That of a is g @ b.T, and that of b is a.T @ g.
    arrays, flags = [g, other], [False, is_flipped]
    if factor == 1:
        if g.ndim > 2 and is_flipped and set(own.shape[:-2]) == {1}:
            # The sum over the batch is a longer K.
            arrays = [x.reshape(*own.shape[:-2], -1, x.shape[-1]) if x.size else x for x in arrays]
        arrays, flags = arrays[::-1], flags[::-1]
    if task.transposed[factor]:
        arrays, flags = arrays[::-1], [not flag for flag in flags[::-1]]
    batch = jnp.broadcast_shapes(*(x.shape[:-2] for x in arrays))
    repeated = tuple(dim for dim, size in enumerate(batch) if size != own.shape[dim])
    dtype = jnp.promote_types(g.dtype, "float32") if repeated else g.dtype
    result = _product(task._replace(transposed=(flags[0], flags[1])), dtype.name, *arrays)
    return result.sum(repeated, keepdims=True).astype(own.dtype)


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _product(task: Task, dtype: str, *arrays: Any) -> Any:
    return _run_product(task, dtype, *arrays)


def _product_forward(task: Task, dtype: str, *arrays: Any) -> Any:
    return _product(task, dtype, *arrays), arrays


def _product_backward(task: Task, dtype: str, arrays: Sequence[Any], g: Any) -> tuple[Any, ...]:
    """The epilogue's derivative is JAX's own. If that needs the sums, they are made again."""
    a, b, *inputs = arrays
    is_float = jnp.issubdtype(a.dtype, jnp.floating)
    wide = "float64" if a.dtype == "float64" else "float32"
    bare = task._replace(operands=("a", "b"), activation=None, config=None)
    names = task.operands[2:]

    def finish(sums: Any, *values: Any) -> Any:
        for name, value in zip(names, values, strict=True):
            sums = sums + value.astype(wide) if name == "bias" else sums * value.astype(wide)
        return _ACTIVATIONS[task.activation](sums) if task.activation else sums

    if g.dtype == jax.dtypes.float0:
        return (None,) * len(arrays)
    is_scaled = bool(set(names) - {"bias"})
    sums = _product(bare, wide, a, b) if task.activation or is_scaled else jnp.zeros(g.shape, wide)
    g, *others = jax.vjp(finish, sums, *inputs)[1](g.astype(wide))
    if not is_float:
        return None, None, *others

    working = "bfloat16" if a.dtype.itemsize == 1 else a.dtype.name
    if working == "float16" and (is_scaled or dtype != working):  # It would lack the range.
        working, bare = "float32", bare._replace(allow_tf32=True)
    factors = [a.astype(working), b.astype(working)]
    gradients = (_differentiate_factor(bare, i, factors, g.astype(working)) for i in (0, 1))
    return *(each.astype(x.dtype) for each, x in zip(gradients, (a, b), strict=True)), *others


_product.defvjp(_product_forward, _product_backward)


@partial(jax.jit, static_argnums=(0, 1))
def _multiply_arrays(task: Task, result: View, a: Any, b: Any, *inputs: Any) -> Any:
    """Gives all arrays the rank of the matrices."""
    lost = [-2] * (a.ndim == 1) + [-1] * (b.ndim == 1)
    rank = len(result.shape) + len(lost)

    def expand(x: Any, dims: Sequence[int]) -> Any:
        return jnp.expand_dims(jnp.expand_dims(x, range(rank - len(dims) - x.ndim)), dims)

    arrays = [expand(a, [-2] * (a.ndim == 1)), expand(b, [-1] * (b.ndim == 1))]
    arrays += [expand(x, lost) for x in inputs]
    return _product(task, result.dtype, *arrays).reshape(result.shape)


def multiply(arguments: Arguments) -> Any:
    operands = map(_describe, name_operands(arguments), arguments)
    request = Request(*operands, *arguments[NUM_INPUTS + 1 :])
    given = {
        name: _as_array(value, arguments.a)
        for name, value in zip(Arguments._fields[:NUM_INPUTS], arguments, strict=False)
        if value is not None
    }
    task = _make_task(
        "matmul",
        list(given),
        transposed=(False, arguments.is_linear),
        activation=arguments.activation,
        config=arguments.config,
        allow_tf32=arguments.allow_tf32,
    )
    return _multiply_arrays(task, request.result, *given.values())


def multiply_special(operands: Mapping[str, Any], options: Options) -> Any:
    given = {name: x for name, x in operands.items() if x is not None}
    described = {name: _describe(name, x) for name, x in given.items()}
    result = SpecialRequest(described, options, described["a"].backend).result
    fields = {"activation": options.activation, "config": options.config, "blocks": options.blocks}
    if isinstance(given.get("bias"), Real):
        given["bias"] = jnp.broadcast_to(_as_array(given["bias"], given["a"]), result.shape[-1:])
    return _call(_make_task("special", list(given), **fields), [result], *given.values())[0]


def call_kernel(kernel: Kernel, arguments: Sequence[Any]) -> list[Any]:
    _, parameters, result_types = kernel._signature
    scalars: list[float | None] = []
    for index, (parameter, value) in enumerate(zip(parameters, arguments, strict=True)):
        name = name_argument(index)
        if parameter.is_scalar:
            number = check_scalar(name, parameter, value)
            scalars.append(number if parameter.is_float else int(value))
            continue
        if not isinstance(buffer := _describe(name, value), Buffer):
            raise TypeError(f"{name} must be a JAX array, not {type(value).__name__}")
        if parameter.written:
            raise ValueError(
                f"{name} is a JAX array, which is immutable, but the call writes to it"
            )
        check_array(name, parameter, buffer.view)
        scalars.append(None)
    pairs = list(zip(arguments, scalars, strict=True))
    shapes = kernel._find_result_shapes(
        [x.shape if scalar is None else scalar for x, scalar in pairs]
    )
    views = [
        view_result(index, *each)
        for index, each in enumerate(zip(result_types, shapes, strict=True))
    ]
    if not views:
        return []

    awaited = awaited_kernels[kernel._digest]
    awaited.append(kernel)
    results = _call(
        _make_task(kernel._digest, scalars), views, *(x for x, scalar in pairs if scalar is None)
    )
    if isinstance(results[0], jax.core.Tracer):
        del awaited[-1:]
    return list(results)
