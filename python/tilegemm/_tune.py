"""`tilegemm.tune`."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tilegemm

from . import _tuning_file
from ._backend import find_backend, get_jax_side
from ._formats import OPERAND_NAMES, Packed
from ._library import Error
from ._program import Artifact
from ._progress import show_progress
from ._request import Request
from ._special import Options, SpecialRequest, read_blocks

DEFAULT_FILE = "tilegemm.tuning"
_HEAT_MS = 10
_FINALISTS = 3
_FINAL_ROUNDS, _FINAL_MS = 3, 30


def _choose_file(file: str | os.PathLike[str] | None) -> Path:
    """Fails now, and not after the timing, if the winner could not be saved."""
    if file is None:
        file = _tuning_file.in_use.path if _tuning_file.in_use else DEFAULT_FILE
    path = Path(file).resolve()
    if path.exists():
        _tuning_file.check_file(path)
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"file cannot be saved: {path.parent} is not a folder that can be written")
    return path


def _request_special(
    a: Any,
    b: Any,
    *,
    block_a: Any = None,
    block_b: Any = None,
    activation: str | None = None,
    out_dtype: Any = None,
    config: str | None = None,
    **others: Any,
) -> SpecialRequest:
    if unknown := others.keys() - {"scale_a", "scale_b", "bias", "ends", "out"}:
        raise TypeError(f"such a product takes no option '{min(unknown)}'")
    options, operands = Options(activation, out_dtype, config), {"a": a, "b": b, **others}
    if isinstance(b, Packed):
        weight: Any = b
        side: Any = tilegemm.torch
        rows = a.reshape(-1, a.shape[-1])
        rows, tensors = side._special_ops.prepare_packed(rows, weight.tensors)
        operands |= {"a": rows, **dict(zip(OPERAND_NAMES, tensors, strict=True))}
        options = options._replace(packing=weight.packing)
    elif block_a or block_b:
        scales = others.get("scale_a"), others.get("scale_b")
        options = options._replace(blocks=read_blocks(block_a, block_b, *scales))
    given = {name: operand for name, operand in operands.items() if operand is not None}
    return SpecialRequest(given, options, find_backend("a", a, None, list(given.values())))


def tune(
    a: Any,
    b: Any,
    *,
    file: str | os.PathLike[str] | None = None,
    candidates: int = 32,
    progress: bool = True,
    **options: Any,
) -> str:
    """Finds the fastest config for `matmul(a, b, **options)` on a's GPU, and returns it.

    With a `PackedWeight` as `b`, the call is `linear`'s, and with `ends`, `grouped_matmul`'s.
    The config is saved in `file`, which later calls then use, as after `use_tuning(file)`.

    Args:
        a, b: PyTorch CUDA tensors. Only their shapes, strides, types and alignments matter,
            but a packed, block-scaled or grouped product is timed on copies of them.
        file: by default the one in use, or else "tilegemm.tuning" in the current folder.
        candidates: how many of the cost model's best configs to try.
        progress: whether to draw a progress bar on standard error.
        options: those of `matmul`. Every candidate keeps the settings of `config`.
    """
    if not isinstance(candidates, int) or not 1 <= candidates <= 4096:
        raise ValueError(f"candidates must be an int from 1 to 4096, not {candidates!r}")
    if get_jax_side(a):
        raise TypeError("a must be a PyTorch CUDA tensor, not a JAX array")
    if not getattr(a, "is_cuda", False):
        raise TypeError("a must be a PyTorch CUDA tensor, since the simulator does not keep time")
    is_special = isinstance(b, Packed) or bool(options.keys() & {"ends", "block_a", "block_b"})
    request = _request_special(a, b, **options) if is_special else Request(a, b, **options)
    if request.result.is_empty:
        raise ValueError("the result is empty, so there is nothing to time")
    path = _choose_file(file)
    configs = request.rank_configs(candidates)

    def assemble(config: str) -> str:
        request.make_call(config).program.get_artifact(Artifact.CUBIN)
        return config

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(show_progress("compiling", pool.map(assemble, configs), len(configs), progress))

    from .torch._trial import start_trial

    with start_trial(a, request, options, configs[0]) as trial:
        heats: dict[str, float] = {}
        for config in show_progress("timing", configs, len(configs), progress):
            if trial.is_right(config):
                heats |= trial.time([config], 1, _HEAT_MS)
            else:
                warnings.warn(f"'{config}' gave a wrong result; please report it", stacklevel=2)
        if not heats:
            raise Error("no candidate gave the right result")
        # The model's own choice is always timed again, so that noise does not replace it.
        finalists = [next(iter(heats)), *sorted(heats, key=heats.__getitem__)[:_FINALISTS]]
        times = trial.time(list(dict.fromkeys(finalists)), _FINAL_ROUNDS, _FINAL_MS)

    winner = min(times, key=times.__getitem__)
    comment = f"{times[winner]:.1f} us on {trial.gpu}; the model's choice {times[finalists[0]]:.1f}"
    _tuning_file.save_entry(path, request.selection.get_tuning_key(), winner, comment)
    _tuning_file.use_tuning(path)
    return winner
