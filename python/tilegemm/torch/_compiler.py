"""The back end of `torch.compile`: Inductor, with a pass that takes the products from it."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import size_hint

from .._simulator import get_entered_simulator
from .._views import View
from ._backend import get_gpu_backend, name_dtype
from ._fusion import PRODUCTS, Group, can_share_a_kernel
from ._graphs import get_value
from ._policy import find_obstacle, find_slow_gpu, find_slow_product
from ._replay import Flaw
from ._report import Row, get_counter, spell_size
from ._settings import allows_tf32
from ._shared_heads import share_repeated_heads

# What a size that depends on data is taken to be.
_USUAL_SIZE = 1024
# Up to so many rows, a launch costs more than two products lose by sharing a kernel.
_FEW_ROWS = 64


def _view(node: Node) -> View:
    value = get_value(node)
    shape, strides = (
        tuple(size_hint(each, _USUAL_SIZE) for each in numbers)
        for numbers in (value.shape, value.stride())
    )
    return View(str(name_dtype(value.dtype)), shape, strides)


def _is_tf32(product: Node) -> bool:
    return get_value(product).dtype == torch.float32 and allows_tf32()


class _TakeProducts(CustomGraphPass):  # type: ignore[misc]
    def __init__(self, before: Any) -> None:
        self._before = before
        # The backward graph is compiled later, and perhaps in another thread.
        self._simulates = get_entered_simulator() is not None

    def uuid(self) -> Any:
        before = self._before.uuid() if isinstance(self._before, CustomGraphPass) else None
        if self._before and before is None:
            return None
        sources = tuple(map(str, sorted(Path(__file__).parent.glob("*.py"))))
        return get_hash_for_files(sources, repr((self._simulates, allows_tf32(), before)))

    def _find_obstacle(self, product: Node) -> str | None:
        device, (a, b) = get_value(product).device, map(_view, product.args[-2:])
        if not all(isinstance(option, Real) and option for option in product.kwargs.values()):
            return "alpha or beta is 0, or is not a constant"
        if device.type != "cuda" and not (device.type == "cpu" and self._simulates):
            return "the tensors are not on a GPU"
        reason = find_obstacle(len(a.shape), a, b, None, None, Flaw.NONE)
        if reason or device.type == "cpu":
            return reason
        arch = get_gpu_backend(device.index).device.arch
        return find_slow_gpu(arch) or find_slow_product(a, b, _is_tf32(product))

    def _is_ours(self, product: Node) -> bool:
        if reason := self._find_obstacle(product):
            a, b = map(_view, product.args[-2:])
            size = spell_size(a.shape, b.shape)
            name = f"{product.target.overloadpacket.__name__}, compiled"
            get_counter(Row(name, a.dtype, size, reason)).value += 1
        return not reason

    def __call__(self, graph: Graph) -> None:
        if self._before:
            self._before(graph)
        share_repeated_heads(graph)
        products = {x for x in graph.nodes if x.target in PRODUCTS and self._is_ours(x)}
        while products:
            first, *others = (x for x in graph.nodes if x in products)
            group = _choose_group(first, [x for x in others if can_share_a_kernel(first, x)])
            group.replace(_is_tf32(first), config.emulate_precision_casts)
            products -= {*group.products}
        graph.eliminate_dead_code()


def _choose_group(product: Node, siblings: list[Node]) -> Group:
    pairs = [pair for pair in (Group(product, other) for other in siblings[:4]) if pair.is_whole]
    has_few_rows = _view(product).shape[-2] <= _FEW_ROWS
    choices = [pair for pair in pairs if pair.products_meet] + pairs * has_few_rows
    return choices[0] if choices else Group(product)


def compile_graph(
    module: Any,
    inputs: list[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """`mode` and `options` are Inductor's, and apply to this graph alone."""
    patches = dict(list_mode_options(mode)) if mode else {}
    patches |= {name.replace("-", "_"): value for name, value in (options or {}).items()}
    name = "post_grad_custom_post_pass"
    patches[name] = _TakeProducts(patches.get(name, getattr(config, name)))
    return compile_fx(module, inputs, config_patches=patches)
