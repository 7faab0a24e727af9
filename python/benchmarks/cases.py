"""The products to time, and the command-line options that choose them."""

import argparse
import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from .shapes import draw_model_shapes, draw_random_shapes

ELEMENT_BYTES = {
    "bf16": 2,
    "f16": 2,
    "f32": 4,
    "f64": 8,
    "tf32": 4,
    "bf16x6": 4,
    "e4m3": 1,
    "i8": 1,
    "fp8_block": 1,
}
# Packed weights for bf16 activations: the format, and about the bytes of an element.
WEIGHTS = {
    "int4": ("int4", 0.52),
    "mxfp4": ("mxfp4", 0.53),
    "nvfp4": ("nvfp4", 0.56),
    "int8w": ("int8", 1.0),
    "fp8w": ("fp8", 1.0),
    "fp8_linear": ("fp8_block", 1.0),
    "2of4": ("2:4", 1.125),
}
ELEMENT_BYTES |= dict.fromkeys(WEIGHTS, 2)
# With these, the batch counts groups, and M or K is their total.
RAGGED_LAYOUTS = ("ragged_m", "ragged_k")
# As PyTorch spells them.
DTYPE_NAMES = {
    "bf16": "bfloat16",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "tf32": "float32",
    "bf16x6": "float32",
    "e4m3": "float8_e4m3fn",
    "i8": "int8",
    "i32": "int32",
}
ACTIVATIONS = {"bias_gelu": "gelu_tanh", "bias_silu": "silu"}
LAYOUTS = ("nn", "nt", "tn", "tt")
# One scale for each factor, or one for each row of A and each column of B.
SCALES = ("scale", "row_scale")
EPILOGUES = ("none", "bias_gelu", "bias_silu", "swiglu", *SCALES)
DRAWS = {"models": draw_model_shapes, "random": draw_random_shapes}
DEFAULT_DRAWN, MAX_DRAWN = 120, 1200


@dataclass(frozen=True)
class Case:
    """A row of suite.csv. In `layout`, t means that A is stored K x M, or B as N x K."""

    kind: str
    batch: int
    m: int
    n: int
    k: int
    type: str = "bf16"
    layout: str = "nt"
    epilogue: str = "none"

    @property
    def name(self) -> str:
        """The spelling that `parse_case` reads."""
        sizes = [self.batch] * (self.batch > 1) + [self.m, self.n, self.k]
        words = ["x".join(map(str, sizes)), self.type, self.layout]
        return ":".join(words + [self.epilogue] * (self.epilogue != "none"))

    @property
    def products(self) -> int:
        return 2 if self.epilogue == "swiglu" else 1

    @property
    def flops(self) -> int:
        batch = 1 if self.layout in RAGGED_LAYOUTS else self.batch
        return 2 * self.products * batch * self.m * self.n * self.k

    @property
    def is_special(self) -> bool:
        return self.type in (*WEIGHTS, "fp8_block") or self.layout in RAGGED_LAYOUTS

    @property
    def input_bytes(self) -> int:
        of_a = self.m * ELEMENT_BYTES[self.type] * (1 if self.is_special else self.batch)
        of_b = WEIGHTS.get(self.type, ("", ELEMENT_BYTES[self.type]))[1] * self.products * self.n
        return int((of_a + of_b * (1 if self.layout == "ragged_k" else self.batch)) * self.k)

    @property
    def result_type(self) -> str:
        if self.type in (*WEIGHTS, "fp8_block"):
            return "bf16"
        return {"e4m3": "bf16", "i8": "i32", "tf32": "f32", "bf16x6": "f32"}.get(
            self.type, self.type
        )

    @property
    def scale_shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return ((self.m, 1), (1, self.n)) if self.epilogue == "row_scale" else ((), ())

    def add_precision(self, config: str | None) -> str | None:
        """tf32 and bf16x6 are f32 with a setting."""
        if self.type not in ("tf32", "bf16x6") or "precision=" in (config or ""):
            return config
        return f"{config or ''} precision={self.type}"


def read_suite() -> list[Case]:
    with Path(__file__).with_name("suite.csv").open(newline="") as file:
        return [
            Case(
                row["class"],
                int(row["batch"]),
                int(row["m"]),
                int(row["n"]),
                int(row["k"]),
                row["type"],
                row["layout"],
                row["epilogue"],
            )
            for row in csv.DictReader(file)
        ]


