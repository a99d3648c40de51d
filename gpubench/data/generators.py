"""Synthetic data, with two classes or a numeric target.

Rows come in blocks, each with a random stream of its own. So a larger size extends a smaller one,
and the test rows depend on no size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpubench.data.order import stratified_order
from gpubench.data.origin import Target
from gpubench.errors import InputError

Block = tuple[np.ndarray, np.ndarray]

# Few enough that 250 rows waste little, enough that a million take few calls.
BLOCK_ROWS = 2000
GENERATED_CLASSES = ("0", "1")


def _gaussians(
    centres: tuple[float, float],
    deviation: float,
    rng: np.random.Generator,
    features: int,
    seed: int,
) -> Block:
    """A round cloud for each class, with its centre on the diagonal."""
    y = np.arange(BLOCK_ROWS) % 2
    return rng.normal(np.take(centres, y)[:, None], deviation, (BLOCK_ROWS, features)), y


def _classification(rng: np.random.Generator, features: int, seed: int) -> Block:
    """scikit-learn's `make_classification` with its default settings."""
    from sklearn.datasets import make_classification

    class SharedClusters(np.random.RandomState):
        # The clusters' shapes are uniform draws and the rows are normal draws. Taking only the
        # latter from the block's stream gives new rows of the same problem.
        def standard_normal(self, size: tuple[int, ...]) -> np.ndarray:  # type: ignore[override]
            return rng.standard_normal(size)

    informative = min(features, 2)
    return make_classification(
        BLOCK_ROWS,
        features,
        n_informative=informative,
        n_redundant=min(features - informative, 2),
        n_clusters_per_class=informative,
        shuffle=False,
        random_state=SharedClusters(seed % 2**32),
    )


def _moons(rng: np.random.Generator, features: int, seed: int) -> Block:
    """Two interleaved half circles, with enough noise that they touch."""
    from sklearn.datasets import make_moons

    return make_moons(BLOCK_ROWS, noise=0.25, random_state=rng.integers(2**32))


def _circles(rng: np.random.Generator, features: int, seed: int) -> Block:
    """A circle inside another of twice its radius, with enough noise that they touch."""
    from sklearn.datasets import make_circles

    return make_circles(BLOCK_ROWS, noise=0.15, factor=0.5, random_state=rng.integers(2**32))


def _spectra(rng: np.random.Generator, features: int, seed: int) -> Block:
    """Two narrow peaks over a faint noise floor. The class is which peak tends to be higher."""
    y = np.arange(BLOCK_ROWS) % 2
    centres = np.array([features // 4, features * 5 // 8])
    peaks = np.exp(-2.0 * (np.arange(features) - centres[:, None]) ** 2)
    heights = rng.normal(np.where(y[:, None] == [0, 1], 1.0, 0.75), 0.1)
    loudness = rng.uniform(0.5, 1.5, (BLOCK_ROWS, 1))
    return loudness * heights @ peaks + rng.rayleigh(0.02, (BLOCK_ROWS, features)), y


def _friedman(rng: np.random.Generator, features: int, seed: int) -> Block:
    """Friedman's first regression problem: five features act, and any others are noise."""
    from sklearn.datasets import make_friedman1

    return make_friedman1(BLOCK_ROWS, features, noise=1.0, random_state=rng.integers(2**32))


def _sinc(rng: np.random.Generator, features: int, seed: int) -> Block:
    """sin(r) / r of the distance r from the centre of a square, with noise."""
    X = rng.uniform(-10, 10, (BLOCK_ROWS, features))
    return X, np.sinc(np.linalg.norm(X, axis=1) / np.pi) + rng.normal(0, 0.05, BLOCK_ROWS)


@dataclass(frozen=True)
class Generator:
    """How to draw a block, its default number of features, and whether `NAME:N` may change it."""

    block: Callable[[np.random.Generator, int, int], Block]
    features: int
    any_width: bool = True
    target: Target = Target.CLASSES
    fewest_features: int = 1


GENERATORS = {
    "blobs": Generator(partial(_gaussians, (100, 200), 120), 2),
    "clusters": Generator(partial(_gaussians, (-2, 2), 0.9), 2),
    "classification": Generator(_classification, 20),
    "moons": Generator(_moons, 2, any_width=False),
    "circles": Generator(_circles, 2, any_width=False),
    "spectra": Generator(_spectra, 256),
    "friedman": Generator(_friedman, 10, target=Target.VALUES, fewest_features=5),
    "sinc": Generator(_sinc, 2, any_width=False, target=Target.VALUES),
}


def parse_generator(text: str) -> tuple[Generator, int]:
    """The generator and number of features that `NAME` or `NAME:N` asks for."""
    name, colon, features = text.partition(":")
    generator = GENERATORS[name]
    if not colon:
        return generator, generator.features
    if not generator.any_width:
        raise InputError(f"{name} always has {generator.features} features. Use --data {name}.")
    fewest = generator.fewest_features
    if not features.isdecimal() or int(features) < fewest:
        raise InputError(f"{text!r} needs a number of features from {fewest}, as in {name}:200.")
    return generator, int(features)


def generate(text: str, rows: int, seed: int, *, test: bool = False) -> Block:
    """The first `rows` training or test rows of a generator."""
    generator, features = parse_generator(text)
    is_numeric = generator.target is Target.VALUES
    X, y = np.empty((rows, features)), np.empty(rows, float if is_numeric else np.intp)
    for start in range(0, rows, BLOCK_ROWS):
        rng = np.random.default_rng([seed, test, start])
        block, labels = generator.block(rng, features, seed)
        order = np.arange(BLOCK_ROWS) if is_numeric else stratified_order(labels, rng)
        order = order[: rows - start]
        X[start : start + BLOCK_ROWS] = block.take(order, axis=0)
        y[start : start + BLOCK_ROWS] = labels[order]
    return X, y
