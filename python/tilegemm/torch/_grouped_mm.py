"""What `enable()` puts in the place of `aten::_grouped_mm`."""

from collections.abc import Callable
from typing import Any

import torch

from .._library import Error
from .._request import FLOATS
from .._simulator import get_entered_simulator
from .._special import Options, get_grouped_shape, multiply_special
from .._views import VECTOR_BYTES, round_up
from ._backend import name_dtype
from ._dispatch import hide_from_compiler
from ._report import Row, explain_failure, get_counter, spell_size


def _find_obstacle(a: Any, b: Any, ends: Any, bias: Any, out_dtype: Any) -> str | None:
    """PyTorch also gets each call that is in error, and so explains it in its own words."""
    if ends is None:
        return "there are no offsets"
    if bias is not None or not a.dtype == b.dtype == (out_dtype or a.dtype):
        return "there is a bias, or the types differ"
    if name_dtype(a.dtype) not in FLOATS:
        return "the type is not float16, bfloat16 or float32"
    if not a.device == b.device == ends.device:
        return "the tensors are on different devices"
    return None


def _multiply(a: Any, b: Any, ends: Any) -> Any:
    """The result's rows are padded as PyTorch's are, since compiled graphs rely on that."""
    *others, columns = get_grouped_shape(tuple(a.shape), tuple(b.shape), tuple(ends.shape))
    step = VECTOR_BYTES // a.element_size()
    padded = a.new_empty((*others, round_up(columns, step)))
    out = a.new_empty(0).set_(padded.untyped_storage(), 0, (*others, columns), padded.stride())
    return multiply_special({"a": a, "b": b, "ends": ends, "out": out}, Options())


def _make_kernel(original: Any) -> Callable[..., Any]:
    @hide_from_compiler
    def kernel(keyset: Any, a: Any, b: Any, *values: Any) -> Any:
        if not (a.is_cuda or get_entered_simulator()):
            return original.call_boxed(keyset, a, b, *values)
        ends, bias, out_dtype = (*values, None, None, None)[:3]
        result, reason = None, _find_obstacle(a, b, ends, bias, out_dtype)
        try:
            result = None if reason else _multiply(a, b, ends)
        except (Error, TypeError, ValueError) as error:
            reason = explain_failure(error)
        size = spell_size(a.shape[-2:], b.shape)
        row = Row("_grouped_mm", str(name_dtype(a.dtype)), size, reason or "")
        get_counter(row).value += 1
        return original.call_boxed(keyset, a, b, *values) if result is None else result

    return kernel


def register(library: Any, keys: Any) -> None:
    op = torch.ops.aten._grouped_mm.default
    for key in keys:
        kernel = _make_kernel(torch.library.get_kernel(op, key))
        library.impl("_grouped_mm", kernel, key, with_keyset=True, allow_override=True)
