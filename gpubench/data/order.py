"""The order of rows that makes sizes nested, shuffled and stratified at once."""

import numpy as np


def stratified_order(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order in which every prefix has the classes in the proportions of the whole.

    The i-th of a class's n rows lands at random between i/n and (i+1)/n of the way through. The
    first row of each class goes to the very front, so that no prefix lacks a rare class.
    """
    shuffled = rng.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    counts = np.bincount(y)
    rank = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    place = (rank + rng.random(len(y))) / np.repeat(counts, counts)
    place[rank == 0] -= 1
    return by_class[np.argsort(place)]
