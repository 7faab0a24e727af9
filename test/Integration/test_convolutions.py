"""Convolutions as products of windows, against NumPy."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from harness import (
    F16,
    F32,
    I8,
    I32,
    assert_same_bits,
    between_nans,
    check_writes,
    integers,
    spell_element,
    spell_shaped,
)
from numpy.lib.stride_tricks import sliding_window_view

import tilegemm


@dataclass(frozen=True)
class Convolution:
    batch: int = 2
    channels: int = 16
    filters: int = 24
    image: tuple = (9, 10)
    window: tuple = (3, 3)
    strides: tuple = (1, 1)
    dilations: tuple = (1, 1)
    padding: tuple = ((1, 1), (1, 1))
    dtype: np.dtype = F16

    def compute(self, x, w):
        """With the channels second."""
        rank = len(self.image)
        padded = np.pad(x.astype(float), ((0, 0), (0, 0), *self.padding))
        spans = [
            (size - 1) * step + 1 for size, step in zip(self.window, self.dilations, strict=True)
        ]
        windows = sliding_window_view(padded, spans, range(2, 2 + rank))
        steps = (slice(None, None, step) for step in self.strides + self.dilations)
        windows = windows[(..., *steps)]
        pixel, tap = "hw"[:rank], "ij"[:rank]
        return np.einsum(f"nc{pixel}{tap},fc{tap}->nf{pixel}", windows, w.astype(float))

    def write(self, x, w, y, is_last, dynamic):
        """It adds a residual and takes the ReLU. The arrays are as the op has them."""

        def spell(shape, dtype, has_pixels=True):
            channel = len(shape) - 1 if is_last else 1
            if dynamic == "all":
                return spell_shaped("tensor", shape, dtype, False)
            hidden = {"": [], "batch": [0], "image": set(range(len(shape))) - {channel}}[dynamic]
            sizes = ["?" if has_pixels and dim in hidden else n for dim, n in enumerate(shape)]
            return spell_shaped("tensor", sizes, dtype, True)

        pads = ((0, 0), *self.padding, (0, 0)) if is_last else ((0, 0), (0, 0), *self.padding)
        low, high = map(list, zip(*pads, strict=True))
        image, filters, result = (
            spell(x.shape, x.dtype),
            spell(w.shape, w.dtype, False),
            spell(y.shape, y.dtype),
        )
        padded, rank = spell(np.pad(x, pads).shape, x.dtype), len(self.image)
        name = [["1d_ncw_fcw", "1d_nwc_wcf"], ["2d_nchw_fchw", "2d_nhwc_hwcf"]][rank - 1][is_last]
        element, is_float = spell_element(x.dtype), y.dtype == F32
        indices = ", ".join(f"%i{dim}: index" for dim in range(x.ndim))
        return f"""func.func @f(%x: {image}, %w: {filters}, %r: {result}) -> {result} {{
          %zero = arith.constant {"0.0" if is_float else "0"} : {element}
          %p = tensor.pad %x low{low} high{high}
              {{ ^bb0({indices}): tensor.yield %zero : {element} }} : {image} to {padded}
          %y = linalg.conv_{name} {{strides = dense<{list(self.strides)}> : vector<{rank}xi64>,
                                    dilations = dense<{list(self.dilations)}> : vector<{rank}xi64>}}
              ins(%p, %w : {padded}, {filters}) outs(%r : {result}) -> {result}
          %z = arith.{"maximumf" if is_float else "maxsi"} %y, %r : {result}
          return %z : {result}
        }}"""

    def draw(self, is_last):
        """The image, the filters and their result, as the op has them."""
        x = integers((self.batch, self.channels, *self.image), self.dtype)
        w = integers((self.filters, self.channels, *self.window), self.dtype, seed=1)
        y = self.compute(x, w).astype(I32 if self.dtype == I8 else F32)
        if is_last:
            x, y, w = np.moveaxis(x, 1, -1), np.moveaxis(y, 1, -1), np.moveaxis(w, (1, 0), (-2, -1))
        return tuple(map(np.ascontiguousarray, (x, w, y)))

    def check(self, machine, is_last, dynamic="", **options):
        x, w, y = self.draw(is_last)
        x, r = between_nans(x), integers(y.shape, y.dtype, 2)
        kernel = tilegemm.compile(self.write(x, w, y, is_last, dynamic), **options)
        assert "plain" not in kernel.summary and "left alone" not in kernel.summary
        assert_same_bits(machine.call(kernel, x, w, r) + 0, np.maximum(y + r, r) + 0)
        return kernel


USUAL, NONE = Convolution(), ((0, 0), (0, 0))
LINE = Convolution(image=(50,), window=(5,), strides=(2,), dilations=(1,), padding=((2, 1),))
CASES = {
    "3x3": USUAL,
    "strides": replace(USUAL, strides=(2, 3)),
    "dilation": replace(USUAL, dilations=(2, 3), padding=((2, 2), (3, 3))),
    "uneven padding": replace(USUAL, window=(2, 4), padding=((0, 3), (2, 0))),
    "no padding": replace(USUAL, padding=NONE),
    "3 channels": replace(USUAL, channels=3, window=(7, 7), strides=(2, 2), padding=((3, 3),) * 2),
    "one channel": replace(USUAL, channels=1),
    "larger than the image": replace(USUAL, image=(2, 1), window=(5, 5), padding=((2, 2),) * 2),
    "1x1": replace(USUAL, window=(1, 1), padding=NONE),
    "1x1 with strides": replace(USUAL, window=(1, 1), strides=(2, 2), padding=NONE),
    "1x1 with padding": replace(USUAL, window=(1, 1)),
    "patches": Convolution(3, 3, 40, (16, 32), (8, 8), (8, 8), padding=NONE),
    "many tiles": Convolution(3, 72, 136, (12, 12)),
    "1d": LINE,
    "1d without padding": replace(LINE, strides=(1,), padding=((0, 0),)),
    "f32": replace(USUAL, dtype=F32),
    "i8": replace(USUAL, dtype=I8),
}


@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("name", CASES)
def test_convolution(machine, name, is_last):
    machine.target("sm_90a")
    summary = CASES[name].check(machine, is_last).summary
    assert "to copy factors" not in summary
    assert "ffma" not in summary or name == "f32"


@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("name", ["3x3", "3 channels", "patches", "1d"])
def test_dynamic_batch(machine, name, is_last):
    CASES[name].check(machine, is_last, dynamic="batch")


@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("name", CASES)
def test_dynamic_image(machine, name, is_last):
    CASES[name].check(machine, is_last, dynamic="image")


@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("name", ["3x3", "3 channels", "1x1", "patches", "1d without padding"])
def test_dynamic_channels_and_filters(machine, name, is_last):
    CASES[name].check(machine, is_last, dynamic="all")


@pytest.mark.parametrize("name", ["3x3", "no padding"])
def test_dynamic_image_may_be_larger_than_its_windows_need_but_not_smaller(machine, name):
    case = CASES[name]
    x, w = integers((2, 9, 10, 16), F16), integers((3, 3, 16, 24), F16, seed=1)
    y = np.moveaxis(case.compute(np.moveaxis(x, -1, 1), np.moveaxis(w, (3, 2), (0, 1))), 1, -1)
    kernel = tilegemm.compile(case.write(x, w, y.astype(F32), True, "image"))
    for part in (y[:, :-2, :-3], y[:, :0]):
        result = machine.call(kernel, x, w, np.zeros(part.shape, F32))
        np.testing.assert_array_equal(result, np.maximum(part, 0))
    with pytest.raises(tilegemm.Error, match=r"index 2 of operand 0 .* is not within its size"):
        machine.call(kernel, x[:, :, 1:].copy(), w, np.zeros(y.shape, F32))


@pytest.mark.parametrize(
    ("arch", "dtype", "config"),
    [
        ("sm_75", F16, ""),
        ("sm_80", F16, ""),
        ("sm_80", F32, "precision=tf32"),
        ("sm_90a", F32, "precision=tf32"),
        ("sm_90a", F32, "precision=bf16x6"),
        ("sm_90a", F16, "copy=tma swap=on"),
        ("sm_90a", F16, "copy=tma swap=off pingpong=on"),
        ("sm_90a", F16, "copy=tma specialize=off"),
        ("sm_90a", F16, "copy=tma cluster=2x1"),
        ("sm_90a", F16, "copy=tma cluster=1x2"),
        ("sm_90a", F16, "copy=cp_async"),
        ("sm_90a", F16, "split=3"),
        ("sm_90a", F16, "pad=ab"),
    ],
)
@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
def test_each_schedule(machine, arch, dtype, config, is_last):
    machine.target(arch)
    case = replace(USUAL, channels=40, dtype=dtype, image=(8, 12))
    case.check(machine, is_last, arch=arch, config=config)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("name", ["nchw_fchw", "nhwc_fhwc"])
def test_on_buffers(machine, name, static):
    case = replace(USUAL, padding=NONE)
    x, w = integers((2, 16, 9, 10), F16), integers((24, 16, 3, 3), F16, seed=1)
    arrays = x, w, case.compute(x, w).astype(F32)
    x, w, sums = (np.moveaxis(a, 1, -1).copy() if name == "nhwc_fhwc" else a for a in arrays)
    y = integers(sums.shape, F32, seed=2)
    image, filters, result = (spell_shaped("memref", a.shape, a.dtype, static) for a in (x, w, y))
    kernel = tilegemm.compile(f"""func.func @f(%x: {image}, %w: {filters}, %y: {result}) {{
        linalg.conv_2d_{name} ins(%x, %w : {image}, {filters}) outs(%y : {result})
        return
    }}""")
    check_writes(machine, y, y + sums, kernel, x, w, y)


@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("name", ["3x3", "3 channels", "one channel"])
def test_constant_filters_are_laid_out_when_compiling(machine, name, is_last):
    case = CASES[name]
    x, w, y = case.draw(is_last)
    source = case.write(x, w, y, is_last, "")
    filters = spell_shaped("tensor", w.shape, w.dtype, True)
    constant = f'%w = arith.constant dense<"0x{w.tobytes().hex()}"> : {filters}\n%zero ='
    kernel = tilegemm.compile(source.replace(f"%w: {filters}, ", "").replace("%zero =", constant))
    assert_same_bits(machine.call(kernel, x, np.zeros_like(y)) + 0, np.maximum(y, 0) + 0)
    assert "copied at each call" not in kernel.summary
    # The image may need a kernel, to move or pad its channels.
    assert ("1 launch:" if is_last and name == "3x3" else "2 launches") in kernel.summary
