"""Checks and times configs on stand-ins for the operands of a call."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from .._functions import matmul
from .._request import Request
from .._special import SpecialRequest, multiply_special
from .._views import VECTOR_BYTES, View
from ._backend import describe_tensor
from ._special_ops import ACTIVATIONS
from ._timing import Stopwatch, count_sets, race


def _allocate(view: View) -> tuple[Any, Any]:
    """A buffer, and a tensor in it with the strides and the alignment of `view`."""
    size = view.element.size
    buffer = torch.empty(
        ((VECTOR_BYTES + view.span) // size,), dtype=getattr(torch, view.dtype), device="cuda"
    )
    return buffer, buffer.as_strided(view.shape, view.strides, view.phase // size)


def _make_random(view: View, *, exact: bool) -> Any:
    """Power, and so the clock, depends on the values. Sums of small integers are exact."""
    buffer, tensor = _allocate(view)
    # A generator of its own leaves the caller's sequence alone.
    generator = torch.Generator("cuda")
    generator.seed()
    values = torch.empty_like(buffer, dtype=torch.float32).normal_(0.0, 1.0, generator=generator)
    if exact:
        values = values.round()
    elif view.element.is_integer:
        values = (values * 24).clamp_(-127.0, 127.0)
    buffer.copy_(values.abs() if view.dtype == "uint8" else values)
    return tensor


def _compute_reference(a: Any, b: Any, options: Mapping[str, Any]) -> Any:
    def widen(name: str, default: float) -> Any:
        value = options.get(name)
        if isinstance(value, torch.Tensor):
            return value.detach().double()
        return default if value is None else float(value)

    sums = torch.matmul(a.float().double(), b.float().double())
    result = sums * widen("scale_a", 1) * widen("scale_b", 1) + widen("bias", 0)
    activation = options.get("activation")
    return ACTIVATIONS[activation](result) if activation else result


def _is_close(result: Any, expected: Any) -> bool:
    """The sums are exact, so this admits only the epilogue's errors."""
    if not result.is_floating_point():
        return bool((result.double() == expected).all())
    limits = torch.finfo(result.dtype)
    expected = expected.clamp(-limits.max, limits.max)
    typical = math.sqrt(expected.nan_to_num().square().mean().item())
    floor = limits.tiny + typical * (2**-18 if limits.bits >= 32 else 2**-9)
    actual = (
        (result.float() if limits.bits < 32 else result).double().clamp(-limits.max, limits.max)
    )
    close = torch.isclose(actual, expected, rtol=4 * limits.eps, atol=floor, equal_nan=True)
    return bool(close.all())


class Trial(ABC):
    """The caller's `out` is not written."""

    def __init__(self, request: Request | SpecialRequest, factors: list[View]) -> None:
        self.gpu: str = torch.cuda.get_device_name()
        self._out = _allocate(request.result)[1]
        self._flops = 2 * math.prod(request.product.out.shape[-2:]) * request.product.a.shape[-1]
        self._input_bytes = sum(view.span for view in factors)
        self._sets: list[Any] = []

    @abstractmethod
    def _multiply(self, factors: Any, config: str) -> Any: ...

    @abstractmethod
    def _matches(self, config: str) -> bool: ...

    def is_right(self, config: str) -> bool:
        # What the config before left there must not pass for this one's result.
        self._out.fill_(0)
        return self._matches(config)

    def time(self, configs: list[str], rounds: int, ms: float) -> dict[str, float]:
        """The microseconds of each."""

        def enter(config: str) -> Stopwatch:
            return Stopwatch(
                lambda factors: self._multiply(factors, config),
                self._sets,
                self._flops,
                self._input_bytes,
            )

        return race({config: enter(config) for config in configs}, rounds, ms)


class _DenseTrial(Trial):
    """On random factors, against an exact reference."""

    def __init__(self, request: Request, options: Mapping[str, Any]) -> None:
        super().__init__(request, request.factors)
        self._flops *= math.prod(request.product.batch)
        self._options = {**options, "out": self._out}
        self._exact = [_make_random(view, exact=True) for view in request.factors]
        self._expected = _compute_reference(self._exact[0], self._exact[1], options)
        self._sets = [
            [_make_random(view, exact=False) for view in request.factors]
            for _ in range(count_sets(self._input_bytes))
        ]

    def _multiply(self, factors: Any, config: str) -> Any:
        return matmul(*factors, **{**self._options, "config": config})

    def _matches(self, config: str) -> bool:
        return _is_close(self._multiply(self._exact, config), self._expected)


class _SpecialTrial(Trial):
    """On the caller's values, since codes, scales and ends must fit each other.

    The reference is what the `default` config gives.
    """

    def __init__(self, request: SpecialRequest, default: str) -> None:
        factors = {name: describe_tensor(request.operands[name]) for name in "ab"}
        super().__init__(request, list(factors.values()))
        self._options = request.options
        for _ in range(count_sets(self._input_bytes)):
            copies = {
                name: _allocate(view)[1].copy_(request.operands[name])
                for name, view in factors.items()
                if not view.may_overlap_itself()
            }
            self._sets.append({**request.operands, **copies, "out": self._out})
        self._expected = self._multiply(self._sets[0], default).double()

    def _multiply(self, factors: Any, config: str) -> Any:
        return multiply_special(factors, self._options._replace(config=config))

    def _matches(self, config: str) -> bool:
        result = self._multiply(self._sets[0], config).double()
        # Sums in another order differ by a rounding, or by what the tensor cores cut off.
        bound = 2**-6 * self._expected.nan_to_num(0, 0, 0).abs().max().item()
        return bool(result.isclose(self._expected, rtol=0, atol=bound, equal_nan=True).all())


@contextmanager
def start_trial(
    a: Any, request: Request | SpecialRequest, options: Mapping[str, Any], default: str
) -> Iterator[Trial]:
    with torch.cuda.device(a.device), torch.no_grad():
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            if isinstance(request, Request):
                yield _DenseTrial(request, options)
            else:
                yield _SpecialTrial(request, default)
        torch.cuda.synchronize()
