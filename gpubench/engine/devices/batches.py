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


def take_rows(xp: Any, array: Array, places: Array) -> Array:
    """Return `take_along_axis` over each problem's row, at a fraction of its overhead."""
    return array.take(places + xp.arange(0, array.size, array.shape[1])[:, None])
