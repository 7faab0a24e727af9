"""The formats of packed weights, as far as a kernel's call depends on them."""

from typing import NamedTuple

from ._views import divide_up


class Format(NamedTuple):
    # The MLIR type of the codes, if words hold them and a prologue takes them out.
    codes: str | None
    bits: int
    # How many steps of K share a scale by default. 0 stands for a whole row.
    group: int
    is_group_fixed: bool = True


# A saved weight names its format by its place here, so a new one goes last.
FORMATS = {
    "int4": Format("i4", 4, 128, is_group_fixed=False),
    "int8": Format("i8", 8, 0, is_group_fixed=False),
    "fp8": Format("f8E4M3FN", 8, 0, is_group_fixed=False),
    "mxfp4": Format("f4E2M1FN", 4, 32),
    "nvfp4": Format("f4E2M1FN", 4, 16),
    "fp8_block": Format(None, 8, 128),
    "2:4": Format(None, 16, 0),
}
# What a weight's kernels read, in the order of the ops' arguments.
TENSOR_NAMES = ("codes", "scales", "zeros", "multiplier", "divisor", "metadata")
# The same, as the operands of a product.
OPERAND_NAMES = ("b", *TENSOR_NAMES[1:])


class Packing(NamedTuple):
    format: str
    # N and K.
    rows: int
    depth: int
    group: int

    def encode(self) -> str:
        return f"{self.format} {self.rows} {self.depth} {self.group}"

    @staticmethod
    def decode(text: str) -> "Packing":
        name, *numbers = text.split()
        return Packing(name, *map(int, numbers))


def count_groups(depth: int, group: int) -> int:
    return divide_up(depth, group) if group else 1


class Packed:
    """What `PackedWeight` is known by, where PyTorch may not have been imported."""
