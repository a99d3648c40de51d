"""Hand out series to nodes, with one timed cell at a time on each device."""

from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from gpubench.backends.outside import Outside
from gpubench.backends.registry import BACKENDS, Backend
from gpubench.errors import InputError
from gpubench.measure.stages import Rules
from gpubench.runner.nodes import Node, NodeLost, Nodes
from gpubench.runner.state import RunState
from gpubench.study.cells import Cell
from gpubench.study.plan import Plan

MOST_DEVICES = 1024
NEW_NODES_INTERVAL_S = 1.0


@dataclass(frozen=True)
class Dispatch:
    nodes: Nodes
    plan: Plan
    state: RunState
    drawn: Collection[Cell] = ()  # the cells whose decision boundary is wanted
    outside: Mapping[str, Outside] = field(default_factory=dict)

    def _backend(self, series: list[Cell]) -> Backend | Outside:
        name = series[0].backend
        return self.outside.get(name) or BACKENDS[name]

    def run(self, all_series: list[list[Cell]]) -> None:
        """GPU series come first and alone: a fit on all cores would delay their launches."""
        pool = ThreadPoolExecutor(MOST_DEVICES)
        try:
            for device in ("gpu", "cpu"):
                waiting = deque(s for s in all_series if self._backend(s).device == device)
                self._spread(waiting, device, pool)
        finally:
            pool.shutdown(wait=False)  # after Ctrl-C, the threads end when the nodes close

    def _spread(self, waiting: deque[list[Cell]], device: str, pool: ThreadPoolExecutor) -> None:
        running: dict[Future[list[Cell]], tuple[str, str]] = {}
        while waiting or running:
            nodes = self.nodes()
            for node in nodes:
                device_id = node.device_id(device)
                if device_id not in running.values() and (
                    series := self._take(waiting, node, nodes)
                ):
                    running[pool.submit(self._run_series, series, node)] = device_id
            if not running:
                raise InputError(
                    f"no worker that can run {waiting[0][0].backend} is left. "
                    "Start one, and continue with the same --out."
                )
            for future in wait(running, NEW_NODES_INTERVAL_S, FIRST_COMPLETED).done:
                del running[future]
                if rest := future.result():
                    waiting.appendleft(rest)

    def _take(self, waiting: deque[list[Cell]], node: Node, nodes: list[Node]) -> list[Cell] | None:
        """The first series for this node.

        A series goes where there are cores for its threads. One that was begun stays on its kind
        of hardware.
        """
        for index, series in enumerate(waiting):
            backend = self._backend(series)
            able = [n for n in nodes if n.can_run(series[0].backend, backend)]
            able = [n for n in able if n.threads >= (series[0].threads or 0)] or able
            begun_on = self.state.hardware(series)
            able = [n for n in able if n.machine.label(backend.device) == begun_on] or able
            if any(n is node for n in able):
                del waiting[index]
                return series
        return None

    def _run_series(self, series: list[Cell], node: Node) -> list[Cell]:
        """Measure what is open. If the node is lost, return the series for another."""
        machine = node.machine
        for cell in self.state.open_cells(series):
            rules = Rules(self.plan.timeouts[cell], draw=cell in self.drawn)
            try:
                record = node.measure(cell, self.plan.datasets[cell.dataset_key], rules)
            except NodeLost:
                return series
            record.update(host=machine.host, hardware=machine.label(record["device"]))
            self.state.add(cell, record)
        return []
