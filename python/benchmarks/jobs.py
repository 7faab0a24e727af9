"""What the commands do in the process that uses the GPU."""

import random
import statistics
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import torch

import tilegemm
from tilegemm.torch._timing import Stopwatch, race

from . import baselines, special, triton_variants
from .cases import Case
from .foreign import ForeignKernel
from .isolation import describe
from .ours import Entry
from .workload import Call, Workload

# benchmarks.configs times cuBLAS again after this many configs, since clocks drift.
CONFIGS_PER_BASELINE = 8


def is_gpu_healthy() -> bool:
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


def _draw_workload(case: Case) -> tuple[Workload, Mapping[str, Call]]:
    """With the calls of PyTorch's own libraries."""
    if not case.is_special:
        return Workload.draw(case), baselines.get_cublas_calls(case)
    workload = special.make_workload(case)
    return workload, special.get_library_calls(workload)


class GpuJob:
    def __init__(self, options: Namespace, cases: list[Case], with_triton: bool) -> None:
        if not torch.cuda.is_available():
            raise SystemExit("error: PyTorch finds no GPU")
        self.options = options
        self.gpu = torch.cuda.get_device_name()
        torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
        capability = baselines.get_capability()
        variants = []
        for case in cases:
            if baselines.needs_elementwise_kernel(case):
                variants.append(triton_variants.elementwise_variant(case))
            if with_triton and not case.is_special:
                variants += triton_variants.product_variants(case, capability)
        triton_variants.compile_ahead(variants, capability)
        self._foreign = None if options.back_to_back else ForeignKernel()

    def is_healthy(self) -> bool:
        return is_gpu_healthy()

    def enter(self, workload: Workload, call: Call) -> Stopwatch:
        return workload.enter(self._foreign.follow(call) if self._foreign else call)

    def measure(self, entrants: Mapping[str, Stopwatch]) -> dict[str, float]:
        """The microseconds of each entrant's own kernels."""
        foreign = self._foreign.microseconds if self._foreign else 0
        times = race(entrants, self.options.rounds, self.options.ms)
        return {name: time - foreign for name, time in times.items()}

    def choose(
        self, calls: Mapping[str, Call], workload: Workload, notes: list[str]
    ) -> tuple[str, Stopwatch] | None:
        """The fastest variant that runs and is right. Each other failure leaves a note."""
        entrants = {}
        for name, call in calls.items():
            try:
                entrants[name] = self.enter(workload, call)
            except Exception as error:
                if not is_gpu_healthy():
                    raise RuntimeError(f"{name}: {describe(error)}") from error
                notes.append(f"{name}: {describe(error)}")
        if len(entrants) > 1:
            times = race(entrants, 1, self.options.heat_ms)
            winner = min(times, key=times.__getitem__)
            return winner, entrants[winner]
        return next(iter(entrants.items()), None)

    def compete(
        self, case: Case, others: Mapping[str, Mapping[str, Call]], notes: list[str], is_suite: bool
    ) -> dict[str, Any]:
        """Times the best variant of each contender."""
        workload, library = _draw_workload(case)
        calls = {"cublas": library, **others}
        entrants, variants = {}, {}
        for contender, named in calls.items():
            if winner := self.choose(named, workload, notes):
                variants[contender], entrants[contender] = winner
        failed = [contender for contender in calls if contender not in entrants]
        if (
            is_suite
            and "humming" in self.options.contenders
            and (entry := special.enter_humming(workload))
        ):
            entrants["humming"] = self.enter(*entry)
        if is_suite and "cublas" in entrants:
            entrants["cublas_again"] = self.enter(workload, calls["cublas"][variants["cublas"]])
        return {
            "gpu": self.gpu,
            "microseconds": self.measure(entrants),
            "variants": variants,
            "failed": failed,
            "notes": notes,
        }


