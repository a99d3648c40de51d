"""Routines that take the K of working sets from the table of stored rows, on the CPU."""

from numpy import uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import allocates_nothing

LINE = 16  # values in a cache line


@allocates_nothing
def look_up_blocks(
    first: int,
    last: int,
    table: Array,
    slots: Array,
    rows: Array,
    order: Array,
    fresh: Array,
    blocks: Array,
) -> None:
    """Write each problem's K among its `rows`. A block is one row of one K.

    `order` has the places of the rows that are not stored, ascending, and then the others. `fresh`
    has K among the first. What those share with stored rows is left to `complete_blocks`.
    """
    size = rows.shape[1]
    for block in range(first, last):
        p, s = block // size, block % size
        place = order[p, s]
        out, columns, slot = blocks[p, place], rows[p], slots[p, place]
        if slot >= 0:
            for t in range(size):
                out[t] = table[slot, uint64(columns[t])]
        else:
            for t in range(fresh.shape[2]):
                out[uint64(order[p, t])] = fresh[p, s, t]


def complete_blocks(first: int, last: int, slots: Array, order: Array, blocks: Array) -> None:
    """Give the rows that are not stored their values with those that are, by symmetry."""
    for p in range(first, last):
        K, places, missing = blocks[p], order[p], (slots[p] < 0).sum()
        for left in range(missing, len(places), LINE):
            for s in places[:missing]:
                for t in places[left : left + LINE]:
                    K[uint64(s), uint64(t)] = K[uint64(t), uint64(s)]
