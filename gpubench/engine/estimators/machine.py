"""What `SVC`, `SVR` and `OneClassSVM` share: their input, the solve, and the fitted attributes."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints
from sklearn.utils.validation import check_is_fitted, validate_data

from gpubench.engine.devices.arrays import Array, is_sparse, on_gpu
from gpubench.engine.devices.choice import DEVICES, get_device, selected
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators import inputs
from gpubench.engine.kernels.formulas import KERNELS, PRECOMPUTED, Kernel
from gpubench.engine.problems.model import Model
from gpubench.engine.problems.outcome import Fit
from gpubench.engine.problems.predictor import ThroughSparseWeights, ThroughWeights
from gpubench.engine.problems.program import Problems
from gpubench.engine.problems.solution import Solution
from gpubench.engine.solvers.strategy import Solver
from gpubench.engine.solvers.working_sets.method import NO_LIMIT, Options

CACHE_MB = 2000
KernelChoice = str | Callable[[Any, Any], Any]
Member = TypeVar("Member", bound=Callable[..., Any])


def on_models_device(member: Member) -> Member:
    """Run a fitted model's method or attribute on its own card, whichever one is current."""

    @wraps(member)
    def run(self: "KernelMachine", *arguments: Any, **options: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        with selected(self._model.device, *arguments, *options.values()):
            return member(self, *arguments, **options)

    return cast(Member, run)


@dataclass(frozen=True)
class Training:
    """A checked training set on its device."""

    device: Device
    kernel: Kernel
    X: Array
    y: Array  # class indexes, targets, or None
    weights: Array | None  # unless all are 1


class KernelMachine(BaseEstimator, ABC):
    """A subclass turns y into its targets, and those into problems."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [StrOptions({*KERNELS, PRECOMPUTED}), callable],
        "degree": [Interval(Integral, 0, inputs.MAX_DEGREE, closed="both")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "device": [StrOptions(set(DEVICES))],
    }
    _strength: ClassVar[str] = "C"  # the parameter that a path varies

    kernel: KernelChoice
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    verbose: bool | int
    max_iter: int
    device: str

    @abstractmethod
    def _targets(
        self, device: Device, y: Array, weights: Array | None, rows: int
    ) -> tuple[Array | None, Array | None]:
        """Return the `y` and `weights` of the training set."""

    @abstractmethod
    def _problems(self, training: Training, strengths: np.ndarray) -> list[Problems]:
        """Return the problems for these values of the parameter `_strength`."""

    @abstractmethod
    def _verdict(self, device: Device) -> Callable[[Array], Array]:
        """Return the function that turns decision values, (functions, rows), into predictions."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == PRECOMPUTED
        tags.input_tags.sparse = self.kernel != PRECOMPUTED
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fit(self, X: Array, y: Array, sample_weight: Array | None) -> Self:
        training = self._training(X, y, sample_weight)
        with training.device.busy():
            solver = self._solver(training)
            strength = np.array([float(getattr(self, self._strength))])
            fit = solver.solve_merged(self._problems(training, strength))
            self._adopt(training, fit, solver)
            if not self.converged_:
                inputs.require_finite_squares(training.X, training.kernel)
        if not self.converged_:
            warnings.warn(self._why_unconverged(fit), ConvergenceWarning, stacklevel=3)
        return self

    def _training(self, X: Array, y: Array, sample_weight: Array | None) -> Training:
        # `_validate_params` would inspect the signature, for a tenth of a small fit's time.
        given = {name: getattr(self, name) for name in self._parameter_constraints}
        validate_parameter_constraints(self._parameter_constraints, given, type(self).__name__)
        if self.__sklearn_is_fitted__():  # a fit that fails leaves no mixture of old and new
            del self._model
        device = get_device(self.device, X, y, sample_weight)
        with selected(device):
            return self._checked(device, X, y, sample_weight)

    def _checked(self, device: Device, X: Array, y: Array, sample_weight: Array | None) -> Training:
        self._keeps_on_device, self._sparse_form = on_gpu(X), inputs.sparse_form(X)
        if callable(self.kernel):
            self._kernel_rows, self._sparse_form = X, None
        rows = inputs.placed(
            device, self._rows(device, X, y=y, reset=True), self.kernel == "linear"
        )
        self.shape_fit_ = getattr(X, "shape", rows.shape[: 1 if callable(self.kernel) else 2])
        name = PRECOMPUTED if callable(self.kernel) else self.kernel
        if name == PRECOMPUTED and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, not {rows.shape}.")
        weights = inputs.checked_weights(device, sample_weight, rows.shape[0])
        y, weights = self._targets(device, y, weights, rows.shape[0])
        with np.errstate(all="ignore"):
            kernel = inputs.checked_kernel(name, self.gamma, self.degree, self.coef0, rows)
        self._gamma = kernel.gamma
        return Training(device, kernel, rows, y, weights)

    def _rows(self, device: Device, X: Array, *, reset: bool, y: Any = "no_validation") -> Array:
        """Return X as the engine takes it: checked rows, or their values of a given kernel."""
        if callable(self.kernel):
            return inputs.called_kernel(device, self.kernel, X, self._kernel_rows)
        if self.kernel == PRECOMPUTED and is_sparse(X):
            raise TypeError("Sparse precomputed kernels are not taken. Convert with .toarray().")
        rows = inputs.checked_rows(device, X, finite=reset or not self._model.finds_nan(X))
        unnamed = rows is X and not hasattr(self, "feature_names_in_")
        if reset or not (unnamed and X.shape[1] == self.n_features_in_):  # else it would only cost
            named = X if hasattr(X, "shape") else rows
            validate_data(self, named, y, reset=reset, skip_check_array=True)
        return inputs.as_matrix(device, rows) if self.kernel == PRECOMPUTED else rows

    def _solver(self, training: Training, reused: bool = False) -> Solver:
        options = Options(
            tol=float(self.tol),
            cache_bytes=self.cache_size * 2**20,
            shrinking=bool(self.shrinking),
            max_steps=min(int(self.max_iter), NO_LIMIT) if self.max_iter >= 0 else NO_LIMIT,
        )
        return Solver(training.device, training.kernel, training.X, options, reused, self._report)

    def _report(self, fit: Fit) -> None:
        if self.verbose:
            print(
                f"[gpubench] {fit.method}: {fit.each('steps').sum():,} steps, "
                f"objective {fit.objective:.8g}, duality gap {fit.each('gap').max():.2g}"
            )

    def _adopt(self, training: Training, fit: Fit, solver: Solver) -> None:
        """Become the model of a fit."""
        self.objective_, self.converged_ = fit.objective, fit.solved
        self.method_, self.compute_dtype_ = str(fit.method), fit.real.__name__
        self.fit_status_ = int(not fit.solved)
        self.n_iter_: Any = int(fit.each("steps").sum())
        self._withheld = bool(fit.withheld)
        self._model = Model.of(training.device, training.kernel, training.X, fit)

    def _why_unconverged(self, fit: Fit) -> str:
        if fit.each("steps").max() >= self.max_iter >= 0:
            return f"The solver stopped at max_iter={self.max_iter}, short of the optimum."
        return (
            f"The solver stopped short of the optimum (duality gap {fit.each('gap').max():.2g}). "
            "Normalize the data, or lower C, gamma or the degree."
        )

    @on_models_device
    def _decide(
        self, X: Array, conclude: Callable[[Array], Array], signs_only: bool = False
    ) -> Array:
        """Return `Model.decide` of X, on the device."""
        model, device = self._model, self._model.device
        rows = inputs.like(self._rows(device, X, reset=False), model.vectors)
        with device.busy():
            return model.decide(rows, conclude, signs_only)

    def _like(self, X: Array, result: Array) -> Array:
        return result if on_gpu(X) else self._model.device.get(result)

    def _fitted(self, array: Array, matrix: bool = False) -> Array:
        """Return a fitted array where the training rows were. A matrix is sparse if they were."""
        array = array if self._keeps_on_device else self._model.device.get(array)
        if matrix and self._sparse_form:
            return self._sparse_form(array)
        return array.toarray() if is_sparse(array) else array

    @property
    def _order(self) -> Any:
        """The places of the support vectors, as the attributes list them."""
        return slice(None)

    @property
    def _sign(self) -> int:
        """What the attributes' decision functions are, as multiples of the model's."""
        return 1

    def _dual_layout(self) -> Array:
        return self._model.coefficients.values[None].copy()

    @property
    @on_models_device
    def support_(self) -> Array:
        """Indexes of the support vectors among the training rows."""
        return self._fitted(self._model.support[self._order].astype(np.int32))

    @property
    @on_models_device
    def support_vectors_(self) -> Array:
        """The support vectors. A precomputed or callable kernel has none to show."""
        vectors = self._model.vectors
        vectors = vectors[self._order] if vectors.shape[1] else vectors[:0]
        return self._fitted(vectors.astype(np.float64), matrix=True)

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors, for each class if there are classes."""
        return np.array([len(self._model.support)], np.int32)

    @property
    @on_models_device
    def dual_coef_(self) -> Array:
        """The support vectors' coefficients in the decision function.

        Raises AttributeError if float64 cannot give the decision values from any.
        """
        if self._withheld:
            raise AttributeError(
                "dual_coef_ is withheld: the kernel's values are so large that a sum over support "
                "vectors cancels to noise in float64. The model predicts through its weights and "
                "is not affected. To get dual coefficients, normalize the data or lower C."
            )
        return self._fitted(self._dual_layout(), matrix=True)

    @property
    @on_models_device
    def intercept_(self) -> Array:
        """The constant in each decision function."""
        return self._fitted(self._sign * self._model.intercept + 0.0)

    @property
    @on_models_device
    def coef_(self) -> Array:
        """The weight of each feature in each decision function, for the linear kernel."""
        predictor = self._model.predictor
        if self.kernel == "linear" and isinstance(predictor, ThroughSparseWeights):
            weights = predictor.weights.coordinates.copy()
        elif self.kernel == "linear" and isinstance(predictor, ThroughWeights):
            weights = self._sign * predictor.weights
        else:
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._fitted(weights, matrix=True)
        if not on_gpu(weights):  # a change to it would not reach the model
            (weights.data if sparse.issparse(weights) else weights).flags.writeable = False
        return weights

    @property
    @on_models_device
    def solution_(self) -> Solution:
        """The model on the host, for an independent check."""
        return self._model.solution()
