"""The engine as a scikit-learn classifier."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gpubench.engine.devices.arrays import Array, on_gpu
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators import targets
from gpubench.engine.estimators.machine import (
    CACHE_MB,
    KernelChoice,
    KernelMachine,
    Training,
    on_models_device,
)
from gpubench.engine.estimators.probabilities import Sigmoids
from gpubench.engine.estimators.votes import Ballot
from gpubench.engine.kernels.formulas import LOSSES
from gpubench.engine.problems import tasks
from gpubench.engine.problems.outcome import Fit
from gpubench.engine.problems.program import Problems
from gpubench.engine.problems.separability import require_separable
from gpubench.engine.problems.solution import InseparableError
from gpubench.engine.solvers.strategy import Solver


class SVC(ClassifierMixin, KernelMachine):
    """An exact support vector classifier for the CPU and the GPU, at any scale of the data.

    It solves the problem of `sklearn.svm.SVC`, one class against one, and chooses its own method.

    Parameters
    ----------
    C : float, default=1.0
        The cost of slack. `inf` is a hard margin, and raises `InseparableError` if there is none.
    loss : {"hinge", "squared-hinge"}, default="hinge"
        C times the sum of the slacks, or of their squares.
    class_weight : dict or "balanced", optional
        Multiplies C for each class. "balanced" gives every class the same total.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each class pair.
    break_ties : bool, default=False
        Whether the decision values settle a tie of votes. Otherwise the first class wins.
    probability : bool, default=False
        Whether to fit the sigmoids of `predict_proba`, which takes five more fits.
    random_state : int or RandomState, optional
        Seeds the folds for `probability`. Nothing else is random.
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
    classes_, class_weight_ : ndarray of shape (classes,)
        A class whose rows all have weight 0 is not among them.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn.
    n_iter_ : ndarray of shape (class pairs,)
    objective_ : float
        The primal objective of the model, summed over class pairs.
    converged_ : bool
        Whether the model is at the optimum. If not, `fit` has issued a `ConvergenceWarning`.
    method_ : {"coordinate-steps", "thin-factor", "working-sets", "whole-kernel"}
        The method that gave the result. `n_iter_` counts its steps, and any that it went on from.
    compute_dtype_ : {"float32", "float64"}
        The type of the kernel values. Sums and coefficients are always float64.

    Examples
    --------
    >>> SVC(kernel="linear").fit([[0], [1], [3], [4]], ["low", "low", "high", "high"]).coef_
    array([[-1.]])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelMachine._parameter_constraints,
        "C": [Interval(Real, 0, np.inf, closed="right")],
        "loss": [StrOptions(set(LOSSES))],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "probability": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        loss: str = "hinge",
        shrinking: bool = True,
        cache_size: float = CACHE_MB,
        verbose: bool | int = False,
        max_iter: int = -1,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: int | np.random.RandomState | None = None,
        device: str = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.loss = loss
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.probability = probability
        self.random_state = random_state
        self.device = device

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)
        y : array of shape (rows,)
            The classes.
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
        classes, labels = targets.encode(device, y, rows)
        by_class = targets.class_weights(device, classes, labels, self.class_weight)
        if self.class_weight is not None:
            weights = device.put(by_class)[labels] * (1 if weights is None else weights)
        if weights is not None:
            kept, labels = targets.with_weight(device, labels, weights)
            classes, by_class = classes[kept], by_class[kept]
        self.classes_, self.class_weight_ = classes, by_class
        return labels, weights

    def _problems(self, training: Training, strengths: np.ndarray) -> list[Problems]:
        device, labels, weights = training.device, training.y, training.weights
        if np.isinf(self.C):
            require_separable(device, training.kernel, training.X, labels, weights)
        return tasks.classification(device, labels, strengths, self.loss, weights)

    def _adopt(self, training: Training, fit: Fit, solver: Solver) -> None:
        if fit.each("touching").any():
            raise InseparableError("This kernel cannot separate the classes. Use a finite C.")
        super()._adopt(training, fit, solver)
        self.n_iter_ = fit.each("steps")
        self._support_labels = training.y[self._model.support]
        self._sigmoids = None
        if self.probability:
            random = check_random_state(self.random_state)
            self._sigmoids = Sigmoids.fitted(training, solver, float(self.C), self.loss, random)

    @property
    def _order(self) -> Array:
        return self._model.device.xp.argsort(self._support_labels, kind="stable")

    @property
    def _sign(self) -> int:
        """scikit-learn turns the signs round when there are two classes."""
        return -1 if len(self.classes_) == 2 else 1

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors of each class."""
        labels = self._model.device.get(self._support_labels)
        return np.bincount(labels, minlength=len(self.classes_)).astype(np.int32)

    def _dual_layout(self) -> Array:
        """LIBSVM's: against class o, a vector of class c is in row o if o < c, else in o - 1."""
        device, entries, classes = self._model.device, self._model.coefficients, len(self.classes_)
        first, second = (device.put(c)[entries.functions] for c in np.triu_indices(classes, 1))
        rows = device.xp.where(self._support_labels[entries.columns] == first, second - 1, first)
        layout = device.xp.zeros((classes - 1, entries.shape[1]))
        layout[rows, entries.columns] = self._sign * entries.values
        return layout[:, self._order]

    def _verdict(self, device: Device) -> Callable[[Array], Array]:
        """It gives indexes into `classes_`."""
        if len(self.classes_) == 2:
            return lambda values: (values[0] <= 0).astype(np.intp)
        ballot = Ballot(device, len(self.classes_))
        tally = ballot.scores if self.break_ties else ballot.votes
        return lambda values: tally(values).argmax(0)

    @on_models_device
    def decision_function(self, X: Array) -> Array:
        """Return the decision values, with the shapes and signs of scikit-learn's.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows,), (rows, classes) or (rows, class pairs)
            With two classes, positive means the second. See `decision_function_shape`.
        """
        if len(self.classes_) == 2:
            return self._like(X, self._decide(X, lambda values: -values[0]))
        if self.decision_function_shape == "ovo":
            return self._like(X, self._decide(X, lambda values: values.T))
        ballot = Ballot(self._model.device, len(self.classes_))
        return self._like(X, self._decide(X, lambda values: ballot.scores(values).T))

    @on_models_device
    def predict(self, X: Array) -> Array:
        """Return the class with the most votes for each row.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows,)
            Values of `classes_`.
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        device = self._model.device
        signs_only = len(self.classes_) == 2 or not self.break_ties
        winners = self._decide(X, self._verdict(device), signs_only)
        if on_gpu(X) and self.classes_.dtype.kind in "biuf":
            return device.put(self.classes_)[winners]
        return self.classes_[device.get(winners)]

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Array) -> Array:
        """Return the probability of each class. It needs `probability=True`.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows, classes)
            The likeliest class can differ from that of `predict`.
        """
        check_is_fitted(self)
        device, sigmoids = self._model.device, self._sigmoids
        if sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        values = self._decide(
            X, lambda block: device.put(sigmoids.probabilities(device.get(block)))
        )
        return self._like(X, values)

    @available_if(lambda self: self.probability)
    @on_models_device
    def predict_log_proba(self, X: Array) -> Array:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (rows, features)

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        return np.log(self.predict_proba(X))
