"""Compiles routines for the CPU with Numba, in forms that LLVM turns into SIMD loops."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from gpubench.engine.devices import cpu_cache
from gpubench.engine.devices.cpu_compiling import compile_notice
from gpubench.engine.devices.routines import INDEX_BITS, real, specialise, typed_words

MAX_DEGREE_BITS = 7
# For each width: bits of the mantissa, terms of the series, and the p under which exp(p) is 0. That
# is a little above underflow, since products of denormal numbers are very slow.
EXP_FORMATS = {32: (23, 6, -70.0), 64: (52, 12, -660.0)}
_LN2_HEAD = 0.693359375  # has few enough bits that its multiples are exact
_LN2_TAIL = -2.1219444005469058e-4


@intrinsic
def _split_exp(context: Any, p: Any) -> Any:
    """Return (s, q) with exp(p) = s + s q, for p <= 0. A call of libm would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mantissa, terms, floor = EXP_FORMATS[p.bitwidth]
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


@intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        place = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        read, every_cache, of_data = word(0), word(3), word(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [place, read, every_cache, of_data])

    return types.void(array, types.intp), generate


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
    word.__name__: word
    for word in (exp, tanh, power, prefetch, argmax_start, argmax_update, argmax_finish)
}


_callees: dict[tuple[Any, ...], Any] = {}


def _callee(function: Any, options: dict[str, Any]) -> Any:
    """Compile a specialised function once for all routines whose words give it the same meaning."""
    words = (function.__globals__.get(name) for name in function.__code__.co_names)
    key = function.__code__, *map(id, words), *options.values()
    if key not in _callees:
        # Sums may be reordered so that they vectorise, but not inside the formulas above.
        flags = {"contract", "reassoc"} if hasattr(function, "unordered_sums") else {"contract"}
        jit = numba.njit(forceinline=True, no_cpython_wrapper=True, fastmath=flags, **options)
        _callees[key] = jit(function)
    return _callees[key]


@cache
def compiled(routine: Any, real: Any, formula: Any) -> Callable[..., None]:
    """Return the routine as machine code, which is kept on disk for later processes."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("gpubench's engine must be compiled. Unset NUMBA_DISABLE_JIT.")
    # Counting references to arrays can cost more than a short loop's own work.
    counted = not hasattr(routine, "allocates_nothing")
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": counted}
    words = _WORDS | typed_words(real, formula)
    function = specialise(routine, words, lambda callee: _callee(callee, options))
    own = cpu_cache.digest(Path(each.__code__.co_filename) for each in (routine, formula))
    function.__qualname__ += f"_{real.__name__}{formula.__name__}_{own}"
    relaxed = {"contract", "reassoc", "nsz", "nnan"}
    dispatcher = numba.njit(fastmath=relaxed, nogil=True, **options)(function)
    compile_notice.kept = cpu_cache.lasting_folder() is not None
    if folder := cpu_cache.lasting_folder() or cpu_cache.for_this_run:
        dispatcher._cache = cpu_cache.MachineCode(folder, function.__qualname__)
    return dispatcher
