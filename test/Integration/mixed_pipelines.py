"""Our pipelines with upstream's passes drawn between ours, and a way to call what they give."""

import ctypes
import re
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from processes import ROOT, find_tool

import tilegemm
from tilegemm._library import check, library

BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map}"
)
DEALLOCATE = "buffer-deallocation-pipeline"
ASYNC = "func.func(gpu-async-region)"
REPEATABLE = ["canonicalize", "cse", "sccp", "inline", "loop-invariant-code-motion", "symbol-dce"]

# What another compiler's runtime would have. The simulator has one stream.
RUNTIME = """
#include "tilegemm/Runtime/Runtime.h"
TgDevice *device;
int liveBuffers;
void *_mlir_memref_to_llvm_alloc(size_t bytes) {
  void *address;
  ++liveBuffers;
  return tgAllocate(device, bytes, &address) ? 0 : address;
}
void _mlir_memref_to_llvm_free(void *address) { --liveBuffers, tgDeallocate(device, address); }
void *mgpuStreamCreate(void) { return 0; }
void mgpuStreamSynchronize(void *stream) {}
void mgpuStreamDestroy(void *stream) {}
"""


def run_tool(name, *arguments, source=""):
    tool = find_tool(name) or pytest.skip(f"{name} is not installed")
    done = subprocess.run([tool, *arguments], input=source, capture_output=True, text=True)
    if done.returncode != 0:
        errors = done.stderr[max(done.stderr.find("error"), 0) :]
        raise tilegemm.Error(f"{errors[:2000]}\nfrom {name} {arguments}")
    return done


@cache
def list_passes(pipeline, arch, config):
    """Each pass with the ops that it is nested in, as in `gpu.module(tg-pipeline)`."""
    flag = f"--{pipeline}=arch={arch} config='{config}'"
    lines = run_tool("tg-opt", flag, "--dump-pass-pipeline").stderr.strip().splitlines()[2:-1]
    passes, anchor = [], None
    for line in (line.strip(" ,") for line in lines):
        if line.endswith(("(", ")")):
            anchor = line[:-1]
        else:
            passes.append(f"{anchor}({line})" if anchor else line)
    return passes


def mix(rng, passes):
    """Upstream's deallocation takes only memrefs, no `gpu.wait`, and no IR a second time."""
    mixed, is_async, has_tensors, is_freed = [], False, True, False
    density = rng.choice([0.1, 0.5])
    for ours in passes:
        mixed.append(ours)
        has_tensors &= ours != "tg-bufferize-entries"
        if rng.random() > density:
            continue
        for _ in range(rng.randint(1, 2)):
            choices = REPEATABLE * 2 + [BUFFERIZE] + [ASYNC] * (not is_async)
            choices += [DEALLOCATE] * 2 * (not (has_tensors or is_freed or is_async))
            mixed.append(rng.choice(choices))
            is_async |= mixed[-1] == ASYNC
            has_tensors &= mixed[-1] != BUFFERIZE
            is_freed |= mixed[-1] == DEALLOCATE
    return mixed


def run_passes(passes, source):
    flag = f"--pass-pipeline=builtin.module({','.join(passes)})"
    print(flag)
    return run_tool("tg-opt", flag, source=source).stdout


class Native:
    """A module of the LLVM dialect, loaded into this process, whose device is a simulator."""

    def __init__(self, source, folder, simulator):
        translated = run_tool("mlir-translate", "--mlir-to-llvmir", source=source).stdout
        code, runtime, shared = (folder / name for name in ("code.o", "runtime.c", "code.so"))
        flags = ["-O0", "-filetype=obj", "-relocation-model=pic", "-o", code]
        # The llc on PATH may be of an older LLVM.
        llc = Path(find_tool("mlir-translate")).resolve().with_name("llc")
        run_tool(str(llc), *flags, source=re.sub(r"@main\b", "@main_", translated))
        runtime.write_text(RUNTIME)
        flags = ["-shared", "-fPIC", f"-I{ROOT}/include", "-o", shared]
        run_tool("cc", *flags, code, runtime, library()._name, "-lm")
        self.code, self.device = ctypes.CDLL(shared), simulator._device
        ctypes.c_void_p.in_dll(self.code, "device").value = self.device.handle

    def __enter__(self):
        self.memory = ExitStack()
        self.code.tgSetCurrentDevice(ctypes.c_void_p(self.device.handle))
        return self

    def __exit__(self, *_):
        self.code.tgSetCurrentDevice(None)
        self.memory.close()

    @property
    def live_buffers(self):
        return ctypes.c_int.in_dll(self.code, "liveBuffers").value

    def allocate(self, size):
        return self.memory.enter_context(self.device.allocate(size))

    def upload(self, array):
        address, packed = self.allocate(array.nbytes), np.ascontiguousarray(array)
        self.device.upload(address, packed.ctypes.data, packed.nbytes)
        return address

    def download(self, address, like):
        array = np.empty(like.shape, like.dtype)
        self.device.download(array.ctypes.data, address, array.nbytes)
        return array

    def call(self, name, *words):
        return self.code[name](*map(ctypes.c_int64, words))

    def call_entry(self, words, like):
        """Gives the one result of `@main`."""
        size, result = np.zeros(1, np.int64), self.allocate(like.nbytes)
        check(self.call("main_workspace_size", *words, size.ctypes.data))
        check(self.call("main_", *words, result, self.allocate(int(size[0])), 0))
        return self.download(result, like)
