"""What the check is handed: whether it is a model at all, and the form that the check works on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gpubench.check.entries import Entries
from gpubench.check.monomials import CONSTANT
from gpubench.check.textbook import as_rows, dense, has_monomials
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Expansion, Polynomial, Solution


class Malformed(Exception):
    """The solution is no model of its problem. The message says why."""


def checked_solution(solution: Solution, kernel: Kernel, functions: int, columns: int) -> Solution:
    """Return the solution, less monomials that need no work. Raise `Malformed` if it is none."""
    expansions = solution.expansions
    if len(expansions) != functions:
        raise Malformed(f"It has {len(expansions)} decision functions, not {functions}.")
    if any(len(e.rows) != len(e.coefficients) for e in expansions):
        raise Malformed("Its coefficients and its support vectors differ in number.")
    numbers = [np.concatenate([e.coefficients for e in expansions])]
    numbers.append(np.array([e.intercept for e in expansions]))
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
        possible = has_monomials(kernel) and variables.shape[1] == kernel.degree
        first = CONSTANT if kernel.coef0 > 0 or kernel.degree > 1 else 0
        known = (variables >= first) & (variables < columns)
        if possible and kernel.degree == 1 and known.all():  # spares a pass over a wide model
            return polynomial
        used = weights.any(axis=0)
        if not used.any():  # w = 0 is a model of any kernel
            return Polynomial(np.empty((0, kernel.degree), int), weights[:, used])
        if possible and known[used].all():
            return Polynomial(variables[used], weights[:, used])
    raise Malformed("The weights are not those of this kernel's monomials.")


def coefficients_of(entries: Entries, expansions: list[Expansion]) -> np.ndarray:
    """Return beta: the expansions' coefficient for each entry."""
    functions = np.repeat(np.arange(len(expansions)), [len(e.rows) for e in expansions])
    places = entries.find(functions, np.concatenate([e.rows for e in expansions]).astype(np.intp))
    if places is None or np.bincount(places, minlength=1).max() > 1:
        raise Malformed("A support vector is listed twice, or is no row of its problem.")
    beta = np.zeros(len(entries.rows))
    beta[places] = np.concatenate([e.coefficients for e in expansions])
    return beta


def in_float64(X: Array, X_test: Array, solution: Solution) -> tuple[Array, Array, Solution]:
    """Return the rows as float64, and sparse ones as CSR, if wide without their unused columns."""
    if not sparse.issparse(X):
        return as_rows(X), as_rows(dense(X_test)), solution
    X, X_test = as_rows(X), as_rows(sparse.csr_array(X_test))
    if X.shape[1] <= X.shape[0]:  # a vector of the columns costs no more than one of the rows
        return X, X_test, solution
    used = np.zeros(X.shape[1] + 1, bool)  # the last place is the constant's
    used[0] = used[X.indices] = used[X_test.indices] = True
    if polynomial := solution.polynomial:
        used[polynomial.variables] = True
        renumbered = np.append(np.cumsum(used[:CONSTANT]) - 1, CONSTANT)[polynomial.variables]
        solution = replace(solution, polynomial=Polynomial(renumbered, polynomial.weights))
    columns = np.flatnonzero(used[:CONSTANT])
    return X[:, columns], X_test[:, columns], solution
