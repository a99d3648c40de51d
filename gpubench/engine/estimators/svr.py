"""The engine as a scikit-learn regressor."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators import targets
from gpubench.engine.estimators.machine import (
    CACHE_MB,
    KernelChoice,
    KernelMachine,
    Training,
    on_models_device,
)
from gpubench.engine.problems import tasks
from gpubench.engine.problems.program import Problems


class SVR(RegressorMixin, KernelMachine):
    """Exact support vector regression for the CPU and the GPU, at any scale of the data.

    It solves the problem of `sklearn.svm.SVR`, and chooses its own method.

    Parameters
    ----------
    C : float, default=1.0
        The cost of an error beyond `epsilon`.
    epsilon : float, default=0.1
        The error that costs nothing, in the units of y.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="rbf"
        With "precomputed", X holds kernel values against the training rows. A callable gets two
        sets of rows, and returns the matrix of values between them.
    degree : int, default=3
        Of the polynomial kernel, at most 127.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient. "auto" is 1 / features, and "scale" that over the variance of X.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    tol : float, default=1e-3
        The KKT violation at which working sets may stop.
    shrinking : bool, default=True
        Whether working sets put aside rows that look settled.
    cache_size : float, default=2000
        Megabytes for stored kernel rows. Only wide or sparse data uses any.
    verbose : bool or int, default=False
        Whether to print a line for each attempt of a method.
    max_iter : int, default=-1
        A limit on the SMO steps of each problem, or -1. With a limit only working sets are used.
    device : {"auto", "cpu", "gpu"}, default="auto"
        "auto" is the GPU if there is one. CuPy input stays there, and so do its results.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
        As in scikit-learn.
    objective_ : float
        The primal objective of the model.
    converged_ : bool
        Whether the model is at the optimum. If not, `fit` has issued a `ConvergenceWarning`.
    method_ : {"coordinate-steps", "thin-factor", "working-sets", "whole-kernel"}
        The method that gave the result. `n_iter_` counts its steps, and any that it went on from.
    compute_dtype_ : {"float32", "float64"}
        The type of the kernel values. Sums and coefficients are always float64.

    Examples
    --------
    >>> SVR(kernel="linear", C=10, epsilon=0).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]])
    array([7.])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelMachine._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="neither")],
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = CACHE_MB,
        verbose: bool | int = False,
        max_iter: int = -1,
        device: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.device = device

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)
        y : array of shape (rows,)
            The targets.
        sample_weight : array of shape (rows,), optional
            Multiplies C for each row. A weight of 0 or less leaves the row out.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight)

    def _targets(
        self, device: Device, y: Array, weights: Array | None, rows: int
    ) -> tuple[Array, Array | None]:
        return targets.regression_targets(device, y, rows), weights

    def _problems(self, training: Training, strengths: np.ndarray) -> list[Problems]:
        epsilon = float(self.epsilon)
        return tasks.regression(training.device, training.y, strengths, epsilon, training.weights)

    def _verdict(self, device: Device) -> Callable[[Array], Array]:
        return lambda values: values[0]

    @on_models_device
    def predict(self, X: Array) -> Array:
        """Return the predicted target of each row.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows,)
            In float64.
        """
        return self._like(X, self._decide(X, self._verdict(self._model.device)))
