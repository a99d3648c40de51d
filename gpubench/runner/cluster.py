"""Nodes on the workers of a Dask cluster.

Dask only carries calls and data. Each of its workers keeps a `WorkerPool`, so that cells have the
same processes and time limits as in a local run. The pool is leased: when the client goes away,
Dask drops the lease, and that ends the pool's processes, also in the middle of a cell.
"""

import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from gpubench import host
from gpubench.backends.outside import Outside
from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.measure.machine import THREAD_VARIABLES, source_hash, survey
from gpubench.measure.record import Record
from gpubench.measure.stages import Rules
from gpubench.runner.job import Attempt, Order
from gpubench.runner.nodes import USUAL_RULES, Node, NodeLost, Nodes, local_nodes
from gpubench.runner.pool import FOR_MEASURING, WorkerPool
from gpubench.study.cells import Cell

CONNECT_TIMEOUT_S = 5
WORKER_TIMEOUT_S = 60
POLL_INTERVAL_S = 0.5
# Dask sets these for its workers, to one thread and an eager allocator, which would slow the fits.
CLIENT_VARIABLES = (*THREAD_VARIABLES, "MALLOC_TRIM_THRESHOLD_")

_pools: dict[str, WorkerPool] = {}  # in a Dask worker, by the token of their lease


class _Lease:
    def __init__(self, token: str, environment: dict[str, str | None]) -> None:
        _pools[token] = WorkerPool(environment)
        weakref.finalize(self, lambda: _pools.pop(token).close())


def _measure(token: str, cell: Cell, dataset: Dataset, rules: Rules) -> Record:
    return _pools[token].measure(cell, dataset, rules)


def _perform(token: str, order: Order, shared: object) -> Attempt:
    from distributed import secede

    secede()  # it only waits for a process, and the Dask worker may have a single thread
    return _pools[token].perform(order, shared)


def _inspect(token: str, backend: Outside, rules: Rules) -> Outside:
    return _pools[token].inspect(backend, rules)


def open_nodes(
    client: Any,
    all_gpus: bool,
    with_gpu: bool,
    notify: Callable[[str], None],
    outside: Sequence[Outside] = (),
    rules: Rules = USUAL_RULES,
    modules: Sequence[str] = FOR_MEASURING,
) -> AbstractContextManager[Nodes]:
    """The nodes of a Dask client or scheduler, or without one those of this machine."""
    if client is None:
        return local_nodes(with_gpu, all_gpus, notify, outside, rules, modules)
    if all_gpus:
        raise InputError("--all-gpus is for this machine. On a cluster, start a worker a GPU.")
    return cluster_nodes(client, with_gpu, outside, rules)


@contextmanager
def cluster_nodes(
    scheduler: Any, with_gpu: bool, outside: Sequence[Outside], rules: Rules
) -> Iterator[Nodes]:
    """`scheduler` is an address, or a client that stays open."""
    with ExitStack() as stack:
        client = (
            stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        cluster = _Cluster(client, with_gpu, outside, rules)
        stack.callback(cluster.close)
        yield cluster.nodes


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address}: {error}. "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None


def _addresses(client: Any) -> list[str]:
    try:
        if client.status == "running":
            return list(client.nthreads())
    except OSError:
        pass
    raise InputError("lost the Dask scheduler. Start it again, and continue with the same --out.")


class _Cluster:
    def __init__(
        self, client: Any, with_gpu: bool, outside: Sequence[Outside], rules: Rules
    ) -> None:
        self._client = client
        self._with_gpu = with_gpu
        self._outside = outside
        self._rules = rules
        self._remotes: dict[str, _Remote] = {}
        self._nodes: dict[str, Node] = {}

    def nodes(self) -> list[Node]:
        """Workers may join and leave. With none, wait for one for a while."""
        deadline = time.monotonic() + WORKER_TIMEOUT_S
        while not (nodes := self._refresh()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"the Dask cluster has had no worker for {WORKER_TIMEOUT_S} s. "
                    "Start one with `dask worker ADDRESS`."
                )
            time.sleep(POLL_INTERVAL_S)
        return nodes

    def close(self) -> None:
        for remote in self._remotes.values():
            remote.close()

    def _refresh(self) -> list[Node]:
        addresses = _addresses(self._client)
        for address in addresses:
            if address not in self._remotes or self._remotes[address].lost:
                self._join(address)
        return [self._nodes[a] for a in addresses if not self._remotes[a].lost]

    def _join(self, address: str) -> None:
        remote = self._remotes[address] = _Remote(self._client, address)
        try:
            machine = remote.call(survey, remote.environment, self._with_gpu)
        except NodeLost:
            return
        except (ImportError, RuntimeError) as error:  # how Dask reports code that it cannot load
            raise InputError(
                f"the Dask worker {address} cannot run gpubench: {error}\n"
                "Install the same gpubench on the scheduler and on every worker."
            ) from None
        if machine.software["source"] != source_hash():
            raise InputError(
                f"the Dask worker {address} has another gpubench than this machine. "
                "Install the same version on both."
            )
        with suppress(NodeLost):
            outside = {each.name: remote.inspect(each, self._rules) for each in self._outside}
            self._nodes[address] = Node(machine, remote.measure, outside, perform=remote.perform)


class _Remote:
    """The worker pool on one Dask worker, and the data that was sent to it."""

    def __init__(self, client: Any, address: str) -> None:
        self.environment = {name: host.variables().get(name) for name in CLIENT_VARIABLES}
        self.lost = False
        self._client = client
        self._address = address
        self._token = uuid.uuid4().hex
        self._lease: Any = None
        self._sent: dict[object, Any] = {}
        self._lock = threading.Lock()  # jobs come from several threads

    def inspect(self, backend: Outside, rules: Rules) -> Outside:
        self._start_pool()
        return self.call(_inspect, self._token, backend, rules)

    def measure(self, cell: Cell, dataset: Dataset, rules: Rules) -> Record:
        return self.call(_measure, self._token, cell, self._send(dataset), rules)

    def perform(self, order: Order, shared: object) -> Attempt:
        return self.call(_perform, self._token, order, self._send(shared))

    def call(self, function: Any, *arguments: Any) -> Any:
        return self._result(self._submit(function, *arguments))

    def _result(self, future: Any) -> Any:
        # Dask would wait for ever for the one worker that the task may run on.
        while not self.lost:
            try:
                return future.result(timeout=POLL_INTERVAL_S)
            except TimeoutError:
                if self._address not in _addresses(self._client):
                    break
            except (CancelledError, OSError):
                if future.status == "error":
                    raise
                break
        self.close()
        raise NodeLost

    def close(self) -> None:
        self.lost = True
        self._lease = None
        self._sent.clear()

    def _send(self, data: object) -> Any:
        """Start the pool and send it the data, each only once. Return the data's future."""
        with self._lock:
            self._start_pool()
            if (sent := self._sent.get(data)) is None:
                try:
                    (sent,) = self._client.scatter([data], workers=[self._address], hash=False)
                except (OSError, KeyError) as error:
                    self.close()
                    raise NodeLost from error
                self._sent[data] = sent
            return sent

    def _start_pool(self) -> None:
        if self._lease is None:
            # Dask would spill a plain result to disk when memory is short, and so drop the lease.
            self._lease = self._submit(_Lease, self._token, self.environment, actor=True)
            self._result(self._lease)

    def _submit(self, function: Any, *arguments: Any, actor: bool = False) -> Any:
        place = [self._address]
        return self._client.submit(function, *arguments, workers=place, pure=False, actor=actor)
