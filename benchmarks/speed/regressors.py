"""The linear peers of `peers.py` that also do regression, as outside backends."""

import numpy as np
from liblinear.liblinearutil import train
from rehline import plq_Ridge_Regressor
from scipy.sparse import csr_matrix
from sklearn import svm


def rehline(C, epsilon, tol):
    return plq_Ridge_Regressor({"name": "svr", "epsilon": epsilon}, C=C, tol=tol, max_iter=10**7)


class multicore(svm.LinearSVR):  # LinearSVR only predicts
    def __init__(self, C, epsilon, tol):
        self.options = f"-q -s 13 -B 1 -c {C} -p {epsilon} -e {tol}"  # this solver has one thread

    def fit(self, X, y):
        self.coef_, self.intercept_ = map(
            np.array, train(y, csr_matrix(X), self.options).get_decfun()
        )
