"""Random functions of the kind that front ends write: views, a product, and its consumers."""

import math
import random
from dataclasses import dataclass

SIZES = [1, 2, 3, 4, 6, 8, 12, 16, 24]
MAX_POINTS = 40_000


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple
    element: str
    # Which sizes the type hides.
    dynamic: tuple

    @property
    def type(self):
        sizes = [
            "?" if hidden else size for size, hidden in zip(self.shape, self.dynamic, strict=True)
        ]
        return f"tensor<{''.join(f'{size}x' for size in sizes)}{self.element}>"


def join(items):
    return ", ".join(map(str, items))


def operands(*tensors):
    return f"({join(t.name for t in tensors)} : {join(t.type for t in tensors)})"


def indexing_maps(num_loops, *maps):
    loops = join(f"d{loop}" for loop in range(num_loops))
    results = [join("0" if loop is None else f"d{loop}" for loop in map) for map in maps]
    return f"indexing_maps = [{join(f'affine_map<({loops}) -> ({r})>' for r in results)}]"


def pick(items, positions):
    return tuple(1 if position is None else items[position] for position in positions)


class Writer:
    """A function that grows by one op at a time. A value is named after its line."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.arguments = [], []

    def chance(self, probability):
        return self.random.random() < probability

    def scalar(self, op):
        self.lines.append(f"%{len(self.lines)} = {op}")
        return f"%{len(self.lines) - 1}"

    def write_function(self, results):
        arguments = join(f"{t.name}: {t.type}" for t in self.arguments)
        types = join(t.type for t in results)
        lines = [*self.lines, f"return {join(t.name for t in results)} : {types}"]
        body = "".join(f"  {line}\n" for line in lines)
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}}}\n"


class Program(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.share_dynamic = self.random.choice([0, 0, 0.4, 1])
        self.tensors = []
        self.element = self.random.choice(["f16", "bf16", "f32"])
        computed = self.contraction()
        for _ in range(self.random.randint(0, 6)):
            source = computed[-1] if self.chance(0.8) else self.random.choice(computed)
            computed.append(self.consumer(source, computed))
        self.results = [computed[-1]]
        while self.chance(0.3):
            self.results.append(self.random.choice(computed + self.arguments[:1]))

    @property
    def text(self):
        return self.write_function(self.results)

    # Values

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def hide(self, shape):
        return tuple(size > 1 and self.chance(self.share_dynamic) for size in shape)

    def tensor(self, op, shape, element, dynamic):
        """`op` has TYPE where the result's type goes."""
        tensor = Tensor(f"%{len(self.lines)}", tuple(shape), element, tuple(dynamic))
        self.scalar(op.replace("TYPE", tensor.type))
        self.tensors.append(tensor)
        return tensor

    def argument(self, shape, element):
        tensor = Tensor(f"%arg{len(self.arguments)}", tuple(shape), element, self.hide(shape))
        self.arguments.append(tensor)
        self.tensors.append(tensor)
        return tensor

    def index(self, size):
        """A constant, or a size of any earlier tensor that happens to equal it."""
        sources = [(t, dim) for t in self.tensors for dim, s in enumerate(t.shape) if s == size]
        if not sources or self.chance(0.1):
            return self.scalar(f"arith.constant {size} : index")
        tensor, dim = self.random.choice(sources)
        position = self.scalar(f"arith.constant {dim} : index")
        return self.scalar(f"tensor.dim {tensor.name}, {position} : {tensor.type}")

    def sizes(self, shape, dynamic):
        return [
            self.index(size) if hidden else size
            for size, hidden in zip(shape, dynamic, strict=True)
        ]

    def empty(self, shape, element, dynamic=None):
        dynamic = self.hide(shape) if dynamic is None else dynamic
        sizes = [size for size in self.sizes(shape, dynamic) if isinstance(size, str)]
        return self.tensor(f"tensor.empty({join(sizes)}) : TYPE", shape, element, dynamic)

    def fill(self, shape, element, value):
        if self.chance(0.3):
            op = f"arith.constant dense<{value}> : TYPE"
            return self.tensor(op, shape, element, [False] * len(shape))
        constant = self.scalar(f"arith.constant {value} : {element}")
        output = self.empty(shape, element)
        return self.structured(f"linalg.fill ins({constant} : {element})", output)

    def structured(self, head, output, tail="-> TYPE"):
        op = f"{head} outs{operands(output)} {tail}"
        return self.tensor(op, output.shape, output.element, output.dynamic)

    def generic(self, inputs, output, maps, body, reductions=()):
        """`body` computes %y from %x0, %x1 and so on, of which the last is the output's."""
        count = 1 + max((loop for map in maps for loop in map if loop is not None), default=-1)
        kinds = join('"reduction"' if i in reductions else '"parallel"' for i in range(count))
        attributes = f"{indexing_maps(count, *maps)}, iterator_types = [{kinds}]"
        scalars = join(f"%x{i}: {t.element}" for i, t in enumerate([*inputs, output]))
        region = f"{{ ^bb0({scalars}): {body} linalg.yield %y : {output.element} }} -> TYPE"
        head = f"linalg.generic {{{attributes}}} ins{operands(*inputs)}"
        return self.structured(head, output, region)

    # Views

    def cast(self, source, dynamic):
        if source.dynamic == dynamic:
            return source
        op = f"tensor.cast {source.name} : {source.type} to TYPE"
        return self.tensor(op, source.shape, source.element, dynamic)

    def convert(self, source, element):
        if source.element == element:
            return source
        if "f32" not in (source.element, element):
            return self.convert(self.convert(source, "f32"), element)
        name = "extf" if element == "f32" else "truncf"
        op = f"arith.{name} {source.name} : {source.type} to TYPE"
        return self.tensor(op, source.shape, element, source.dynamic)

    def transpose(self, source, order):
        output = self.empty(pick(source.shape, order), source.element, pick(source.dynamic, order))
        head = f"linalg.transpose ins{operands(source)}"
        return self.structured(head, output, f"permutation = {list(order)}")

    def reshape(self, source, shape):
        """Merges two neighbouring dimensions, or splits one in two."""
        short, long = sorted([source.shape, shape], key=len)
        dim = next(
            d
            for d in range(len(short))
            if (*long[:d], long[d] * long[d + 1], *long[d + 2 :]) == short
        )
        groups = [[d] if d < dim else [d + 1] for d in range(len(short))]
        groups[dim] = [dim, dim + 1]
        if shape == short:
            dynamic = [any(pick(source.dynamic, group)) for group in groups]
            op = f"tensor.collapse_shape {source.name} {groups}"
        else:
            parts = self.random.choice([(True, False), (False, True), (True, True)])
            parts = parts if source.dynamic[dim] else (False, False)
            dynamic = (*source.dynamic[:dim], *parts, *source.dynamic[dim + 1 :])
            sizes = join(self.sizes(shape, dynamic))
            op = f"tensor.expand_shape {source.name} {groups} output_shape [{sizes}]"
        return self.tensor(f"{op} : {source.type} into TYPE", shape, source.element, dynamic)

    def other_shape(self, shape):
        dim = self.random.randrange(len(shape))
        if dim + 1 < len(shape) and self.chance(0.5):
            return (*shape[:dim], shape[dim] * shape[dim + 1], *shape[dim + 2 :])
        part = self.random.choice([p for p in range(1, shape[dim] + 1) if shape[dim] % p == 0])
        return (*shape[:dim], part, shape[dim] // part, *shape[dim + 1 :])

    def slice(self, shape, element, depth):
        offsets = [self.random.choice([0, 0, 1, 8]) for _ in shape]
        steps = [self.random.choice([1, 1, 1, 2]) for _ in shape]
        whole = [
            offset + size * step for offset, size, step in zip(offsets, shape, steps, strict=True)
        ]
        if math.prod(whole) > MAX_POINTS:
            return self.argument(shape, element)
        source, dynamic = self.view(tuple(whole), element, depth), self.hide(shape)
        offsets = self.sizes(offsets, self.hide(offsets))
        ranges = f"[{join(offsets)}] [{join(self.sizes(shape, dynamic))}] {steps}"
        op = f"tensor.extract_slice {source.name}{ranges} : {source.type} to TYPE"
        return self.tensor(op, shape, element, dynamic)

    def view(self, shape, element, depth=3):
        """A tensor of this shape, behind up to `depth` ops."""
        kinds = ["transpose", "reshape", "reshape", "slice", "broadcast", "cast", "convert"]
        kind = self.random.choice(kinds) if shape and depth and self.chance(0.55) else None
        if kind == "transpose":
            order = self.shuffled(range(len(shape)))
            before = tuple(shape[order.index(dim)] for dim in range(len(shape)))
            return self.transpose(self.view(before, element, depth - 1), order)
        if kind == "reshape":
            return self.reshape(self.view(self.other_shape(shape), element, depth - 1), shape)
        if kind == "slice":
            return self.slice(shape, element, depth - 1)
        if kind == "broadcast":
            dim = self.random.randrange(len(shape))
            source = self.view(shape[:dim] + shape[dim + 1 :], element, depth - 1)
            head = f"linalg.broadcast ins{operands(source)}"
            output = self.empty(
                shape, element, (*source.dynamic[:dim], False, *source.dynamic[dim:])
            )
            return self.structured(head, output, f"dimensions = [{dim}]")
        if kind == "cast":
            return self.cast(self.view(shape, element, depth - 1), self.hide(shape))
        if kind == "convert":
            return self.convert(self.view(shape, "f16", depth - 1), element)
        return self.argument(shape, element)

    # Products

    def contraction(self):
        """One product, or two with an input in common, and their sum."""
        counts = [[0, 0, 1, 2], [0, 1, 1, 1, 2], [0, 1, 1, 1, 2], [1, 1, 1, 2]]
        roles = self.shuffled(
            [r for r, c in zip("bmnk", counts, strict=True) for _ in range(self.random.choice(c))]
        )
        sizes = [self.random.choice(SIZES) for _ in roles]
        while math.prod(sizes) > MAX_POINTS:
            sizes[sizes.index(max(sizes))] //= 2
        maps = [
            self.shuffled([loop for loop, role in enumerate(roles) if role in used])
            for used in ("bmk", "bnk", "bmn")
        ]
        inputs = [self.view(pick(sizes, map), self.element) for map in maps[:2]]
        first = self.product(inputs, sizes, maps)
        if self.chance(0.75):
            return [first]
        other = self.random.randrange(2)
        inputs[other] = self.view(inputs[other].shape, self.element)
        second = self.product(inputs, sizes, maps)
        return [first, second, self.combine(first, second)]

    def product(self, inputs, sizes, maps):
        shape, wide = pick(sizes, maps[2]), self.random.choice(["f32", self.element])
        if self.chance(0.7):
            output = self.fill(shape, wide, self.random.choice([0.0, 0.0, 3.0]))
        else:
            output = self.view(shape, wide)
        if self.chance(0.5):
            head = f"linalg.contract {indexing_maps(len(sizes), *maps)} ins{operands(*inputs)}"
            return self.structured(head, output)

        factors, body = ["%x0", "%x1"], ""
        if wide != self.element:
            body = "".join(f"{x}w = arith.extf {x} : {self.element} to f32 " for x in factors)
            factors = ["%x0w", "%x1w"]
        body += f"%p = arith.mulf {join(self.shuffled(factors))} : {wide} "
        body += f"%y = arith.addf {join(self.shuffled(['%p', '%x2']))} : {wide}"
        reductions = set(range(len(sizes))) - set(maps[2])
        return self.generic(inputs, output, maps, body, reductions)

    # Consumers

    def combine(self, first, second):
        second = self.convert(second, first.element)
        inputs = self.shuffled([first, self.cast(second, first.dynamic)])
        name = self.random.choice(["add", "sub", "mul"])
        form = self.random.randrange(3)
        if form == 0:
            op = f"arith.{name}f {join(t.name for t in inputs)} : TYPE"
            return self.tensor(op, first.shape, first.element, first.dynamic)
        output = self.empty(first.shape, first.element, first.dynamic)
        if form == 1:
            return self.structured(f"linalg.{name} ins{operands(*inputs)}", output)
        head = f"linalg.map {{ arith.{name}f }} ins{operands(*inputs)}"
        return self.structured(head, output, "")

    def with_side_operand(self, source, side=None, side_map=None):
        """A generic in any loop order, whose other input leaves out any dimensions."""
        loops, element = self.shuffled(range(len(source.shape))), source.element
        if side is None:
            side_map = [d for d in self.shuffled(range(len(loops))) if self.chance(0.6)]
            side_map += [None] * self.chance(0.2)
            side = self.view(pick(source.shape, side_map), element)
        order = self.shuffled(range(len(loops))) if self.chance(0.3) else range(len(loops))
        output = self.empty(pick(source.shape, order), element)
        maps = [[None if d is None else loops[d] for d in map] for map in (side_map, order)]
        body = self.random.choice(
            [
                f"%y = arith.subf %x0, %x1 : {element}",
                f"%y = arith.maximumf %x0, %x1 : {element}",
                f"%c = arith.cmpf ugt, %x0, %x1 : {element} "
                f"%n = arith.negf %x1 : {element} %y = arith.select %c, %x0, %n : {element}",
            ]
        )
        return self.generic([source, side], output, [loops, *maps], body)

    def masked(self, source):
        side = self.cast(self.view(source.shape, source.element), source.dynamic)
        op = f"arith.cmpf olt, {source.name}, {side.name} : {source.type}"
        mask = self.tensor(op, source.shape, "i1", source.dynamic)
        if self.chance(0.3):
            mask = self.cast(self.argument(source.shape, "i1"), source.dynamic)
        op = f"arith.select {mask.name}, {source.name}, {side.name} : {mask.type}, TYPE"
        return self.tensor(op, source.shape, source.element, source.dynamic)

    def minus_maximum(self, source):
        """Leaves work for plain kernels."""
        kept = range(len(source.shape) - 1)
        start = self.fill(source.shape[:-1], source.element, -100.0)
        start = self.cast(start, source.dynamic[:-1])
        head = f"linalg.reduce {{ arith.maximumf }} ins{operands(source)}"
        maxima = self.structured(head, start, f"dimensions = [{len(kept)}]")
        return self.with_side_operand(source, maxima, kept)

    def minus_first_column(self, source):
        """Uses a slice of the product beside the product."""
        shape, dynamic = (*source.shape[:-1], 1), (*source.dynamic[:-1], False)
        rank = len(shape)
        ranges = f"{[0] * rank} [{join(self.sizes(shape, dynamic))}] {[1] * rank}"
        op = f"tensor.extract_slice {source.name}{ranges} : {source.type} to TYPE"
        column = self.tensor(op, shape, source.element, dynamic)
        return self.with_side_operand(
            source, self.combine(column, column), [*range(rank - 1), None]
        )

    def next_layer(self, source):
        rank = len(source.shape)
        sizes = [*source.shape, self.random.choice(SIZES[:6])]
        weight = self.view(tuple(sizes[-2:]), self.element)
        maps = [range(rank), [rank - 1, rank], [*range(rank - 1), rank]]
        return self.product([self.convert(source, self.element), weight], sizes, maps)

    def consumer(self, source, computed):
        peers = [tensor for tensor in computed if tensor.shape == source.shape]
        choices = [
            lambda: self.with_side_operand(source),
            lambda: self.with_side_operand(source),
            lambda: self.combine(source, self.view(source.shape, source.element)),
            lambda: self.combine(source, self.random.choice(peers)),
            lambda: self.convert(source, self.random.choice(["f32", self.element])),
            lambda: self.cast(source, self.hide(source.shape)),
            lambda: self.masked(source),
        ]
        if source.shape:
            choices += [
                lambda: self.transpose(source, self.shuffled(range(len(source.shape)))),
                lambda: self.reshape(source, self.other_shape(source.shape)),
                lambda: self.reshape(source, self.other_shape(source.shape)),
                lambda: self.minus_maximum(source),
                lambda: self.minus_first_column(source),
                lambda: self.next_layer(source),
            ]
        return self.random.choice(choices)()
