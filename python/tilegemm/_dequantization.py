"""The prologue that turns a packed weight's codes into what is multiplied.

It computes in f32 and rounds once, exactly as `PackedWeight.dequantize` does. The compiler takes
pairs of 16-bit floats instead wherever they give the same bits.
"""

from ._product import Product

# In the order of the gemm's inputs.
PROLOGUE_INPUTS = ("scales", "zeros", "multiplier", "divisor")


def _write_integer(codes: str, has_zeros: bool) -> list[str]:
    """Codes are unsigned. Without zero points, zero lies in the middle."""
    if not has_zeros:
        zero = [f"%zero = arith.constant {2 ** (int(codes[1:]) - 1)} : i16"]
    elif codes == "i8":
        zero = ["%zero = arith.extui %zeros_element : i8 to i16"]
    else:
        zero = [
            f"%zero_code = arith.trunci %zeros_element : i8 to {codes}",
            f"%zero = arith.extui %zero_code : {codes} to i16",
        ]
    return [
        *zero,
        f"%unsigned = arith.extui %code : {codes} to i16",
        "%whole = arith.subi %unsigned, %zero : i16",
        "%number = arith.sitofp %whole : i16 to f32",
    ]


def write_prologue(product: Product, factor: str) -> str:
    """Empty unless `factor`, which is b or b1, is packed."""
    codes = product.form.codes
    if not codes:
        return ""
    sides = {name: product.sides.get(name + factor[1:]) for name in PROLOGUE_INPUTS}
    types = {name: side.element.signless for name, side in sides.items() if side}
    if codes.startswith("i"):
        lines = _write_integer(codes, "zeros" in types)
    else:
        lines = [f"%number = arith.extf %code : {codes} to f32"]

    scale, scale_type = "%scales_element", types["scales"]
    if scale_type == "i8":
        lines.append(f"%power = arith.bitcast {scale} : i8 to f8E8M0FNU")
        scale, scale_type = "%power", "f8E8M0FNU"
    if scale_type != "f32":
        lines.append(f"%wide_scale = arith.extf {scale} : {scale_type} to f32")
        scale = "%wide_scale"
    for name, op in (("multiplier", "mulf"), ("divisor", "divf")):
        if name in types:
            lines.append(f"%with_{name} = arith.{op} {scale}, %{name}_element : f32")
            scale = f"%with_{name}"

    half = product.a.element.mlir
    arguments = "".join(f", %{name}_element: {type}" for name, type in types.items())
    body = "\n    ".join(lines)
    return f""" prologue {factor} {{
  ^bb0(%code: {codes}{arguments}):
    {body}
    %exact = arith.mulf %number, {scale} : f32
    %weight = arith.truncf %exact : f32 to {half}
    tilegemm.yield %weight : {half}
  }}"""
