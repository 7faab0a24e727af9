"""Draws a problem and a legal config that has some given settings."""

import math
import random
from dataclasses import dataclass, replace

from harness import BF16, E4M3, E5M2, F16, F32, I8, I32, LAYOUTS, U8, Storage

import tilegemm
from tilegemm._product import Product
from tilegemm._selection import Selection
from tilegemm._views import View

# Products, padding included, that the simulator gets through in a fraction of a second.
SIMULATED_PRODUCTS = {"ffma": 2**22, "mma_sync": 2**23, "wgmma": 2**24}
# More than any GPU runs at once.
GPU_TILES = 600

WARPS = {
    "ffma": ["1x1", "2x1", "2x2", "4x1", "4x2", "3x1"],
    "mma_sync": ["1x1", "1x2", "2x1", "2x2", "2x2", "4x2", "2x4", "3x1"],
    "wgmma": ["4x1", "4x1", "8x1", "8x1", "4x2", "12x1"],
}
# The rows and columns of one warp, and the tile's depth.
WARP_TILES = {
    "ffma": ([16, 32], [32, 64], [8, 16, 32]),
    "mma_sync": ([16, 32, 48, 64], [8, 16, 24, 32, 48, 64], [8, 16, 32, 32, 64, 64]),
    "wgmma": ([16, 16, 32], [8, 16, 24, 32, 48, 64, 64, 80, 96, 128], [16, 32, 64, 64, 128]),
}
SWITCH = ["on", "off"]
OTHER_SETTINGS = {
    "epilogue": ["direct", "shuffle", "shared"],
    "cluster": ["1x1", "1x1", "1x1", "2x1", "1x2"],
    "split": ["1"] * 6 + ["2", "3"],
    "reduce": ["kernel", "cluster"],
    "stream_k": ["1"] * 6 + ["2", "5"],
    "staging": ["2x128", "1x128", "3x64", "1x32"],
    "swap": ["off"] * 2 + ["on"],
    "pad": ["off"] * 20 + ["a", "b", "ab"],
    "pingpong": SWITCH,
    "stagger": SWITCH,
    "l2_prefetch": SWITCH,
    "evict_first": ["off", "a", "b", "ab"],
    "trim": ["on", "on", "off"],
    "evict_results": SWITCH,
    "shared": ["swizzled", "padded"],
    "specialize": ["on", "on", "off"],
    "repack": SWITCH,
    "prefetch": SWITCH,
    "interleave": SWITCH,
    "double_buffer": ["off", "a", "b", "ab"],
    "blocks_per_sm": ["1", "2"],
    "persistent": SWITCH,
    "band": ["1", "2", "3", "8"],
    "dependent_launch": SWITCH,
}
TYPES = {"f16": F16, "bf16": BF16, "f32": F32, "tf32": F32}
# bf16x6 is drawn only where a case asks for it.
ALL_TYPES = TYPES | {"bf16x6": F32}
# Of A and B. These go through `tilegemm.matmul`.
BYTE_TYPES = {
    "e4m3": (E4M3, E4M3),
    "e5m2": (E5M2, E5M2),
    "e4m3_e5m2": (E4M3, E5M2),
    "e5m2_e4m3": (E5M2, E4M3),
    "i8": (I8, I8),
    "u8": (U8, U8),
    "i8_u8": (I8, U8),
    "u8_i8": (U8, I8),
}
# Moving a size by a multiple of this keeps every alignment.
PERIOD = 48
# `tilegemm.matmul`; c += a * b on memrefs; a zero fill, a product and a rounding on tensors.
FORMS = ["matmul", "accumulate", "tensors"]


def parse_settings(text):
    return dict(word.split("=") for word in text.split())


def spell_settings(settings):
    return " ".join(f"{key}={value}" for key, value in settings.items())


def parse_numbers(text):
    return [int(number) for number in text.split("x")]


def round_up(number, step):
    return math.ceil(number / step) * step


def get_tile(settings):
    """Along M, N and K."""
    rows, columns, depth = parse_numbers(settings["tile"])
    return (columns, rows, depth) if settings.get("swap") == "on" else (rows, columns, depth)


