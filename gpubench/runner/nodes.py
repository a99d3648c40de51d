"""Where cells are measured. A station is a bench on some machine, with at most one GPU."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from gpubench.backends.availability import find_gpu, obstacles
from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.measure.machine import Machine, survey
from gpubench.measure.record import Record
from gpubench.measure.stages import Rules
from gpubench.runner.pool import Bench
from gpubench.study.cells import Cell


class StationLost(Exception):
    """The station went away before it delivered a record."""


@dataclass(frozen=True)
class Station:
    machine: Machine
    measure: Callable[[Cell, Dataset, Rules], Record]

    def seat(self, device: str) -> tuple[str, str]:
        """Names the physical device, which two stations on one host can share."""
        return self.machine.host, self.machine.gpu.bus if device == "gpu" else "cpu"


# Returns the stations that are there now.
Stations = Callable[[], list[Station]]


@contextmanager
def local_stations(
    with_gpu: bool, all_gpus: bool, notify: Callable[[str], None]
) -> Iterator[Stations]:
    environments = [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in _visible_gpus()] if all_gpus else [{}]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        # Started first, so that they import their libraries while the run reads the data.
        benches = [stack.enter_context(Bench(changes, notify)) for changes in environments]
        machines = pool.map(lambda changes: survey(changes, with_gpu), environments)
        stations = [Station(m, bench.measure) for m, bench in zip(machines, benches, strict=True)]
        yield lambda: stations


def _visible_gpus() -> list[str]:
    gpu = find_gpu({})
    if obstacle := obstacles(gpu).get("cupy"):
        raise InputError(f"--all-gpus needs a GPU: {obstacle.cause}. Remedy: {obstacle.remedy}")
    if listed := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return listed.split(",")[: gpu.count]
    return [str(index) for index in range(gpu.count)]
