"""Replaces a product in Inductor's graph, and the pointwise ops after it, by `tilegemm::fused`."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor.pattern_matcher import is_mutation_op, stable_topological_sort
from torch.fx import Node

from ._backend import name_dtype
from ._fused_op import fused
from ._graphs import RESHAPES, add_call, are_equal, get_value
from ._pointwise import Scalar, Steps, is_move, is_pointwise, list_arguments, scale, translate

aten = torch.ops.aten
PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default)
# Worth doing again for each element that they are broadcast to. Inductor makes one of `beta`.
_CHEAP = (aten.mul.Tensor, aten.add.Tensor)
# Each costs the epilogue registers.
_MAX_INPUTS, _MAX_OUTPUTS, _MAX_OPS = 6, 4, 64
# Of the producers that are computed again.
_MAX_DEPTH = 8


def _have_one_shape(first: Node, second: Node) -> bool:
    return are_equal(tuple(get_value(first).shape), tuple(get_value(second).shape))


def _is_packed(value: Any) -> bool:
    return all(
        are_equal(size, 1) or are_equal(stride, math.prod(value.shape[dim + 1 :]))
        for dim, (size, stride) in enumerate(zip(value.shape, value.stride(), strict=True))
    )


def can_share_a_kernel(first: Node, second: Node) -> bool:
    """Whether two products have the same A, and Bs of one kind. Each has its own view of A."""
    (a, b), (other_a, other_b) = first.args[-2:], second.args[-2:]
    if a.target in RESHAPES and other_a.target in RESHAPES and _have_one_shape(a, other_a):
        a, other_a = a.args[0], other_a.args[0]
    strides = get_value(b).stride(), get_value(other_b).stride()
    return a is other_a and _have_one_shape(b, other_b) and are_equal(*strides)


def _find_span(shape: Sequence[Any], frame: Sequence[Any], result: Sequence[Any]) -> str | None:
    """A 1 for each dimension of the product's `result` that an input runs along.

    The input broadcasts to `frame`, which is a reshape of the result.
    """
    if are_equal(math.prod(shape), math.prod(frame)) or are_equal(math.prod(shape), 1):
        return "01"[not are_equal(math.prod(shape), 1)] * len(result)
    sizes, span = list(zip([1] * (len(frame) - len(shape)) + [*shape], frame, strict=True)), ""
    for wanted in result:
        own = whole = 1
        while sizes and not are_equal(whole, wanted):
            first, second = sizes.pop(0)
            own, whole = own * first, whole * second
        if not (are_equal(whole, wanted) and (are_equal(own, 1) or are_equal(own, whole))):
            return None
        span += "01"[not are_equal(own, 1)]
    return span


def _is_inductors_own(node: Node) -> bool:
    """Whether Inductor makes a kernel for it, which can take in pointwise producers for free."""
    if node.target in RESHAPES:
        return all(map(_is_inductors_own, node.users))
    tags = getattr(node.target, "tags", ())
    return torch.Tag.pointwise in tags or torch.Tag.reduction in tags or is_move(node)


class Group:
    """Products that share their A, and the nodes that their kernel computes, in order."""

    def __init__(self, *products: Node) -> None:
        self.products = products
        self._result = get_value(products[0])
        # For each, the products that it depends on.
        self.members: dict[Node, frozenset[Node]] = {}
        self._grow()
        self._trim()

    def find_span(self, operand: Node, user: Node) -> str | None:
        return _find_span(get_value(operand).shape, get_value(user).shape, self._result.shape)

    def _can_join(self, node: Node) -> bool:
        if node.target in RESHAPES:
            return node.args[0] in self.members
        if not (is_pointwise(node, self._result.device) and _is_packed(get_value(node))):
            return False
        return all(
            _have_one_shape(operand, node)
            if operand in self.members
            else self.find_span(operand, node)
            for operand in list_arguments(node)
            if isinstance(operand, Node)
        ) and any(operand in self.members for operand in list_arguments(node))

    def _grow(self) -> None:
        """A node that stays outside holds up all that depends on it."""
        node, waiting = self.products[0], set(self.products)
        held: set[Node] = set()
        while waiting and len(self.members) < _MAX_OPS and not is_mutation_op(node):
            operands = node.all_input_nodes
            if (
                held.isdisjoint(operands)
                and node in waiting
                and (
                    self.members.keys().isdisjoint(operands)
                    if node in self.products
                    else self._can_join(node)
                )
            ):
                sources = (self.members.get(operand, frozenset()) for operand in operands)
                self.members[node] = frozenset({node} & {*self.products}).union(*sources)
                waiting.update(node.users)
            elif node in waiting or not held.isdisjoint(operands):
                held.add(node)
            waiting.discard(node)
            node = node.next

    @staticmethod
    def _list_outputs(members: Sequence[Node]) -> list[Node]:
        return [node for node in members if not node.users.keys() <= {*members}]

    def _fits(self, members: Sequence[Node]) -> bool:
        arguments = {
            x for node in members if node not in self.products for x in node.all_input_nodes
        }
        inputs = [x for x in arguments - {*members} if isinstance(get_value(x), torch.Tensor)]
        return len(inputs) <= _MAX_INPUTS and len(self._list_outputs(members)) <= _MAX_OUTPUTS

    def _trim(self) -> None:
        """Leaves the last members to Inductor if less is then written, as before a norm."""
        members = list(self.members)
        while not self._fits(members):
            members.pop()
        choices = [members]
        while (last := choices[-1][-1]) not in self.products and all(
            user in members or _is_inductors_own(user) for user in last.users
        ):
            choices.append(choices[-1][:-1])

        def count_bytes(kept: list[Node]) -> int:
            return sum(get_value(node).element_size() for node in self._list_outputs(kept))

        best = min(filter(self._fits, choices), key=count_bytes)
        self.members = {node: self.members[node] for node in best}

    @property
    def is_whole(self) -> bool:
        return all(product in self.members for product in self.products)

    @property
    def products_meet(self) -> bool:
        return any(len(sources) > 1 for sources in self.members.values())

    def replace(self, is_tf32: bool, keeps_roundings: bool) -> None:
        members, graph = list(self.members), self.products[0].graph
        outputs = self._list_outputs(members)
        writer = _EpilogueWriter(self, keeps_roundings)
        steps = writer.steps.finish([(writer.values[x], get_value(x).dtype) for x in outputs])
        arguments = (
            self.products[0].args[-2],
            [product.args[-1] for product in self.products],
            [node for node, _ in writer.inputs],
            " ".join(span for _, span in writer.inputs),
            steps,
            " ".join(str(name_dtype(get_value(node).dtype)) for node in outputs),
            is_tf32,
        )

        with graph.inserting_before(members[-1]):
            results = add_call(graph, fused, *arguments)
            for index, output in enumerate(outputs):
                result = add_call(graph, operator.getitem, results, index)
                if sizes := writer.sizes[output]:
                    result = add_call(graph, aten.reshape.default, result, sizes)
                output.replace_all_uses_with(result)
        for node in reversed(members):
            graph.erase_node(node)
        stable_topological_sort(graph)


class _EpilogueWriter:
    def __init__(self, group: Group, keeps_roundings: bool) -> None:
        self._group, self._keeps_roundings = group, keeps_roundings
        self.steps = Steps()
        self.values: dict[Node, Any] = {}
        # What the last reshape before each member was given. None if there was none.
        self.sizes: dict[Node, Any] = {}
        # Each with its span.
        self.inputs: list[tuple[Node, str]] = []
        self._known: dict[tuple[Node, str], Any] = {}
        for node in group.members:
            source = next((x for x in node.all_input_nodes if x in group.members), None)
            self.sizes[node] = node.args[1] if node.target in RESHAPES else self.sizes.get(source)
            if node in group.products:
                self.values[node] = self._round(self._write_product(node), node)
            else:
                self.values[node] = self._write(node, node)

    def _round(self, value: Any, node: Node) -> Any:
        return self.steps.round(value, get_value(node).dtype) if self._keeps_roundings else value

    def _write_product(self, node: Node) -> Any:
        total = Scalar("%sum" if node is self._group.products[0] else "%sum1")
        total = scale(self.steps, total, node.kwargs.get("alpha", 1))
        if len(node.args) == 2 or not (beta := node.kwargs.get("beta", 1)):
            return total
        return self.steps.apply(
            "arith.addf", total, scale(self.steps, self._read(node.args[0], node), beta)
        )

    def _write(self, node: Node, user: Node) -> Any:
        if node.target in RESHAPES:
            return self.values[node.args[0]]
        operands = [self._read(argument, user) for argument in list_arguments(node)]
        return self._round(translate(self.steps, node, operands), node)

    def _list_sources(self, node: Any, depth: int = 0) -> set[Node]:
        """The tensors from which pointwise ops compute `node`."""
        if not isinstance(node, Node):
            return set()
        if depth == _MAX_DEPTH or not is_pointwise(node, get_value(self._group.products[0]).device):
            return {node}
        return {
            x for operand in list_arguments(node) for x in self._list_sources(operand, depth + 1)
        }

    def _should_recompute(self, node: Node, user: Node) -> bool:
        """It saves Inductor a kernel and its result, if what it reads is no larger."""
        value, sources = get_value(node), self._list_sources(node)
        if node in sources or not all(
            self._group.find_span(x, user) for x in list_arguments(node) if isinstance(x, Node)
        ):
            return False
        if not (is_move(node) or node.target in _CHEAP or _have_one_shape(node, user)):
            return False
        if len(sources) <= 1:
            return all(get_value(x).element_size() <= value.element_size() for x in sources)
        return len(node.users) == 1 and len(self.inputs) + len(sources) <= _MAX_INPUTS

    def _read(self, operand: Any, user: Node) -> Any:
        if not isinstance(operand, Node):
            return operand
        if operand in self._group.members:
            return self.values[operand]
        key = operand, str(self._group.find_span(operand, user))
        if key in self._known:
            return self._known[key]
        if self._should_recompute(operand, user):
            self._known[key] = self._write(operand, user)
        else:
            name = f"%in{len(self.inputs)}_element"
            self._known[key] = self.steps.load(name, get_value(operand).dtype)
            self.inputs.append(key)
        return self._known[key]
