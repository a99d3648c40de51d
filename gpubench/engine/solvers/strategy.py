"""Chooses among the four methods, and switches when one stalls.

The cost of the interior point is known beforehand, on a thin factor or on the whole K. That of
small steps is not. So coordinate steps get a share of the interior point's cost. Working sets get a
budget, which doubles each time it runs out, and as soon as an interior point costs about as much as
the budget it takes over.

Costs are counts of operations at the device's nominal rates, never clock times. So the same input
takes the same path whatever the load, as long as the free memory can hold the method that is due.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, rounding_sizes, squared_norms
from gpubench.engine.problems.outcome import Fit, Method, Start
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.problems.repeats import Repeats
from gpubench.engine.problems.separability import in_even_units
from gpubench.engine.solvers.certificate import Certifier
from gpubench.engine.solvers.costs import Costs
from gpubench.engine.solvers.methods import Methods
from gpubench.engine.solvers.switching import Switching
from gpubench.engine.solvers.working_sets.method import NO_LIMIT, Options


def attempts(
    methods: Methods,
    costs: Costs,
    starts: list[Start] | None,
    certified: Callable[[Fit], Fit],
    factors: bool = True,
) -> Iterator[Fit]:
    """Yield each method's fit in turn. Without `factors`, no thin factor is tried."""
    interior = methods.kernel.convex and methods.options.max_steps == NO_LIMIT
    if interior and costs.suits_coordinate_steps:
        yield from map(certified, methods.coordinate_steps(costs, costs.interior_in_sweeps))
    untried = [methods.thin] * (interior and factors) + [methods.whole] * interior
    probe = costs.probe if interior and not starts else None
    switching = Switching(
        budget=costs.first_budget,
        about_to_finish=bool(starts or probe) or costs.suits_working_sets,
    )
    if not methods.kernel.convex and methods.options.max_steps == NO_LIMIT:
        switching.allowed_cost = costs.last_resort
    rounds, rough = methods.working_sets(costs, starts, switching, probe or 1), None
    while not switching.given_up:
        for method in [] if switching.about_to_finish else list(untried):
            if fit := method(costs, switching.budget, rough):
                untried.remove(method)
                if fit.method == Method.WHOLE_KERNEL:
                    switching.whole_kernel_failed(costs.last_resort)
                yield certified(fit)
        claimed, hopeless = next(rounds)
        yield (rough := certified(claimed))
        if hopeless and not untried:
            return
        switching.budget_spent(rough.each("gap").max(), claimed.cost)


def _found_no_margin(fit: Fit) -> bool:
    return fit.batches[0].loss == Loss.HARD and bool(fit.each("touching").any())


class Solver:
    """Solves problems on one X and kernel. They share kernel values, and more so if `reused`."""

    def __init__(
        self,
        device: Device,
        kernel: Kernel,
        X: Array,
        options: Options,
        reused: bool = False,
        report: Callable[[Fit], None] = lambda fit: None,
    ) -> None:
        self.device, self.kernel, self.X, self.options = device, kernel, X, options
        self._methods, self._report = Methods(device, kernel, X, options, reused), report

    @property
    def points(self) -> Points:
        return self._methods.points

    @cached_property
    def _certifier(self) -> Certifier:
        kernel = self.kernel
        if kernel.definition.polynomial:  # spares a copy of X
            norms = squared_norms(self.device, self.X, np.float64)
            sizes = rounding_sizes(kernel, kernel.gamma * norms)
        else:
            sizes = self.points.sizes
        return Certifier(self.device, kernel, self.X, sizes, self.options.tol)

    def solve(self, batches: list[Problems], starts: list[Start] | None = None) -> Fit:
        """Return the first fit that solves every problem, or else the best.

        There is one of the `starts` for each batch.
        """
        tried: list[Fit] = []
        costs, separable = Costs(self.device, self.kernel, self.X, batches), False
        for fit in attempts(self._methods, costs, starts, self.certified):
            self._report(fit)
            if _found_no_margin(fit):
                if not (separable := separable or self._separable_in_even_units(batches)):
                    return fit
                fit = fit.unsolved_where_touching()
            if fit.solved:
                return fit
            tried = [min([fit, *tried], key=lambda fit: fit.objective)]
        return self.certified(tried[0], always=True)

    def _separable_in_even_units(self, batches: list[Problems]) -> bool:
        """Whether a hard margin exists after all, and was only too thin for float64 to see."""
        if not self.kernel.definition.polynomial:
            return False
        kernel, X = in_even_units(self.device, self.kernel, self.X)
        solver = Solver(self.device, kernel, X, self.options)
        costs = Costs(self.device, kernel, X, batches)
        for fit in attempts(solver._methods, costs, None, solver.certified):
            if _found_no_margin(fit):
                break
            if solver.certified(fit, always=True).objective < np.inf:  # no row is on the wrong side
                return True
        return False

    def solve_merged(self, batches: list[Problems]) -> Fit:
        """`solve`, with repeated rows as one where that pays. Coordinate steps merge their own."""
        applies = self.device.name == "cpu" and self.kernel.convex and len(batches) == 1
        applies &= self.kernel.name != "linear" and not self.kernel.precomputed
        if not applies or not (repeats := Repeats.of(self.X, batches[0])):
            return self.solve(batches)
        return repeats.shared_out(self.solve([repeats.merged]))

    def solve_by(self, method: Method, batches: list[Problems]) -> Fit | None:
        """Return one method's solution, however long it takes, or None if it finds none.

        The choice among the methods is measured against this.
        """
        costs, methods = Costs(self.device, self.kernel, self.X, batches), self._methods
        fits: Iterable[Fit] = []
        if method == Method.WORKING_SETS:
            fits = (fit for fit, _ in methods.working_sets(costs, None, Switching()))
        elif method == Method.COORDINATE_STEPS and costs.can_sweep:
            fits = methods.coordinate_steps(costs, np.inf)
        elif method == Method.THIN_FACTOR and (fit := methods.thin(costs, np.inf, None)):
            fits = [fit]
        elif method == Method.WHOLE_KERNEL and costs.whole(costs.widest, 1) < np.inf:
            fits = [methods.all_of_k(batches)]
        return next((fit for fit in map(self.certified, fits) if fit.solved), None)

    def certified(self, fit: Fit, always: bool = False) -> Fit:
        """Hold a fit to its model, if it claims to be solved or `always`."""
        return self._certifier.certified(fit, always) if fit.solved or always else fit
