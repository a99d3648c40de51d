"""Times each of the engine's methods on random shapes, and judges the choice among them.

methods.py measure FIRST_SEED COUNT times.jsonl    adds a line for each shape, and reports
methods.py fit times.jsonl                         prints the factors for solvers/costs.py
"""

import json
import signal
import sys
import time
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from shapes import draw, make

from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.cpu_compiling import compile_watch
from gpubench.engine.estimators.inputs import checked_kernel, placed
from gpubench.engine.kernels.factors import exact_factor
from gpubench.engine.problems import tasks
from gpubench.engine.problems.outcome import Method
from gpubench.engine.solvers.costs import Costs, Factors
from gpubench.engine.solvers.strategy import Solver
from gpubench.engine.solvers.working_sets.method import Options

CPU = get_device("cpu")
LIMIT_S = 8
SLOWER = 1.5  # a method is stopped when it has taken this many times as long as the best so far
SHORT_S = 0.3  # a time under this is the least of three
CHOICE = "choice"


def prepare(shape):
    X, y = make(shape)
    X = placed(CPU, X, shape.kernel == "linear")
    gamma = "scale" if shape.scale == 1 or shape.values_a_row else "auto"
    kernel, C = checked_kernel(shape.kernel, gamma, 3, 1.0, X), np.array([shape.C])
    if shape.classes:
        return kernel, X, tasks.classification(CPU, y, C, "hinge")
    return kernel, X, tasks.regression(CPU, y, C, 0.1)


class TimerPause:
    """An interrupt inside the compiler could leave it locked, so the timer stands still there."""

    left = 0.0

    def __call__(self, compiling):
        self.left, _ = signal.setitimer(signal.ITIMER_REAL, 0 if compiling else self.left)


def timed(method, kernel, X, batches, limit):
    """Return the seconds, and the fit if it is solved. A run that compiled is taken again."""
    solver = Solver(CPU, kernel, X, Options(cache_bytes=2000 * 2**20))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start, fit, compiled = time.perf_counter(), None, compile_watch.seconds
    try:
        signal.setitimer(signal.ITIMER_REAL, limit)
        with CPU.busy():
            fit = solver.solve(batches) if method == CHOICE else solver.solve_by(method, batches)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        if time.perf_counter() - start < limit:
            raise
    if compile_watch.seconds > compiled:
        return timed(method, kernel, X, batches, limit)
    return time.perf_counter() - start, fit if fit and fit.solved else None


def measure(shape):
    """Return the seconds of the choice and of each method, and which of them finished.

    The choice goes first. A method that is far behind the best so far cannot be the best.
    """
    problem, times, best = prepare(shape), {}, LIMIT_S
    for method in CHOICE, *Method:
        limit = min(LIMIT_S, max(SLOWER * best, SHORT_S))
        if method != CHOICE and least_cost(Costs(CPU, *problem), method) > 10 * limit:
            continue
        runs = [timed(method, *problem, limit)]
        while runs[-1][1] and runs[-1][0] < SHORT_S and len(runs) < 3:
            runs.append(timed(method, *problem, limit))
        seconds, fit = min(runs, key=lambda run: run[0])
        if fit:
            best = min(best, seconds)
        if fit or seconds >= limit:
            times[method] = {"seconds": seconds, "method": fit and fit.method}
        if fit:
            times[method] |= {"steps": int(fit.each("steps").sum()), "cost": fit.cost}
    return times


def least_cost(costs, method):
    """An interior point's first step cannot be interrupted, so it is not begun in vain."""
    if method == Method.THIN_FACTOR and costs.kernel.definition.polynomial:
        return costs.exact_thin
    return costs.whole(costs.widest, costs.problems) if method == Method.WHOLE_KERNEL else 0


def measure_all(first, count, path):
    """A shape that nothing solves within the limit is named, and another is drawn."""
    ratios, seed, compile_watch.on_change = [], int(first), TimerPause()
    while len(ratios) < int(count):
        shape, seed = draw(seed), seed + 1
        times = measure(shape)
        with Path(path).open("a") as file:
            print(json.dumps({"seed": shape.seed, "times": times}), file=file)
        solved = {name: run["seconds"] for name, run in times.items() if run["method"]}
        if not solved:
            print(f"{shape}\n    nothing finished in {LIMIT_S} s")
            continue
        best = min(solved, key=solved.get)
        ratios.append(solved.get(CHOICE, np.inf) / solved[best])
        chosen = times.get(CHOICE, {}).get("method")
        print(f"{shape}\n    {chosen} took {ratios[-1]:.2f} times {best}'s {solved[best]:.3f} s")
    within = [sum(ratio <= limit for ratio in ratios) for limit in (1.5, 3)]
    print(f"Of {len(ratios)} choices, {within[0]} are within 1.5 times the best method, ", end="")
    print(f"and {within[1]} within 3. The worst took {max(ratios):.1f} times as long.")


def fit_factors(path):
    """Least squares on the logarithms. A run that was stopped only shows a cost to be too low.

    Working sets count their own cost, so their pace turns this machine's seconds into nominal ones.
    """
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    counted = [line["times"].get(Method.WORKING_SETS, {}) for line in lines]
    pace, cases = np.median([run["seconds"] / run["cost"] for run in counted if "cost" in run]), []
    for line in lines:
        if line["times"].keys() & {Method.COORDINATE_STEPS, Method.THIN_FACTOR}:
            cases.append((Costs(CPU, *prepare(draw(line["seed"]))), line["times"]))

    def errors(logarithms):
        factors, found = Factors(*np.exp(logarithms)), []
        for costs, times in cases:
            vars(costs)["factors"] = factors
            for estimate, truth, finished in comparisons(costs, times, pace):
                error = np.log(estimate / truth)
                found.append(error if finished else min(error, 0))
        return np.array(found)

    result = least_squares(errors, np.log(Factors()), loss="soft_l1", f_scale=0.3)
    for name, value in zip(Factors._fields, np.exp(result.x), strict=True):
        print(f"{name}: float = {float(f'{value:.2g}'):g}")
    typical = np.exp(np.median(abs(result.fun)))
    print(f"Half of {len(result.fun)} estimates are within {typical:.2f} times.")


def comparisons(costs, times, pace):
    """Yield an estimate, what was measured, and whether that run finished."""
    if (run := times.get(Method.COORDINATE_STEPS)) and run["method"]:
        sweeps = run["steps"] / sum(batch.sizes.sum() for batch in costs.batches)
        yield costs.expected_sweeps, sweeps, True
        yield costs.sweep * (costs.factors.set_up + sweeps), run["seconds"] / pace, True
    if (run := times.get(Method.THIN_FACTOR)) and (factor := exact_factor(costs.kernel, costs.X)):
        yield costs.thin(factor.rank), run["seconds"] / pace, bool(run["method"])


if __name__ == "__main__":
    {"measure": measure_all, "fit": fit_factors}[sys.argv[1]](*sys.argv[2:])
