"""Hand out series to stations, with one timed cell at a time on each device."""

from collections import deque
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from gpubench.backends.registry import BACKENDS
from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.measure.stages import Rules
from gpubench.runner.nodes import Station, StationLost, Stations
from gpubench.runner.state import Ledger
from gpubench.study.cells import Cell

MOST_DEVICES = 1024
NEW_STATIONS_INTERVAL_S = 1.0


@dataclass(frozen=True)
class Dispatch:
    stations: Stations
    datasets: Mapping[str, Dataset]
    rules: Rules
    ledger: Ledger

    def run(self, all_series: list[list[Cell]]) -> None:
        """GPU series come first and alone: a fit on all cores would delay their launches."""
        pool = ThreadPoolExecutor(MOST_DEVICES)
        try:
            for device in ("gpu", "cpu"):
                waiting = deque(s for s in all_series if BACKENDS[s[0].backend].device == device)
                self._spread(waiting, device, pool)
        finally:
            pool.shutdown(wait=False)  # after Ctrl-C, the threads end when the stations close

    def _spread(self, waiting: deque[list[Cell]], device: str, pool: ThreadPoolExecutor) -> None:
        running: dict[Future[list[Cell]], tuple[str, str]] = {}
        while waiting or running:
            stations = self.stations()
            for station in stations:
                seat = station.seat(device)
                if seat not in running.values() and (
                    series := self._take(waiting, station, stations)
                ):
                    running[pool.submit(self._run_series, series, station)] = seat
            if not running:
                raise InputError(
                    f"no worker that can run {waiting[0][0].backend} is left. "
                    "Start one, and continue with the same --out."
                )
            for future in wait(running, NEW_STATIONS_INTERVAL_S, FIRST_COMPLETED).done:
                del running[future]
                if rest := future.result():
                    waiting.appendleft(rest)

    def _take(
        self, waiting: deque[list[Cell]], station: Station, stations: list[Station]
    ) -> list[Cell] | None:
        """The first series for this station. One that was begun stays on its kind of hardware."""
        for index, series in enumerate(waiting):
            backend = series[0].backend
            device = BACKENDS[backend].device
            able = {s.machine.label(device) for s in stations if backend not in s.machine.blocked}
            begun_on = self.ledger.hardware(series)
            if backend not in station.machine.blocked and (
                begun_on not in able or begun_on == station.machine.label(device)
            ):
                del waiting[index]
                return series
        return None

    def _run_series(self, series: list[Cell], station: Station) -> list[Cell]:
        """Measure what is open. If the station is lost, return the series for another."""
        machine = station.machine
        for cell in self.ledger.open_cells(series):
            try:
                record = station.measure(cell, self.datasets[cell.data], self.rules)
            except StationLost:
                return series
            record.update(host=machine.host, hardware=machine.label(record["device"]))
            self.ledger.add(cell, record)
        return []
