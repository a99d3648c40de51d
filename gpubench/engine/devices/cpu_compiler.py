"""Compiles routines for the CPU with Numba, in forms that LLVM turns into SIMD loops."""

import hashlib
import logging
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import event, types
from numba.extending import intrinsic

from gpubench.engine.devices.routines import INDEX_BITS, real, specialise, typed_words

MAX_DEGREE_BITS = 7
# For each width: bits of the mantissa, terms of the series, and the p under which exp(p) is 0. That
# is a little above underflow, since products of denormal numbers are very slow.
_EXP_FORMATS = {32: (23, 6, -70.0), 64: (52, 12, -660.0)}
_LN2_HEAD = 0.693359375  # has few enough bits that its multiples are exact
_LN2_TAIL = -2.1219444005469058e-4


@intrinsic
def _split_exp(context: Any, p: Any) -> Any:
    """Return (s, q) with exp(p) = s + s q, for p <= 0. A call of libm would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mantissa, terms, floor = _EXP_FORMATS[p.bitwidth]
        x, integer = arguments[0], ir.IntType(p.bitwidth)
        number = x.type

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            kind = ir.FunctionType(number, [number] * 3)
            fused = builder.module.declare_intrinsic("llvm.fmuladd", [number], kind)
            return builder.call(fused, [a, b, c])

        # Adding this rounds to a whole number k, and leaves 2^k's exponent in the lowest bits.
        shift = number(1.5 * 2.0**mantissa + 2 ** (p.bitwidth - mantissa - 2) - 1)
        shifted = multiply_add(x, number(1 / math.log(2)), shift)
        k = builder.fsub(shifted, shift)
        rest = multiply_add(k, number(-_LN2_TAIL), multiply_add(k, number(-_LN2_HEAD), x))
        series = number(1 / math.factorial(terms))
        for term in range(terms - 1, 0, -1):
            series = multiply_add(series, rest, number(1 / math.factorial(term)))
        scale = builder.shl(builder.bitcast(shifted, integer), integer(mantissa))
        scale, series = builder.bitcast(scale, number), builder.fmul(series, rest)
        tiny = builder.fcmp_ordered("<", x, number(floor))
        parts = [builder.select(tiny, number(0), part) for part in (scale, series)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(p, 2)(p), generate


@intrinsic
def _offer(context: Any, best: Any, score: Any, index: Any) -> Any:
    """Pack the score's leading bits and the index into an integer, whose maximum vectorises."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        bits = builder.bitcast(arguments[1], word)
        ordered = builder.xor(bits, builder.lshr(builder.ashr(bits, word(31)), word(1)))
        key = builder.or_(builder.and_(ordered, word(-1 << INDEX_BITS)), arguments[2])
        return builder.select(builder.icmp_signed(">", key, arguments[0]), key, arguments[0])

    return types.int32(types.int32, types.float32, types.int32), generate


def exp(p: Any) -> Any:
    scale, rest = _split_exp(p)
    return scale + scale * rest


def tanh(p: Any) -> Any:
    scale, rest = _split_exp(real(-2) * abs(p))
    less_one = scale * rest + (scale - real(1))
    return np.copysign(less_one / (less_one + real(2)), p)


def power(p: Any, degree: int) -> Any:
    result = real(1)
    for bit in range(MAX_DEGREE_BITS):
        result *= p if (degree >> bit) & 1 else real(1)
        p *= p
    return result


def argmax_start() -> Any:
    return np.int32(-(2**31))


def argmax_update(best: Any, score: Any, index: Any) -> Any:
    return _offer(best, np.float32(score), np.int32(index))


def argmax_finish(best: Any) -> Any:
    return best & (2**INDEX_BITS - 1)


_WORDS = {
    word.__name__: word for word in (exp, tanh, power, argmax_start, argmax_update, argmax_finish)
}


@cache
def _source_digest(files: frozenset[str]) -> str:
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    return hashlib.sha256(sources).hexdigest()[:12]


@cache
def compiled(routine: Any, real: Any, formula: Any) -> Callable[..., None]:
    """Return the routine as machine code, which is kept on disk for later processes."""
    # Numba would notice a change to a routine's own file, but not to what the routine calls.
    files = {__file__, specialise.__code__.co_filename}

    def callee(function: Any) -> Any:
        files.add(function.__code__.co_filename)
        # Sums may be reordered so that they vectorise, but not inside the formulas above.
        return numba.njit(error_model="numpy", forceinline=True, fastmath={"contract"})(function)

    function = specialise(routine, _WORDS | typed_words(real, formula), callee)
    function.__qualname__ += (
        f"_{real.__name__}{formula.__name__}_{_source_digest(frozenset(files))}"
    )
    relaxed = {"contract", "reassoc", "nsz", "nnan"}
    return numba.njit(error_model="numpy", fastmath=relaxed, nogil=True, cache=True)(function)


class _CompileNotice(event.Listener):
    """Says once that Numba is compiling a routine. Loading one from disk is not compiling."""

    def __init__(self) -> None:
        self.announce: Callable[[str], None] = logging.getLogger("gpubench").warning
        self._said = False

    def on_start(self, started: event.Event) -> None:
        if not self._said and started.data["dispatcher"].__module__.startswith("gpubench."):
            self._said = True
            self.announce("Compiling gpubench's engine. This is done once after installing.")

    def on_end(self, ended: event.Event) -> None:
        pass


compile_notice = _CompileNotice()
event.register("numba:compile", compile_notice)
