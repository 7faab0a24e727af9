"""Elementwise ops before a product, which become its prologue where that saves time."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
from harness import (
    BF16,
    F16,
    F32,
    F64,
    I8,
    I32,
    PATHS,
    assert_same_bits,
    integers,
    spell_element,
    spell_shaped,
    use_path,
)

import tilegemm


def spell(array):
    return spell_shaped("tensor", array.shape, array.dtype, True)


def convert(value, result, source, target):
    """Through f32, which holds all the numbers here."""

    def step(value, result, source, target):
        if source == target:
            return f"%{result} = arith.bitcast %{value} : f32 to f32"
        name = (
            "sitofp"
            if source.kind == "i"
            else "fptosi"
            if target.kind == "i"
            else ("truncf", "extf")[source.itemsize < target.itemsize]
        )
        types = f"{spell_element(source)} to {spell_element(target)}"
        return f"%{result} = arith.{name} %{value} : {types}"

    wide = f"{result}_wide"
    return f"{step(value, wide, source, F32)}\n{step(wide, result, F32, target)}"


@dataclass(frozen=True)
class Produced:
    """A product, one of whose factors is `max(x * scale + shift, -2)`."""

    m: int = 40
    n: int = 24
    k: int = 72
    batch: int = 1
    side: str = "a"
    stored: np.dtype = F16
    dtype: np.dtype = F16
    # The loops that index x, the scale and the shift. Its own dimension is i.
    x: str = "bik"
    scale: str = "k"
    shift: str = ""

    def write(self, x, scale, shift, other):
        made = spell(
            np.empty((self.batch, self.m if self.side == "a" else self.n, self.k), self.dtype)
        )
        y = spell(np.empty((self.batch, self.m, self.n), I32 if self.dtype == I8 else F32))
        arrays = {"x": x, "scale": scale, "shift": shift, "other": other}
        maps = [", ".join(loops) for loops in (self.x, self.scale, self.shift, "bik")]
        factors = [("%made", made), ("%other", spell(other))][:: 1 if self.side == "a" else -1]
        element = spell_element(self.dtype)
        arguments = ", ".join(f"%{name}: {spell(array)}" for name, array in arrays.items())
        return f"""func.func @f({arguments}) -> {y} {{
          %empty = tensor.empty() : {made}
          %made = linalg.generic {{
              indexing_maps = [{", ".join(f"affine_map<(b, i, k) -> ({m})>" for m in maps)}],
              iterator_types = ["parallel", "parallel", "parallel"]}}
              ins(%x, %scale, %shift : {spell(x)}, {spell(scale)}, {spell(shift)})
              outs(%empty : {made}) {{
            ^bb0(%stored: {spell_element(x.dtype)}, %s: f32, %t: f32, %old: {element}):
              {convert("stored", "value", x.dtype, F32)}
              %least = arith.constant -2.0 : f32
              %moved = math.fma %value, %s, %t : f32
              %cut = arith.maximumf %moved, %least : f32
              {convert("cut", "factor", F32, self.dtype)}
              linalg.yield %factor : {element}
          }} -> {made}
          %zeros = arith.constant dense<{"0" if self.dtype == I8 else "0.0"}> : {y}
          %y = linalg.contract indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>,
                  affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]
              ins({factors[0][0]}, {factors[1][0]} : {factors[0][1]}, {factors[1][1]})
              outs(%zeros : {y}) -> {y}
          return %y : {y}
        }}"""

    def check(self, machine, **options):
        own, far = (self.m, self.n) if self.side == "a" else (self.n, self.m)
        sizes = {"b": self.batch, "i": own, "k": self.k}
        arrays, whole = [], []
        for seed, loops in enumerate((self.x, self.scale, self.shift)):
            shape = [sizes[loop] for loop in loops]
            numbers = np.random.default_rng(seed).integers(-3, 4, shape)
            arrays.append(np.array(numbers, F32 if seed else self.stored))
            present = [loop for loop in "bik" if loop in loops]
            ordered = np.einsum(f"{loops}->{''.join(present)}", numbers)
            whole.append(ordered.reshape([sizes[loop] if loop in loops else 1 for loop in "bik"]))
        made = np.maximum(whole[0] * whole[1] + whole[2], -2)
        other = integers((self.batch, far, self.k), self.dtype, seed=3)
        a, b = (made, other.astype(int))[:: 1 if self.side == "a" else -1]
        kernel = tilegemm.compile(self.write(*arrays, other), **options)
        result = machine.call(kernel, *arrays, other)
        assert_same_bits(result + 0, (a @ b.swapaxes(1, 2)).astype(result.dtype))
        return kernel.summary


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("side", "ab")
@pytest.mark.parametrize("stored", [F16, F32], ids=str)
def test_small_product_takes_its_producer(machine, arch, side, stored):
    machine.target(arch)
    summary = Produced(side=side, stored=stored).check(machine, arch=arch)
    assert "1 launch:" in summary


@pytest.mark.parametrize("side", "ab")
@pytest.mark.parametrize("path", PATHS)
def test_config_is_obeyed_with_or_without_a_prologue(machine, path, side):
    Produced(side=side).check(
        machine, config=use_path(machine, path) + " swap=off" * ("swap" not in PATHS[path])
    )


def test_second_matrix_keeps_the_producer_apart(machine):
    assert "2 launches" in Produced(scale="bik").check(machine)


@pytest.mark.parametrize("seed", range(40))
def test_drawn_producer(machine, seed):
    draw = random.Random(seed)
    arch = draw.choice(["sm_75", "sm_80", "sm_90a", "sm_90a"])
    machine.target(arch)
    vectors = ["", "i", "k", "b", "bi", "kb"]
    Produced(
        *(draw.choice([1, 7, 16, 40, 64, 130, 264]) for _ in "mnk"),
        batch=draw.choice([1, 1, 3]),
        side=draw.choice("ab"),
        stored=draw.choice([F16, BF16, F32, F64, I8, I32]),
        dtype=draw.choice([F16, BF16, F32, I8]),
        x=draw.choice(["bik", "bki", "ibk", "ik"]),
        scale=draw.choice(vectors),
        shift=draw.choice(vectors),
    ).check(machine, arch=arch)


def test_result_may_take_the_place_of_the_producers_input(machine):
    x, w = integers((200, 200), F32), integers((200, 200), F32, seed=1)
    matrix = spell(x)
    kernel = tilegemm.compile(f"""func.func @f(%given: {matrix}, %w: {matrix}) -> {matrix} {{
        %zeros = arith.constant dense<0.0> : {matrix}
        %empty = tensor.empty() : {matrix}
        %x = linalg.transpose ins(%given : {matrix}) outs(%empty : {matrix}) permutation = [1, 0]
        %a = arith.maximumf %x, %zeros : {matrix}
        %y = linalg.matmul ins(%a, %w : {matrix}, {matrix}) outs(%x : {matrix}) -> {matrix}
        return %y : {matrix}
    }}""")
    assert_same_bits(machine.call(kernel, x, w) + 0, x.T + np.maximum(x.T, 0) @ w + 0)


@pytest.mark.parametrize("dim", [0, 1])
def test_rows_past_the_edge_stay_out_of_a_reducing_epilogue(machine, dim):
    """The prologue makes ones of their zeros."""
    x, w = integers((1900, 24), F16), integers((24, 1400), F16, seed=1)
    sums = (x.astype(F32) + 1) @ w.astype(F32)
    a, b, c, y = map(spell, (x, w, sums, sums.sum(dim)))
    kernel = tilegemm.compile(f"""func.func @f(%x: {a}, %w: {b}) -> {y} {{
        %ones = arith.constant dense<1.0> : {a}
        %zeros = arith.constant dense<0.0> : {c}
        %start = arith.constant dense<0.0> : {y}
        %a = arith.addf %x, %ones : {a}
        %c = linalg.matmul ins(%a, %w : {a}, {b}) outs(%zeros : {c}) -> {c}
        %y = linalg.reduce {{ arith.addf }} ins(%c : {c}) outs(%start : {y}) dimensions = [{dim}]
        return %y : {y}
    }}""")
    joined = kernel.ir(after="tg-join-rows")
    assert "prologue a" in joined
    assert "reduces" in joined
    assert_same_bits(machine.call(kernel, x, w) + 0, sums.sum(dim) + 0)
