"""Run a study from start to end: plan it, reuse what is stored, and measure the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from gpubench.backends.availability import choose_backends
from gpubench.backends.outside import Outside, find_outside
from gpubench.backends.registry import BACKENDS
from gpubench.errors import InputError
from gpubench.measure.boundary import cells_to_draw
from gpubench.measure.machine import Machine
from gpubench.measure.stages import Rules
from gpubench.runner.backends import refusal, settle_outside
from gpubench.runner.cluster import open_nodes
from gpubench.runner.dispatch import Dispatch
from gpubench.runner.nodes import Node, Nodes
from gpubench.runner.progress import Progress
from gpubench.runner.state import RunState
from gpubench.store.reader import load
from gpubench.store.writer import Writer
from gpubench.study.axes import AXES, SOLVER_AXES
from gpubench.study.cells import in_series
from gpubench.study.model import Study
from gpubench.study.plan import Plan, make_plan

if TYPE_CHECKING:
    import pandas as pd


def run(
    study: Study,
    out: str | os.PathLike[str] | None = None,
    *,
    client: Any = None,
    all_gpus: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Measure every cell of a study.

    Parameters
    ----------
    study : Study
        What to measure.
    out : path, optional
        The run directory. One that holds a run is continued. By default a new one under
        ``runs/``; ``frame.attrs["directory"]`` names it.
    client : distributed.Client or str, optional
        A Dask client, or the address of a scheduler, on whose workers the cells are measured.
    all_gpus : bool
        Spread the GPU cells over every visible GPU of this machine.
    quiet : bool
        Show no progress and no notices.

    Returns
    -------
    pandas.DataFrame
        A row for each cell of the study.
    """
    if not isinstance(study, Study):
        raise InputError('run takes a Study, as in Study(data="iris") or Study.load("quickstart").')
    with (
        Progress(Console(stderr=True, quiet=quiet)) as progress,
        _nodes(study, client, all_gpus, progress) as nodes,
    ):
        first_nodes = nodes()
        outside = settle_outside(first_nodes)
        plan = _plan(study, first_nodes, outside, progress)
        versions = {name: v for each in outside.values() for name, v in each.versions.items()}
        header = {
            "study": study.stored(),
            "axes": list(AXES),
            **{axis: sorted({getattr(cell, axis) for cell in plan.cells}) for axis in SOLVER_AXES},
            "data": {name: dataset.fingerprint for name, dataset in plan.datasets.items()},
            "facts": {name: vars(d.facts) for name, d in plan.datasets.items() if d.facts},
            "machine": versions | _describe([node.machine for node in first_nodes]),
            "backends": {name: backend.code for name, backend in outside.items()},
        }
        with Writer(None if out is None else Path(out), header) as writer:
            _measure(plan, nodes, outside, writer, progress)
            return load(writer.directory, cells=plan.cells)


def dry_run(study: Study, *, client: Any = None, all_gpus: bool = False) -> None:
    """Show what was read and how many cells there are. Nothing is measured or written."""
    progress = Progress(Console())
    with _nodes(study, client, all_gpus, progress) as nodes:
        plan = _plan(study, nodes(), settle_outside(nodes()), progress)
    backends = ", ".join(dict.fromkeys(cell.backend for cell in plan.cells))
    limits = " or ".join(f"{limit:g}" for limit in sorted({*plan.timeouts.values()}))
    progress.say(f"{len(plan.cells):,} cells on {backends}, with {limits} s for a fit.")


def _asked_backends(study: Study) -> list[str]:
    return [name for grid in study.grids() for name in grid.backend]


@contextmanager
def _nodes(study: Study, client: Any, all_gpus: bool, progress: Progress) -> Iterator[Nodes]:
    asked, rules = _asked_backends(study), Rules(study.timeout)
    outside = find_outside(asked)  # whose device is known only once a node has loaded them
    with_gpu = any(name not in BACKENDS or BACKENDS[name].device == "gpu" for name in asked)
    with open_nodes(client, all_gpus, with_gpu, progress.notice, outside, rules) as nodes:
        yield nodes


def _plan(study: Study, nodes: list[Node], outside: dict[str, Outside], progress: Progress) -> Plan:
    machines = [node.machine for node in nodes]
    blocked = {
        name: obstacle
        for name, obstacle in machines[0].blocked.items()
        if all(name in machine.blocked for machine in machines)
    }
    automatic, notices = choose_backends(_asked_backends(study), blocked)
    threads = [node.threads for node in nodes]
    plan = make_plan(study, automatic, min(threads))
    if (most := max(cell.threads for cell in plan.cells)) > max(threads):
        notices.append(f"--threads {most} is more than the {max(threads)} that a run has here.")
    broken = {name: refusal(backend) for name, backend in outside.items() if backend.fault}
    if all(cell.backend in broken for cell in plan.cells):
        raise InputError("\n".join(["no backend is left to measure.", *broken.values()]))
    shared = [
        f"{machine.gpu.name} on {machine.host} is also used by {', '.join(others)}, "
        "which can slow its timings."
        for machine in machines
        if (others := machine.gpu.other_processes)
    ]
    for line in [*plan.accounts(), *plan.notices, *notices, *broken.values(), *shared]:
        progress.say(line)
    return plan


def _describe(machines: list[Machine]) -> dict[str, str]:
    """One description for all machines, with the distinct values of each fact."""
    facts: dict[str, set[str]] = {}
    for machine in machines:
        for name, value in (machine.hardware | machine.software).items():
            facts.setdefault(name, set()).add(value)
            if name in machine.software and len(facts[name]) > 1:
                raise InputError(
                    f"the workers differ in {name}: {' and '.join(sorted(facts[name]))}. "
                    "Install the same version on all."
                )
    return {name: " | ".join(sorted(values)) for name, values in facts.items()}


def _measure(
    plan: Plan,
    nodes: Nodes,
    outside: dict[str, Outside],
    writer: Writer,
    progress: Progress,
) -> None:
    state = RunState(writer, plan, progress.advance)
    all_series = in_series(plan.cells)
    total, reused = len(plan.cells), sum(map(state.reuse, all_series))
    reuse = f", {reused:,} reused, {total - reused:,} to run" if writer.continued else ""
    progress.say(f"{total:,} cell{'s' * (total != 1)}{reuse}. Results go to {writer.directory}")
    progress.begin(total, reused)
    try:
        for series in all_series:
            if (backend := outside.get(series[0].backend)) and backend.fault:
                state.fail(series, refusal(backend))
        open_series = [series for series in all_series if not state.is_done(series)]
        drawn = cells_to_draw(cell for series in all_series for cell in series)
        Dispatch(nodes, plan, state, drawn, outside).run(open_series)
    except KeyboardInterrupt:
        progress.say(f"Stopped. Finished cells are kept; continue with --out {writer.directory}")
        raise
