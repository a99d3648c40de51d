# Outside backends. They need: pip install rehline snapml liblinear-multicore
import numpy as np
from liblinear.liblinearutil import train
from rehline import plq_Ridge_Classifier
from scipy.sparse import csr_matrix, issparse
from sklearn import pipeline, svm
from sklearn.kernel_approximation import Nystroem
from snapml import SupportVectorMachine


class rehline(plq_Ridge_Classifier):  # it takes only dense rows, so converting them is timed
    def __init__(self, C, tol, n_jobs):
        super().__init__({"name": "svm"}, C=C, tol=tol, n_jobs=n_jobs, max_iter=10**7)

    def fit(self, X, y):
        return super().fit(X.toarray() if issparse(X) else X, y)

    def decision_function(self, X):
        return super().decision_function(X.toarray() if issparse(X) else X)


def snapml(C, loss, tol, n_jobs):
    return SupportVectorMachine(loss, 10**7, 1 / C, tol=tol, n_jobs=n_jobs, fit_intercept=True)


class multicore(svm.LinearSVC):  # LinearSVC only predicts
    def __init__(self, C, loss, tol, n_jobs):
        self.options = f"-q -s {3 if loss == 'hinge' else 1} -B 1 -c {C} -e {tol} -m {n_jobs}"

    def fit(self, X, y):
        model = train(y, csr_matrix(X), self.options)
        self.classes_, order = np.unique(model.get_labels(), return_index=True)
        planes = map(model.get_decfun, order[1:] if len(order) == 2 else order)
        self.coef_, self.intercept_ = map(np.array, zip(*planes, strict=True))


def nystroem(kernel, gamma, degree, coef0, C, tol):
    features = Nystroem(kernel, gamma=gamma, degree=degree, coef0=coef0, random_state=0)
    return pipeline.make_pipeline(features, svm.LinearSVC(C=C, tol=tol))
