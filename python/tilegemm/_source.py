"""The MLIR of a product. Sizes, offsets and outer strides are dynamic, so many calls share it.

It is a `tilegemm.gemm` and not linalg, so that the config is chosen for the very product that is
compiled.
"""

from ._dequantization import write_prologue
from ._product import COLUMN, ROW, Product, find_unit_dim
from ._quantizer import write_quantization, write_quantizer
from ._views import View

# Each takes %x to %y. For f64, the type is replaced.
ACTIVATIONS = {
    "relu": ["%zero = arith.constant 0.0 : f32", "%y = arith.maximumf %x, %zero : f32"],
    "gelu": [
        "%half = arith.constant 0.5 : f32",
        "%one = arith.constant 1.0 : f32",
        "%root_half = arith.constant 0.7071067811865476 : f32",
        "%u = arith.mulf %x, %root_half : f32",
        "%erf = math.erf %u : f32",
        "%gate = arith.addf %erf, %one : f32",
        "%half_x = arith.mulf %x, %half : f32",
        "%y = arith.mulf %half_x, %gate : f32",
    ],
    "gelu_tanh": [
        "%half = arith.constant 0.5 : f32",
        "%one = arith.constant 1.0 : f32",
        "%linear = arith.constant 0.7978845608028654 : f32",
        "%cubic = arith.constant 0.035677408136300125 : f32",
        "%square = arith.mulf %x, %x : f32",
        "%slope = math.fma %square, %cubic, %linear : f32",
        "%u = arith.mulf %x, %slope : f32",
        "%tanh = math.tanh %u : f32",
        "%gate = arith.addf %tanh, %one : f32",
        "%half_x = arith.mulf %x, %half : f32",
        "%y = arith.mulf %half_x, %gate : f32",
    ],
    "silu": [
        "%one = arith.constant 1.0 : f32",
        "%minus_x = arith.negf %x : f32",
        "%exp = math.exp %minus_x : f32",
        "%divisor = arith.addf %exp, %one : f32",
        "%y = arith.divf %x, %divisor : f32",
    ],
}

_INTEGER_RELU = ["%zero = arith.constant 0 : i32", "%y = arith.maxsi %x, %zero : i32"]

_LARGEST_FP8 = {"f8E4M3FN": 448.0, "f8E5M2": 57344.0}


def find_chunk_depth(product: Product) -> int | None:
    """How much of K to sum at a time, if an i32 sum could wrap on its way to a float."""
    if not product.a.element.is_integer or product.out.element.is_integer:
        return None
    a, b = (255 if factor.dtype == "uint8" else 128 for factor in (product.a, product.b))
    limit = (2**31 - 1) // (a * b)
    # A power of two keeps the alignment of each chunk.
    return 1 << (limit.bit_length() - 1) if product.a.shape[COLUMN] > limit else None


def list_operands(product: Product) -> dict[str, View | None]:
    """The arguments, and the totals if K is summed in chunks."""
    totals = {"totals": View.packed("int64", product.out.shape)}
    return product.arguments | totals if find_chunk_depth(product) else product.arguments


def _get_float_type(product: Product) -> str:
    """That of numbers, and of the epilogue."""
    return "f64" if product.a.dtype == "float64" else "f32"


def _spell_element(product: Product, matrix: View | None) -> str:
    return matrix.element.signless if matrix else _get_float_type(product)


def _spell_type(product: Product, name: str, matrix: View | None) -> str:
    if matrix is None:
        return _get_float_type(product)
    if len(matrix.shape) == 1:
        # With a dynamic stride, each place's address would take registers in the loop.
        stride = 1 if name == "places" and matrix.strides == (1,) else "?"
        return f"memref<?x{matrix.element.signless}, strided<[{stride}], offset: ?>>"
    is_input = name not in ("a", "b", "b1", "out", "totals", *product.further_outs)
    strides, unit = ["?"] * len(matrix.shape), find_unit_dim(matrix)
    for dim in (ROW, COLUMN):
        # An input is read once along a stride of 0. A last stride left dynamic is taken for 1.
        if dim == (unit or COLUMN) or (is_input and matrix.strides[dim] == 0):
            strides[dim] = str(matrix.strides[dim])
    layout = f"strided<[{', '.join(strides)}], offset: ?>"
    # A prologue needs no mask if it knows where K ends.
    last = matrix.shape[-1] if name == "a" and product.form.codes else "?"
    return f"memref<{'?x' * (len(strides) - 1)}{last}x{matrix.element.signless}, {layout}>"


