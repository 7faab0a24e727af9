"""The experts implementation "tilegemm" of `transformers`."""

import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ._moe import Experts, run_layer
from ._packed_layers import EXPERTS_IMPLEMENTATION, PackedStore

_REGISTRY = "transformers.integrations.moe"
_ACTIVATIONS = {
    "SiLU": "silu",
    "SiLUActivation": "silu",
    "ReLU": "relu",
    "GELUActivation": "gelu",
    "GELUTanh": "gelu_tanh",
}


def _get_projection(module: Any, name: str) -> Experts:
    weight = getattr(module, name)
    bias = getattr(module, f"{name}_bias") if module.has_bias else None
    if isinstance(weight, PackedStore):
        return Experts(weight.shape, weight.get_tensors(), weight.packing, bias)
    return Experts.of(name, weight.mT if module.is_transposed else weight, bias)


def _find_gate(module: Any) -> Any:
    """The name of the activation if the gate is the usual one, and else the module's function."""
    if not module.has_gate:
        return module.act_fn
    if module._apply_gate.__name__ != "_default_apply_gate":
        return module._apply_gate
    return _ACTIVATIONS.get(type(module.act_fn).__name__, module._apply_gate)


def _forward(module: Any, hidden_states: Any, top_k_index: Any, top_k_weights: Any) -> Any:
    first = _get_projection(module, "gate_up_proj" if module.has_gate else "up_proj")
    down, routing = _get_projection(module, "down_proj"), (top_k_index, top_k_weights)
    result = run_layer(hidden_states, first, down, routing, _find_gate(module))
    return result.to(hidden_states.dtype)


def _register(registry: ModuleType) -> None:
    if functions := getattr(registry, "ALL_EXPERTS_FUNCTIONS", None):
        functions.register(EXPERTS_IMPLEMENTATION, _forward)


class _RegisterOnImport(MetaPathFinder):
    """Importing `transformers` takes seconds, and most programs never do."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _REGISTRY or not (spec := PathFinder.find_spec(name, path, target)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            _register(module)

        loader.exec_module = execute_and_register
        return spec


if _REGISTRY in sys.modules:
    _register(sys.modules[_REGISTRY])
else:
    sys.meta_path.insert(0, _RegisterOnImport())
