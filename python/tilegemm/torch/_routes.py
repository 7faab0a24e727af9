"""From a call of one of PyTorch's products to our kernel for it, or back to PyTorch."""

from contextlib import suppress
from ctypes import c_int64
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch

from .._backend import Backend
from .._library import Error
from .._program import Artifact
from .._request import NUM_OPERANDS, Request
from . import _background, _replay, _settings
from ._backend import GpuBackend, get_gpu_backend
from ._policy import find_obstacle, find_slow_gpu, find_slow_product, gains_from_parts
from ._replay import Operands, Route
from ._report import Row, explain_failure, get_counter, spell_size

_ALPHA, _BETA = NUM_OPERANDS, NUM_OPERANDS + 1
_SOURCES = {"a": 0, "b": 1, "scale_a": _ALPHA, "scale_bias": _BETA, "bias": 4, "out": 5}
# Past this many, new shapes are left to PyTorch until the threads have caught up.
_MAX_PENDING = 1024

# The keys that the background has yet to record, with the counters of their calls meanwhile.
_pending: dict[bytes, c_int64] = {}


class AtenKind(NamedTuple):
    """`op` computes `alpha * a @ b + beta * bias`."""

    op: str
    # Whether alpha is not 1.
    is_scaled: bool = False
    # 0, 1, or None for any other value.
    beta: int | None = 0
    # Why PyTorch must serve it, whatever its tensors are.
    obstacle: str | None = None

    def _get_counter(self, operands: Operands, reason: str, dtype: str | None = None) -> c_int64:
        a, b = operands.views[:2]
        assert a and b
        dtype = dtype or ("tf32" if operands.is_tf32 else a.dtype)
        return get_counter(Row(self.op, dtype, spell_size(a.shape, b.shape), reason))

    def find_route(self, operands: Operands, backend: Backend) -> Route:
        """It compiles the kernel, if the call is ours."""
        a, b, _, _, bias, out = operands.views
        assert a and b
        reason = (
            self.obstacle
            or find_obstacle(3 if "bmm" in self.op else 2, a, b, bias, out, operands.flaw)
            or find_slow_gpu(backend.device.arch)
        )
        is_gpu = isinstance(backend, GpuBackend)
        in_parts = (
            not (reason or operands.is_tf32)
            and (a.dtype, _settings.precision) == ("float32", "bf16x6")
            and (not is_gpu or gains_from_parts(a, b, backend.device.arch))
        )
        if not (reason or in_parts) and is_gpu:
            reason = find_slow_product(a, b, operands.is_tf32)
        if reason:
            return Route(calls=self._get_counter(operands, reason))

        request = Request(
            *(a, b, 1.0 if self.is_scaled else None, None, None if self.beta == 0 else bias, out),
            allow_tf32=operands.is_tf32,
            config="precision=bf16x6" if in_parts else None,
            backend=backend,
        )
        if self.beta is None:
            inputs = dict(request.product.inputs)
            inputs |= {"scale_bias": None, "bias": inputs.pop("bias")}
            request.product = replace(request.product, inputs=inputs)
        return Route(
            request.make_call(request.choose_config()),
            [_SOURCES[name] for name in request.product.arguments],
            request.result,
            self._get_counter(operands, "", "bf16x6" if in_parts else None),
            self._get_counter(operands, "our kernel could not be launched"),
        )

    def _find_gpu_route(self, operands: Operands) -> Route:
        try:
            route = self.find_route(operands, get_gpu_backend(operands.ordinal))
        except (Error, OSError, ValueError) as error:
            return Route(calls=self._get_counter(operands, explain_failure(error)))
        if route.call:
            # The first launch would wait for ptxas. Without that, the driver takes the PTX.
            with suppress(Error):
                route.call.program.get_artifact(Artifact.CUBIN)
        return route

    def _record_later(self, key: bytes) -> None:
        try:
            _replay.record(key, self._find_gpu_route)
        finally:
            _pending.pop(key, None)

    def prepare(self, key: bytes) -> None:
        if _must_wait():
            _replay.record(key, self._find_gpu_route)
            return
        if (counter := _pending.get(key)) is None:
            counter = self._get_counter(_replay.read_key(key), "our kernel was not ready yet")
            if len(_pending) < _MAX_PENDING:
                _pending[key] = counter
                _background.submit(partial(self._record_later, key))
        counter.value += 1


def _must_wait() -> bool:
    """Whether the bits of a result, or the kernels of a graph, must not depend on timing."""
    return bool(
        torch.are_deterministic_algorithms_enabled() or torch.cuda.is_current_stream_capturing()
    )


_replay.kinds[:2] = AtenKind("mm"), AtenKind("bmm")
