"""How each task becomes the quadratic program of `program`.

                    target        sign       cost        epsilon   total
    classification  y = +1 or -1  y          C weight    0         0
    regression      y             0 (both)   C weight    epsilon   0
    one-class       0             +1         weight      0         nu sum(weight)

Each function returns batches of problems for several values of C or nu. A problem's id is its
place in the order of those values, and for classes of the class pairs within each.
"""

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import padded
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.program import Loss, Problems

SIMILAR_SIZE = 0.6  # problems share a batch down to this share of its largest
BATCH_VALUES = 2**22  # bounds the memory of a batch of many problems


def classification(
    device: Device, labels: Array, C: np.ndarray, loss: str, weights: Array | None = None
) -> list[Problems]:
    """Return the one-vs-one problems for labels 0..k-1. The first class of a pair has y = +1.

    The values of C are all finite, or all infinite for a hard margin.
    """
    xp = device.xp
    counts = device.get(xp.bincount(labels))
    order = xp.argsort(labels, kind="stable") if len(counts) > 2 else None
    starts = np.cumsum(counts) - counts
    first, second = (np.tile(side, len(C)) for side in np.triu_indices(len(counts), 1))
    sizes, hard = counts[first] + counts[second], bool(np.isinf(C).all())
    costs = np.repeat(np.ones(len(C)) if hard else C, len(sizes) // len(C))
    batches = []
    for ids in similar_sizes(sizes, BATCH_VALUES):
        columns = starts[first[ids]], counts[first[ids]], starts[second[ids]], sizes[ids]
        start, count, second_start, size = device.put(np.stack(columns))[:, :, None]
        place = xp.arange(padded(int(sizes[ids].max())))
        used = place < size
        if order is None:  # two classes keep their order, so that rows are read in sequence
            rows = place * used
            positive = labels[rows] == 0
        else:
            positive = place < count
            rows = order[(place + xp.where(positive, start, second_start - count)) * used]
        cost = used * device.put(costs[ids])[:, None]
        if weights is not None:
            cost *= weights[rows]
        y = xp.where(positive, 1.0, -1.0)
        batches.append(
            Problems(
                rows=rows,
                target=y,
                sign=y,
                cost=cost,
                total=xp.zeros(len(ids)),
                sizes=sizes[ids],
                ids=ids,
                loss=Loss.HARD if hard else Loss(loss),
            )
        )
    return batches


def regression(
    device: Device, y: Array, C: np.ndarray, epsilon: float, weights: Array | None = None
) -> list[Problems]:
    xp = device.xp
    rows, weight = _all_rows(device, len(y), len(C), weights)
    counted = y if weights is None else y[weights > 0]
    problems = Problems(
        rows=rows,
        target=y[rows],
        sign=xp.zeros(rows.shape),
        cost=weight * device.put(C)[:, None],
        total=xp.zeros(len(C)),
        sizes=np.full(len(C), len(y)),
        ids=np.arange(len(C)),
        epsilon=epsilon,
        two_sided=True,
        trivial=float(counted.max() - counted.min()) <= 2 * epsilon,  # a flat tube holds them all
    )
    return [problems]


def one_class(
    device: Device, count: int, nu: np.ndarray, weights: Array | None = None
) -> list[Problems]:
    """Return the problems on `count` rows. Their intercept is -rho."""
    xp = device.xp
    rows, weight = _all_rows(device, count, len(nu), weights)
    problems = Problems(
        rows=rows,
        target=xp.zeros(rows.shape),
        sign=xp.ones(rows.shape),
        cost=weight,
        total=weight.sum(axis=1) * device.put(nu),
        sizes=np.full(len(nu), count),
        ids=np.arange(len(nu)),
        has_total=True,
        trivial=bool((nu == 1).all()),  # every beta is at its cap
    )
    return [problems]


def _all_rows(
    device: Device, count: int, copies: int, weights: Array | None
) -> tuple[Array, Array]:
    """Return the padded rows of problems that each take every row, and the rows' weights."""
    place = device.xp.tile(device.xp.arange(padded(count)), (copies, 1))
    used = place < count
    rows = place * used
    return rows, used * (1.0 if weights is None else weights[rows])


def similar_sizes(sizes: np.ndarray, most_values: float = np.inf) -> list[np.ndarray]:
    """Return the places of `sizes`, in groups that can be padded to one width at little cost."""
    left, groups = np.argsort(-sizes, kind="stable"), []
    while len(left):
        largest = sizes[left[0]]
        count = int(min((sizes[left] >= SIMILAR_SIZE * largest).sum(), most_values / largest + 1))
        groups.append(np.sort(left[:count]))
        left = left[count:]
    return groups
