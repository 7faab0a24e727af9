"""The tensors of a case, and the check of a result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from tilegemm.torch._timing import Stopwatch, count_sets

from .cases import DTYPE_NAMES, SCALES, Case

DTYPES = {element: getattr(torch, name) for element, name in DTYPE_NAMES.items()}

# Of an element's magnitude plus the root mean square of all. It admits cuBLAS's split sums, which
# it may keep in the result's type, and Triton's tf32, which is cut off and not rounded.
TOLERANCES = {"bf16": 2**-6, "f16": 2**-9, "f32": 2**-13, "tf32": 2**-7, "e4m3": 2**-6, "i8": 0}
TOLERANCES |= {"bf16x6": TOLERANCES["f32"], "f64": 2**-40}


class WrongResultError(Exception):
    pass


@dataclass(frozen=True)
class Operands:
    """`a` is M x K and `b` is K x N, as views of their storage; a batch adds a first dimension.

    For swiglu, `b` holds the gate's columns and then the other product's.
    """

    a: torch.Tensor
    b: torch.Tensor
    bias: torch.Tensor
    scale_a: torch.Tensor
    scale_b: torch.Tensor
    out: torch.Tensor
    # The ends of groups, and each contender's own form of a weight.
    extra: dict[str, Any] = field(default_factory=dict)


Call = Callable[[Operands], torch.Tensor]


def allocate(case: Case) -> Operands:
    """Nothing is initialised."""

    def matrix(rows: int, columns: int, layout: str, element: str) -> torch.Tensor:
        shape = (columns, rows) if layout == "t" else (rows, columns)
        batch = (case.batch,) if case.batch > 1 else ()
        stored = torch.empty(batch + shape, dtype=DTYPES[element], device="cuda")
        return stored.mT if layout == "t" else stored

    return Operands(
        a=matrix(case.m, case.k, case.layout[0], case.type),
        b=matrix(case.k, case.products * case.n, case.layout[1], case.type),
        bias=torch.empty((case.n,), dtype=DTYPES[case.result_type], device="cuda"),
        scale_a=torch.empty(case.scale_shapes[0], dtype=torch.float32, device="cuda"),
        scale_b=torch.empty(case.scale_shapes[1], dtype=torch.float32, device="cuda"),
        out=matrix(case.m, case.n, "n", case.result_type),
    )


def randomize(case: Case, operands: Operands) -> Operands:
    """Sums of floats come out near 1, where activations bend."""
    unit = case.k**-0.5
    deviations = {"i8": (24.0, 24.0), "e4m3": (1.0, 1.0)}.get(case.type, (1.0, unit))
    tensors = (operands.a, operands.b, operands.bias)
    for tensor, deviation in zip(tensors, (*deviations, 1.0), strict=True):
        values = torch.empty_like(tensor, dtype=torch.float32).normal_(0.0, deviation)
        tensor.copy_(values.clamp_(-127.0, 127.0))
    operands.scale_a.uniform_(0.25, 0.75)
    operands.scale_b.uniform_(unit, 3 * unit)
    return operands


def compute_reference(case: Case, operands: Operands) -> torch.Tensor:
    functional = torch.nn.functional
    sums = torch.matmul(operands.a.float().double(), operands.b.float().double())
    if case.type == "i8":
        return sums
    result = sums if case.type == "f64" else sums.float()
    if case.epilogue in SCALES:
        return result * operands.scale_a * operands.scale_b
    if case.epilogue == "bias_gelu":
        return functional.gelu(result + operands.bias.float(), approximate="tanh")
    if case.epilogue == "bias_silu":
        return functional.silu(result + operands.bias.float())
    if case.epilogue == "swiglu":
        return functional.silu(result[:, : case.n]) * result[:, case.n :]
    return result


@dataclass(frozen=True)
class Workload:
    """Sets of operands whose inputs together exceed the L2 many times."""

    case: Case
    sets: list[Operands]
    # The last set's result.
    expected: torch.Tensor
    tolerance: float

    @staticmethod
    def draw(case: Case) -> "Workload":
        torch.cuda.empty_cache()  # The pools of earlier graphs are not reused.
        torch.manual_seed(0)
        sets = [randomize(case, allocate(case)) for _ in range(count_sets(case.input_bytes))]
        return Workload(case, sets, compute_reference(case, sets[-1]), TOLERANCES[case.type])

    def _check(self, result: torch.Tensor) -> None:
        """`result` is that of the last set."""
        if result.shape != self.expected.shape or result.dtype != self.sets[-1].out.dtype:
            raise WrongResultError(f"the result is {result.dtype} of {tuple(result.shape)}")
        typical = math.sqrt(self.expected.square().mean().item())
        allowed = (self.expected.abs() + typical) * self.tolerance
        right = (result - self.expected).abs() <= allowed  # False for NaN.
        if not right.all().item():
            wrong = (~right).nonzero()
            first = tuple(wrong[0].tolist())
            raise WrongResultError(
                f"{len(wrong)} of {right.numel()} elements are wrong; the first, at {first}, "
                f"is {result[first].item():g} and not {self.expected[first].item():g}"
            )

    def enter(self, call: Call) -> Stopwatch:
        """Captures the call, and checks it."""
        stopwatch = Stopwatch(call, self.sets, self.case.flops, self.case.input_bytes)
        self._check(stopwatch.result)
        return stopwatch
