"""The op `tilegemm::fused`: one or two products with any epilogue, as the back end writes them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from .. import _tuning_file
from .._backend import Backend
from .._plans import Plans
from .._product import Form, Product, settle_strides
from .._request import Planner
from .._views import View
from ._backend import DTYPES, find_torch_backend
from ._dispatch import define_op
from ._report import Row, get_counter, spell_size


@cache
def _read_spans(spans: str) -> list[list[bool]]:
    return [[digit == "1" for digit in word] for word in spans.split()]


def _as_stored(view: View) -> View:
    """An epilogue reads and writes a truth value as a byte."""
    return view._replace(dtype="uint8") if view.dtype == "bool" else view


class _Plan(Planner):
    def __init__(
        self, backend: Backend, steps: str, dtypes: str, is_tf32: bool, count: int, arrays: Any
    ) -> None:
        super().__init__(backend, "precision=tf32" if is_tf32 else None)
        views = [backend.view("an operand", array) for array in arrays]
        a, b, *second = map(settle_strides, views[: 1 + count])
        shape = (*a.shape[:-1], b.shape[-1])
        self.results = [View.packed(dtype, shape) for dtype in dtypes.split()]
        out, *others = (settle_strides(_as_stored(view)) for view in self.results)
        self.product = Product(
            a,
            b,
            {f"in{i}": _as_stored(x).broadcast(shape) for i, x in enumerate(views[1 + count :])},
            out,
            None,
            Form(is_gated=bool(second)),
            dict(zip(["b1"], second, strict=False)),
            steps=steps,
            further_outs={f"out{i}": view for i, view in enumerate(others, 1)},
        )
        self.call = None if out.is_empty else self.make_call(self.choose_config())
        size = spell_size(a.shape, b.shape)
        self.calls = get_counter(Row("fused", "tf32" if is_tf32 else a.dtype, size, ""))


_plans: Plans[_Plan] = Plans()


def _run(
    a: Any, b: list[Any], inputs: Sequence[Any], spans: str, steps: str, dtypes: str, is_tf32: bool
) -> list[Any]:
    backend, shape = find_torch_backend("a", a), (*a.shape[:-1], b[0].shape[-1])
    arrays = [a, *b]
    for tensor, span in zip(inputs, _read_spans(spans), strict=True):
        arrays.append(
            tensor.reshape([size if has else 1 for size, has in zip(shape, span, strict=True)])
        )
    description, addresses = backend.describe(arrays)
    key = (backend, _tuning_file.in_use, steps, dtypes, is_tf32, len(b), *description)
    if not (plan := _plans.find(key)):
        if not all(map(backend.is_addressable, arrays)):
            a, *copies = (array.clone() for array in arrays)
            return _run(a, copies[: len(b)], copies[len(b) :], spans, steps, dtypes, is_tf32)
        plan = _Plan(backend, steps, dtypes, is_tf32, len(b), arrays)
        _plans.remember(key, plan)
    results = list(map(backend.empty, plan.results))
    if plan.call:
        backend.run(plan.call, [*addresses, *map(backend.address, results)])
    plan.calls.value += len(b)
    return results


def _infer(
    a: Any, b: list[Any], _inputs: Any, _spans: str, _steps: str, dtypes: str, _: bool
) -> Any:
    shape = (*a.shape[:-1], b[0].shape[-1])
    return [a.new_empty(shape, dtype=DTYPES[dtype]) for dtype in dtypes.split()]


# `spans` has a word for each input, with a 1 for each dimension of the result that it runs along.
# `dtypes` has a word for each result.
fused = define_op(
    "fused(Tensor a, Tensor[] b, Tensor[] inputs, str spans, str steps, str dtypes, bool is_tf32)"
    " -> Tensor[]",
    _run,
    _infer,
    torch.Tag.flexible_layout,
)
