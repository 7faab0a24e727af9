"""Random models in the idioms of exporters, and what NumPy computes for them.

All values are small whole numbers, so each sum is exact in any order.
"""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from programs import Tensor, Writer, indexing_maps, join, operands, pick

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "i8": np.int8,
    "i32": np.int32,
}
WIDTHS = [8, 16, 24, 40]
MODULUS = 5


@dataclass(frozen=True, eq=False)
class Value(Tensor):
    array: np.ndarray


class Model(Writer):
    """A stack of layers on activations of batch x length x width."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.element = self.random.choice(["f16", "bf16", "f32"])
        self.resources, self.shared = [], {}
        shape = (self.random.choice([1, 2, 3]), self.random.randint(2, 9), self.width())
        dynamic = (shape[0] > 1 and self.chance(0.3), self.chance(0.5), False)
        x = self.argument(self.draw(shape), self.element, dynamic)
        layers = [self.linear, self.quantised, self.attention, self.gated, self.centre, self.rotate]
        layers += [self.reduce, self.convolve, self.convolve_image]
        for layer in [self.linear, *self.random.choices(layers, k=self.random.randint(1, 3))]:
            x = self.wrap(layer(x))
        self.result = x

    @property
    def text(self):
        resources = f"{{-# dialect_resources: {{builtin: {{{join(self.resources)}}}}} #-}}\n"
        return self.write_function([self.result]) + resources

    # Values

    def width(self):
        return self.random.choice(WIDTHS)

    def draw(self, shape, limit=2):
        return self.numbers.integers(-limit, limit + 1, shape)

    def tensor(self, op, array, element, dynamic=None):
        """`op` has TYPE where the result's type goes."""
        array = np.asarray(array).astype(DTYPES[element])
        dynamic = tuple(dynamic or [False] * array.ndim)
        value = Value(f"%{len(self.lines)}", array.shape, element, dynamic, array)
        self.scalar(op.replace("TYPE", value.type))
        return value

    def argument(self, array, element, dynamic=None):
        name, dynamic = f"%arg{len(self.arguments)}", dynamic or (False,) * array.ndim
        array = array.astype(DTYPES[element])
        self.arguments.append(Value(name, array.shape, element, dynamic, array))
        return self.arguments[-1]

    def weight(self, array, element):
        if self.chance(0.3):
            return self.argument(array, element)
        name, data = f"w{len(self.resources)}", array.astype(DTYPES[element]).tobytes()
        self.resources.append(f'{name}: "0x04000000{data.hex()}"')
        return self.tensor(f"arith.constant dense_resource<{name}> : TYPE", array, element)

    def size(self, source, dim):
        """A static size is a number. A dynamic one may come back through an i64."""
        if not source.dynamic[dim]:
            return source.shape[dim]
        position = self.scalar(f"arith.constant {dim} : index")
        size = self.scalar(f"tensor.dim {source.name}, {position} : {source.type}")
        return self.to_index(self.to_word(size)) if self.chance(0.3) else size

    def sizes(self, source):
        return [self.size(source, dim) for dim in range(len(source.shape))]

    def to_word(self, size):
        if isinstance(size, int):
            return self.scalar(f"arith.constant {size} : i64")
        return self.scalar(f"arith.index_cast {size} : index to i64")

    def to_index(self, word):
        return self.scalar(f"arith.index_cast {word} : i64 to index")

    def multiply_sizes(self, first, second):
        if isinstance(first, int) and isinstance(second, int):
            return first * second
        product = self.scalar(f"arith.muli {self.to_word(first)}, {self.to_word(second)} : i64")
        return self.to_index(product)

    def empty(self, shape, sizes, element, fill=None):
        """As after CSE, all ops of one shape share their empty tensor and their fill."""
        dynamic = tuple(isinstance(size, str) for size in sizes)
        key = (shape, dynamic, element, fill)
        if key not in self.shared and fill is None:
            op = f"tensor.empty({join(size for size in sizes if isinstance(size, str))}) : TYPE"
            self.shared[key] = self.tensor(op, np.zeros(shape), element, dynamic)
        elif key not in self.shared:
            number = self.scalar(f"arith.constant {fill}{'.0' * ('f' in element)} : {element}")
            empty = self.empty(shape, sizes, element)
            op = f"linalg.fill ins({number} : {element}) outs{operands(empty)} -> TYPE"
            self.shared[key] = self.tensor(op, np.full(shape, fill), element, dynamic)
        return self.shared[key]

    def generic(self, inputs, output, maps, body, array, reductions=()):
        """`body` computes %y from %x0, %x1 and so on, of which the last is the output's."""
        count = len(output.shape)
        kinds = join('"reduction"' if i in reductions else '"parallel"' for i in range(count))
        scalars = join(f"%x{i}: {each.element}" for i, each in enumerate([*inputs, output]))
        op = (
            f"linalg.generic {{{indexing_maps(count, *maps)}, iterator_types = [{kinds}]}} "
            f"{f'ins{operands(*inputs)}' if inputs else ''} outs{operands(output)} "
            f"{{ ^bb0({scalars}): {body} linalg.yield %y : {output.element} }} -> TYPE"
        )
        return self.tensor(op, array, output.element, output.dynamic)

    def elementwise(self, body, array, element, first, *others):
        """Operands broadcast as NumPy's do."""
        loops = range(len(first.shape))
        maps = [
            [
                loop if size == first.shape[loop] else None
                for loop, size in zip(
                    loops[len(loops) - len(each.shape) :], each.shape, strict=True
                )
            ]
            for each in others
        ]
        output = self.empty(first.shape, self.sizes(first), element)
        return self.generic([first, *others], output, [loops, *maps, loops], body, array)

    def binary(self, name, first, second):
        function = {"add": np.add, "sub": np.subtract, "mul": np.multiply}[name]
        body = f"%y = arith.{name}{'f' if 'f' in first.element else 'i'} %x0, %x1 : {first.element}"
        return self.elementwise(
            body, function(first.array, second.array), first.element, first, second
        )

    def convert(self, x, element):
        if x.element == element:
            return x
        name = {
            (True, True): "extf" if element == "f32" else "truncf",
            (True, False): "fptosi",
            (False, True): "sitofp",
            (False, False): "extsi",
        }["f" in x.element, "f" in element]
        body = f"%y = arith.{name} %x0 : {x.element} to {element}"
        return self.elementwise(body, x.array, element, x)

    def wrap(self, x):
        """Keeps the numbers small, and loses no difference between two of them but by chance."""
        body = (
            f"%m = arith.constant {MODULUS}.0 : {x.element} %y = arith.remf %x0, %m : {x.element}"
        )
        array = np.fmod(x.array.astype(np.float32), MODULUS)
        return self.convert(self.elementwise(body, array, x.element, x), self.element)

    # Views

    def transpose(self, x, *order):
        output = self.empty(pick(x.shape, order), pick(self.sizes(x), order), x.element)
        op = f"linalg.transpose ins{operands(x)} outs{operands(output)} permutation = {list(order)}"
        return self.tensor(op, x.array.transpose(order), x.element, output.dynamic)

    def reshape(self, x, shape, sizes):
        """The shape is a tensor of sizes, which may have been computed again."""
        words = join(map(self.to_word, sizes))
        kind = f"tensor<{len(sizes)}xi64>"
        given = self.scalar(f"tensor.from_elements {words} : {kind}")
        op = f"tensor.reshape {x.name}({given}) : ({x.type}, {kind}) -> TYPE"
        dynamic = [isinstance(size, str) for size in sizes]
        return self.tensor(op, x.array.reshape(shape), x.element, dynamic)

    def merge(self, x, dim):
        shape = (*x.shape[:dim], math.prod(x.shape[dim : dim + 2]), *x.shape[dim + 2 :])
        if self.chance(0.5):
            sizes = self.sizes(x)
            sizes[dim : dim + 2] = [self.multiply_sizes(*sizes[dim : dim + 2])]
            return self.reshape(x, shape, sizes)
        groups = get_groups(len(shape), dim)
        op = f"tensor.collapse_shape {x.name} {groups} : {x.type} into TYPE"
        dynamic = [any(pick(x.dynamic, group)) for group in groups]
        return self.tensor(op, x.array.reshape(shape), x.element, dynamic)

    def split(self, x, dim, parts, part_sizes):
        shape, sizes = list(x.shape), self.sizes(x)
        shape[dim : dim + 1], sizes[dim : dim + 1] = parts, part_sizes
        if self.chance(0.5):
            return self.reshape(x, shape, sizes)
        groups = get_groups(len(x.shape), dim)
        op = f"tensor.expand_shape {x.name} {groups} output_shape [{join(sizes)}]"
        dynamic = [isinstance(size, str) for size in sizes]
        return self.tensor(f"{op} : {x.type} into TYPE", x.array.reshape(shape), x.element, dynamic)

    def repeat_for_batch(self, matrix, x):
        shape, sizes = (x.shape[0], *matrix.shape), [self.size(x, 0), *matrix.shape]
        output = self.empty(shape, sizes, matrix.element)
        array = np.broadcast_to(matrix.array, shape)
        if self.chance(0.5):
            op = f"linalg.broadcast ins{operands(matrix)} outs{operands(output)} dimensions = [0]"
            return self.tensor(op, array, matrix.element, output.dynamic)
        body = (
            "%i = linalg.index 1 : index %j = linalg.index 2 : index "
            f"%y = tensor.extract {matrix.name}[%i, %j] : {matrix.type}"
        )
        return self.generic([], output, [range(3)], body, array)

    # Layers

    def multiply(self, a, b):
        """The sums are in 32 bits. The factors may be widened before."""
        wide = "f32" if "f" in a.element else "i32"
        if self.chance(0.5):
            a, b = self.convert(a, wide), self.convert(b, wide)
        shape, sizes = (*a.shape[:-1], b.shape[-1]), [*self.sizes(a)[:-1], self.sizes(b)[-1]]
        zeros = self.empty(shape, sizes, wide, fill=0)
        name = "matmul" if len(shape) == 2 else "batch_matmul"
        op = f"linalg.{name} ins{operands(a, b)} outs{operands(zeros)} -> TYPE"
        array = a.array.astype(np.float64) @ b.array.astype(np.float64)
        return self.tensor(op, array, wide, zeros.dynamic)

    def project(self, x, weight):
        if self.chance(0.5):
            return self.multiply(x, self.repeat_for_batch(weight, x))
        rows = self.multiply(self.merge(x, 0), weight)
        return self.split(rows, 0, x.shape[:2], self.sizes(x)[:2])

    def linear(self, x, width=None):
        width = width or self.width()
        weight = self.weight(self.draw((width, x.shape[2])), x.element)
        y = self.project(x, self.transpose(weight, 1, 0))
        if self.chance(0.5):
            y = self.convert(y, x.element)
        if self.chance(0.7):
            bias = self.weight(self.draw(width), x.element)
            y = self.binary("add", y, self.convert(bias, y.element))
        return self.convert(y, x.element)

    def quantised(self, x):
        """ONNX's MatMulInteger, with a zero point for all of x and one for each column."""
        width = self.width()
        factors = [
            self.binary("sub", *(self.convert(each, "i32") for each in pair))
            for pair in [
                (self.convert(x, "i8"), self.argument(self.draw((), 100), "i8")),
                [self.weight(self.draw(s, 127), "i8") for s in [(x.shape[2], width), (width,)]],
            ]
        ]
        return self.convert(self.project(*factors), "f32")

    def gated(self, x):
        width = self.width()
        return self.binary("mul", *(self.wrap(self.linear(x, width)) for _ in range(2)))

    def attention(self, x):
        heads, depth = self.random.choice([(1, 16), (2, 8), (3, 8)])

        def get_heads(*order):
            y = self.wrap(self.linear(x, heads * depth))
            y = self.split(y, 2, (heads, depth), (heads, depth))
            return self.merge(self.transpose(y, *order), 0)

        scores = self.wrap(self.multiply(get_heads(0, 2, 1, 3), get_heads(0, 2, 3, 1)))
        y = self.convert(self.multiply(scores, get_heads(0, 2, 1, 3)), x.element)
        y = self.split(y, 0, (x.shape[0], heads), (self.size(x, 0), heads))
        return self.merge(self.transpose(y, 0, 2, 1, 3), 2)

    def centre(self, x):
        """Two sums start from one fill, as in a norm."""
        wide = self.convert(x, "f32")
        for terms in (wide, self.binary("mul", wide, wide)):
            zeros = self.empty((*x.shape[:2], 1), [*self.sizes(x)[:2], 1], "f32", fill=0)
            maps, body = [range(3), [0, 1, None]], "%y = arith.addf %x0, %x1 : f32"
            sums = self.generic([terms], zeros, maps, body, terms.array.sum(2, keepdims=True), [2])
            wide = self.binary("sub", wide, sums)
        return wide

    def reduce(self, x):
        """A total over any dimensions comes off each of its terms, which may be a product's."""
        x = self.convert(self.wrap(self.linear(x)) if self.chance(0.5) else x, "f32")
        dims = self.random.sample(range(3), self.random.randint(1, 3))
        name, function, start = self.random.choice(
            [("addf", np.sum, 0), ("maximumf", np.max, -9), ("minimumf", np.min, 9)]
        )
        kept = [None if dim in dims else dim for dim in range(3)]
        output = self.empty(pick(x.shape, kept), pick(self.sizes(x), kept), "f32", fill=start)
        array = function(x.array, tuple(dims), keepdims=True, initial=start)
        body = f"%y = arith.{name} %x0, %x1 : f32"
        return self.binary("sub", x, self.generic([x], output, [range(3), kept], body, array, dims))

    def pad(self, x, low, high):
        zero = self.scalar(f"arith.constant 0.0 : {x.element}")
        indices = join(f"%i{dim}: index" for dim in range(len(low)))
        op = (
            f"tensor.pad {x.name} low{low} high{high} "
            f"{{ ^bb0({indices}): tensor.yield {zero} : {x.element} }} : {x.type} to TYPE"
        )
        array = np.pad(x.array, list(zip(low, high, strict=True)))
        return self.tensor(op, array, x.element, x.dynamic)

    def count_steps(self, size, stride):
        if isinstance(size, int):
            return -(-size // stride)
        steps = self.scalar(f"arith.ceildivsi {self.to_word(size)}, {self.to_word(stride)} : i64")
        return self.to_index(steps)

    def convolve(self, x):
        """A convolution along the dimensions between the batch and the channels."""
        rank = len(x.shape) - 2
        taps, strides, dilations = (self.random.choices([1, 2, 3], k=rank) for _ in range(3))
        spans = [(tap - 1) * dilation + 1 for tap, dilation in zip(taps, dilations, strict=True)]
        low = [self.random.randrange(span) for span in spans]
        sizes = [self.size(x, 0), *map(self.count_steps, self.sizes(x)[1:-1], strides)]
        x = self.pad(x, [0, *low, 0], [0, *(np.array(spans) - 1 - low).tolist(), 0])
        width = self.width()
        filters = self.draw((*taps, x.shape[-1], width))
        windows = sliding_window_view(x.array.astype(np.float32), spans, range(1, rank + 1))
        steps = [slice(None, None, step) for step in (1, *strides, 1, *dilations)]
        array = np.tensordot(np.moveaxis(windows[tuple(steps)], rank + 1, -1), filters, rank + 1)

        name, order = ["1d_nwc_wcf", "2d_nhwc_hwcf"][rank - 1], list(range(rank + 2))
        if self.chance(0.5):
            name, order = ["1d_ncw_fcw", "2d_nchw_fchw"][rank - 1], [0, rank + 1, *order[1:-1]]
            x, filters = self.transpose(x, *order), filters.transpose(-1, -2, *range(rank))
        weight, array = self.weight(filters, x.element), array.transpose(order)
        zeros = self.empty(array.shape, pick([*sizes, width], order), "f32", fill=0)
        steps = f"dense<{{}}> : vector<{rank}xi64>"
        op = (
            f"linalg.conv_{name} {{strides = {steps.format(strides)}, "
            f"dilations = {steps.format(dilations)}}} "
            f"ins{operands(x, weight)} outs{operands(zeros)} -> TYPE"
        )
        y = self.tensor(op, array, "f32", zeros.dynamic)
        return y if order == sorted(order) else self.transpose(y, *np.argsort(order).tolist())

    def convolve_image(self, x):
        """The width becomes an image's columns and its channels, of which there may be few."""
        parts = self.random.choice([(2, x.shape[2] // 2), (8, x.shape[2] // 8)])
        return self.merge(self.convolve(self.split(x, 2, parts, parts)), 1)

    def rotate(self, x):
        """Swaps the halves of each row, as a rotary embedding does."""
        half, halves = x.shape[2] // 2, []
        for start in (half, 0):
            ranges = f"[0, 0, {start}] [{join(self.sizes(x)[:2])}, {half}] [1, 1, 1]"
            op = f"tensor.extract_slice {x.name}{ranges} : {x.type} to TYPE"
            halves.append(self.tensor(op, x.array[..., start : start + half], x.element, x.dynamic))
        names, types = join(each.name for each in halves), join(each.type for each in halves)
        op = f"tensor.concat dim(2) {names} : ({types}) -> TYPE"
        swapped = self.tensor(op, np.roll(x.array, half, 2), x.element, x.dynamic)
        return self.binary("sub", x, swapped)


def get_groups(rank, dim):
    """Of a reshape in which `dim` of the smaller rank stands for two."""
    return [[d] if d < dim else [d, d + 1] if d == dim else [d + 1] for d in range(rank)]
