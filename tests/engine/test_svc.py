"""`SVC` as a scikit-learn classifier."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

from gpubench import SVC
from tests.engine.inputs import BASE, LABELS, noisy_classes


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_fitted_attributes_and_scores_are_scikit_learns(kernel, classes):
    X, y = noisy_classes(3, 120, classes=classes)
    arguments = {"kernel": kernel, "tol": 1e-6, "break_ties": True, "C": 5}
    ours, theirs = SVC(**arguments).fit(X, y), svm.SVC(**arguments).fit(X, y)
    names = [
        "support_",
        "support_vectors_",
        "n_support_",
        "dual_coef_",
        "intercept_",
        "class_weight_",
    ]
    for name in names + ["coef_"] * (kernel == "linear"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=5e-3, err_msg=name
        )
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert hasattr(ours, "coef_") == (kernel == "linear")


def test_frames_pipelines_searches_and_pickles():
    frame, names = pd.DataFrame(BASE, columns=list("abcd")), np.where(LABELS, "yes", "no")
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), {"svc__C": [0.01, 1]}).fit(
            frame, names
        )
        for model in (SVC(), svm.SVC())
    )
    assert ours.best_params_ == theirs.best_params_
    assert (pickle.loads(pickle.dumps(ours)).predict(frame) == theirs.predict(frame)).all()
    with pytest.raises(ValueError, match="feature names"):
        SVC().fit(frame, names).predict(frame[list("dcba")])


def test_a_weight_of_zero_drops_the_row():
    kept = np.arange(200) % 3 > 0
    for loss in ("hinge", "squared-hinge"):
        model = SVC(gamma=0.2, loss=loss, tol=1e-5)
        expected = model.fit(BASE[kept], LABELS[kept]).decision_function(BASE)
        weighted = model.fit(BASE, LABELS, sample_weight=kept).decision_function(BASE)
        np.testing.assert_allclose(weighted, expected, atol=1e-3)


def test_fits_on_many_threads_agree_and_give_blas_its_threads_back():
    X, y = noisy_classes(0, 1500, 10)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        objectives = list(pool.map(lambda _: SVC(device="cpu").fit(X, y).objective_, range(8)))
    assert objectives == pytest.approx([objectives[0]] * 8, rel=1e-6)
    assert threadpool_info() == before


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("form", ["narrow", "very wide", "sparse", "far apart"])
def test_one_row_is_predicted_as_it_is_among_many(kernel, classes, form):
    X, y = noisy_classes(0, 150, 5 if form in ("narrow", "far apart") else 1100, classes)
    if form == "sparse":
        X = sparse.csr_array(X * (abs(X) > 2))
    if form == "far apart":
        X[::2, 0] += 1e6
    model = SVC(kernel=kernel, gamma="auto", device="cpu").fit(X, y)
    alone = np.concatenate([model.decision_function(X[k : k + 1]) for k in range(12)])
    np.testing.assert_allclose(alone, model.decision_function(X[:12]), atol=1e-8)
