"""Runs a drawn tile program under a config, and compares it with what it means."""

import random

import numpy as np
import pytest
from tile_programs import HAND_LOOPS, MOST_STEPS, TILES, K, M, N, write_source

import tilegemm


def draw_config(rng):
    copy = rng.choice(["registers", "cp_async", "cp_async", "tma", "tma", "tma"])
    settings = [f"copy={copy}"]
    if rng.random() < 0.7:
        settings.append(f"stages={rng.randint(1, 2 if copy == 'registers' else 5)}")
    others = ["interleave=off", "double_buffer=off", "repack=off", "dependent_launch=off"]
    if copy == "tma":
        others += [rng.choice(["specialize=off", "pingpong=on"])] * 2
        others += ["l2_prefetch=on", "trim=off", "stagger=on"]
    if settings == ["copy=registers", "stages=1"]:
        others += ["prefetch=on"] * 3
    return " ".join(settings + sorted({other for other in others if rng.random() < 0.3}))


def list_refusals(program, config):
    """What a forced config may be refused for."""
    reasons = {
        "needs exactly one copy": "copy=tma" in config and program.fill == "threads",
        "stages are in use": "stages=1" in config and program.loop in HAND_LOOPS,
        "pingpong=on needs a kernel": "pingpong" in config
        and not (program.has_tiles and program.loop == "for" and program.rings in ("one", "two")),
        "is used by several groups": "pingpong" in config
        and (
            program.fill == "threads"
            or (program.output.endswith("copy") and "wgmma" not in program.mma)
        ),
    }
    return [reason for reason, applies in reasons.items() if applies]


def check_program(machine, seed, program, config, compile=tilegemm.compile):
    """Gives whether it ran."""
    rng = random.Random(seed)
    is_portable = "tma" not in config and not program.mma.startswith("wgmma")
    arch = rng.choice(["sm_90a", "sm_80"] if is_portable else ["sm_90a"])
    machine.target(arch, seed=seed)
    numbers = np.random.default_rng(seed)
    a, b = (numbers.integers(-1, 2, shape).astype(np.float16) for shape in ((M, K), (K, N)))
    c = numbers.integers(-9, 10, (TILES, M, N)).astype(np.float32)
    trace = np.zeros((TILES, MOST_STEPS, M, N), np.float32)
    expected = c.copy(), trace.copy()
    program.run(a, b, *expected)
    stored_b = b.T.copy() if program.is_transposed else b
    table = np.array(program.table[: max(program.steps, 1)], np.int32)

    case = f"seed {seed}, {arch}, '{config}': {program}"
    try:
        kernel = compile(write_source(program), arch=arch, config=config)
        machine.call(kernel, a, stored_b, c, trace, table, program.steps, program.bits)
    except tilegemm.Error as error:
        if any(reason in str(error) for reason in list_refusals(program, config)):
            return False
        pytest.fail(f"{case}\n{error}")
    np.testing.assert_array_equal(c, expected[0], case)
    np.testing.assert_array_equal(trace, expected[1], case)
    return True
