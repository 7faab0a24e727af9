"""How much workspace an entry asks for, and that reusing it changes no result."""

import random

import numpy as np
import pytest
from harness import measure_workspace

import tilegemm

STATE_BYTES = 1024
X = np.arange(256, dtype=np.int32).reshape(16, 16)


def test_loop_needs_two_states_however_long(machine):
    kernel = tilegemm.compile("""!t = tensor<16x16xf32>
    func.func @f(%x: !t, %w: !t, %steps: index) -> !t {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant dense<0.0> : !t
      %r = scf.for %i = %c0 to %steps step %c1 iter_args(%h = %x) -> !t {
        %p = linalg.matmul ins(%h, %w : !t, !t) outs(%zero : !t) -> !t
        %n = arith.negf %p : !t
        scf.yield %n : !t
      }
      return %r : !t
    }""")
    x, shift = X.astype(np.float32), np.roll(np.eye(16, dtype=np.float32), 1, 1)
    assert measure_workspace(kernel, x, shift, 1000) <= 2 * STATE_BYTES
    for steps in (0, 1, 5):
        expected = np.roll(x, steps, 1) * (-1) ** steps
        np.testing.assert_array_equal(machine.call(kernel, x, shift, steps), expected)


def test_sizes_that_are_computed_anew_share_places(machine):
    layer = """
      %m{i} = tensor.dim %x{i}, %c0 : !t
      %n{i} = tensor.dim %x{i}, %c1 : !t
      %all{i} = arith.muli %m{i}, %n{i} : index
      %rows{i} = arith.divsi %all{i}, %n{i} : index
      %e{i} = tensor.empty(%n{i}, %rows{i}) : !t
      %shape{i} = tensor.from_elements %rows{i}, %n{i} : tensor<2xindex>
      %y{i} = tensor.reshape %x{i}(%shape{i}) : (!t, tensor<2xindex>) -> !t
      %x{j} = linalg.transpose ins(%y{i} : !t) outs(%e{i} : !t) permutation = [1, 0]"""
    kernel = tilegemm.compile(f"""!t = tensor<?x?xi32>
    func.func @f(%x0: !t) -> !t {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {"".join(layer.format(i=i, j=i + 1) for i in range(7))}
      return %x7 : !t
    }}""")
    x = X.reshape(8, 32)
    assert measure_workspace(kernel, x) <= 2 * STATE_BYTES
    np.testing.assert_array_equal(machine.call(kernel, x), x.T)


def test_smaller_arguments_never_need_more(machine):
    """Once %a is smaller than %c, the gap that it leaves is too small for that."""
    kernel = tilegemm.compile("""!t = tensor<?xi32>
    func.func @f(%x: !t, %y: !t, %z: !t) -> (!t, !t, !t) {
      %a = arith.addi %x, %x : !t
      %b = arith.addi %y, %y : !t
      %first = arith.muli %a, %a : !t
      %c = arith.addi %z, %z : !t
      %second = arith.muli %b, %b : !t
      %third = arith.muli %c, %c : !t
      return %first, %second, %third : !t, !t, !t
    }""")
    y, z = X.ravel()[:64], X.ravel()
    sizes = [measure_workspace(kernel, z[:count], y, z) for count in (0, 64, 192, 256)]
    assert sizes == sorted(sizes)
    for result, x in zip(machine.call(kernel, z[:192], y, z), (z[:192], y, z), strict=True):
        np.testing.assert_array_equal(result, 4 * x * x)