def _write_epilogue(product: Product, total: str, total_type: str) -> tuple[str, str]:
    """The ops, and their result. An i32 is exact; any other is rounded once, at the end."""
    result_type = product.out.element.signless
    working = "i32" if result_type == "i32" else _get_float_type(product)
    lines = []

    def widen(value: str, element: str) -> str:
        if element == working:
            return value
        op = "sitofp" if element.startswith("i") else "extf"
        lines.append(f"{value}_wide = arith.{op} {value} : {element} to {working}")
        return f"{value}_wide"

    values = [widen(total, total_type), "%sum1"]
    for name, matrix in product.inputs.items():
        if name == "scale_bias":
            continue
        operand = widen(f"%{name}_element", _spell_element(product, matrix))
        if name == "bias" and "scale_bias" in product.inputs:
            lines.append(f"%scaled_bias = arith.mulf {operand}, %scale_bias_element : {working}")
            operand = "%scaled_bias"
        op = ("add" if name.startswith("bias") else "mul") + working[0]
        which = name.endswith("1")
        lines.append(f"%with_{name} = arith.{op} {values[which]}, {operand} : {working}")
        values[which] = f"%with_{name}"
    value = values[0]
    if product.activation:
        steps = ACTIVATIONS[product.activation] if working != "i32" else _INTEGER_RELU
        lines += [step.replace("f32", working).replace("%x", value) for step in steps]
        value = "%y"
    if product.form.is_gated:
        lines.append(f"%gated = arith.mulf {value}, {values[1]} : {working}")
        value = "%gated"
    if largest := _LARGEST_FP8.get(result_type):
        lines += [
            f"%lowest = arith.constant {-largest} : {working}",
            f"%largest = arith.constant {largest} : {working}",
            f"%clamped = math.clampf {value} to [%lowest, %largest] : {working}",
        ]
        value = "%clamped"
    if result_type != working:
        lines.append(f"%rounded = arith.truncf {value} : {working} to {result_type}")
        value = "%rounded"
    return "\n    ".join(lines), value


