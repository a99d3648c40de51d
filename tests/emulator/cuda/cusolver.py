"""cuSOLVER: the Cholesky and QR factorisations."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from tests.emulator.cuda import streams
from tests.emulator.cuda.cublas import for_each_real
from tests.emulator.cuda.memory import matrix, pointers, view
from tests.emulator.cuda.tables import give_handle, ignore, replaces, write

VERSION = 12, 0, 0  # major, minor and patch, in CUDA 13.0


@for_each_real("cusolverDn{}potrf")
def _potrf(real, handle, upper, n, A, lda, work, work_size, info):
    values, potrf = matrix(A, real, n, n, lda), get_lapack_funcs("potrf", dtype=real)
    values[:], view(info, np.int32, 1)[0] = potrf(values, lower=not upper, clean=False)
    streams.enqueue()


@for_each_real("cusolverDn{}potrfBatched")
def _potrf_batched(real, handle, upper, n, As, lda, infos, count):
    for k, A in enumerate(pointers(As, count)):
        _potrf(real, handle, upper, n, A, lda, None, 0, infos + k * np.int32().itemsize)


@for_each_real("cusolverDn{}geqrf")
def _geqrf(real, handle, m, n, A, lda, tau, work, work_size, info):
    values, scales = matrix(A, real, m, n, lda), view(tau, real, min(m, n))
    geqrf = get_lapack_funcs("geqrf", dtype=real)
    values[:], scales[:], _, view(info, np.int32, 1)[0] = geqrf(values)
    streams.enqueue()


@for_each_real("cusolverDn{}orgqr")
def _orgqr(real, handle, m, n, k, A, lda, tau, work, work_size, info):
    values, orgqr = matrix(A, real, m, n, lda), get_lapack_funcs("orgqr", dtype=real)
    values[:], _, view(info, np.int32, 1)[0] = orgqr(values, view(tau, real, k))
    streams.enqueue()


@for_each_real("cusolverDn{}potrf_bufferSize")
@for_each_real("cusolverDn{}orgqr_bufferSize")
@for_each_real("cusolverDn{}geqrf_bufferSize")
def _work_size(*call):
    write(call[-1], 1)


@replaces("cusolverGetProperty")
def _version(part, value):
    write(value, VERSION[part])


give_handle("cusolverDnCreate")
ignore("cusolverDnDestroy", "cusolverDnSetStream")