class RandomControlFlow:
    """Writes a function that hands buffers around, and the Python that means the same."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.mlir, self.python = [], []

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def emit(self, depth, mlir, python=None):
        self.mlir.append(mlir)
        self.python += [" " * depth + python] if python else []

    def block(self, depth, values, counter):
        """Gives three of the values that it can see at its end."""
        values = list(values)
        for _ in range(self.random.randint(2, 4)):
            kinds = [self.compute, self.compute, self.select]
            kinds += [self.loop, self.branch] if depth < 3 else []
            values += self.random.choice(kinds)(depth, values, counter)
        return self.random.choices(values[-5:], k=3)

    def compute(self, depth, values, _counter):
        (a, b), new = self.random.choices(values[-6:], k=2), self.name()
        self.emit(depth, f"%{new} = memref.alloc() : !m", f"{new} = {a} - {b}.T * 3")
        self.emit(
            depth,
            f"""linalg.generic #mix ins(%{a}, %{b} : !m, !m) outs(%{new} : !m) {{
            ^bb0(%p: i32, %q: i32, %unused: i32):
              %three = arith.constant 3 : i32
              %s = arith.muli %q, %three : i32
              %d = arith.subi %p, %s : i32
              linalg.yield %d : i32
            }}""",
        )
        return [new]

    def condition(self, depth, counter):
        name, bit = self.name(), self.random.randint(1, 2)
        self.emit(depth, f"%{name}b = arith.andi %{counter}, %c{bit} : index")
        self.emit(depth, f"%{name} = arith.cmpi ne, %{name}b, %c0 : index")
        return name, f"{counter} & {bit}"

    def select(self, depth, values, counter):
        (a, b), new = self.random.choices(values, k=2), self.name()
        name, test = self.condition(depth, counter)
        mlir = f"%{new} = arith.select %{name}, %{a}, %{b} : !m"
        self.emit(depth, mlir, f"{new} = {a} if {test} else {b}")
        return [new]

    def body(self, depth, values, counter, destinations):
        yielded = self.block(depth + 1, values, counter)
        mlir = f"scf.yield %{', %'.join(yielded)} : !m, !m, !m }}"
        self.emit(depth + 1, mlir, f"{', '.join(destinations)} = {', '.join(yielded)}")

    def branch(self, depth, values, counter):
        results, (name, test) = [self.name() for _ in range(3)], self.condition(depth, counter)
        self.emit(
            depth, f"%{', %'.join(results)} = scf.if %{name} -> (!m, !m, !m) {{", f"if {test}:"
        )
        self.body(depth, values, counter, results)
        self.emit(depth, "else {", "else:")
        self.body(depth, values, counter, results)
        return results

    def loop(self, depth, values, _counter):
        results, carried = ([self.name() for _ in range(3)] for _ in range(2))
        initial, counter = self.random.choices(values, k=3), self.name()
        pairs = ", ".join(f"%{a} = %{b}" for a, b in zip(carried, initial, strict=True))
        self.emit(depth, "", f"{', '.join(carried)} = {', '.join(initial)}")
        self.emit(
            depth,
            f"%{', %'.join(results)} = scf.for %{counter} = %c0 to %n step %c1 "
            f"iter_args({pairs}) -> (!m, !m, !m) {{",
            f"for {counter} in range(n):",
        )
        self.body(depth, values + carried, counter, carried)
        self.emit(depth, "", f"{', '.join(results)} = {', '.join(carried)}")
        return results

    def write(self):
        a, b, c = self.block(1, self.loop(1, ["x", *self.compute(1, ["x"], "n")], "n"), "n")
        (first,), (second,) = self.compute(1, [a, b], "n"), self.compute(1, [b, c], "n")
        source = f"""!m = memref<16x16xi32>
        #mix = {{iterator_types = ["parallel", "parallel"], indexing_maps = [
          affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>,
          affine_map<(i, j) -> (i, j)>]}}
        func.func @f(%x: !m, %n: index) -> (!m, !m, !m) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          {chr(10).join(self.mlir)}
          return %{first}, %{second}, %{c} : !m, !m, !m
        }}"""
        scope = {}
        exec("\n".join(["def f(x, n):", *self.python, f" return {first}, {second}, {c}"]), scope)
        return source, scope["f"]


@pytest.mark.parametrize("seed", range(8))
def test_buffers_survive_any_nest_of_loops_and_branches(machine, seed):
    program = RandomControlFlow(seed)
    source, reference = program.write()
    kernel = tilegemm.compile(source)
    for steps in (0, 3, 4):
        np.testing.assert_array_equal(machine.call(kernel, X, steps), reference(X, steps))
    assert measure_workspace(kernel, X, 40) <= program.count * STATE_BYTES


def test_loop_of_blocks_reuses_its_buffers(machine):
    kernel = tilegemm.compile("""!m = memref<16x16xi32>
    func.func @f(%x: !m, %steps: index) -> !m {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      cf.br ^head(%c0, %x, %x : index, !m, !m)
    ^head(%i: index, %old: !m, %older: !m):
      %more = arith.cmpi ult, %i, %steps : index
      cf.cond_br %more, ^body, ^exit
    ^body:
      %new = memref.alloc() : !m
      linalg.add ins(%old, %older : !m, !m) outs(%new : !m)
      %next = arith.addi %i, %c1 : index
      cf.br ^head(%next, %new, %old : index, !m, !m)
    ^exit:
      return %old : !m
    }""")
    np.testing.assert_array_equal(machine.call(kernel, X, 7), 34 * X)
    assert measure_workspace(kernel, X, 1000) == 3 * STATE_BYTES
