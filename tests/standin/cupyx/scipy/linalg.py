import numpy as _np
from cupy import _array
from scipy import linalg as _linalg


def solve_triangular(a, b, trans=0, lower=False):
    """The operands stay as they are, each solution is in Fortran order, and nothing is checked."""
    a, b = _array.unwrap((a, b))
    if a.shape[:-1] != b.shape[:-1]:
        raise ValueError("incompatible dimensions")
    trsm = _linalg.get_blas_funcs("trsm", [a])
    solutions = _np.empty(b.swapaxes(-1, -2).shape, a.dtype).swapaxes(-1, -2)
    for k in _np.ndindex(a.shape[:-2]):
        solutions[k] = trsm(1, a[k], b[k], lower=lower, trans_a=trans in (1, "T"))
    return _array.wrap(solutions, "K")
