"""With fast functions, a result is at most 1 ulp further from the true value than without."""

import math
import re

import ml_dtypes
import numpy as np
import pytest
from activations import GATED, erfc, gelu_gate, sigmoid, tanh_gate
from harness import BF16, F16, F32, assert_same_bits, list_every, spell_element

import tilegemm

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SMALL = "mma=mma_sync tile=32x16x16 warps=2x2 epilogue=direct"

CONSTANTS = {"one": 1.0, "half": 0.5, "three": 3.0, "root_two": math.sqrt(2)}
CONSTANTS |= {"linear": math.sqrt(2 / math.pi), "cubic": 0.044715}
SIGMOID = "%n = arith.negf %x; %e = math.exp %n; %d = arith.addf %e, %one"
GELU = """%u = arith.divf %x, %root_two; %e = math.erf %u; %s = arith.addf %e, %one;
    %g = arith.mulf %s, %half; %a = arith.mulf %x, %g"""
CUBIC = """%c = math.powf %x, %three; %m = arith.mulf %c, %cubic; %p = arith.addf %x, %m;
    %u = arith.mulf %p, %linear; %t = math.tanh %u; %s = arith.addf %t, %one;
    %h = arith.mulf %x, %half; %a = arith.mulf %h, %s; %y = arith.mulf %a, %up"""
TANH = "%t = math.tanh %x"
# The ops from %x and %up to %y, and the true value.
FAST = {
    "sigmoid": (f"{SIGMOID}; %y = arith.divf %one, %d", lambda x, _: sigmoid(x)),
    "1 + tanh": (f"{TANH}; %y = arith.addf %one, %t", lambda x, _: 2 * sigmoid(2 * x)),
    "1 - tanh": (f"{TANH}; %y = arith.subf %one, %t", lambda x, _: 2 * sigmoid(-2 * x)),
    "1 + erf": ("%e = math.erf %x; %y = arith.addf %e, %one", lambda x, _: erfc(-x)),
    "1 - erf": ("%e = math.erf %x; %y = arith.subf %one, %e", lambda x, _: erfc(x)),
    "swiglu": (
        f"{SIGMOID}; %s = arith.divf %x, %d; %y = arith.mulf %s, %up",
        lambda x, up: x * sigmoid(x) * up,
    ),
    "geglu": (f"{GELU}; %y = arith.mulf %a, %up", lambda x, up: x * gelu_gate(x) * up),
    "geglu with tanh": (CUBIC, lambda x, up: x * tanh_gate(x) * up),
    "tanh": ("%y = math.tanh %x", lambda x, _: np.tanh(x)),
}
# These would magnify an error.
EXACT = {
    "1 - tanh^2": f"{TANH}; %q = arith.mulf %t, %t; %y = arith.subf %one, %q",
    "x - tanh": f"{TANH}; %y = arith.subf %x, %t",
    "exp - 1": "%e = math.exp %x; %y = arith.subf %e, %one",
    "sigmoid - 1/2": f"{SIGMOID}; %s = arith.divf %one, %d; %y = arith.subf %s, %half",
    "gelu - x": f"{GELU}; %y = arith.subf %a, %x",
}


