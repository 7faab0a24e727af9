"""References in float64, for tests on PyTorch's tensors."""

from contextlib import contextmanager, nullcontext

import torch

ARCHS = ["sm_90a", "sm_80"]


@contextmanager
def target(machine, arch):
    """It gives the config under which the machine runs code for `arch`."""
    machine.target(arch)
    with getattr(machine, "simulator", nullcontext()):
        yield f"arch={arch}"


def draw_integers(shape, dtype, device):
    return torch.randint(-2, 3, shape, device=device).to(dtype)


def assert_near(actual, a, b, error=2**-18):
    """`error` is relative to the sum of the terms' sizes."""
    a, b = a.double(), b.double()
    assert ((actual.double() - a @ b).abs() <= error * (a.abs() @ b.abs())).all()


def multiply_blocks(a, b, scale_a, scale_b, blocks):
    def apply(matrix, scales, rows, columns):
        each = scales.repeat_interleave(rows, 0).repeat_interleave(columns, 1)
        return matrix.double() * each[: matrix.shape[0], : matrix.shape[1]]

    rows, columns, depth = blocks
    return (apply(a, scale_a, rows, depth) @ apply(b, scale_b, depth, columns)).float()
