"""The ops through which a `Kernel` gets PyTorch's tensors. torch.compile traces `call_kernel`.

A graph names a kernel by its digest. An op that writes to an argument can return no list, so
`tilegemm::call_into` takes a tensor for each result too.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from .._kernel import Kernel, find_kernel
from .._kernel_plan import check_scalar, name_argument
from .._program import Parameter
from .._views import find_dtypes
from ._arguments import NUMBER_TYPES, is_symbolic
from ._backend import DTYPES, check_tensor
from ._dispatch import (
    LIBRARY,
    call_below_autograd,
    define_op,
    has_tangent,
    hide_from_compiler,
    needs_gradient,
)

# A float is a tensor on the CPU, since an op's own would be a constant of its graph.
_ARGUMENTS = "str kernel, Tensor[] read, SymInt[] integers, Tensor[] floats"
_READ, _INTEGERS, _FLOATS, _WRITTEN = range(4)


def _find_list(parameter: Parameter) -> int:
    if parameter.is_scalar:
        return _FLOATS if parameter.is_float else _INTEGERS
    return _WRITTEN if parameter.written else _READ


def call_kernel(kernel: Kernel, arguments: Sequence[Any]) -> list[Any]:
    lists: tuple[list[Any], ...] = ([], [], [], [])
    for index, parameter in enumerate(kernel._signature.arguments):
        value = arguments[index]
        if not parameter.is_scalar:
            check_tensor(name_argument(index), value)
        elif not (isinstance(value, NUMBER_TYPES) and is_symbolic(value)):
            value = check_scalar(name_argument(index), parameter, value)
        if parameter.is_scalar and parameter.is_float:
            value = torch.ones((), dtype=torch.float64, device="cpu") * value
        lists[_find_list(parameter)].append(value)

    ops, (*others, written) = torch.ops.tilegemm, lists
    if not written:
        return list(ops.call.default(kernel._digest, *others))
    if torch.jit.is_tracing():
        raise NotImplementedError(
            "torch.jit.trace would drop the call of a function that writes to an argument; use "
            "torch.export, or a function that returns its results"
        )
    results = []
    if kernel._signature.results:
        results = ops.empty_results.default(kernel._digest, *lists)
    ops.call_into.default(kernel._digest, *others, [*written, *results])
    return list(results)


def _order(kernel: Kernel, lists: Sequence[Sequence[Any]]) -> list[Any]:
    """The kernel's arguments."""
    remaining = [iter(each) for each in lists]
    return [next(remaining[_find_list(each)]) for each in kernel._signature.arguments]


def _read_arguments(kernel: Kernel, lists: Sequence[Sequence[Any]], floats: list[float]) -> Any:
    arguments = _order(kernel, [*lists[:_FLOATS], floats, *lists[_WRITTEN:]])
    for index, parameter in enumerate(kernel._signature.arguments):
        if _find_list(parameter) == _INTEGERS:
            arguments[index] = int(arguments[index])
            if parameter.sign == "unsigned" and parameter.element.endswith("64"):
                arguments[index] %= 2**64
    return arguments


def _run(digest: str, *lists: Any) -> Any:
    kernel = find_kernel(digest)
    results = kernel._call(_read_arguments(kernel, lists, [x.item() for x in lists[_FLOATS]]))
    if len(lists) <= _WRITTEN:
        return results
    for given, result in zip(reversed(lists[_WRITTEN]), reversed(results), strict=False):
        given.copy_(result)
    return None


def _make_empty_results(digest: str, *lists: Any) -> list[Any]:
    """The program computes the sizes that are dynamic, so it needs the arguments' own."""
    kernel, device = find_kernel(digest), next(iter([*lists[_READ], *lists[-1]])).device
    results = kernel._signature.results
    shapes: list[Any] = [result.sizes for result in results]
    if any(None in shape for shape in shapes):
        arguments = _read_arguments(kernel, lists, [0.0] * len(lists[_FLOATS]))
        shapes = kernel._find_result_shapes(
            [x if isinstance(x, (int, float)) else tuple(map(int, x.shape)) for x in arguments]
        )
    return [
        torch.empty(shape, dtype=DTYPES[find_dtypes(result.element)[0]], device=device)
        for result, shape in zip(results, shapes, strict=True)
    ]


@hide_from_compiler
def _refuse_to_differentiate(op: Any, keyset: Any, digest: str, *lists: Any) -> Any:
    for index, argument in enumerate(_order(find_kernel(digest), lists)):
        if needs_gradient(argument) or has_tangent(argument):
            raise ValueError(
                f"argument {index} requires a gradient, but a compiled function has none; "
                "detach it, or call under torch.no_grad()"
            )
    return call_below_autograd(op, keyset, digest, *lists)


def _run_each(info: Any, dims: Any, digest: str, read: Any, *scalars: Any) -> Any:
    """For `torch.vmap`."""

    def run(index: int) -> Any:
        pairs = zip(read, dims[1], strict=True)
        tensors = [x if dim is None else x.select(dim, index) for x, dim in pairs]
        return torch.ops.tilegemm.call.default(digest, tensors, *scalars)

    results = list(map(torch.stack, zip(*map(run, range(info.batch_size)), strict=True)))
    return results, [0] * len(results)


def _define(schema: str, run: Any, infer: Any) -> None:
    op = define_op(schema, run, infer)
    LIBRARY.impl(op, partial(_refuse_to_differentiate, op), "Autograd", with_keyset=True)


_define(f"call({_ARGUMENTS}) -> Tensor[]", _run, _make_empty_results)
_define(f"call_into({_ARGUMENTS}, Tensor(a!)[] written) -> ()", _run, lambda *_: None)
_define(f"empty_results({_ARGUMENTS}, Tensor[] written) -> Tensor[]", *[_make_empty_results] * 2)
torch.library.register_vmap("tilegemm::call", _run_each, lib=LIBRARY)
