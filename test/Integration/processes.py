"""Runs the tools, and Python, in processes of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import tilegemm

ROOT = Path(__file__).resolve().parents[2]


def find_tool(name):
    return shutil.which(name, path=os.pathsep.join([str(ROOT / "build/bin"), os.environ["PATH"]]))


def run_tg_run(machine, source, *options):
    device = machine.choose(sim="sim", gpu="cuda")
    command = [find_tool("tg-run"), "-", f"--device={device}", *options]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def save_inputs(folder, arrays):
    """Gives the options with which tg-run reads them."""
    paths = [folder / f"{index}.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return [f"--input={path}" for path in paths]


def run_python(*arguments, timeout=300, **variables):
    """Gives what it prints. It finds the same `tilegemm` as this process."""
    folders = [str(Path(tilegemm.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
