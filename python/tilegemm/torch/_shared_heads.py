"""Gives fused attention its keys and values as they were before a model repeated their heads.

PyTorch's kernels can share a head among a group of queries. Inductor would copy it for each, which
in decoding takes longer than all products together.
"""

from itertools import takewhile

import torch
from torch._inductor.pattern_matcher import is_mutation_op
from torch.fx import Graph, Node

from ._graphs import RESHAPES, add_call, are_equal, get_value

aten = torch.ops.aten
# The memory-efficient kernel needs a head of keys for each head of queries.
_SHARING_KERNELS = (
    aten._scaled_dot_product_cudnn_attention.default,
    aten._scaled_dot_product_flash_attention.default,
    aten._scaled_dot_product_flash_attention_for_cpu.default,
)
_HEAD, _REPEAT = 1, 2
# In elements, as those kernels need it.
_ALIGNMENT = 8


def _find_repeats(heads: Node) -> Node | None:
    """A view of the same elements as [batch, head, repeat, token, channel], if the repeats are
    one another's broadcasts."""
    source = heads
    while source.target in (*RESHAPES, aten.clone.default):
        source = source.args[0]
        value, (batch, _, *rest) = get_value(source), get_value(heads).shape
        if value.dim() == 5 and are_equal(value.stride(_REPEAT), 0):
            return source if are_equal((value.size(0), *value.shape[3:]), (batch, *rest)) else None
    return None


def _take_first(repeats: Node) -> Node:
    heads = add_call(repeats.graph, aten.select.int, repeats, _REPEAT, 0)
    value = get_value(heads)
    *strides, last = value.stride()
    is_aligned = all(are_equal(x % _ALIGNMENT, 0) for x in (value.storage_offset(), *strides))
    if is_aligned and are_equal(last, 1) and not any(are_equal(x, 0) for x in strides):
        return heads
    return add_call(heads.graph, aten.clone.default, heads, memory_format=torch.contiguous_format)


def share_repeated_heads(graph: Graph) -> None:
    # After a mutation, a copy may no longer equal its source.
    for node in takewhile(lambda node: not is_mutation_op(node), graph.nodes):
        # The other results are for a backward pass, which needs the copies.
        if node.target not in _SHARING_KERNELS or any(x.args[1:] != (0,) for x in node.users):
            continue
        query, key, value, *rest = node.args
        keys, values = _find_repeats(key), _find_repeats(value)
        if keys and values and are_equal(*(get_value(x).size(_HEAD) for x in (keys, values))):
            with graph.inserting_before(node):
                node.args = (query, _take_first(keys), _take_first(values), *rest)