class SuiteJob(GpuJob):
    """An item is a case."""

    def __init__(self, options: Namespace, cases: list[Case]) -> None:
        super().__init__(options, cases, with_triton="triton" in options.contenders)

    def prepare(self, case: Case) -> None:
        if "tilegemm" in self.options.contenders:
            Entry(case, self.options.config).assemble()

    def run(self, case: Case) -> dict[str, Any]:
        options = self.options
        notes: list[str] = []
        calls = {}
        if "tilegemm" in options.contenders:
            entry = Entry(case, options.config)
            try:
                config = entry.rank_configs(1)[0]
            except tilegemm.Error as error:
                return {"unsupported": describe(error)}
            calls["tilegemm"] = {config: entry.make_call()}
            notes += entry.assemble().splitlines()
        if "triton" in options.contenders and not case.is_special:
            calls["triton"] = baselines.get_triton_calls(case)

        return self.compete(case, calls, notes, is_suite=True)


class RaceJob(GpuJob):
    """An item is a case, and for each contender the configs among which it chooses."""

    def __init__(self, options: Namespace, cases: list[Case]) -> None:
        super().__init__(options, cases, with_triton=False)

    def prepare(self, item: tuple[Case, dict[str, list[str]]]) -> None:
        case, contenders = item
        configs = [config for choices in contenders.values() for config in choices]
        # Items share configs. In one order, all threads would wait for the same kernel.
        for config in random.sample(configs, len(configs)):
            with suppress(tilegemm.Error):
                Entry(case, config).assemble()

    def run(self, item: tuple[Case, dict[str, list[str]]]) -> dict[str, Any]:
        case, contenders = item
        calls = {}
        for name, configs in contenders.items():
            calls[name] = {config: Entry(case, config).make_call() for config in configs}
        return self.compete(case, calls, [], is_suite=False)


@cache
def _rank_configs(case: Case, request: str, limit: int) -> list[str]:
    return Entry(case, request).rank_configs(limit)


class ConfigsJob(GpuJob):
    """An item is a case, a request, and a place in the ranking of the configs that meet it."""

    def __init__(self, options: Namespace, cases: list[Case]) -> None:
        super().__init__(options, cases, with_triton=False)
        self._case: Case | None = None

    def _find_config(self, item: tuple[Case, str, int]) -> str | None:
        case, request, rank = item
        configs = _rank_configs(case, request, max(self.options.best, self.options.among))
        return configs[rank] if rank < len(configs) else None

    def _start_case(self, case: Case) -> None:
        self._workload, library = _draw_workload(case)
        notes: list[str] = []
        winner = self.choose(library, self._workload, notes)
        if winner is None:
            raise RuntimeError(f"cuBLAS failed: {'; '.join(notes)}")
        self._baseline = winner[1]
        self._baseline_times: list[float] = []
        self._timed: set[str] = set()
        self._case = case

    def _time(self, entrant: Stopwatch) -> float:
        return self.measure({"": entrant})[""]

    def prepare(self, item: tuple[Case, str, int]) -> None:
        if config := self._find_config(item):
            Entry(item[0], config).assemble()

    def run(self, item: tuple[Case, str, int]) -> dict[str, Any] | None:
        """None if the ranking is shorter, or the config has been timed."""
        case, config = item[0], self._find_config(item)
        if case != self._case:
            self._start_case(case)
        if config is None or config in self._timed:
            return None
        if len(self._timed) % CONFIGS_PER_BASELINE == 0:
            self._baseline_times.append(self._time(self._baseline))
        self._timed.add(config)

        row: dict[str, Any] = {"config": config, "gpu": self.gpu}
        try:
            entry = Entry(case, config)
            row["note"] = " ".join(entry.assemble().split())
            row["microseconds"] = self._time(self.enter(self._workload, entry.make_call()))
            row["cublas_microseconds"] = statistics.median(self._baseline_times)
        except Exception as error:
            row["note"] = describe(error)
        return row
