"""The vocabulary of routines: loops that are written once and compiled for either device.

A routine `f(first, last, ...)` works through the independent blocks first..last-1. The words are
CUDA's: a thread block takes one block of work at a time, and its threads share that block's
elements. The definitions here are for a grid of one block of one thread, which is what the CPU
runs. A device compiles a routine with its own definitions in their place: see `specialise`.

Routines keep to what both Numba and `cupyx.jit` accept. In particular a variable keeps its first
type, and the GPU reads a bare literal as 32 bits, so float64 constants are written `float64(...)`.
A length is cast to int32 before `//` or `%`, and no variable is named like a keyword of C++.
"""

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
from numpy import float32, int32

Function = TypeVar("Function", bound=Callable[..., Any])

real: Any = np.float64  # the type of the kernel values
spacing = 2.0**-52  # between its numbers, relative to their size
tiny: Any = np.float64(1e-154)  # the least of them whose square is still one
LARGE = 1e30  # stands for infinity in scores, and fits float32
INDEX_BITS = 10  # of a candidate in an argmax
MAX_SET = 1008  # rows in a working set, whose six arrays then fit the 48 kB of a thread block
GPU_THREADS = 256  # few enough that a block fits whatever number of registers a routine takes


def block_id() -> int:
    return 0


def grid_size() -> int:
    return 1


def thread_id() -> int:
    return 0


def block_size() -> int:
    return 1


def sync() -> None:
    """Wait for all threads, and see what they wrote."""


def shared(dtype: Any, size: int) -> Any:
    """Return scratch memory that all threads see. The size is a constant."""
    return np.empty(size, dtype)


def block_sum(value: Any) -> Any:
    return value


def block_max(value: Any) -> Any:
    return value


def argmax_start() -> Any:
    """Start a thread's search for the highest score."""
    return float32(-3e38), int32(0)


def argmax_update(best: Any, score: Any, index: Any) -> Any:
    """Offer a candidate. A device may ignore differences under one part in a thousand."""
    return (float32(score), int32(index)) if float32(score) > best[0] else best


def argmax_finish(best: Any) -> Any:
    """End the search, and give every thread the same index.

    It synchronises. Some other barrier must come before the next call, which reuses its memory.
    """
    return best[1]


def argmax_finish_both(one: Any, other: Any) -> Any:
    """End two searches, behind one barrier."""
    return argmax_finish(one), argmax_finish(other)


def prefetch(array: Any, index: Any) -> None:
    """Start to load an element into the CPU's cache. The index need not be valid."""


def unordered_sums(function: Function) -> Function:
    """Let the CPU reorder the sums of a function that a routine calls, so that they vectorise."""
    vars(function)["unordered_sums"] = True
    return function


def allocates_nothing(routine: Function) -> Function:
    """Say of a routine that neither it nor what it calls makes an array."""
    vars(routine)["allocates_nothing"] = True
    return routine


def formula(p: Any, degree: int) -> Any:
    """The kernel function; the default is the linear one."""
    return p


def typed_words(real: Any, formula: Any) -> dict[str, Any]:
    """Return the words that depend on the kernel values, and not on the device."""
    limits = np.finfo(real)
    return {"real": real, "spacing": limits.eps, "tiny": limits.tiny**0.5, "formula": formula}


def specialise(function: Any, words: Mapping[str, Any], compile_callee: Callable[..., Any]) -> Any:
    """Return `function` with `words` in place of its globals of those names.

    The same is done to each Python function that it calls, which is then compiled.
    """
    scope = {**function.__globals__, **words}
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), FunctionType):
            scope[name] = compile_callee(specialise(scope[name], words, compile_callee))
    special = FunctionType(function.__code__, scope, function.__name__)
    vars(special).update(vars(function))
    return special
