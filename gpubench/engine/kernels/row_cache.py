"""Products with the training kernel matrix, whose rows are stored when that saves work."""

import numpy as np
from numpy import int32, uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import chunked, take_rows
from gpubench.engine.devices.routines import (
    block_id,
    block_size,
    grid_size,
    thread_id,
)
from gpubench.engine.kernels import cpu_blocks
from gpubench.engine.kernels.points import WIDE, GivenPoints, Points
from gpubench.engine.kernels.products import add_kernel_sums, kernel_blocks, kernel_values

MIN_STORED_SHARE = 0.1  # a table that holds fewer of the rows is seldom hit
WHOLE_ROWS = 3000  # of so few wide rows most become support vectors, so all are stored at once
FEATURES_A_READ = 30  # of a product that takes as long as reading a value of the table
CALL_VALUES = 100_000  # take as long as picking one set's sparse rows, and turning them to columns
WASTED_SHARE = 0.5  # of the rows of a working set, which never move and so need not be stored
LOOKED_UP_SHARE = 0.8  # a working set with more rows that are not stored is computed whole


def add_stored_rows(
    first: int, last: int, table: Array, slots: Array, weights: Array, targets: Array, sums: Array
) -> None:
    """Add weights @ table[slots][:, targets] to the sums: a routine, in the language of `routines`.

    A block is one row of `targets`. Weights of 0 come last. Four rows go at a time.
    """
    chunks, count = int32(targets.shape[0]) // int32(slots.shape[0]), int32(slots.shape[1])
    for block in range(first + block_id(), last, grid_size()):
        p, columns, out = block // chunks, targets[block], sums[block]
        for s in range(0, count, 4):
            if weights[p, s] == 0:
                break
            s1, s2, s3 = (s + 1) % count, (s + 2) % count, (s + 3) % count
            w0, w1 = weights[p, s], weights[p, s1] * (s + 1 < count)
            w2, w3 = weights[p, s2] * (s + 2 < count), weights[p, s3] * (s + 3 < count)
            r0, r1, r2, r3 = slots[p, s], slots[p, s1], slots[p, s2], slots[p, s3]
            for t in range(thread_id(), int32(targets.shape[1]), block_size()):
                c = uint64(columns[t])
                out[t] += (
                    w0 * table[r0, c] + w1 * table[r1, c] + w2 * table[r2, c] + w3 * table[r3, c]
                )


def _far_apart(points: Points) -> bool:
    """Whether most of a large K is 0, which windows skip."""
    return len(points) > WHOLE_ROWS and points.windowed is not None


