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


def held_out_groups(
    groups: np.ndarray, y: np.ndarray, learnt: np.ndarray, rows: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of whole groups that together come closest to a number of rows.

    Groups are stratified by their rarest class, and each `learnt` class keeps a group for training.
    The mask is empty if that leaves none.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    by_rarity = np.argsort(np.bincount(y)[y], kind="stable")
    rarest = y[by_rarity[np.unique(groups[by_rarity], return_index=True)[1]]]
    order = stratified_order(rarest, rng)
    in_order = np.argsort(np.argsort(order)[groups], kind="stable")
    classes, first = np.unique(y[in_order], return_index=True)
    needed = groups[in_order[first[np.isin(classes, learnt)]]]
    free = order[~np.isin(order, needed)][::-1]
    misses = np.abs(np.cumsum(np.bincount(groups)[free]) - rows)
    return np.isin(groups, free[: misses.argmin() + 1] if len(free) else [])
