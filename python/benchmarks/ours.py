"""tilegemm as a contender."""

from functools import partial
from typing import Any

import tilegemm
from tilegemm._program import Artifact, Program
from tilegemm._request import Planner, Request

from . import special
from .cases import ACTIVATIONS, SCALES, Case
from .workload import Call, Operands, allocate

SWIGLU = """
!x = tensor<{m}x{k}x{type}>
!w = tensor<{n}x{k}x{type}>
!sums = tensor<{m}x{n}xf32>
!y = tensor<{m}x{n}x{type}>
#x = affine_map<(m, n, k) -> (m, k)>
#w = affine_map<(m, n, k) -> (n, k)>
#y = affine_map<(m, n, k) -> (m, n)>
func.func @swiglu(%x: !x, %gate: !w, %up: !w) -> !y {{
  %zero = arith.constant dense<0.0> : !sums
  %one = arith.constant dense<1.0> : !sums
  %g = linalg.matmul indexing_maps = [#x, #w, #y] ins(%x, %gate : !x, !w)
      outs(%zero : !sums) -> !sums
  %u = linalg.matmul indexing_maps = [#x, #w, #y] ins(%x, %up : !x, !w)
      outs(%zero : !sums) -> !sums
  %minus_g = arith.negf %g : !sums
  %exp = math.exp %minus_g : !sums
  %divisor = arith.addf %exp, %one : !sums
  %silu = arith.divf %g, %divisor : !sums
  %product = arith.mulf %silu, %u : !sums
  %y = arith.truncf %product : !sums to !y
  return %y : !y
}}
"""


def _get_options(case: Case, operands: Operands, config: str | None) -> dict[str, Any]:
    options = {"out": operands.out, "config": case.add_precision(config)}
    if case.epilogue in ACTIVATIONS:
        options.update(bias=operands.bias, activation=ACTIVATIONS[case.epilogue])
    elif case.epilogue in SCALES:
        options.update(scale_a=operands.scale_a, scale_b=operands.scale_b)
    return options


def _compile_swiglu(case: Case, config: str | None) -> tilegemm.Kernel:
    source = SWIGLU.format(m=case.m, n=case.n, k=case.k, type=case.type)
    return tilegemm.compile(source, config=config)


class Entry:
    """A case, as tilegemm is asked for it."""

    def __init__(self, case: Case, config: str | None) -> None:
        self._case, self._config = case, config
        self._request: Planner | None = None
        if case.is_special:
            self._request = special.make_request(case, config)
        elif case.epilogue != "swiglu":
            operands = allocate(case)
            self._request = Request(operands.a, operands.b, **_get_options(case, operands, config))

    def rank_configs(self, limit: int) -> list[str]:
        """The first is the one that a call uses. For swiglu there is only that."""
        if self._request:
            return self._request.rank_configs(limit)
        return self._compile().configs[:1]

    def _compile(self) -> Program:
        if self._request:
            # Making a call also compiles the host's code.
            return self._request.make_call(self._request.choose_config()).program
        return _compile_swiglu(self._case, self._config)._program

    def assemble(self) -> str:
        """Does the slow part of a first call, and gives ptxas's warnings."""
        return self._compile().get_artifact(Artifact.PTXAS_WARNINGS).decode().strip()

    def make_call(self) -> Call:
        case, config = self._case, self._config
        if case.is_special:
            return partial(special.call_ours, case, config)
        if self._request:
            return lambda x: tilegemm.matmul(x.a, x.b, **_get_options(case, x, config))
        kernel = _compile_swiglu(case, config)
        return lambda x: kernel(x.a, x.b.mT[: case.n], x.b.mT[case.n :])
