"""The engine as a scikit-learn outlier detector."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils._param_validation import Interval

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.machine import (
    CACHE_MB,
    KernelChoice,
    KernelMachine,
    Training,
    on_models_device,
)
from gpubench.engine.problems import tasks
from gpubench.engine.problems.program import Problems


class OneClassSVM(OutlierMixin, KernelMachine):
    """Exact outlier detection by a one-class SVM, for the CPU and the GPU, at any scale.

    It solves the problem of `sklearn.svm.OneClassSVM`, which parts the rows from the origin of the
    kernel's feature space. If they surround that origin, as centred data does under a linear
    kernel, the optimum is the function 0, and every row is an outlier.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training rows are outliers, and at least it are support vectors.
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
    support_, support_vectors_, n_support_, dual_coef_, intercept_, offset_, coef_, n_iter_
        As in scikit-learn.
    objective_ : float
        The primal objective of the model, which is 0 or less.
    converged_ : bool
        Whether the model is at the optimum. If not, `fit` has issued a `ConvergenceWarning`.
    method_ : {"thin-factor", "working-sets", "whole-kernel"}
        The method that gave the result. `n_iter_` counts its steps, and any that it went on from.
    compute_dtype_ : {"float32", "float64"}
        The type of the kernel values. Sums and coefficients are always float64.

    Examples
    --------
    >>> OneClassSVM().fit([[0], [0.4], [0.5], [0.6], [1]]).predict([[0.5], [9]])
    array([ 1, -1])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelMachine._parameter_constraints,
        "nu": [Interval(Real, 0, 1, closed="right")],
    }
    _strength = "nu"

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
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
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.device = device

    def fit(self, X: Array, y: Any = None, sample_weight: Array | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)
        y : ignored
        sample_weight : array of shape (rows,), optional
            How much each row counts. A weight of 0 or less leaves the row out.

        Returns
        -------
        self
        """
        return self._fit(X, None, sample_weight)

    def _targets(
        self, device: Device, y: Array, weights: Array | None, rows: int
    ) -> tuple[None, Array | None]:
        return None, weights

    def _problems(self, training: Training, strengths: np.ndarray) -> list[Problems]:
        return tasks.one_class(training.device, training.X.shape[0], strengths, training.weights)

    @property
    @on_models_device
    def offset_(self) -> Array:
        """What `decision_function` takes off `score_samples`: rho."""
        return 0.0 - self.intercept_

    def decision_function(self, X: Array) -> Array:
        """Return how far inside the boundary each row is.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows,)
            Positive for normal rows, and negative for outliers.
        """
        return self._like(X, self._decide(X, lambda values: values[0]))

    def score_samples(self, X: Array) -> Array:
        """Return the decision values without their offset.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows,)
            The lower, the more of an outlier.
        """
        return self._like(X, self._decide(X, lambda values: values[0] - self._model.intercept))

    def _verdict(self, device: Device) -> Callable[[Array], Array]:
        return lambda values: 2 * (values[0] > 0) - 1

    @on_models_device
    def predict(self, X: Array) -> Array:
        """Say which rows are normal.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows,)
            +1 for a normal row, and -1 for an outlier.
        """
        return self._like(X, self._decide(X, self._verdict(self._model.device), True))