def run_epilogues(machine, formulas, working, x, up, config):
    """Each formula gives one result. The product is of zeros, and is not used."""
    type, body = spell_element(x.dtype), ""
    for name, value in CONSTANTS.items():
        body += f"%{name} = arith.constant {value} : {working}\n"
    if working != type:
        body += f"%x = arith.extf %narrow : {type} to f32\n"
    for index, formula in enumerate(formulas):
        ops = "".join(f"{op} : {working}\n" for op in formula.split(";"))
        body += re.sub(r"%(?!x\b)\w\b", rf"\g<0>{index}", ops)
        if working != type:
            body += f"%result{index} = arith.truncf %y{index} : f32 to {type}\n"

    def repeat(text):
        return ", ".join(text.replace("#", str(index)) for index in range(len(formulas)))

    source = f"""
        !a = memref<256x16xf16>
        !b = memref<16x256xf16>
        !t = memref<256x256x{type}>
        !up = memref<256x256xf32>
        func.func @main(%a: !a, %b: !b, %xs: !t, %ups: !up, {repeat("%out#: !t")}) {{
          tilegemm.gemm %a, %b : !a, !b ins(%xs, %ups : !t, !up)
              outs({repeat("%out#")} : {repeat("!t")}) {{
          ^bb0(%sum: f32, %{"x" if working == type else "narrow"}: {type}, %up: f32):
            {body}
            tilegemm.yield {repeat("%y#" if working == type else "%result#")} : {repeat(type)}
          }}
          return
        }}"""
    kernel = tilegemm.compile(source, config=f"{SMALL} {config}")
    results = [np.zeros_like(x) for _ in formulas]
    machine.call(kernel, np.zeros((256, 16), F16), np.zeros((16, 256), F16), x, up, *results)
    return results


def assert_within_bound(name, x, fast, exact, true):
    info = ml_dtypes.finfo(fast.dtype)
    # Where the exact ops cancel, their own error can hide an overflow.
    overflows = np.isfinite(true) & np.isinf(fast) & (fast == true.astype(fast.dtype))
    x, fast, exact = (each.astype(float) for each in (x, fast, exact))
    ulp = np.exp2(np.floor(np.log2(np.maximum(abs(true), float(info.smallest_normal)))))
    ulp *= float(info.eps)
    is_same = (fast == exact) | (np.isnan(fast) & np.isnan(exact))
    is_close = np.isfinite(exact) & (abs(fast - true) <= abs(exact - true) + ulp)
    wrong = ~(is_same | is_close | overflows)
    assert not wrong.any(), f"{name} of {x[wrong]} is {fast[wrong]}, and {exact[wrong]} if exact"


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
@pytest.mark.parametrize("activation", GATED)
def test_activation_of_every_16_bit_number(machine, activation, dtype):
    """The product is zero, so the bias is the function's argument."""
    x = list_every(dtype).reshape(256, 256)
    a, b = np.zeros((256, 16), dtype), np.zeros((16, 256), dtype)
    fast, exact = (
        machine.call(tilegemm.matmul, a, b, bias=x, activation=activation, config=config)
        for config in (SMALL, f"{SMALL} fast_math=off")
    )
    assert_within_bound(activation, x, fast, exact, GATED[activation](x.astype(float)))


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_formulas_of_every_16_bit_number(machine, dtype):
    x = list_every(dtype).reshape(256, 256)
    # The factors lift tails into range. Infinity tells a tiny number from zero.
    up = np.exp2(np.random.default_rng(0).uniform(-4, 40, x.shape)).astype(F32)
    up[:, ::3] = np.inf
    # Just where libdevice's erf reaches -1 depends on its own error.
    up[abs(gelu_gate(x.astype(float)) * 2**26 - 1) < 0.05] = 1
    formulas = [text for text, _ in FAST.values()]
    fast, exact = (
        run_epilogues(machine, formulas, "f32", x, up, f"fast_math={setting}")
        for setting in ("on", "off")
    )
    for index, (name, (_, function)) in enumerate(FAST.items()):
        true = function(x.astype(float), up.astype(float))
        assert_within_bound(name, x, fast[index], exact[index], true)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
@pytest.mark.parametrize("in_f32", [True, False], ids=["f32", "16 bits"])
def test_what_a_sum_or_a_rounding_follows_keeps_its_bits(machine, dtype, in_f32):
    x = list_every(dtype).reshape(256, 256)
    narrow = ["%y = arith.divf %one, %x", FAST["sigmoid"][0], FAST["1 + erf"][0]]
    formulas, working = (EXACT.values(), "f32") if in_f32 else (narrow, spell_element(dtype))
    fast, exact = (
        run_epilogues(machine, formulas, working, x, np.ones(x.shape, F32), f"fast_math={setting}")
        for setting in ("on", "off")
    )
    for formula, result, expected in zip(formulas, fast, exact, strict=True):
        assert_same_bits(result, expected, formula)
