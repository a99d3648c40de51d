"""In place of cuML's compiled distances, of which its RBF kernel needs one."""

import cupy
from scipy.spatial.distance import cdist


def pairwise_distances(X, Y, metric):
    return cupy.asarray(cdist(X.get(), Y.get(), metric), X.dtype)
