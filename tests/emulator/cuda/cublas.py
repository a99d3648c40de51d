"""cuBLAS: products, transposes and triangular systems."""

from functools import partial

import numpy as np
from scipy.linalg import get_blas_funcs

from tests.emulator.cuda import streams
from tests.emulator.cuda.memory import REALS, matrix, pointers, scalar
from tests.emulator.cuda.tables import give_handle, ignore, replaces, write

LETTERS = {"S": np.float32, "D": np.float64}


def for_each_real(pattern):
    """Replace a function's float32 and float64 forms. The replacement first gets the type."""

    def register(function):
        for letter, real in LETTERS.items():
            replaces(pattern.format(letter))(partial(function, real))
        return function

    return register


def accumulate(result, alpha, product, beta):
    """Set result to alpha product + beta result. With a beta of 0, even a NaN there is dropped."""
    alpha, beta = scalar(alpha, result.dtype), scalar(beta, result.dtype)
    result[:] = alpha * product + beta * result if beta else alpha * product
    streams.enqueue()


@for_each_real("cublas{}gemm")
@np.errstate(all="ignore")
def _gemm(real, handle, op_a, op_b, m, n, k, alpha, A, lda, B, ldb, beta, C, ldc):
    product = matrix(A, real, m, k, lda, op_a) @ matrix(B, real, k, n, ldb, op_b)
    accumulate(matrix(C, real, m, n, ldc), alpha, product, beta)


@for_each_real("cublas{}gemmBatched")
def _gemm_batched(real, *call):
    *shape, alpha, As, lda, Bs, ldb, beta, Cs, ldc, count = call
    for A, B, C in zip(*(pointers(each, count) for each in (As, Bs, Cs)), strict=True):
        _gemm(real, *shape, alpha, A, lda, B, ldb, beta, C, ldc)


@replaces("cublasGemmEx")
def _gemm_ex(*call):
    *shape, alpha, A, kind, lda, B, _, ldb, beta, C, _, ldc, _compute, _algorithm = call
    _gemm(REALS[kind], *shape, alpha, A, lda, B, ldb, beta, C, ldc)


@replaces("cublasGemmStridedBatchedEx")
def _gemm_strided(*call):
    *shape, alpha, A, kind, lda, step_a, B, _, ldb, step_b, beta = call[:16]
    C, _, ldc, step_c, count, _compute, _algorithm = call[16:]
    for offset in (k * np.dtype(REALS[kind]).itemsize for k in range(count)):
        a, b, c = A + offset * step_a, B + offset * step_b, C + offset * step_c
        _gemm(REALS[kind], *shape, alpha, a, lda, b, ldb, beta, c, ldc)


@for_each_real("cublas{}geam")
@np.errstate(all="ignore")
def _geam(real, handle, op_a, op_b, m, n, alpha, A, lda, beta, B, ldb, C, ldc):
    total = scalar(alpha, real) * matrix(A, real, m, n, lda, op_a)
    if scalar(beta, real):
        total += scalar(beta, real) * matrix(B, real, m, n, ldb, op_b)
    matrix(C, real, m, n, ldc)[:] = total
    streams.enqueue()


@for_each_real("cublas{}trsm")
def _trsm(real, handle, right, upper, op, unit, m, n, alpha, A, lda, B, ldb):
    size, sides = n if right else m, matrix(B, real, m, n, ldb)
    options = {"side": right, "lower": not upper, "trans_a": op, "diag": unit}
    triangle = matrix(A, real, size, size, lda)
    sides[:] = get_blas_funcs("trsm", dtype=real)(scalar(alpha, real), triangle, sides, **options)
    streams.enqueue()


@for_each_real("cublas{}trsmBatched")
def _trsm_batched(real, *call):
    *shape, As, lda, Bs, ldb, count = call
    for A, B in zip(pointers(As, count), pointers(Bs, count), strict=True):
        _trsm(real, *shape, A, lda, B, ldb)


@replaces("cublasGetPointerMode", "cublasGetMathMode")
def _get_mode(handle, mode):
    write(mode, 0)


give_handle("cublasCreate")
ignore("cublasDestroy", "cublasSetStream", "cublasSetPointerMode", "cublasSetMathMode")
