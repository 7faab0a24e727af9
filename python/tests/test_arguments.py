"""A compiled function sees the values that its caller means, and changes only what it writes."""

from contextlib import nullcontext

import ml_dtypes
import numpy as np
import pytest

import tilegemm

FILL_ROW = """!row = memref<1x8xbf16, strided<[8, 1]>>
func.func @f(%c: memref<4x8xbf16>, %value: bf16) {
  %row = memref.subview %c[0, 0] [1, 8] [1, 1] : memref<4x8xbf16> to !row
  linalg.fill ins(%value : bf16) outs(%row : !row)
  return
}"""
TWO_SUMS = """!m = memref<2xTYPE>
func.func @f(%a: !m, %c: !m, %d: !m) {
  linalg.add ins(%a, %c : !m, !m) outs(%c : !m)
  linalg.add ins(%a, %d : !m, !m) outs(%d : !m)
  return
}"""
WIDEN = """func.func @f(%x: tensor<2xi8>, %s: i8) -> tensor<2xi32> {
  %wide = arith.EXTEND %x : tensor<2xi8> to tensor<2xi32>
  %t = arith.EXTEND %s : i8 to i32
  %splat = tensor.splat %t : tensor<2xi32>
  %y = arith.addi %wide, %splat : tensor<2xi32>
  return %y : tensor<2xi32>
}"""


@pytest.mark.parametrize(
    "disguise",
    [lambda x: x, np.asfortranarray, lambda x: x[::-1]],
    ids=["packed", "transposed", "reversed"],
)
def test_float32_for_bfloat16_changes_just_where_it_is_written(disguise):
    kernel = tilegemm.compile(FILL_ROW)
    # The second is what the old value rounds to.
    for value in (2, 1):
        c = disguise(np.full((4, 8), 1.001, np.float32))
        c.view(np.uint32)[3, 3] = 0x7FA00001
        expected = c.copy()
        expected[0] = value
        kernel(c, value)
        np.testing.assert_array_equal(c.view(np.uint32), expected.view(np.uint32))


@pytest.mark.parametrize("element", ["bf16", "f32"])
def test_written_arguments_must_lie_apart_even_if_they_are_copied(element):
    kernel, x = tilegemm.compile(TWO_SUMS.replace("TYPE", element)), np.ones(6, np.float32)
    for c, d in ((x[2:4], x[2:4]), (x[3:1:-1], x[2::-2]), (x[4:], x[4:2:-1])):
        with pytest.raises(ValueError, match="argument 1, which may overlap argument 2"):
            kernel(np.ones(2, np.float32), c, d)
    kernel(x[:2], x[3:1:-1], x[:3:-1])
    np.testing.assert_array_equal(x, [1, 1, 2, 2, 2, 2])


@pytest.mark.parametrize(
    ("extend", "right", "wrong", "value", "other"),
    [("extsi", "int8", "uint8", -56, 200), ("extui", "uint8", "int8", 200, -56)],
)
def test_integers_have_the_sign_that_the_function_reads(extend, right, wrong, value, other):
    kernel, x = tilegemm.compile(WIDEN.replace("EXTEND", extend)), np.full(2, value, right)
    assert (kernel(x, value) == 2 * value).all()
    with pytest.raises(TypeError, match=f"0 is {wrong}, but the function reads it as {right}"):
        kernel(x.view(wrong), 0)
    with pytest.raises(ValueError, match=f"argument 1 is {other}, but the function reads it as"):
        kernel(x, other)


@pytest.mark.parametrize(
    ("op", "refused"),
    [
        ("maxsi", "uint8"),
        ("divsi", "uint8"),
        ("cmpi sgt,", "uint8"),
        ("minui", "int8"),
        ("cmpi ult,", None),
        ("shrui", None),
    ],
)
def test_ops_that_do_not_widen_have_a_sign_too(op, refused):
    kernel = tilegemm.compile(f"""!t = tensor<2xi8>
    func.func @f(%x: !t) -> tensor<2x{"i1" if "cmpi" in op else "i8"}> {{
      %two = arith.constant dense<2> : !t
      %y = arith.{op} %x, %two : !t
      return %y : tensor<2x{"i1" if "cmpi" in op else "i8"}>
    }}""")
    for dtype in ("int8", "uint8"):
        with pytest.raises(TypeError, match="reads it as") if dtype == refused else nullcontext():
            kernel(np.ones(2, dtype))


def test_number_for_e4m3_is_clamped():
    kernel = tilegemm.compile("""func.func @f(%out: memref<f8E4M3FN>, %x: f8E4M3FN) {
      linalg.fill ins(%x : f8E4M3FN) outs(%out : memref<f8E4M3FN>)
      return
    }""")
    out = np.zeros((), ml_dtypes.float8_e4m3fn)
    for given, expected in ((1000, 448), (-np.inf, -448), (np.nan, np.nan), (17, 16)):
        kernel(out, given)
        np.testing.assert_equal(float(out), expected)


def test_gradient_is_never_dropped_and_parameters_can_be_written_without_one():
    torch = pytest.importorskip("torch")
    forward_ad = torch.autograd.forward_ad
    kernel = tilegemm.compile(TWO_SUMS.replace("TYPE", "f32"))
    a, c, d = torch.ones(2), torch.nn.Parameter(torch.ones(2)), torch.ones(2)
    with tilegemm.Simulator():
        with torch.no_grad():
            kernel(a, c, d)
        with pytest.raises(ValueError, match="argument 1 requires a gradient"):
            kernel(a, c, d)
        with forward_ad.dual_level(), pytest.raises(ValueError, match="argument 0 requires a"):
            kernel(forward_ad.make_dual(a, a), c.detach(), d)
    assert c.tolist() == d.tolist() == [2, 2]
