"""`tilegemm.tune`."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import _tuning_file
from ._library import Error
from ._program import Artifact
from ._progress import show_progress
from ._request import Request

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

    It is saved in `file`, which later calls then use, as after `use_tuning(file)`.

    Args:
        a, b: PyTorch CUDA tensors. Only their shapes, strides, types and alignments matter.
        file: by default the one in use, or else "tilegemm.tuning" in the current folder.
        candidates: how many of the cost model's best configs to try.
        progress: whether to draw a progress bar on standard error.
        options: those of `matmul`. Every candidate keeps the settings of `config`.
    """
    if not isinstance(candidates, int) or not 1 <= candidates <= 4096:
        raise ValueError(f"candidates must be an int from 1 to 4096, not {candidates!r}")
    request = Request(a, b, **options)
    if not getattr(a, "is_cuda", False):
        raise TypeError("a must be a PyTorch CUDA tensor, since the simulator does not keep time")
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

    with start_trial(a, request, options) as trial:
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
