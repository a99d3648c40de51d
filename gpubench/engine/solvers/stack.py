"""Solves problems of several training sets and values of gamma as one batch, to fill a GPU.

SMO gives each problem one multiprocessor, and a card has over a hundred. `Points` have gamma in
their coordinates, so those of several solvers can be stacked, and each problem reads its own.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.points import Points
from gpubench.engine.problems.outcome import Fit, Method
from gpubench.engine.problems.program import Problems
from gpubench.engine.problems.tasks import similar_sizes
from gpubench.engine.solvers.costs import Costs
from gpubench.engine.solvers.methods import Methods
from gpubench.engine.solvers.strategy import Solver, attempts

# A job that needs float64 takes its stack there. A card whose float64 is slower than this, beside
# its float32, gives such jobs a stack of their own.
QUICK_DOUBLE = 2
BYTES_A_ROW = 500  # of a problem, in all the arrays of a solve, with room for the tiles


class Job(NamedTuple):
    solver: Solver
    batches: list[Problems]


def can_stack(solver: Solver) -> bool:
    """Other rows gain more from a stored K, and a polynomial kernel from its thin factor."""
    kernel = solver.kernel
    if solver.device.name != "gpu" or kernel.precomputed or kernel.definition.polynomial:
        return False
    return solver.points.fuses


def solve_together(jobs: list[Job]) -> list[Fit]:
    """Return what each job's solver would. Each of them `can_stack`."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, (solver, batches) in enumerate(jobs):
        apart = solver.device.rates.double > QUICK_DOUBLE and solver.points.single() is None
        form = replace(solver.kernel, gamma=1.0), solver.X.shape[1], apart
        alike[form, solver.options, batches[0].loss, batches[0].epsilon].append(number)
    fits: dict[int, Fit] = {}
    for numbers in alike.values():
        fits |= dict(zip(numbers, _solve_stack([jobs[k] for k in numbers]), strict=True))
    return [fits[number] for number in range(len(jobs))]


def _solve_stack(jobs: list[Job]) -> Iterator[Fit]:
    tops = np.cumsum([0] + [len(job.solver.points) for job in jobs])
    pieces = [(j, b) for j, job in enumerate(jobs) for b in range(len(job.batches))]
    widths = np.array([jobs[j].batches[b].width for j, b in pieces])
    groups = [[pieces[k] for k in places] for places in similar_sizes(widths)]
    stacks, first = [], 0
    for group in groups:
        members = [(jobs[j].batches[b], int(tops[j])) for j, b in group]
        stacks.append(_joined(jobs[0].solver.device, members, first))
        first += len(stacks[-1])
    fit, outcomes = _attempt([job.solver for job in jobs], stacks), {}
    for group, outcome in zip(groups, fit.outcomes, strict=True):
        first = 0
        for j, b in group:
            batch = jobs[j].batches[b]
            part = outcome[first : (first := first + len(batch))]
            outcomes[j, b] = replace(part, beta=part.beta[:, : batch.width].copy())
    for j, (own_solver, batches) in enumerate(jobs):
        own = [outcomes[j, b] for b in range(len(batches))]
        claim = own_solver.certified(Fit(batches, own, fit.method, fit.real))
        yield claim if claim.solved else own_solver.solve(batches)


def _attempt(solvers: list[Solver], stacks: list[Problems]) -> Fit:
    """Go no further than the whole K, and leave factors and certificates to each solver."""
    first = solvers[0]
    device, kernel, xp = first.device, first.kernel, first.device.xp
    coordinates = xp.concatenate([solver.points.coordinates for solver in solvers])
    offsets = xp.concatenate([solver.points.offsets for solver in solvers])
    methods = Methods(device, kernel, coordinates, first.options)
    methods.points = Points(device, kernel, coordinates, offsets)
    costs = Costs(device, kernel, coordinates, stacks)
    for fit in attempts(methods, costs, None, certified=lambda fit: fit, factors=False):
        if fit.solved or fit.method == Method.WHOLE_KERNEL:
            break
    return fit


def _joined(device: Device, members: list[tuple[Problems, int]], first_id: int) -> Problems:
    """Return one batch of several. Each comes with its first row in the stack."""
    xp, width = device.xp, max(batch.width for batch, _ in members)
    batches = [replace(batch, rows=batch.rows + top).widened(xp, width) for batch, top in members]
    arrays = {
        name: xp.concatenate([getattr(batch, name) for batch in batches])
        for name in ("rows", "target", "sign", "cost", "total")
    }
    sizes = np.concatenate([batch.sizes for batch in batches])
    trivial = all(batch.trivial for batch in batches)
    ids = first_id + np.arange(len(sizes))
    return replace(batches[0], **arrays, sizes=sizes, ids=ids, trivial=trivial)