class RowCache:
    """K of the training rows, shared by every problem on them.

    A value of narrow data is as quick to compute as to fetch. For wide or sparse data, and
    when K is `reused` by many fits, rows go into a table of `cache_bytes` when they are first
    needed, and stay there. A precomputed K is that table.
    """

    def __init__(self, points: Points, cache_bytes: float, reused: bool = False) -> None:
        device, n = points.device, len(points)
        self.points = points
        self.cost = 0.0  # nominal seconds of all products so far
        self._stored = self._capacity = 0
        self.stored_at_once = False  # whether the CPU holds all of a small K of wide rows
        slow = points.width >= WIDE or not (points.plain or points.packs)
        quicker_than_fetched = points.sums_first or points.fuses
        if isinstance(points, GivenPoints):
            self._table, self._slots = points.coordinates, points.rows
            self._stored = self._capacity = n
        elif (reused or slow) and not (quicker_than_fetched or _far_apart(points)):
            room = min(cache_bytes, device.free_bytes() / 2) // (n * points.offsets.itemsize)
            # Finding the missing rows would stall a GPU each round, so there it is all or none.
            if room >= n * (1 if device.name == "gpu" else MIN_STORED_SHARE):
                self._capacity = int(min(room, n))
                self._table = device.xp.empty((self._capacity, n), points.real)
                self._slots = device.xp.full(n, -1)
            few = n <= WHOLE_ROWS and points.plain and points.width >= WIDE
            self.stored_at_once = self._capacity == n and few and device.name == "cpu"
            if self._capacity == n and (few or device.name == "gpu"):
                self._store(device.xp.arange(n))
        self.keeps_blocks = reused and n <= WHOLE_ROWS and device.name == "cpu"
        self._kept_blocks: dict[bytes, Array] = {}

    @property
    def value_cost(self) -> float:
        rates, points = self.points.device.rates, self.points
        if points.real is np.float32:
            return rates.element + rates.multiply_add * points.width
        return 2 * rates.element + rates.double * rates.multiply_add * points.width

    def add_sums(self, sources: Array, weights: Array, targets: Array, sums: Array) -> None:
        """For each problem p, add weights[p] @ K[sources[p]][:, targets[p]] to sums[p]."""
        points, device, xp = self.points, self.points.device, self.points.device.xp
        if self._capacity:
            if self._stored < self._capacity:
                self._store(xp.unique(sources[(weights != 0) & (self._slots[sources] < 0)]))
            slots = self._slots[sources]
            stored = (weights * (slots >= 0)).astype(points.real)
            order = xp.argsort(stored == 0, axis=1, kind="stable")
            blocks, values = chunked(targets), self._values(stored, targets)
            if device.name == "gpu":  # a target a thread, or too few blocks would share the work
                blocks = blocks.reshape(8 * len(blocks), -1)
            lookups = take_rows(xp, xp.maximum(slots, 0), order), take_rows(xp, stored, order)
            arguments = self._table, *lookups, blocks, sums.reshape(blocks.shape)
            device.launch(add_stored_rows, len(blocks), *arguments, values=values)
            self.cost += values * device.rates.element
            if self._stored < self._capacity or self._stored == len(points):
                return
            weights = weights * (slots < 0)
        add_kernel_sums(points, sources, weights, points, targets, sums)
        if points.sums_first:
            self.cost += 4 * len(sources) * points.coordinates.nnz * device.rates.element
        else:
            self.cost += self._values(weights, targets) * self.value_cost

    def expect(self, rows: Array) -> None:
        """Store the rows of many working sets now, if that costs little more than their blocks."""
        points = self.points
        if self._stored < self._capacity == len(points) and len(rows) > 1 and not points.packs:
            missing = np.unique(rows[self._slots[rows] < 0])
            in_blocks = len(rows) * (rows.shape[1] ** 2 + CALL_VALUES)
            if WASTED_SHARE * len(missing) * len(points) < in_blocks:
                self._store(missing)

    def blocks(self, rows: Array) -> Array:
        """Return K among the rows of each problem: (problems, size, size)."""
        points, device = self.points, self.points.device
        # A look-up reads a cache line for each value, or at most the whole of each stored row.
        read = min(len(points) / rows.shape[1], cpu_blocks.LINE)
        cheap = points.plain and points.width < max(WIDE, FEATURES_A_READ * read)
        if device.name == "gpu" or not self._stored or cheap:
            return kernel_blocks(points, rows)
        slots = self._slots[rows]
        order = np.argsort(slots >= 0, axis=1, kind="stable")
        missing = int((slots < 0).sum(axis=1).max())
        if missing > LOOKED_UP_SHARE * rows.shape[1]:
            return kernel_blocks(points, rows)
        blocks = np.empty((*rows.shape, rows.shape[1]), points.real)
        fresh = (
            blocks[:0].copy()
            if not missing
            else kernel_blocks(points, take_rows(np, rows, order[:, :missing]))
        )
        arrays = self._table, slots, np.ascontiguousarray(rows), order, fresh, blocks
        device.launch(cpu_blocks.look_up_blocks, rows.size, *arrays, values=2 * blocks.size)
        if missing:
            device.launch(cpu_blocks.complete_blocks, len(rows), slots, order, blocks)
        return blocks

    def kept_blocks(self, rows: Array) -> Array:
        """Return `blocks` of whole problems, which every round and C asks for. Do not change them.

        Those of all class pairs take about twice the room of K.
        """
        if (key := rows.tobytes()) not in self._kept_blocks:
            self._kept_blocks[key] = self.blocks(rows)
        return self._kept_blocks[key]

    def _values(self, weights: Array, targets: Array) -> int:
        """Counting the sources of weight 0 would stall a GPU, so there they count as used."""
        used = np.count_nonzero(weights) if self.points.device.name == "cpu" else weights.size
        return int(used * targets.shape[1])

    def _store(self, rows: Array) -> None:
        rows = rows[: self._capacity - self._stored]
        if len(rows):
            start, self._stored = self._stored, self._stored + len(rows)
            # All rows come in order, and then K's symmetry halves the work.
            new = self.points if len(rows) == len(self.points) else self.points[rows]
            kernel_values(new, self.points, self._table[start : self._stored])
            self._slots[rows] = self.points.device.xp.arange(start, self._stored)
            self.cost += len(rows) * len(self.points) * self.value_cost
