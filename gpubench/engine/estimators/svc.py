"""The engine as a scikit-learn classifier."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from gpubench.engine.devices.arrays import Array, on_gpu
from gpubench.engine.devices.choice import DEVICES, get_device
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators import inputs
from gpubench.engine.estimators.labels import encode, row_weights
from gpubench.engine.estimators.model import Model
from gpubench.engine.kernels.formulas import KERNELS, LOSSES
from gpubench.engine.problems.predictor import ThroughWeights, pair_signs, votes
from gpubench.engine.problems.program import pair_problems
from gpubench.engine.problems.separability import require_separable
from gpubench.engine.problems.solution import InseparableError, Solution
from gpubench.engine.solvers.strategy import Fit, Solver

CACHE_MB = 2000


class SVC(ClassifierMixin, BaseEstimator):
    """An exact support vector classifier for the CPU and the GPU, at any scale of the data.

    It solves the problem of `sklearn.svm.SVC`, one class against one, and chooses its own method.
    It takes arrays, DataFrames and sparse matrices. CuPy input stays on the GPU, and then so do
    the predictions and the fitted arrays.

    Parameters
    ----------
    C : float
        The cost of slack. `inf` is a hard margin, and raises `InseparableError` if there is none.
    kernel : {"linear", "poly", "rbf", "sigmoid"}
    degree, gamma, coef0, tol, class_weight, decision_function_shape, break_ties
        As in scikit-learn.
    loss : {"hinge", "squared-hinge"}
        C times the sum of the slacks, or of their squares.
    cache_size : float
        Megabytes for stored kernel rows. Only wide or sparse data uses any.
    max_iter : int
        A limit on the SMO steps of a class pair, or -1. With a limit only working sets are used.
    device : {"auto", "cpu", "gpu"}

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_,
    n_iter_, n_features_in_, feature_names_in_, shape_fit_, fit_status_
        As in scikit-learn. `n_iter_` counts steps of the method that gave the result.
    method_ : {"thin-factor", "working-sets", "whole-kernel"}
    compute_dtype_ : {"float32", "float64"}
        The type of the kernel values. Sums and coefficients are always float64.
    objective_ : float
        The primal objective, summed over class pairs.
    converged_ : bool
        If not, `fit` has issued a `ConvergenceWarning`.
    solution_ : Solution
        The unrounded solution on the host, for an independent check.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, np.inf, closed="right")],
        "kernel": [StrOptions(set(KERNELS))],
        "degree": [Interval(Integral, 0, inputs.MAX_DEGREE, closed="both")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "loss": [StrOptions(set(LOSSES))],
        "cache_size": [Interval(Real, 0, None, closed="left")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "device": [StrOptions(set(DEVICES))],
    }

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        loss: str = "hinge",
        cache_size: float = CACHE_MB,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        device: str = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.loss = loss
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """Fit the model. A row's cost of slack is C times its sample and class weights."""
        self._validate_params()
        device = get_device(self.device, X, y, sample_weight)
        self._keeps_on_device = on_gpu(X)
        X = self._rows(device, X, y=y, reset=True)
        classes, labels = encode(device, y, X.shape[0])
        self.class_weight_, weights = row_weights(
            device, classes, labels, self.class_weight, sample_weight
        )
        with device.busy():
            kernel = inputs.checked_kernel(self.kernel, self.gamma, self.degree, self.coef0, X)
            batches = pair_problems(device, labels, np.array([float(self.C)]), self.loss, weights)
            if np.isinf(self.C):
                require_separable(device, kernel, X, labels, weights)
            solver = Solver(device, kernel, X, self.tol, self.cache_size * 2**20)
            fit = solver.solve(batches, max_steps=self.max_iter if self.max_iter >= 0 else np.inf)
            self._take_figures(fit)
            self._model = model = Model.of(device, fit, len(classes), X.shape[0])
            self._predictor = model.predictor(kernel, X, labels)
            support, self.n_support_ = model.by_class(model.supports, labels)
            self._support, self._support_vectors = support, X[support]
        self.classes_, self.shape_fit_, self._gamma = classes, X.shape, kernel.gamma
        return self

    def _take_figures(self, fit: Fit) -> None:
        if fit.each("inseparable").any():
            raise InseparableError("This kernel cannot separate the classes. Use a finite C.")
        self.objective_, self.n_iter_ = fit.objective, fit.each("steps")
        self.method_, self.compute_dtype_ = fit.method, fit.real.__name__
        self.converged_ = bool(fit.each("solved").all())
        self.fit_status_ = int(not self.converged_)
        if not self.converged_:
            gap = fit.each("gap").max()
            warnings.warn(
                f"The solver stopped short of the optimum (duality gap {gap:.2g}). "
                "Normalize the data, or lower C, gamma or the degree.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _rows(self, device: Device, X: Array, *, reset: bool, y: Any = "no_validation") -> Array:
        rows = inputs.checked_rows(device, X)
        validate_data(
            self, X if hasattr(X, "shape") else rows, y, reset=reset, skip_check_array=True
        )
        return rows

    def _fitted(self, array: Array) -> Array:
        return array if self._keeps_on_device else self._model.device.get(array)

    @property
    def _sign(self) -> int:
        """scikit-learn turns the signs round when there are two classes."""
        return -1 if len(self.classes_) == 2 else 1

    @property
    def support_(self) -> Array:
        return self._fitted(self._support.astype(np.int32))

    @property
    def support_vectors_(self) -> Array:
        return self._fitted(self._support_vectors)

    @property
    def dual_coef_(self) -> Array:
        coefficients = self._model.coefficients * self._model.supports
        return self._fitted(self._sign * coefficients[:, self._support])

    @property
    def intercept_(self) -> Array:
        return self._fitted(self._sign * self._model.intercept)

    @property
    def coef_(self) -> Array:
        if self.kernel != "linear" or not isinstance(self._predictor, ThroughWeights):
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._fitted(self._sign * self._predictor.weights)

    @property
    def solution_(self) -> Solution:
        return self._model.solution()

    def _decide(self, X: Array, *, signs_only: bool) -> tuple[Device, Array]:
        check_is_fitted(self)
        device = get_device(self._model.device.name, X)
        rows = inputs.like(self._rows(device, X, reset=False), self._support_vectors)
        with device.busy():
            decide = self._predictor.signs if signs_only else self._predictor.decisions
            return device, decide(rows)

    def _scores(self, device: Device, decisions: Array) -> Array:
        """Return scikit-learn's "ovr" scores: the votes, with ties broken by confidence."""
        confidence = decisions @ device.put(pair_signs(len(self.classes_)))
        return votes(device, decisions, len(self.classes_)) + confidence / (
            3 * (abs(confidence) + 1)
        )

    def decision_function(self, X: Array) -> Array:
        """Return the decision values, with the shapes and signs of scikit-learn's."""
        device, values = self._decide(X, signs_only=False)
        if len(self.classes_) == 2:
            values = -values[:, 0]
        elif self.decision_function_shape == "ovr":
            values = self._scores(device, values)
        return values if on_gpu(X) else device.get(values)

    def predict(self, X: Array) -> Array:
        """Return the class with the most votes for each row."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        device, values = self._decide(X, signs_only=not self.break_ties)
        if len(self.classes_) == 2:
            winners = (values[:, 0] <= 0).astype(np.intp)
        else:
            with device.busy():
                tally = (
                    self._scores
                    if self.break_ties
                    else lambda d, v: votes(d, v, len(self.classes_))
                )
                winners = tally(device, values).argmax(axis=1)
        if on_gpu(X) and self.classes_.dtype.kind in "biuf":
            return device.put(self.classes_)[winners]
        return self.classes_[device.get(winners)]
