"""Drawn tile programs under every schedule. `--thorough` draws 10,000 of them."""

import random

import pytest
from tile_checks import check_program, draw_config
from tile_programs import Program

BATCHES = 8


@pytest.mark.parametrize("batch", range(BATCHES))
def test_drawn_programs(machine, batch, thorough, sweep_seed, monkeypatch):
    # No program comes twice.
    monkeypatch.setenv("TILEGEMM_CACHE_MIB", "0")
    count = 10_000 // BATCHES if thorough else 12
    first, ran = (sweep_seed * BATCHES + batch) * count, 0
    for seed in range(first, first + count):
        rng = random.Random(seed)
        program = Program.draw(rng)
        assert check_program(machine, seed, program, "")
        ran += check_program(machine, seed, program, draw_config(rng))
    print(f"{count} programs ran by default, and {ran} of them with a drawn config too")
    assert ran >= count / 2