def parse_case(text: str) -> Case:
    """Reads [BATCHx]MxNxK[:TYPE][:LAYOUT][:EPILOGUE]."""
    shape, *words = text.split(":")
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){2,3}", shape):
        raise argparse.ArgumentTypeError(f"expected MxNxK or BATCHxMxNxK, but found '{shape}'")
    batch, m, n, k = [1, *map(int, shape.split("x"))][-4:]
    case = Case("other", batch, m, n, k)
    for word in words:
        if word in ELEMENT_BYTES:
            case = replace(case, type=word)
        elif word in (*LAYOUTS, *RAGGED_LAYOUTS):
            case = replace(case, layout=word)
        elif word in EPILOGUES:
            case = replace(case, epilogue=word)
        else:
            known = ", ".join([*ELEMENT_BYTES, *LAYOUTS, *RAGGED_LAYOUTS, *EPILOGUES])
            raise argparse.ArgumentTypeError(f"'{word}' is none of {known}")
    layouts = (
        ("ragged_m", *(("ragged_k",) if case.type == "bf16" else ())) if batch > 1 else ("nt",)
    )
    if case.is_special and (
        case.epilogue != "none"
        or case.layout not in layouts
        or case.type not in (*WEIGHTS, "bf16" if batch > 1 else "fp8_block")
    ):
        raise argparse.ArgumentTypeError(
            "packed weights and fp8_block take the layout nt and no epilogue; groups take a batch, "
            "and bf16 or with ragged_m a packed weight"
        )
    if batch > 1 and case.epilogue != "none":
        raise argparse.ArgumentTypeError("a case with an epilogue cannot have a batch")
    if case.epilogue == "swiglu" and (case.layout != "nt" or case.type not in ("f16", "bf16")):
        raise argparse.ArgumentTypeError("swiglu takes f16 or bf16, in the layout nt")
    if (case.epilogue in SCALES) != (case.type == "e4m3"):
        raise argparse.ArgumentTypeError("e4m3 and the epilogue 'scale' or 'row_scale' go together")
    return case


def draw_cases(name: str, count: int, seed: int) -> list[Case]:
    """No two are the same."""
    shapes = DRAWS[name](seed)
    cases: dict[Case, None] = {}
    while len(cases) < count:
        kind, m, n, k, layout = next(shapes)
        cases[Case(kind, 1, m, n, k, layout=layout)] = None
    return list(cases)


def _parse_drawn(text: str) -> list[Case]:
    found = re.fullmatch(r"(\w+)(?::(\d+))?(?::(\d+))?", text)
    if not found or not 1 <= (count := int(found[2] or DEFAULT_DRAWN)) <= MAX_DRAWN:
        raise argparse.ArgumentTypeError(
            f"expected NAME[:COUNT[:SEED]] with a count of 1 to {MAX_DRAWN}, but found '{text}'"
        )
    return draw_cases(found[1], count, int(found[3] or 0))


def parse_cases(text: str) -> list[Case]:
    """Reads what `add_cases_argument` describes."""
    if text.partition(":")[0] in DRAWS:
        return _parse_drawn(text)
    suite = read_suite()
    if text == "fixed":
        return [case for case in suite if not case.is_special]
    if text[:1].isdigit():
        case = parse_case(text)
        return [next((known for known in suite if known.name == case.name), case)]
    if cases := [case for case in suite if case.kind == text]:
        return cases
    classes = ", ".join([*dict.fromkeys(case.kind for case in suite), "fixed", *DRAWS])
    raise argparse.ArgumentTypeError(f"unknown class '{text}'; the classes are {classes}")


def add_cases_argument(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "cases",
        nargs="*",
        type=parse_cases,
        default=[parse_cases(text) for text in default.split()],
        metavar="CASE",
        help="models[:COUNT[:SEED]] or random[:COUNT[:SEED]] for drawn shapes, a class of "
        "suite.csv, fixed for its dense classes, or [BATCHx]MxNxK[:TYPE][:LAYOUT][:EPILOGUE], "
        f"where bf16 and nt are the defaults (default: {default})",
    )


def chosen_cases(groups: Iterable[list[Case]]) -> list[Case]:
    return list(dict.fromkeys(case for group in groups for case in group))
