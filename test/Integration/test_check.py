"""tg-run --check passes right programs and fails wrong ones, however deep they are."""

import re

import numpy as np
import pytest
from processes import ROOT, run_tg_run, save_inputs

LAYER = (ROOT / "test/Inputs/layers/decoder.mlir").read_text()


@pytest.fixture
def check(machine, tmp_path):
    """Gives what tg-run says, and leaves the result in result.npy."""

    def run(source, *options, reference=None, inputs=()):
        files = [*save_inputs(tmp_path, inputs), f"--output={tmp_path / 'result.npy'}"]
        if reference:
            (tmp_path / "reference.mlir").write_text(reference)
            files.append(f"--reference={tmp_path / 'reference.mlir'}")
        done = run_tg_run(machine, source, "--check", *options, *files)
        assert done.returncode == (0 if "check: passed" in done.stdout else 1), done.stderr
        return done.stdout + done.stderr

    return run


def write_chain(depth, element="f32", scale=0.25, odd_scale=0.25):
    """The middle product is scaled by `odd_scale`, and the others by `scale`."""
    lines = [
        f"""!x = tensor<8x48x{element}>
        !w = tensor<48x48x{element}>
        func.func @main(%x0: !x, %w: !w) -> !x {{
          %zero = arith.constant dense<0.0> : !x
          %scale = arith.constant dense<{scale}> : !x
          %odd = arith.constant dense<{odd_scale}> : !x"""
    ]
    for i in range(depth):
        lines.append(f"%p{i} = linalg.matmul ins(%x{i}, %w : !x, !w) outs(%zero : !x) -> !x")
        lines.append(f"%x{i + 1} = arith.mulf %p{i}, %{'odd' if i == depth // 2 else 'scale'} : !x")
    return "\n".join([*lines, f"return %x{depth} : !x }}"])


@pytest.mark.parametrize(("element", "slightly_more"), [("f32", 0.25001), ("bf16", 0.252)])
def test_one_wrong_kernel_in_a_long_chain(check, element, slightly_more):
    right = write_chain(16, element)
    assert "check: passed" in check(right)
    for wrong in (slightly_more, -0.25):
        report = check(write_chain(16, element, odd_scale=wrong), reference=right)
        assert re.search(r"reference.mlir:2[34]:.* from launch 9 of 16, is wrong in", report)


def test_overflow_everywhere_is_no_pass(check):
    assert "all of its elements are NaN" in check(write_chain(4, "f16", 100.0, 100.0))


@pytest.mark.parametrize("integers", [[], ["--integers"]])
def test_parts_of_a_split_sum_are_not_taken_for_wrong_results(check, integers):
    source = write_chain(3).replace("48", "256")
    assert "check: passed" in check(source, "--config=split=2 reduce=kernel", *integers)


NUDGED = """
!x = tensor<8x48xf32>
!w = tensor<48x48xf32>
func.func @main(%x: !x, %w: !w) -> !x {
  %zero = arith.constant dense<0.0> : !x
  %tiny = arith.constant dense<1.0e-6> : !x
  %p = linalg.matmul ins(%x, %w : !x, !w) outs(%zero : !x) -> !x
  %nudged = arith.addf %p, %tiny : !x
  %unused = linalg.softmax dimension(1) ins(%nudged : !x) outs(%zero : !x) -> !x
  %y = arith.maximumf %nudged, %unused : !x
  return %y : !x
}"""


def test_buffer_that_fits_two_values(check):
    """The first kernel stores %nudged, which also lies within the range of %p."""
    assert "check: passed" in check(NUDGED)


ON_MEMREFS = """
!m = memref<16x16xf32>
!half = memref<8x16xf32, strided<[16, 1], offset: 128>>
func.func @main(%w: !m, %s: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 12 : index
  %half = memref.subview %s[8, 0] [8, 16] [1, 1] : !m to !half
  scf.for %i = %c0 to %steps step %c1 {
    linalg.matmul ins(%s, %w : !m, !m) outs(%s : !m)
    linalg.matmul ins(%half, %w : !half, !m) outs(%half : !half)
  }
  return
}"""


def test_updates_in_place(check):
    assert "check: passed" in check(ON_MEMREFS)
    assert "is wrong in" in check(ON_MEMREFS.replace("12 :", "11 :"), reference=ON_MEMREFS)


# Ops of one group can stand in for each other.
GROUPS = [
    [f"arith.{name}f" for name in ("add", "sub", "mul", "div", "maximum", "minimum")],
    ["arith.negf", *(f"math.{name}" for name in ("absf", "exp", "exp2", "rsqrt", "sqrt", "tanh"))],
]


def list_swaps(source):
    """For each op, the programs that have another in its place."""
    for group in GROUPS:
        for found in re.finditer("|".join(rf"{re.escape(name)}\b" for name in group), source):
            line = source.count("\n", 0, found.start()) + 1
            yield [
                (f"line {line}: {name}", source[: found.start()] + name + source[found.end() :])
                for name in group
                if name != found[0]
            ]


def draw_inputs(source):
    """Weights are scaled as in a trained model, so that sums stay near 1."""
    random = np.random.default_rng(0)
    signature = re.search(r"@main\((.*?)\) ->", source)[1]
    shapes = [tuple(map(int, s.split("x"))) for s in re.findall(r"<([\dx]+)xbf16>", signature)]
    scales = [shape[1] ** -0.5 if len(shape) == 2 else 1 for shape in shapes]
    return [random.normal(0, *each).astype(np.float32) for each in zip(scales, shapes, strict=True)]


@pytest.mark.parametrize("part", range(2))
def test_layer_with_one_op_swapped(check, sweep_seed, tmp_path, part):
    """The seed chooses which of the swaps run. Those from 0 to 11 cover all."""
    inputs = draw_inputs(LAYER)
    assert "check: passed; all" in check(LAYER, inputs=inputs)
    right = np.load(tmp_path / "result.npy")
    changes = 0
    for index, swaps in list(enumerate(list_swaps(LAYER)))[part + sweep_seed % 2 * 2 :: 4]:
        name, source = swaps[(index + sweep_seed // 2) % len(swaps)]
        report = check(source, reference=LAYER, inputs=inputs)
        if not np.array_equal(np.load(tmp_path / "result.npy"), right):
            changes += 1
            assert "is wrong in" in report, f"{name}\n{report}"
    assert changes > 4