class _Writer:
    def __init__(self, product: Product) -> None:
        self._product = product
        self._types = {
            name: _spell_type(product, name, matrix)
            for name, matrix in list_operands(product).items()
        }

    def _use(self, *names: str) -> str:
        values = ", ".join(f"%{name}" for name in names)
        return f"{values} : {', '.join(self._types[name] for name in names)}"

    def _start_gemm(self, a: str, b: str, totals: tuple[str, ...] = ()) -> str:
        """Up to the first op of the epilogue. It reads `totals` as well as writing them."""
        product = self._product
        inputs = {name: _spell_element(product, matrix) for name, matrix in product.inputs.items()}
        inputs |= dict.fromkeys(totals, "i64")
        factors = {"a": product.a, "b": product.b}
        signs = [f"unsigned_{name}" for name in factors if factors[name].dtype == "uint8"]
        # The request has checked sizes and overlap, so no time goes into compiling those checks.
        attributes = ", ".join(["tilegemm.checked", *signs, *self._list_attributes()])
        seconds = ["b1"] if product.form.is_gated else []
        names = [*(name for name in product.sides if name != "b1"), *inputs]
        ins = f"ins({self._use(*names)}) " if names else ""
        sums = ", ".join(f"%sum{name[1:]}: {self._sum_type}" for name in ("b", *seconds))
        elements = "".join(f", %{name}_element: {type}" for name, type in inputs.items())
        prologues = "".join(write_prologue(product, name) for name in ("b", *seconds))
        outs = self._use("out", *product.further_outs, *totals)
        return f"""tilegemm.gemm {self._use(a, b, *seconds)}
      {ins}outs({outs}) attributes {{{attributes}}}{prologues}\
{" epilogue" if prologues else ""} {{
  ^bb0({sums}{elements}):"""

    def _list_attributes(self) -> list[str]:
        form = self._product.form
        wanted = {
            "packed": form.codes,
            f"group_size = {form.group}": form.group,
            "sparse": form.is_sparse,
            f"scale_blocks = array<i64: {str(form.blocks)[1:-1]}>": form.blocks,
            "picks_rows": "places" in self._product.sides,
            f'ragged = "{form.ragged}"': form.ragged,
        }
        return [attribute for attribute, value in wanted.items() if value]

    @property
    def _sum_type(self) -> str:
        return "i32" if self._product.a.element.is_integer else _get_float_type(self._product)

    def _write_gemm(self) -> str:
        if self._product.steps:
            return f"{self._start_gemm('a', 'b')}\n    {self._product.steps}\n  }}"
        epilogue, result = _write_epilogue(self._product, "%sum", self._sum_type)
        return f"""{self._start_gemm("a", "b")}
    {epilogue}
    tilegemm.yield {result} : {self._product.out.element.signless}
  }}"""

    def _write_chunks(self, depth: int) -> str:
        """Each chunk adds to totals of 64 bits, and the last one's results are those that stay."""
        rank, types = len(self._product.out.shape), self._types
        types |= {"a_chunk": types["a"], "b_chunk": types["b"]}
        types["totals"] = f"memref<{'?x' * rank}i64>"
        sizes = [f"%size{dim}" for dim in range(rank)]
        dims = "\n  ".join(
            f"%c{dim} = arith.constant {dim} : index\n"
            f"  {size} = memref.dim %out, %c{dim} : {types['out']}"
            for dim, size in enumerate(sizes)
        )

        def slice_k(name: str, dim: int) -> str:
            offsets, extents = ["0"] * rank, list(sizes)
            offsets[dim], extents[dim] = "%first", "%depth"
            return (
                f"%{name}_chunk = memref.subview %{name}[{', '.join(offsets)}] "
                f"[{', '.join(extents)}] {[1] * rank} : {types[name]} to {types[name]}"
            )

        return f"""{dims}
  %k = memref.dim %a, %c{rank - 1} : {types["a"]}
  %step = arith.constant {depth} : index
  %nothing = arith.constant 0 : i64
  %totals = memref.alloc({", ".join(sizes)}) : {types["totals"]}
  linalg.fill ins(%nothing : i64) outs({self._use("totals")})
  scf.for %first = %c0 to %k step %step {{
  %rest = arith.subi %k, %first : index
  %depth = arith.minsi %rest, %step : index
  {slice_k("a", COLUMN)}
  {slice_k("b", ROW)}
  {self._write_chunk("a_chunk", "b_chunk")}
  }}"""

    def _write_chunk(self, a: str, b: str) -> str:
        epilogue, result = _write_epilogue(self._product, "%total", "i64")
        return f"""{self._start_gemm(a, b, ("totals",))}
    %part = arith.extsi %sum : i32 to i64
    %total = arith.addi %totals_element, %part : i64
    {epilogue}
    tilegemm.yield {result}, %total : {self._product.out.element.signless}, i64
  }}"""

    def write(self, is_whole_call: bool) -> str:
        product, kernels = self._product, ""
        depth, names = find_chunk_depth(product), product.arguments
        parameters = {name: f"%{name}: {type}" for name, type in self._types.items()}
        if is_whole_call and (x := product.unquantized):
            names, x_type = product.given, _spell_type(product, "a", x)
            parameters["a"] = f"%x: {x_type}"
            kernels = write_quantizer(x, x_type, self._types)
            body = write_quantization(x_type, self._types) + self._write_gemm()
        elif not depth:
            body = self._write_gemm()
        elif is_whole_call:
            body = self._write_chunks(depth)
        else:
            body, names = self._write_chunk("a", "b"), list_operands(product)
        arguments = ", ".join(parameters[name] for name in names)
        return f"{kernels}func.func @matmul({arguments}) {{\n  {body}\n  return\n}}\n"


def write_source(product: Product) -> str:
    return _Writer(product).write(is_whole_call=True)


def write_source_to_select_by(product: Product) -> str:
    """The same gemm alone, on all of K and on `list_operands` as arguments."""
    return _Writer(product).write(is_whole_call=False)
