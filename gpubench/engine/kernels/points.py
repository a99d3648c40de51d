"""Rows made ready for a kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse, on_gpu
from gpubench.engine.devices.device import Device, row_spans
from gpubench.engine.kernels import cpu_tiles, cpu_windows, gpu_tiles
from gpubench.engine.kernels.formulas import Kernel

# The product form of an RBF value is off by about eps |u|^2. From these |u|^2 that is too much, and
# distances are taken from differences, whose error is about eps |u|.
DIRECT_FROM = {np.float32: 1e3, np.float64: 5e7}
MAX_SINGLE_NORM = 1e7  # past this even differences need float64
SINGLE_SIZES = 1e-6, 1e8  # keep the other kernels' values clear of underflow and overflow
WIDE = 64  # from this many features the product costs more than all else
VERY_WIDE = 1024  # and from this many BLAS is quicker on the CPU than `cpu_tiles`
UNSCALED = 1e-12, 1e12  # squared factors that float32 can leave for after the product
CENTRE_ROWS = 100
NEAR_ORIGIN = 10  # the |u|^2 under which very wide rows are not worth centring


@dataclass(frozen=True)
class Points:
    """The u and offset(u) of `formulas`, for each row, or for each row of each problem.

    A copy of very wide rows costs as much as many products. So they may stay as they are, and
    their products are multiplied by `scale` instead.
    """

    device: Device
    kernel: Kernel
    coordinates: Array  # dense, or CSR
    offsets: Array
    direct: bool = False
    scale: float = 1.0
    error: float = 0.0  # of a coordinate of `cpu_rounded` rows, as a share of a row's length

    @classmethod
    def of(cls, device: Device, kernel: Kernel, X: Array, centre: Array | None = None) -> "Points":
        """Return the rows of X in float64, measured from `centre`."""
        xp, radial = device.xp, kernel.definition.radial
        if kernel.precomputed:
            return GivenPoints.at(device, kernel, X, xp.arange(X.shape[0]))
        square, scale = kernel.gamma * (2 if radial else 1), 1.0
        if is_sparse(X):
            coordinates = X.astype(np.float64)
            coordinates.data *= square**0.5
        elif is_very_wide(X) and centre is None and UNSCALED[0] < square < UNSCALED[1]:
            coordinates, scale = _converted(device, X, np.float64), square
        else:
            coordinates = _moved(device, X, 0.0 if centre is None else centre, square**0.5)
        if not radial:
            offsets = xp.full(X.shape[0], kernel.coef0 / 2)
            return cls(device, kernel, coordinates, offsets, scale=scale)
        norms = scale * squared_norms(device, coordinates)
        direct = float(norms.max()) > DIRECT_FROM[np.float64]
        return cls(device, kernel, coordinates, norms / -2, direct, scale)

    def __len__(self) -> int:
        return int(self.offsets.shape[-1])

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, coordinates=self.coordinates[rows], offsets=self.offsets[rows])

    def astype(self, real: Any) -> Self:
        if real == self.real:
            return self
        coordinates = _converted(self.device, self.coordinates, real)
        return replace(self, coordinates=coordinates, offsets=self.offsets.astype(real))

    def single(self) -> Self | None:
        """Return the points in float32, unless a kernel value could then be off by over 3e-4."""
        if self.multiplies_in_single:
            return self.astype(np.float32)
        # Differences pay only in `cpu_tiles`; elsewhere float64 is the quicker.
        if self.kernel.definition.radial and self.packs and self._longest < MAX_SINGLE_NORM:
            return replace(self.astype(np.float32), direct=True)
        return None

    @property
    def multiplies_in_single(self) -> bool:
        if self.kernel.definition.radial:
            return self._longest < DIRECT_FROM[np.float32]
        return SINGLE_SIZES[0] < float(self.sizes.max()) < SINGLE_SIZES[1]

    @cached_property
    def _longest(self) -> float:
        """The largest |u|^2, for a radial kernel."""
        return -2 * float(self.offsets.min())

    @property
    def real(self) -> Any:
        return self.offsets.dtype.type

    @property
    def plain(self) -> bool:
        """Whether its products come from a dense matrix product."""
        return not (self.direct or is_sparse(self.coordinates))

    @property
    def packs(self) -> bool:
        """Whether its products come from `cpu_tiles`."""
        return self.device.name == "cpu" and not (is_sparse(self.coordinates) or self.very_wide)

    @property
    def very_wide(self) -> bool:
        """Whether its products come from large tiles of BLAS, on the CPU."""
        return is_very_wide(self.coordinates)

    @property
    def fuses(self) -> bool:
        """Whether its products come from `gpu_tiles`."""
        narrow = self.coordinates.shape[-1] <= gpu_tiles.MAX_FEATURES
        return self.device.name == "gpu" and self.plain and narrow

    @property
    def sums_first(self) -> bool:
        """Whether K @ weights is best taken as X (X' weights), with no kernel values at all."""
        return self.kernel.name == "linear" and is_sparse(self.coordinates)

    @cached_property
    def windowed(self) -> int | None:
        """The feature along which `cpu_windows` gives its sums, if any does."""
        if not (self.packs and self.kernel.name == "rbf"):  # another may fall off more slowly
            return None
        wide = self.coordinates.shape[1] >= WIDE
        share = cpu_windows.MOST_WIDE_SHARE if wide else cpu_windows.MOST_SHARE
        return cpu_windows.separating_feature(self.coordinates, share)

    @cached_property
    def panels(self) -> cpu_tiles.Panels:
        return self.packed(np.arange(len(self))[None], np.ones((1, len(self))))

    def packed(self, rows: np.ndarray, weights: np.ndarray) -> cpu_tiles.Panels:
        """Return each problem's rows whose weight is not 0, in the form that `cpu_tiles` reads."""
        count, width = rows.shape
        features, words = self.coordinates.shape[1], self.coordinates.dtype
        panels = cpu_tiles.Panels.empty(count, width, features, self.real, words)
        arrays = self.coordinates, self.offsets, rows, weights, *panels
        values = rows.size * features * (count > 1)
        self.device.launch(cpu_tiles.pack, count, *arrays, values=values, real=self.real)
        return panels

    @cached_property
    def width(self) -> float:
        """Return what one value costs, in multiply-adds of a dense product."""
        if is_sparse(self.coordinates):
            return WIDE
        if self.direct or not self.packs or self.coordinates.shape[-1] < WIDE:
            return self.coordinates.shape[-1]
        return int(self.coordinates[: cpu_tiles.HEIGHT].any(axis=0).sum())

    @cached_property
    def columns(self) -> Array:
        if is_sparse(self.coordinates):
            return self.coordinates.tocsc()
        return self.device.xp.ascontiguousarray(self.coordinates.T)

    @cached_property
    def sizes(self) -> Array:
        """Return s such that a kernel value's rounding error is about eps s[i] s[j]."""
        if self.kernel.definition.radial:
            return (1 - 2 * self.offsets.astype(np.float64)) ** (0.25 if self.direct else 0.5)
        norms = self.scale * squared_norms(self.device, self.coordinates)
        return rounding_sizes(self.kernel, norms)

    def launch(self, routine: Any, blocks: int, *arguments: Any, values: float = 0) -> None:
        formula = self.kernel.formula
        self.device.launch(
            routine, blocks, *arguments, values=values, real=self.real, formula=formula
        )


@dataclass(frozen=True)
class GivenPoints(Points):
    """Rows of a precomputed kernel matrix, `coordinates`, whose columns are the training rows."""

    rows: Array = None

    @classmethod
    def at(cls, device: Device, kernel: Kernel, matrix: Array, rows: Array) -> Self:
        return cls(device, kernel, matrix, device.xp.zeros(len(rows)), rows=rows)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, rows=self.rows[rows], offsets=self.offsets[rows])

    def single(self) -> None:
        return None

    @property
    def plain(self) -> bool:
        return False

    @property
    def packs(self) -> bool:
        return False

    @property
    def very_wide(self) -> bool:
        return False

    @cached_property
    def width(self) -> float:
        return WIDE

    @cached_property
    def sizes(self) -> Array:
        return abs(self.coordinates[self.rows, self.rows]) ** 0.5


