"""Where cells are measured. A node is a worker pool on some machine, with at most one GPU."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from gpubench.backends.availability import find_gpu, obstacles
from gpubench.backends.outside import Outside
from gpubench.backends.registry import Backend
from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.measure.machine import Machine, survey
from gpubench.measure.record import Record
from gpubench.measure.stages import Rules
from gpubench.runner.job import Attempt, Order
from gpubench.runner.pool import FOR_MEASURING, WorkerPool
from gpubench.study.cells import Cell

USUAL_RULES = Rules()


class NodeLost(Exception):
    """The node went away before it delivered a record."""


@dataclass(frozen=True)
class Node:
    """`outside` has the run's outside backends, as this node found them."""

    machine: Machine
    measure: Callable[[Cell, Dataset, Rules], Record]
    outside: Mapping[str, Outside] = field(default_factory=dict)
    perform: Callable[[Order, object], Attempt] = field(kw_only=True)

    @property
    def threads(self) -> int:
        return max(1, int(self.machine.hardware["threads"]))

    def can_run(self, name: str, backend: Backend | Outside) -> bool:
        if isinstance(backend, Backend):
            return name not in self.machine.blocked
        has_device = backend.device == "cpu" or "cupy" not in self.machine.blocked
        return has_device and self.outside[name] == backend

    def device_id(self, device: str) -> tuple[str, str]:
        """Names the physical device, which two nodes on one host can share."""
        return self.machine.host, self.machine.gpu.bus if device == "gpu" else "cpu"


# Returns the nodes that are there now.
Nodes = Callable[[], list[Node]]


@contextmanager
def local_nodes(
    with_gpu: bool,
    all_gpus: bool,
    notify: Callable[[str], None],
    outside: Sequence[Outside] = (),
    rules: Rules = USUAL_RULES,
    modules: Sequence[str] = FOR_MEASURING,
) -> Iterator[Nodes]:
    environments = [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in _visible_gpus()] if all_gpus else [{}]
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        # Started first, so that they import their libraries while the run reads the data.
        pools = [stack.enter_context(WorkerPool(each, notify, modules)) for each in environments]
        machines = threads.map(lambda changes: survey(changes, with_gpu), environments)
        nodes = []
        for machine, pool in zip(machines, pools, strict=True):
            found = {backend.name: pool.inspect(backend, rules) for backend in outside}
            nodes.append(Node(machine, pool.measure, found, perform=pool.perform))
        yield lambda: nodes


def _visible_gpus() -> list[str]:
    gpu = find_gpu({})
    if obstacle := obstacles(gpu).get("cupy"):
        raise InputError(f"--all-gpus needs a GPU: {obstacle.cause}. Remedy: {obstacle.remedy}")
    if listed := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return listed.split(",")[: gpu.count]
    return [str(index) for index in range(gpu.count)]
