"""Compiles routines for the GPU with `cupyx.jit`. A team is a thread block, and a lane a thread."""

from functools import cache
from typing import Any

import cupy
from cupyx import jit
from numpy import float32, int32

from gpubench.engine.team import specialise, typed_words
from gpubench.engine.tile_routines import STRIP

LANES = STRIP  # few enough that a block fits whatever number of registers a routine takes
WARP = 32
LEVELS = 5  # of a butterfly across a warp
WARPS = LANES // WARP
ALL_LANES = 0xFFFFFFFF


def team() -> int:
    return int32(jit.blockIdx.x)


def teams() -> int:
    return int32(jit.gridDim.x)


def lane() -> int:
    return int32(jit.threadIdx.x)


def lanes() -> int:
    return int32(jit.blockDim.x)


def _across_warps(value: Any, partial: Any) -> None:
    """Put each warp's value where all lanes see it, once they have read what was there before."""
    jit.syncthreads()
    if lane() % WARP == 0:
        partial[lane() // WARP] = value
    jit.syncthreads()


def team_sum(value: Any) -> Any:
    partial = jit.shared_memory(cupy.float64, WARPS)
    for level in range(LEVELS):
        value += jit.shfl_xor_sync(ALL_LANES, value, 1 << level, width=WARP)
    _across_warps(value, partial)
    value = partial[0]
    for warp in range(1, lanes() // WARP):
        value += partial[warp]
    return value


def team_max(value: Any) -> Any:
    partial = jit.shared_memory(cupy.float64, WARPS)
    for level in range(LEVELS):
        value = max(value, jit.shfl_xor_sync(ALL_LANES, value, 1 << level, width=WARP))
    _across_warps(value, partial)
    for warp in range(lanes() // WARP):
        value = max(value, partial[warp])
    return value


def _ahead(score: Any, index: Any, other_score: Any, other: Any) -> bool:
    return (score > other_score) | ((score == other_score) & (index < other))


def winner(best: Any) -> Any:
    """`better` never accepts a NaN, so scores are in a total order and all lanes agree."""
    scores = jit.shared_memory(float32, WARPS)
    indexes = jit.shared_memory(int32, WARPS)
    score, index = best
    for level in range(LEVELS):
        other_score = jit.shfl_xor_sync(ALL_LANES, score, 1 << level, width=WARP)
        other = jit.shfl_xor_sync(ALL_LANES, index, 1 << level, width=WARP)
        if _ahead(other_score, other, score, index):
            score, index = other_score, other
    jit.syncthreads()
    if lane() % WARP == 0:
        scores[lane() // WARP], indexes[lane() // WARP] = score, index
    jit.syncthreads()
    for warp in range(lanes() // WARP):
        if _ahead(scores[warp], indexes[warp], score, index):
            score, index = scores[warp], indexes[warp]
    return index


_WORDS = {
    word.__name__: word for word in (team, teams, lane, lanes, team_sum, team_max, winner)
} | {
    "sync": jit.syncthreads,
    "shared": jit.shared_memory,
    "abs": cupy.abs,
    "exp": cupy.exp,
    "power": cupy.power,
    "tanh": cupy.tanh,
}


@cache
def compiled(routine: Any, real: Any, formula: Any) -> Any:
    """Return the routine as a kernel. CuPy compiles it at its first launch, and keeps it on disk."""
    words = _WORDS | typed_words(real, formula)
    return jit.rawkernel()(specialise(routine, words, jit.rawkernel(device=True)))
