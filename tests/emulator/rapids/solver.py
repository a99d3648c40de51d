"""In place of cuML's compiled SVM solver: LIBSVM, on the host.

cuML's `SVMBase` is Python but for its last two methods, `_fit` and `_predict`, which call C++. The
rest of the class is run from the Cython source that cuML's wheel includes.
"""

from pathlib import Path
from types import SimpleNamespace

import cuml
import cupy
import numpy as np
from cuml.internals.validation import check_inputs, check_is_fitted
from cupyx.scipy import sparse
from rmm import DeviceBuffer
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

MOST_CACHED_VALUES = 2**31 - 1  # RAFT's cache counts them in an int
KERNEL_TYPES = "LINEAR", "POLYNOMIAL", "RBF", "TANH", "PRECOMPUTED"


def _python_part():
    source = (Path(cuml.__file__).parent / "svm/svm_base.pyx").read_text()
    imports = source[: source.index("\ncimport ")]
    definition = source[source.index("\nclass SVMBase") : source.index("    def _fit(")]
    kernel_types = SimpleNamespace(**{name: name for name in KERNEL_TYPES})
    scope = {"__name__": "cuml.svm.svm_base", "lib": SimpleNamespace(KernelType=kernel_types)}
    exec(imports + definition, scope)
    return scope["SVMBase"]


def _dense(X):
    return X.get().toarray() if sparse.issparse(X) else X.get()


class SVMBase(_python_part()):
    def _fit(self, X, y, sample_weight=None):
        self._get_kernel_type()  # which refuses a kernel that cuML lacks
        self._gamma, self._sparse = self._get_gamma(X), sparse.issparse(X)
        cache = self._allocate_cache(X)
        weights = None if sample_weight is None else sample_weight.get()
        fitted = self._libsvm().fit(_dense(X), y.get(), weights)
        del cache
        self.support_ = support = cupy.asarray(fitted.support_, np.int32)
        given = self.kernel == "precomputed"
        self.support_vectors_ = cupy.empty((0, 0), X.dtype) if given else X[support]
        self.dual_coef_ = cupy.asarray(fitted.dual_coef_, X.dtype)
        self.intercept_ = cupy.asarray(fitted.intercept_, X.dtype)
        self.n_support_, self.shape_fit_ = len(support), X.shape
        self.n_iter_, self.fit_status_ = fitted.n_iter_, 0

    def _allocate_cache(self, X):
        """cuML takes all of `cache_size` at once, however few the rows."""
        size = int(self.cache_size * 2**20)
        if size // X.dtype.itemsize > MOST_CACHED_VALUES:
            raise RuntimeError("The kernel cache has more values than an int can count.")
        return DeviceBuffer(size)

    def _libsvm(self):
        names = "C", "kernel", "degree", "coef0", "tol"
        options = {name: getattr(self, name) for name in names} | {"gamma": self._gamma}
        if self._estimator_type == "classifier":
            return svm.SVC(**options)
        return svm.SVR(**options, epsilon=self.epsilon)

    def _predict(self, X):
        check_is_fitted(self)
        X = check_inputs(self, X, dtype=self.support_vectors_.dtype, order="F", accept_sparse="csr")
        if self.kernel == "precomputed":
            K = X.get()[:, self.support_.get()]
        else:
            options = {"gamma": self._gamma, "degree": self.degree, "coef0": self.coef0}
            rows = _dense(X), _dense(self.support_vectors_)
            K = pairwise_kernels(*rows, self.kernel, filter_params=True, **options)
        return cupy.asarray(K @ self.dual_coef_.get()[0] + self.intercept_.get(), X.dtype)
