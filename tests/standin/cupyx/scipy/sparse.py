import cupy as _cupy
from cupy import _array, _ledger
from scipy import sparse as _sparse


class _Compressed:
    def __init__(self, arg1):
        if isinstance(arg1, _cupy.ndarray):
            self._keep(self._form(_array.unwrap(arg1)), syncs=1)
        elif _sparse.issparse(arg1):
            _ledger.ledger.counts["uploads"] += 3
            self._keep(self._form(arg1, copy=True))
        else:
            raise ValueError("Unsupported initializer format")

    def _keep(self, matrix, syncs=0):
        """The host waits whenever it has to learn the number of entries."""
        _ledger.ledger.counts["syncs"] += syncs
        parts = matrix.data, matrix.indices, matrix.indptr
        self.data, self.indices, self.indptr = map(_array.wrap, parts)
        self._shape = matrix.shape
        return self

    @property
    def _values(self):
        return self._form(_array.unwrap((self.data, self.indices, self.indptr)), self._shape)

    ndim = 2
    shape = property(lambda self: self._shape)
    dtype = property(lambda self: self.data.dtype)
    nnz = property(lambda self: self.data.size)
    T = property(lambda self: _made(self._values.T))
    has_canonical_format = property(lambda self: self._values.has_canonical_format)

    def astype(self, dtype, /):
        return _made(self._values.astype(dtype))

    def copy(self):
        return _made(self._values.copy())

    def get(self):
        return self._form((self.data.get(), self.indices.get(), self.indptr.get()), self.shape)

    def power(self, n):
        return _made(self._values.power(n))

    def sum_duplicates(self):
        matrix = self._values
        matrix.sum_duplicates()
        self._keep(matrix, syncs=1)

    def toarray(self):
        _ledger.ledger.counts["syncs"] += 1
        return _array.wrap(self._values.toarray())

    def tocsc(self):
        return _made(self._values.tocsc())

    def tocsr(self):
        return _made(self._values.tocsr())

    def __getitem__(self, rows):
        return _made(self._values[_array.unwrap(rows)], syncs=1)

    def __abs__(self):
        return _made(abs(self._values))

    def __sub__(self, other):
        return _made(self._values - other._values, syncs=1)

    def __matmul__(self, other):
        return _array.wrap(self._values @ _array.unwrap(other), "F")


class csr_matrix(_Compressed):
    _form = _sparse.csr_matrix


class csc_matrix(_Compressed):
    _form = _sparse.csc_matrix


def _made(matrix, syncs=0):
    return object.__new__(csr_matrix if matrix.format == "csr" else csc_matrix)._keep(matrix, syncs)