@dataclass(frozen=True)
class Problem:
    form: str
    static: bool
    # Of A, B and the result, as are `storages` and `shapes`.
    dtypes: tuple
    batch: tuple
    m: int
    n: int
    k: int
    storages: tuple

    @property
    def shapes(self):
        return [
            (*self.batch, *pair) for pair in ((self.m, self.k), (self.k, self.n), (self.m, self.n))
        ]

    @property
    def layout(self):
        return "".join("nt"[storage.transposed] for storage in self.storages[:2])

    def complete(self, request):
        """The config that the compiler makes of `request`, or None if that is illegal."""
        a, b, out = (
            View(
                dtype.name, shape, storage.get_strides(shape), storage.offset * dtype.itemsize % 16
            )
            for dtype, shape, storage in zip(self.dtypes, self.shapes, self.storages, strict=True)
        )
        inputs = {"bias": out} if self.form == "accumulate" else {}
        product = Product.simplify({"a": a, "b": b, **inputs, "out": out}, None)
        try:
            return Selection(product, None, request).list_configs(1)[0]
        except tilegemm.Error:
            return None

    def grow(self, config):
        """The same remainders and alignments, with enough tiles to keep a GPU's blocks looping."""
        side = math.isqrt(GPU_TILES // math.prod(self.batch))
        rows, columns = (
            round_up(side * extent, math.lcm(extent, PERIOD))
            for extent in get_tile(parse_settings(config))[:2]
        )
        return replace(self, m=self.m + rows, n=self.n + columns)


def draw_settings(rng, fixed):
    settings = {"arch": "sm_90a", "stages": str(rng.randint(1, 4))}
    settings["copy"] = rng.choice(["registers", "cp_async", "tma"])
    settings["mma"] = mma = fixed.get("mma") or rng.choice(list(WARPS))
    settings["warps"] = fixed.get("warps") or rng.choice(WARPS[mma])
    counts = [*parse_numbers(settings["warps"]), 1]
    tile = (n * rng.choice(sizes) for n, sizes in zip(counts, WARP_TILES[mma], strict=True))
    settings["tile"] = "x".join(map(str, tile))
    settings |= {key: rng.choice(values) for key, values in OTHER_SETTINGS.items()}
    return settings | fixed


def draw_sizes(rng, settings, batch):
    """Ragged sizes. K takes the ring round at least once."""
    tile = get_tile(settings)
    counts = [rng.randint(1, 3), rng.randint(1, 3), int(settings["stages"]) + rng.randint(1, 3)]
    most = SIMULATED_PRODUCTS[settings["mma"]] // (math.prod(tile) * math.prod(batch))
    for dim in rng.sample([0, 1], 2):
        while counts[dim] > 1 and math.prod(counts) > most:
            counts[dim] -= 1

    sizes = []
    for count, extent in zip(counts, tile, strict=True):
        granule = rng.choice([1, 2, 4, 8, 16])
        missing = rng.randrange(0, extent - 1, granule) if rng.random() < 0.9 else 0
        sizes.append(count * extent - missing)
    return sizes


def draw_storage(rng, transposed, form, dtype):
    if form == "tensors":
        return Storage(transposed)
    granule = max(rng.choice([1, 2, 4, 8, 16, 16, 16, 16]) // dtype.itemsize, 1)
    step = 2 if rng.random() < 0.05 else 1
    return Storage(transposed, rng.randint(0, 3) * granule, rng.choice([1, 3]) * granule, step)


def draw_dtypes(rng, name, result_name, form):
    a, b = BYTE_TYPES.get(name) or (ALL_TYPES[name], ALL_TYPES[name])
    results = [F16, BF16, F32]
    if a in (I8, U8):
        results = [I32, I32, F32]
    elif form == "accumulate":
        # linalg.matmul converts its operands to the type of its sums.
        results = [a, F32]
    return a, b, TYPES[result_name] if result_name else rng.choice(results)


def draw(text, seed):
    """`text` holds settings of the config, and may also fix `type`, `out`, `layout` and `form`."""
    rng = random.Random(f"{text} {seed}")
    fixed = parse_settings(text)
    wanted = {key: fixed.pop(key, None) for key in ("type", "out", "layout", "form")}
    # What legality does not depend on is drawn once, so that redrawing does not favour any.
    form = "matmul" if wanted["type"] in BYTE_TYPES else wanted["form"] or rng.choice(FORMS)
    layout = wanted["layout"] or rng.choice(LAYOUTS)
    static = form != "matmul" and rng.random() < 0.5
    batch = rng.choice([(), (), (2,), (3,)])

    for _ in range(20000):
        name = wanted["type"] or rng.choice(list(TYPES))
        dtypes = draw_dtypes(rng, name, wanted["out"], form)
        precision = name if name in ("tf32", "bf16x6") else "full"
        settings = draw_settings(rng, fixed) | {"precision": precision}
        transposed = [
            *(letter == "t" for letter in layout),
            form != "tensors" and rng.random() < 0.15,
        ]
        storages = tuple(
            draw_storage(rng, t, form, d) for t, d in zip(transposed, dtypes, strict=True)
        )
        sizes = draw_sizes(rng, settings, batch)
        problem = Problem(form, static, dtypes, batch, *sizes, storages)
        if config := problem.complete(spell_settings(settings)):
            return problem, config
    raise AssertionError(f"no legal config has '{text}'")
