"""Compiles routines for the GPU with `cupyx.jit`."""

import warnings
from functools import cache
from typing import Any

import cupy
from cupyx import jit
from numpy import float32, float64, int32

from gpubench.engine.devices.routines import GPU_THREADS, INDEX_BITS, specialise, typed_words

THREADS = GPU_THREADS
WARP = 32
LEVELS = 5  # of a butterfly across a warp
WARPS = THREADS // WARP
INDEX_MASK = 2**INDEX_BITS - 1
FULL_MASK = 0xFFFFFFFF

# `cupyx.jit` has no word for this, but it inlines any ufunc.
_bits = cupy._core.create_ufunc("float_bits", ["f->i"], "out0 = __float_as_int(in0)")


def block_id() -> Any:
    return int32(jit.blockIdx.x)


def grid_size() -> Any:
    return int32(jit.gridDim.x)


def thread_id() -> Any:
    return int32(jit.threadIdx.x)


def block_size() -> int:
    return THREADS


def _across_warps(value: Any, partial: Any) -> None:
    """Put each warp's value where all threads see it, once they have read what was there before."""
    jit.syncthreads()
    if thread_id() % WARP == 0:
        partial[thread_id() // WARP] = value
    jit.syncthreads()


def block_sum(value: Any) -> Any:
    partial = jit.shared_memory(float64, WARPS)
    for level in range(LEVELS):
        value += jit.shfl_xor_sync(FULL_MASK, value, 1 << level, width=WARP)
    _across_warps(value, partial)
    value = partial[0]
    for warp in range(1, WARPS):
        value += partial[warp]
    return value


def _warp_max(value: Any) -> Any:
    for level in range(LEVELS):
        value = max(value, jit.shfl_xor_sync(FULL_MASK, value, 1 << level, width=WARP))
    return value


def _largest(value: Any, partial: Any) -> Any:
    for warp in range(WARPS):
        value = max(value, partial[warp])
    return value


def block_max(value: Any) -> Any:
    partial, value = jit.shared_memory(float64, WARPS), _warp_max(value)
    _across_warps(value, partial)
    return _largest(value, partial)


def argmax_start() -> Any:
    return int32(-(2**31))


def argmax_update(best: Any, score: Any, index: Any) -> Any:
    """Pack the score's leading bits and the index into an integer, as the CPU does.

    Integers are in a total order, so all threads agree on the winner even if a score is NaN.
    """
    bits = _bits(float32(score))
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return max(best, (ordered & ~INDEX_MASK) | index)


def argmax_finish(best: Any) -> Any:
    partial, best = jit.shared_memory(int32, WARPS), _warp_max(best)
    if thread_id() % WARP == 0:
        partial[thread_id() // WARP] = best
    jit.syncthreads()
    return _largest(best, partial) & INDEX_MASK


def argmax_finish_both(one: Any, other: Any) -> Any:
    ones, others = jit.shared_memory(int32, WARPS), jit.shared_memory(int32, WARPS)
    one, other = _warp_max(one), _warp_max(other)  # the two chains of shuffles overlap
    if thread_id() % WARP == 0:
        ones[thread_id() // WARP], others[thread_id() // WARP] = one, other
    jit.syncthreads()
    return _largest(one, ones) & INDEX_MASK, _largest(other, others) & INDEX_MASK


_PLACES = block_id, grid_size, thread_id, block_size
_REDUCTIONS = block_sum, block_max, argmax_start, argmax_update, argmax_finish, argmax_finish_both
_WORDS = {
    **{word.__name__: word for word in (*_PLACES, *_REDUCTIONS)},
    **{name: getattr(cupy, name) for name in ("abs", "exp", "power", "tanh")},
    "sync": jit.syncthreads,
    "shared": jit.shared_memory,
}


@cache
def compiled(routine: Any, real: Any, formula: Any) -> Any:
    """Return the routine as a kernel. CuPy compiles it at its first launch and keeps it."""
    words = _WORDS | typed_words(real, formula)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # "is experimental"
        return jit.rawkernel()(specialise(routine, words, jit.rawkernel(device=True)))
