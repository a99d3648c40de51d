"""Work that is not timed, such as the fits of `tune`, and its spreading over cores and nodes.

A job runs in a worker like a cell does, under the same time limits. But it disturbs no measurement,
so a node runs as many at once as it has cores.
"""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Protocol

from gpubench.errors import InputError
from gpubench.runner.dispatch import NEW_NODES_INTERVAL_S
from gpubench.runner.job import Attempt, Job, Order
from gpubench.runner.nodes import Node, NodeLost, Nodes

MOST_WORKERS = 4096


class Queue(Protocol):
    """Jobs that are made as they are needed, so that one can depend on how another ended."""

    def __len__(self) -> int:
        """How many are waiting."""

    def take(self) -> Job:
        """Remove the next."""

    def settle(self, job: Job, attempt: Attempt | None) -> None:
        """Take what became of a job. None means that its node was lost, and nothing is known."""


def spread(nodes: Nodes, queue: Queue, shared: object, device: str, threads: int | None) -> None:
    """Work until the queue is empty. Each worker is sent `shared` once.

    A host uses `threads` in all, by default its cores. A GPU has one worker.
    """
    running: dict[Future[Attempt], tuple[Job, tuple[object, int]]] = {}
    pool, jobs = ThreadPoolExecutor(MOST_WORKERS), len(queue)
    try:
        while len(queue) or running:
            usable = _one_for_each_device(nodes(), device)
            for device_id, node in usable.items():
                cores = threads or node.threads
                workers = 1 if device == "gpu" else min(cores, -(-jobs // len(usable)))
                busy = {place for _, place in running.values()}
                for number in range(workers):
                    if len(queue) and (device_id, number) not in busy:
                        order = Order(job := queue.take(), number, cores // workers)
                        future = pool.submit(node.perform, order, shared)
                        running[future] = job, (device_id, number)
            for future in wait(running, NEW_NODES_INTERVAL_S, FIRST_COMPLETED).done:
                is_lost = isinstance(future.exception(), NodeLost)
                queue.settle(running.pop(future)[0], None if is_lost else future.result())
    finally:
        pool.shutdown(wait=False)  # after Ctrl-C, the threads end when the nodes close


def perform(nodes: Nodes, job: Job, shared: object, device: str, threads: int | None) -> Attempt:
    """Do one job, on all threads of the first node that stays."""
    while True:
        node, *_ = _one_for_each_device(nodes(), device).values()
        with suppress(NodeLost):
            return node.perform(Order(job, 0, threads or node.threads), shared)


def _one_for_each_device(nodes: list[Node], device: str) -> dict[object, Node]:
    able = [node for node in nodes if device == "cpu" or "cupy" not in node.machine.blocked]
    if not able:
        raise InputError("no worker with a GPU is left. Start one, or use --backend numpy.")
    return {node.device_id(device): node for node in reversed(able)}
