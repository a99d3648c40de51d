"""Arrays with a row for each problem of a batch, padded to one width."""

from typing import Any

from gpubench.engine.devices.arrays import Array

CHUNK = 2048  # the most rows in one block of an elementwise routine


def padded(size: int) -> int:
    """Return the width that holds `size` rows in equal chunks of whole SIMD vectors."""
    chunks = -(-size // CHUNK)
    return chunks * 8 * -(-size // (8 * chunks))


def chunked(array: Array) -> Array:
    """View (problems, padded width) as (blocks, chunk)."""
    return array.reshape(-1, array.shape[1] // -(-array.shape[1] // CHUNK))


def flat_places(xp: Any, array: Array, places: Array) -> Array:
    """Return, for places within each problem's row, those in the flattened array."""
    return places + xp.arange(0, array.size, array.shape[1])[:, None]


def take_rows(xp: Any, array: Array, places: Array) -> Array:
    """Return `take_along_axis` over each problem's row, at a fraction of its overhead."""
    return array.take(flat_places(xp, array, places))


def lowest_mask(xp: Any, values: Array, counts: Array) -> Array:
    """Return the mask of each problem's `counts` lowest values."""
    mask, order = xp.empty(values.shape, bool), xp.argsort(values, axis=1)
    mask.put(flat_places(xp, mask, order), xp.arange(values.shape[1]) < counts[:, None])
    return mask
