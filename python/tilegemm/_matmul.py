"""Runs a call of `matmul` or `linear`. Only the first of a kind is checked and planned."""

from typing import Any

from . import _tuning_file
from ._backend import Backend, find_backend
from ._plans import Plans
from ._program import encode_float, find_setting
from ._request import NUM_INPUTS, NUM_OPERANDS, Arguments, Request, name_operands
from ._views import spans_meet


class Plan:
    """All that calls with the same description have in common."""

    def __init__(self, request: Request) -> None:
        self._backend, self.result = request.backend, request.result
        self.call = None if self.result.is_empty else request.make_call(request.choose_config())
        inputs = list(enumerate(request.inputs.values()))
        self._numbers = [index for index, view in inputs if view is None]
        self._spans = [(index, view.span) for index, view in inputs if view]
        self._span = self.result.span

    def overlaps(self, values: list[Any]) -> bool:
        """Whether `out`, whose address is last, may share memory with an input."""
        for index, span in self._spans:
            if spans_meet(values[index], span, values[-1], self._span):
                return True
        return False

    def run(self, values: list[Any], out: Any) -> Any:
        backend = self._backend
        if out is None:
            out = backend.empty(self.result)
            values.append(backend.address(out))
        else:
            backend.note_write(out)
        for index in self._numbers:
            values[index] = encode_float(values[index])
        if self.call:
            backend.run(self.call, values)
        return out


_plans: Plans[Plan] = Plans()


def find_plan(arguments: Arguments) -> tuple[Backend, Plan | None, list[Any]]:
    """Also gives the values to run it with. There is no plan if an operand must be copied."""
    arch = find_setting(arguments.config, "arch")
    backend = find_backend(name_operands(arguments)[0], arguments.a, arch, arguments)
    description, values = backend.describe(arguments[:NUM_OPERANDS])
    key = (backend, _tuning_file.in_use, arguments[NUM_OPERANDS:], *description)
    plan = _plans.find(key)
    if plan is None:
        request = Request(*arguments)
        if all(map(backend.is_addressable, arguments[:NUM_OPERANDS])):
            plan = Plan(request)
            _plans.remember(key, plan)
    return backend, plan, values


def multiply(arguments: Arguments) -> Any:
    """Autograd, autocast and tracing see nothing of it."""
    backend, plan, values = find_plan(arguments)
    out = arguments.out
    if plan and (out is None or not plan.overlaps(values)):
        return plan.run(values, out)

    # Through temporaries.
    temporaries = list(
        map(backend.make_addressable, name_operands(arguments), arguments[:NUM_INPUTS])
    )
    if out is None:
        return multiply(Arguments._make([*temporaries, *arguments[NUM_INPUTS:]]))
    temporaries.append(backend.empty_like("out", out))
    backend.copy(out, multiply(Arguments._make([*temporaries, *arguments[NUM_OPERANDS:]])))
    return out