def rounding_sizes(kernel: Kernel, norms: Array) -> Array:
    """Return `Points.sizes` from |u|^2, for a kernel that is not radial."""
    norms = norms + abs(kernel.coef0)
    if kernel.definition.polynomial:
        return kernel.degree**0.5 * norms ** (kernel.degree / 2)
    return (1 + norms) ** 0.5


def centre_for(kernel: Kernel, X: Array) -> Array | None:
    """Return the origin that keeps products small, if the kernel does not depend on it.

    It is a median, which also turns a column's commonest value into 0 if most rows have it.
    """
    if not kernel.definition.radial or is_sparse(X):
        return None
    sample = X[:: max(1, len(X) // CENTRE_ROWS)]
    if (
        is_very_wide(X)
        and 2 * kernel.gamma * np.einsum("tk,tk->t", sample, sample).max() < NEAR_ORIGIN
    ):
        return None
    sample = sample.T.astype(np.float64, order="C")
    sample.sort(axis=1)
    return sample[:, sample.shape[1] // 2].copy()


def is_very_wide(X: Array) -> bool:
    return isinstance(X, np.ndarray) and X.shape[-1] >= VERY_WIDE and not on_gpu(X)


def _moved(device: Device, X: Array, origin: Array, factor: float) -> Array:
    """Return (X - origin) factor in float64."""
    moved = device.xp.empty(X.shape)

    def fill(span: slice) -> None:
        device.xp.subtract(X[span], origin, out=moved[span], dtype=np.float64)
        moved[span] *= factor

    device.each(fill, row_spans(device, X))
    return moved


def _converted(device: Device, X: Array, real: Any) -> Array:
    """Return X in that type and in C order, without a copy if it is so already."""
    if is_sparse(X):
        return X.astype(real)
    if X.dtype == real and X.flags.c_contiguous:
        return X
    converted = device.xp.empty(X.shape, real)
    device.each(lambda span: converted.__setitem__(span, X[span]), row_spans(device, X))
    return converted


def squared_norms(device: Device, X: Array, real: Any = None) -> Array:
    """Return those of the rows, in X's own type unless another is given."""
    xp, real = device.xp, real or X.dtype
    if is_sparse(X):
        squares = type(X)((X.data.astype(real, copy=False) ** 2, X.indices, X.indptr), X.shape)
        return squares @ xp.ones(X.shape[1], real)
    if device.name == "gpu":  # CuPy's einsum would make each row a matrix product of its own
        X = X.astype(real, copy=False)
        return (X * X) @ xp.ones(X.shape[1], real)
    parts = device.each(
        lambda s: np.einsum("tk,tk->t", X[s], X[s], dtype=real), row_spans(device, X)
    )
    return np.concatenate(parts)
