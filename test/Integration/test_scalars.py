"""Every op of arith and math, in every type, on special and random values."""

import re
from itertools import chain

import numpy as np
import pytest
from harness import assert_same_bits
from scalar_ops import (
    COUNT,
    FLOATS,
    get_width,
    list_conversion_cases,
    list_exact_cases,
    list_function_cases,
    list_integer_cases,
)

import tilegemm

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Three operands, each of two words.
WORDS = 6


def write_case(case, suffix=""):
    """Takes %word0, %word1 and so on to %bits."""
    lines = ["%c64 = arith.constant 64 : i128"]

    def cast(name, op, value, source, target):
        if source == target:
            return value
        lines.append(f"%{name} = arith.{op} {value} : {source} to {target}")
        return f"%{name}"

    text = case.text
    for index, (type, _) in enumerate(case.operands):
        name, integer = "abc"[index], f"i{get_width(type)}"
        # Through a bitcast, an argument may have either sign.
        for part in (0, 1)[: 1 + (type == "i128")]:
            lines.append(f"%{name}{part} = arith.bitcast %word{2 * index + part} : i64 to i64")
        value = f"%{name}0"
        if type == "i128":
            low = cast(f"{name}_low", "extui", value, "i64", type)
            high = cast(f"{name}_high", "extui", f"%{name}1", "i64", type)
            lines.append(f"%{name}_up = arith.shli {high}, %c64 : i128")
            lines.append(f"%{name} = arith.ori {low}, %{name}_up : i128")
            continue
        value = cast(f"{name}_bits", "trunci", value, "i64", integer)
        value = cast(name, "bitcast" if type in FLOATS else "index_cast", value, integer, type)
        text = re.sub(rf"%{name}\b", value, text)
    lines.append(text)

    type, integer = case.result, f"i{get_width(case.result)}"
    value = cast("y_bits", "bitcast" if type in FLOATS else "index_cast", "%y", type, integer)
    value = cast("y_wide", "extui", value, integer, "i128")
    lines += [
        f"%y_high = arith.shrui {value}, %c64 : i128",
        f"%folded = arith.xori {value}, %y_high : i128",
        "%bits = arith.trunci %folded : i128 to i64",
    ]
    return re.sub(r"%(?!word)\w+", rf"\g<0>{suffix}", "\n".join(lines)) + "\n"


def write_choice(count, index, type):
    """Takes the one of %bits_0, %bits_1 and so on that `index` names to %result{count}."""
    return "%result0 = arith.constant 0 : i64" + "".join(
        f"""
        %row{row} = arith.constant {row} : {type}
        %is_row{row} = arith.cmpi eq, {index}, %row{row} : {type}
        %result{row + 1} = arith.select %is_row{row}, %bits_{row}, %result{row} : i64"""
        for row in range(count)
    )


def write_plain(cases):
    """Row i of each array belongs to case i."""
    branches = "\n".join(
        f"case {index} {{\n{write_case(case)}\nscf.yield %bits : i64\n}}"
        for index, case in enumerate(cases)
    )
    maps = [f"affine_map<(i, j) -> ({word}, i, j)>" for word in range(WORDS)]
    return f"""
        !words = memref<{WORDS}x{len(cases)}x{COUNT}xi64>
        !out = memref<{len(cases)}x{COUNT}xi64>
        func.func @main(%words: !words, %out: !out) {{
          linalg.generic {{indexing_maps = [{", ".join(maps)}, affine_map<(i, j) -> (i, j)>],
                          iterator_types = ["parallel", "parallel"]}}
              ins({", ".join(["%words"] * WORDS)} : {", ".join(["!words"] * WORDS)})
              outs(%out : !out) {{
          ^bb0({"".join(f"%word{word}: i64, " for word in range(WORDS))}%old: i64):
            %row = linalg.index 0 : index
            %result = scf.index_switch %row -> i64
            {branches}
            default {{ scf.yield %old : i64 }}
            linalg.yield %result : i64
          }}
          return
        }}"""


def pack(cases):
    words = np.zeros((WORDS, len(cases), COUNT), np.uint64)
    for row, case in enumerate(cases):
        for index, (_, bits) in enumerate(case.operands):
            words[2 * index, row] = [x % 2**64 for x in bits]
            words[2 * index + 1, row] = [x >> 64 for x in bits]
    return words.view(np.int64)


def check(cases, out, tested=True):
    failures = []
    for case, bits in zip(cases, out.view(np.uint64), strict=True):
        if len(wrong := np.flatnonzero(~case.accepts(bits) & tested)):
            operands = ", ".join(hex(each[wrong[0]]) for _, each in case.operands)
            failures.append(f"{case.text}: {len(wrong)} wrong; {operands} gave {bits[wrong[0]]:#x}")
    assert not failures, "\n".join(failures)


def check_plain(machine, cases, arch="sm_90a"):
    machine.target(arch)
    cases = list(cases)
    out = np.zeros((len(cases), COUNT), np.int64)
    machine.call(tilegemm.compile(write_plain(cases), arch=arch), pack(cases), out)
    check(cases, out)


@pytest.mark.parametrize("type", ["i1", "i4", "i8", "i16", "i32", "i48", "i64", "i128", "index"])
def test_integer_ops(machine, type):
    check_plain(machine, list_integer_cases(type))


