"""In place of cuML's compiled linear solver: the optimum of the same problem, from the host.

It takes only an L2 penalty and a free intercept, so an adapter that asks for another problem fails.
"""

import cupy
import numpy as np
from cuml.internals.validation import check_inputs
from sklearn import svm


def fit(estimator, X, y, sample_weight=None, *, is_classifier=False, **options):
    if options["penalty"] != "l2" or options["penalized_intercept"]:
        raise NotImplementedError("The emulator lacks this penalty. See tests/emulator/rapids.")
    X, y, _, *classes = check_inputs(
        estimator,
        X,
        y,
        sample_weight,
        dtype=("float32", "float64"),
        order="F",
        y_dtype=None if is_classifier else ...,
        return_classes=is_classifier,
        reset=True,
    )
    rows, y = X.get(), y.get()
    if is_classifier:
        positives = [1] if len(classes[0]) == 2 else range(len(classes[0]))
        models = [_classifier(options).fit(rows, y == positive) for positive in positives]
        coef = np.vstack([model.coef_ for model in models])
    else:
        models = [svm.SVR(kernel="linear", C=options["C"], epsilon=options["epsilon"]).fit(rows, y)]
        coef = models[0].coef_[0]
    intercept = np.concatenate([model.intercept_ for model in models])
    return cupy.asarray(coef, X.dtype), cupy.asarray(intercept, X.dtype), 1, *(classes or [None])


def _classifier(options):
    shared = {name: options[name] for name in ("C", "class_weight")}
    if options["loss"] == "hinge":
        return svm.SVC(kernel="linear", **shared)
    return svm.LinearSVC(**shared, loss=options["loss"], intercept_scaling=100, tol=1e-8)
