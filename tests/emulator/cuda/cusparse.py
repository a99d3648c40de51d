"""cuSPARSE: products with dense arrays, sums, and changes of format."""

from ctypes import c_int64, c_uint64
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import sparse

from tests.emulator.cuda.cublas import accumulate, for_each_real
from tests.emulator.cuda.memory import REALS, matrix, scalar, view
from tests.emulator.cuda.tables import give_handle, ignore, replaces, write

VERSION = 12600  # in CUDA 13.0
INDEXES = {2: np.int32, 3: np.int64}  # by cusparseIndexType_t
BY_ROWS = 2  # of cusparseOrder_t

_described = {}  # a Compressed or a NumPy view, by handle
_new_handles = count(1)


@dataclass
class Compressed:
    """Where the three arrays of a CSR matrix are. A CSC matrix is the transpose of one."""

    shape: tuple[int, int]
    nnz: int
    indptr: int
    indices: int
    data: int
    real: type = np.float64
    index: type = np.int32
    transposed: bool = False

    def read(self):
        data, indices, indptr = self._arrays()
        # SciPy trusts its indexes, so a wrong one would crash this process.
        (rows := sparse.csr_array((data, indices, indptr), self.shape, copy=True)).check_format()
        return rows.T if self.transposed else rows

    def store(self, values):
        rows = sparse.csr_array(values.T if self.transposed else values)
        self.nnz = rows.nnz
        data, indices, indptr = self._arrays()
        data[:], indices[:], indptr[:] = rows.data, rows.indices, rows.indptr

    def _arrays(self):
        data, indices = (
            view(self.data, self.real, self.nnz),
            view(self.indices, self.index, self.nnz),
        )
        return data, indices, view(self.indptr, self.index, self.shape[0] + 1)


def _describe(result, thing):
    _described[handle := next(_new_handles)] = thing
    write(result, handle, c_uint64)


@replaces("cusparseCreateCsr")
def _create_csr(result, m, n, nnz, indptr, indices, data, index, _, base, kind, transposed=False):
    parts = indptr, indices, data
    _describe(result, Compressed((m, n), nnz, *parts, REALS[kind], INDEXES[index], transposed))


@replaces("cusparseCreateCsc")
def _create_csc(result, m, n, *call):
    _create_csr(result, n, m, *call, transposed=True)


@replaces("cusparseCreateDnVec")
def _create_vector(result, size, data, kind):
    _describe(result, view(data, REALS[kind], size))


@replaces("cusparseCreateDnMat")
def _create_matrix(result, m, n, leading, data, kind, order):
    _describe(result, matrix(data, REALS[kind], m, n, leading, order == BY_ROWS))


@replaces("cusparseDestroySpMat", "cusparseDestroyDnVec", "cusparseDestroyDnMat")
def _destroy(handle):
    del _described[handle]


@replaces("cusparseCsrSetPointers")
def _set_pointers(handle, indptr, indices, data):
    vars(_described[handle]).update(indptr=indptr, indices=indices, data=data)


@replaces("cusparseSpMatGetSize")
def _get_size(handle, m, n, nnz):
    described = _described[handle]
    for result, value in zip((m, n, nnz), (*described.shape, described.nnz), strict=True):
        write(result, value, c_int64)


@replaces("cusparseSpMM")
@np.errstate(all="ignore")
def _times_matrix(handle, op_a, op_b, alpha, A, B, beta, C, *how):
    left, right = _described[A].read(), _described[B]
    product = (left.T if op_a else left) @ (right.T if op_b else right)
    accumulate(_described[C], alpha, product, beta)


@replaces("cusparseSpMV")
def _times_vector(handle, op, *call):
    _times_matrix(handle, op, False, *call)


@replaces("cusparseSparseToDense")
def _to_dense(handle, A, B, *how):
    _described[B][:] = _described[A].read().toarray()


@replaces("cusparseDenseToSparse_analysis")
def _count_entries(handle, A, B, *how):
    rows, result = sparse.csr_array(_described[A]), _described[B]
    result.nnz = rows.nnz
    view(result.indptr, result.index, len(rows.indptr))[:] = rows.indptr


@replaces("cusparseDenseToSparse_convert")
def _to_sparse(handle, A, B, *how):
    _described[B].store(_described[A])


@replaces("cusparseCsr2cscEx2")
def _transpose(handle, m, n, nnz, data, indptr, indices, new_data, new_indptr, new_indices, *how):
    real = REALS[how[0]]
    rows = Compressed((m, n), nnz, indptr, indices, data, real).read()
    Compressed((n, m), nnz, new_indptr, new_indices, new_data, real).store(rows.T)


@replaces("cusparseXcsr2coo")
def _expand_rows(handle, indptr, nnz, m, rows, base):
    view(rows, np.int32, nnz)[:] = np.repeat(np.arange(m), np.diff(view(indptr, np.int32, m + 1)))


@replaces("cusparseXcoo2csr")
def _compress_rows(handle, rows, nnz, m, indptr, base):
    view(indptr, np.int32, m + 1)[:] = np.searchsorted(view(rows, np.int32, nnz), np.arange(m + 1))


def _sum(A, B):
    """Add two matrices. Unlike SciPy's sum, this keeps a zero that comes from cancelling."""
    A, B = A.tocoo(), B.tocoo()
    places = np.r_[A.row, B.row], np.r_[A.col, B.col]
    return sparse.csr_array((np.r_[A.data, B.data], places), A.shape)


@replaces("cusparseXcsrgeam2Nnz")
def _count_sum(handle, m, n, *call):
    def pattern(_, nnz, indptr, indices):
        places = view(indices, np.int32, nnz), view(indptr, np.int32, m + 1)
        return sparse.csr_array((np.ones(nnz), *places), (m, n))

    total, (_, indptr, nnz, _) = _sum(pattern(*call[:4]), pattern(*call[4:8])), call[8:]
    view(indptr, np.int32, m + 1)[:] = total.indptr
    write(nnz, total.nnz)


@for_each_real("cusparse{}csrgeam2")
def _add(real, handle, m, n, *call):
    def term(factor, _, nnz, data, indptr, indices):
        return scalar(factor, real) * Compressed((m, n), nnz, indptr, indices, data, real).read()

    total, (_, data, indptr, indices, _) = _sum(term(*call[:6]), term(*call[6:12])), call[12:]
    Compressed((m, n), total.nnz, indptr, indices, data, real).store(total)


@replaces("cusparseSpMV_bufferSize", "cusparseSpMM_bufferSize", "cusparseCsr2cscEx2_bufferSize")
@replaces("cusparseSparseToDense_bufferSize", "cusparseDenseToSparse_bufferSize")
@for_each_real("cusparse{}csrgeam2_bufferSizeExt")
def _work_size(*call):
    write(call[-1], 1, c_uint64)


@replaces("cusparseGetVersion")
def _version(handle, version):
    write(version, VERSION)


give_handle("cusparseCreate", "cusparseCreateMatDescr")
ignore("cusparseDestroy", "cusparseSetStream", "cusparseSetPointerMode")
ignore("cusparseDestroyMatDescr", "cusparseSetMatType", "cusparseSetMatIndexBase")
