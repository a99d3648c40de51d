"""What the check is handed: whether it is a model at all, and the form that the check works on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gpubench.check.monomials import CONSTANT
from gpubench.check.textbook import has_monomials
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Expansion, Polynomial, Solution


class Malformed(Exception):
    """The solution is no model of its problem. The message says why."""


def checked_solution(solution: Solution, kernel: Kernel, functions: int, columns: int) -> Solution:
    """Return the solution, less monomials that have no weight. Raise `Malformed` if it is none."""
    if len(solution.expansions) != functions:
        raise Malformed(f"It has {len(solution.expansions)} decision functions, not {functions}.")
    numbers = [np.append(e.coefficients, e.intercept) for e in solution.expansions]
    if solution.polynomial:
        numbers.append(solution.polynomial.weights)
        polynomial = _checked_polynomial(solution.polynomial, kernel, functions, columns)
        solution = replace(solution, polynomial=polynomial)
    if not all(np.isfinite(array).all() for array in numbers):
        raise Malformed("The coefficients are not finite.")
    return solution


def _checked_polynomial(
    polynomial: Polynomial, kernel: Kernel, functions: int, columns: int
) -> Polynomial:
    variables, weights = polynomial
    if weights.shape == (functions, len(variables)):
        used = weights.any(axis=0)
        if not used.any():  # w = 0 is a model of any kernel
            return Polynomial(np.empty((0, kernel.degree), int), weights[:, used])
        known = ((variables >= CONSTANT) & (variables < columns)).all()
        if has_monomials(kernel) and variables.shape[1] == kernel.degree and known:
            return Polynomial(variables[used], weights[:, used])
    raise Malformed("The weights are not those of this kernel's monomials.")


def spread_over(rows: np.ndarray, expansion: Expansion) -> np.ndarray:
    """Return an expansion's coefficient for each of its function's `rows`, which ascend."""
    places = np.searchsorted(rows, expansion.rows).clip(max=len(rows) - 1)
    if (rows[places] != expansion.rows).any() or np.bincount(places, minlength=1).max() > 1:
        raise Malformed("A support vector is listed twice, or is no row of its problem.")
    beta = np.zeros(len(rows))
    beta[places] = expansion.coefficients
    return beta


def in_float64(X: Array, X_test: Array, solution: Solution) -> tuple[Array, Array, Solution]:
    """Return the rows as float64, and sparse ones as CSR without the columns that nothing uses."""
    if not sparse.issparse(X):
        X_test = X_test.toarray() if sparse.issparse(X_test) else X_test
        return np.asarray(X, np.float64), np.asarray(X_test, np.float64), solution
    X, X_test = (sparse.csr_array(rows, dtype=np.float64) for rows in (X, X_test))
    used = np.zeros(X.shape[1] + 1, bool)  # the last place is the constant's
    used[0] = used[X.indices] = used[X_test.indices] = True
    if polynomial := solution.polynomial:
        used[polynomial.variables] = True
        renumbered = np.append(np.cumsum(used[:CONSTANT]) - 1, CONSTANT)[polynomial.variables]
        solution = replace(solution, polynomial=Polynomial(renumbered, polynomial.weights))
    columns = np.flatnonzero(used[:CONSTANT])
    return X[:, columns], X_test[:, columns], solution
