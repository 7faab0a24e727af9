"""Reading and extending Inductor's graph, whose nodes each carry a fake value."""

from typing import Any

import torch
from torch.fx import Graph, Node, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

aten = torch.ops.aten
RESHAPES = (aten.reshape.default, aten.view.default, aten._unsafe_view.default)


def get_value(node: Node) -> Any:
    return node.meta["val"]


def are_equal(first: Any, second: Any) -> bool:
    """For all values of the dynamic sizes."""
    return bool(statically_known_true(sym_eq(first, second)))


def add_call(graph: Graph, function: Any, *arguments: Any, **options: Any) -> Node:
    node = graph.call_function(function, arguments, options)
    values = map_arg(arguments, get_value)
    with torch._guards.detect_fake_mode(values):
        node.meta["val"] = function(*values, **options)
    return node