# sm_75 has no instruction for bf16, and sm_80 has few, and none for 8 bits.
@pytest.mark.parametrize(
    ("type", "arch"),
    [
        *((type, "sm_90a") for type in FLOATS),
        *((type, "sm_75") for type in ("f32", "f16", "bf16")),
        *((type, "sm_80") for type in ("bf16", "f8E4M3FN", "f8E5M2")),
    ],
)
def test_float_ops(machine, type, arch):
    check_plain(machine, chain(list_exact_cases(type), list_conversion_cases(type)), arch)


# Other types take the way of f8E4M3FN, with the conversions that are tested above.
@pytest.mark.parametrize("type", ["f64", "f32", "f16", "bf16", "f8E4M3FN"])
def test_functions(machine, type):
    check_plain(machine, list_function_cases(type))


def pick_expanded_cases():
    """One of each kind that is more than an instruction or a call."""
    cases = [*list_integer_cases("i4"), *list_conversion_cases("f4E2M1FN")]
    for kind in (list_exact_cases, list_conversion_cases, list_function_cases):
        cases += kind("bf16")
    kinds = ("ipowi", "floordivsi", "scaling_extf", "scaling_truncf", "clampf", "fma", "sqrt")
    kinds += ("isnormal", "upward : f32 to bf16", "i32 to bf16", "bf16 to i1", "fpowi %a, %b")
    return [next(case for case in cases if kind in case.text) for kind in kinds]


def test_ops_in_an_epilogue(machine):
    cases = pick_expanded_cases()
    source = f"""
        !a = memref<{len(cases)}x1xi8>
        !b = memref<1x{COUNT}xi8>
        !t = memref<{len(cases)}x{COUNT}xi64>
        func.func @main(%a: !a, %b: !b, %x: !t, %y: !t, %z: !t, %out: !t) {{
          tilegemm.gemm %a, %b : !a, !b ins(%x, %y, %z : !t, !t, !t) outs(%out : !t) {{
          ^bb0(%sum: i32, %word0: i64, %word2: i64, %word4: i64):
            {"".join(write_case(case, f"_{row}") for row, case in enumerate(cases))}
            {write_choice(len(cases), "%sum", "i32")}
            tilegemm.yield %result{len(cases)} : i64
          }}
          return
        }}"""
    # Each sum is the number of its row.
    a, b = np.arange(len(cases), dtype=np.int8)[:, None], np.ones((1, COUNT), np.int8)
    out = np.zeros((len(cases), COUNT), np.int64)
    kernel = tilegemm.compile(source, config="mma=mma_sync tile=16x8x32 warps=1x1")
    machine.call(kernel, a, b, *pack(cases)[::2], out)
    check(cases, out)


@pytest.mark.parametrize("type", ["i4", "i128", "f64", "f32", "f16", "bf16", "f8E4M3FN"])
def test_ops_on_the_host(sim, type):
    """Each call takes one column of operands as scalars, and a kernel stores their results."""
    kinds = (list_exact_cases, list_conversion_cases, list_function_cases)
    cases = [
        case for kind in (kinds if type in FLOATS else [list_integer_cases]) for case in kind(type)
    ]
    words = pack(cases)
    arguments, body = [], ""
    for row, case in enumerate(cases):
        used = [(word, row) for word in range(2 * len(case.operands))]
        body += write_case(case, f"_{row}").replace("%word", f"%word_{row}_")
        arguments += used
    kernel = tilegemm.compile(f"""
        !out = memref<{len(cases)}xi64>
        func.func @main(%out: !out, {", ".join(f"%word_{row}_{i}: i64" for i, row in arguments)}) {{
          {body}
          linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
              outs(%out : !out) {{
          ^bb0(%old: i64):
            %index = linalg.index 0 : index
            {write_choice(len(cases), "%index", "index")}
            linalg.yield %result{len(cases)} : i64
          }}
          return
        }}""")
    out, tested = np.zeros((COUNT, len(cases)), np.int64), np.arange(COUNT) % 7 == 0
    for column in np.flatnonzero(tested):
        sim.call(kernel, out[column], *(int(words[i, row, column]) for i, row in arguments))
    check(cases, out.T, tested)


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_division_by_a_count_is_rounded_correctly(machine, type):
    real, word = (np.float32, np.uint32) if type == "f32" else (np.float64, np.uint64)
    counts = [3, 6, 10, 49, 768, 5120, 50257, 2**20 - 2]
    info, random = np.finfo(real), np.random.default_rng(0)
    # Subnormal quotients, on ties and beside them, and then any bits.
    near = np.outer(counts, [0.5, 1.5, 2.5, 7.5]).astype(int)[..., None] + [-1, 0, 1]
    low = random.integers(0, 2 ** (info.nmant + 5), 2000, word)
    drawn = random.integers(0, np.iinfo(word).max, 4000, word)
    x = np.concatenate([near.ravel().astype(word), low, drawn]).view(real)
    x = np.concatenate([x, np.array([0, np.inf, info.max, info.tiny], real)])
    x = np.concatenate([x, -x])
    array = f"tensor<{len(x)}x{type}>"
    quotients = "".join(
        f"""%n{n} = arith.constant dense<{n}.0> : {array}
            %y{n} = arith.divf %x, %n{n} : {array}\n"""
        for n in counts
    )
    types = ", ".join([array] * len(counts))
    kernel = tilegemm.compile(f"""func.func @f(%x: {array}) -> ({types}) {{
        {quotients} return {", ".join(f"%y{n}" for n in counts)} : {types}
    }}""")
    assert "div.rn" not in kernel.ptx
    is_number = ~np.isnan(x)
    for count, result in zip(counts, machine.call(kernel, x), strict=True):
        assert np.array_equal(np.isnan(result), ~is_number)
        assert_same_bits(result[is_number], x[is_number] / real(count))
