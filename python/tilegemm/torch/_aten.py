"""`enable()`: our kernels for PyTorch's own products, beneath its dispatcher.

Autograd, autocast, transforms and tracers lie above, and see the ops that they always saw.
"""

import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import torch

from .._device import Device
from .._library import Error
from .._program import encode_float
from .._simulator import get_entered_simulator
from .._views import spans_meet
from . import _background, _grouped_mm, _replay, _report, _settings
from ._backend import SimulatedBackend, describe_tensor, has_memory, measure_span
from ._dispatch import hide_from_compiler
from ._replay import Flaw, Operands
from ._routes import AtenKind
from ._settings import allows_tf32

_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")
# The stable C interface cannot pass a Scalar, so addmm and baddbmm enter through Python.
_NATIVE_KERNELS = {"mm": "tgReplayMm", "bmm": "tgReplayBmm"}
_GPU = "CUDA"
_FLOAT32_MAX = torch.finfo(torch.float32).max


def _describe(tensors: Sequence[Any]) -> Operands:
    """As Replay.cpp does for a GPU."""
    given = [x for x in tensors if x is not None]
    flaw = Flaw.NONE
    if not all(x.is_cpu for x in given):
        flaw = Flaw.OTHER_DEVICE
    elif not all(map(has_memory, given)):
        flaw = Flaw.NO_MEMORY
    elif tensors[-1] is not None:
        *inputs, written = ((x.data_ptr(), measure_span(x)) for x in given)
        flaw = Flaw.OVERLAP if any(spans_meet(*each, *written) for each in inputs) else flaw
    views = [None if x is None else describe_tensor(x) for x in tensors]
    return Operands(views, 0, flaw, given[0].dtype is torch.float32 and allows_tf32())


def _simulate(simulator: Device, kind: AtenKind, tensors: Sequence[Any], *numbers: float) -> Any:
    """It gives None to hand the call back. A simulator is slow anyway, so it compiles first."""
    backend = SimulatedBackend(simulator)
    *inputs, out = tensors
    inputs = [x if backend.is_addressable(x) else x.clone() for x in inputs]
    route = kind.find_route(_describe([*inputs, out]), backend)
    route.calls.value += 1
    if not route.call:
        return None
    out = backend.empty(route.result) if out is None else out
    values = [0 if x is None else x.data_ptr() for x in (*inputs, out)]
    values += map(encode_float, numbers)
    backend.run(route.call, [values[source] for source in route.sources])
    return out


def _is_factor(number: Any) -> bool:
    return type(number) in (int, float) and abs(number) <= _FLOAT32_MAX


def _read_call(product: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> tuple[Any, ...]:
    """Its kind, the tensors of `Operands`, alpha and beta."""
    bias = inputs[0] if len(inputs) == 3 else None
    tensors = (*inputs[-2:], None, None, bias, options.get("out"))
    alpha, beta = options.get("alpha", 1), options.get("beta", int(bias is not None))
    # With an alpha of 0, a NaN in the factors must not show.
    if alpha == 0 or not (_is_factor(alpha) and _is_factor(beta)):
        return AtenKind(product, obstacle="alpha is 0, or it or beta is no float32"), tensors, 1, 1
    kind = AtenKind(product, alpha != 1, int(beta) if beta in (0, 1) else None)
    return kind, tensors, alpha, beta


def _make_gpu_kernel(product: str, original: Any) -> Callable[..., Any]:
    linear = _replay.number_kind(AtenKind(product, beta=1))

    @hide_from_compiler
    def kernel(keyset: Any, *inputs: Any, **options: Any) -> Any:
        if len(inputs) == 3 and not options:
            result = _replay.replay_plain(linear, inputs[1], inputs[2], inputs[0])
        else:
            kind, tensors, alpha, beta = _read_call(product, inputs, options)
            result = _replay.replay(_replay.number_kind(kind), *tensors, alpha, beta, 0)
        return original.call_boxed(keyset, *inputs, **options) if result is None else result

    return kernel


def _make_cpu_kernel(product: str, original: Any) -> Callable[..., Any]:
    @hide_from_compiler
    def kernel(keyset: Any, *inputs: Any, **options: Any) -> Any:
        simulator = get_entered_simulator()
        result = simulator and _simulate(simulator, *_read_call(product, inputs, options))
        return original.call_boxed(keyset, *inputs, **options) if result is None else result

    return kernel


def _refuse_names(*_inputs: Any, **_options: Any) -> None:
    """No kernel from outside PyTorch can give a result names, or pass them on to one that does."""
    raise NotImplementedError(
        "Named tensors cannot be multiplied under tilegemm.torch.enable(); drop the names with "
        "rename(None), or call disable()"
    )


def _register() -> ExitStack:
    """Closing the result gives PyTorch its kernels back."""
    with ExitStack() as undo, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library = torch.library.Library("aten", "IMPL")
        undo.callback(library._destroy)
        makers = {"CPU": _make_cpu_kernel} | (
            {_GPU: _make_gpu_kernel} if _replay.IS_AVAILABLE else {}
        )
        native = {}
        for product in _PRODUCTS:
            for name in (product, f"{product}.out"):
                op = getattr(getattr(torch.ops.aten, product), "out" if "." in name else "default")
                originals = {key: torch.library.get_kernel(op, key) for key in makers}
                kernels = {key: make(product, originals[key]) for key, make in makers.items()}
                kernels["Named"] = _refuse_names
                # Replay.cpp hands a call to PyTorch's kernel, and would skip another library's.
                if product in _NATIVE_KERNELS and "/ATen/Register" in repr(originals.get(_GPU)):
                    native[name] = _NATIVE_KERNELS[product]
                    del kernels[_GPU]
                for key, kernel in kernels.items():
                    library.impl(name, kernel, key, with_keyset=True, allow_override=True)
        _grouped_mm.register(library, makers)
        if native:
            undo.callback(_replay.register("aten", _GPU, native))
        return undo.pop_all()


_registration: ExitStack | None = None
_lock = threading.Lock()


def _set_precision(precision: str) -> None:
    if precision != _settings.precision:
        # A route that is still being found would outlast the table.
        _background.wait()
        _settings.precision = precision
        _replay.forget()


def enable(*, precision: str | None = None) -> AbstractContextManager[object]:
    """Makes PyTorch's `mm`, `addmm`, `bmm`, `baddbmm` and `_grouped_mm` ours, in all threads.

    In a `with` statement, it lasts until the end of the block.

    Args:
        precision: "bf16x6" lets float32 run on the tensor cores, as six products of bfloat16 parts.
            It starts as "full".
    """
    global _registration
    if precision not in (None, *_settings.PRECISIONS):
        raise ValueError(
            f"precision must be 'full' or 'bf16x6', not {precision!r}; "
            "tf32 follows torch.set_float32_matmul_precision"
        )
    # In this order, since asking for CUDA would keep forked processes from using it.
    if not _replay.IS_AVAILABLE and torch.cuda.is_available():
        raise Error(f"enable() needs PyTorch 2.10 or later for CUDA, not {torch.__version__}")
    on_exit = ExitStack()
    with _lock:
        if _registration is None:
            _report.reset()
            _registration = _register()
            on_exit.callback(disable)
        elif precision:
            on_exit.callback(_set_precision, _settings.precision)
        _set_precision(precision or _settings.precision)
    return on_exit


def disable() -> None:
    """Gives all products back to PyTorch."""
    global _registration
    with _lock:
        if _registration is not None:
            _registration.close()
            _registration = None
            _set_precision("full")
