"""The kernel functions.

Each is a function of one number, p = u.v + offset(u) + offset(v), where u and v are two rows times
a common factor. A block of kernel values is then one matrix product and one elementwise pass.

    linear    p          u = x                   offset 0
    poly      p^degree   u = sqrt(gamma) x       offset coef0 / 2
    sigmoid   tanh(p)    u = sqrt(gamma) x       offset coef0 / 2
    rbf       exp(p)     u = sqrt(2 gamma) x     offset -|u|^2 / 2
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy import exp, power, tanh

from gpubench.engine.devices.arrays import Array, is_sparse, on_gpu
from gpubench.engine.devices.routines import real

LOSSES = ("hinge", "squared-hinge")
MAX_VARIANCE = 1e300  # leaves room for the squares of single values, and for gamma itself
CACHED_VALUES = 2**15  # that stay in a CPU's cache between passes


@dataclass(frozen=True)
class KernelDefinition:
    formula: Callable[[Any, int], Any]  # of p and the degree; compiled for either device
    parameters: tuple[str, ...]
    radial: bool = False  # p is -gamma |x - z|^2, and not gamma x.z + coef0
    polynomial: bool = False  # a finite sum of monomials, so it has an exact factor


def _linear(p: Any, degree: int) -> Any:
    return p


def _poly(p: Any, degree: int) -> Any:
    return real(power(p, degree))


def _cubic(p: Any, degree: int) -> Any:
    return p * p * p


def _rbf(p: Any, degree: int) -> Any:
    return exp(min(p, real(0)))


def _sigmoid(p: Any, degree: int) -> Any:
    return tanh(p)


KERNELS = {
    "linear": KernelDefinition(_linear, (), polynomial=True),
    "poly": KernelDefinition(_poly, ("gamma", "degree", "coef0"), polynomial=True),
    "rbf": KernelDefinition(_rbf, ("gamma",), radial=True),
    "sigmoid": KernelDefinition(_sigmoid, ("gamma", "coef0")),
}

# The rows are those of a kernel matrix. The estimators take it, but it is no kernel of a study.
PRECOMPUTED = "precomputed"
_GIVEN = KernelDefinition(_linear, ())

_NEUTRAL = {"gamma": 1.0, "degree": 1, "coef0": 0.0}


def require_named(name: str) -> None:
    if name not in KERNELS:
        raise ValueError(f"Unknown kernel {name!r}. Choose from {', '.join(KERNELS)}.")


@dataclass(frozen=True)
class Kernel:
    """A kernel with numeric parameters. Those that it ignores are set to neutral values."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if not self.precomputed:
            require_named(self.name)
        for parameter, neutral in _NEUTRAL.items():
            value = getattr(self, parameter) if parameter in self.definition.parameters else neutral
            object.__setattr__(self, parameter, type(neutral)(value))

    @property
    def precomputed(self) -> bool:
        return self.name == PRECOMPUTED

    @property
    def definition(self) -> KernelDefinition:
        return _GIVEN if self.precomputed else KERNELS[self.name]

    @property
    def formula(self) -> Callable[[Any, int], Any]:
        """The usual degree has a formula of its own, which is three times as quick."""
        formula = self.definition.formula
        return _cubic if formula is _poly and self.degree == 3 else formula

    @property
    def convex(self) -> bool:
        """Whether K is positive semidefinite on any data, so that the SVM has one optimum.

        A precomputed matrix is taken to be.
        """
        definition = self.definition
        return definition.radial or (definition.polynomial and self.coef0 >= 0) or self.precomputed


def resolve_gamma(gamma: float | str, X: Array) -> float:
    """Return gamma as a number, with scikit-learn's meaning of "auto" and "scale"."""
    if gamma == "auto":
        return 1 / X.shape[1]
    if gamma != "scale":
        return float(gamma)
    if is_sparse(X):
        values, count = X.data.astype("float64"), X.shape[0] * X.shape[1]
        mean = float(values.sum()) / count
        variance = (
            float(((values - mean) ** 2).sum()) + (count - values.size) * mean * mean
        ) / count
    else:
        # CuPy's `var` would take the mean of float32 in float32, and sum on one thread block.
        mean, squares = X.mean(dtype="float64"), 0.0
        height = len(X) if on_gpu(X) else max(1, CACHED_VALUES // X.shape[1])
        for top in range(0, len(X), height):
            deviations = X[top : top + height] - mean
            deviations *= deviations
            squares += float(deviations.sum())
        variance = squares / X.size
    if 1 / MAX_VARIANCE < X.shape[1] * variance < MAX_VARIANCE:
        return 1 / (X.shape[1] * variance)
    if not is_sparse(X):
        values, count = X, X.size
    if not values.size or bool((values == (values.max() if values.size == count else 0)).all()):
        return 1.0
    raise ValueError(
        f"The values, which reach {float(abs(values).max()):.1g}, have a variance beyond float64, "
        'so gamma "scale" is not finite or is 0. Normalize the data.'
    )
