"""The benchmarks' blocks of networks at small sizes, as torch-mlir exports them."""

import re

import pytest
from harness import count_launches

import tilegemm

# A change that fuses more lowers these.
LAUNCHES = {
    "gated_mlp": 3,
    "gated_mlp_decode": 3,
    "norm_mlp": 3,
    "encoder": 9,
    "decoder": 11,
    "residual": 5,
    "patches": 1,
}


@pytest.mark.parametrize("name", LAUNCHES)
def test_block(device, name):
    pytest.importorskip("torch_mlir.fx", reason="exporting needs torch_mlir")
    from benchmarks.networks import list_blocks

    block = list_blocks(is_small=True)[name]
    kernel, arguments = tilegemm.compile(block.export()), block.draw(device)
    expected = block.function(*(x.float() for x in arguments))
    ours, theirs = (
        (function(*arguments) - expected).norm() for function in (kernel, block.function)
    )
    assert ours <= 2 * theirs
    assert not re.search("plain|left alone|ffma", kernel.summary), kernel.summary
    assert count_launches(kernel) <= LAUNCHES[name], kernel.summary
