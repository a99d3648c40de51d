"""The estimators take the place of scikit-learn's by a change of import."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from gpubench import SVC, SVR, OneClassSVM
from gpubench.engine.solvers.working_sets.rounds import Rounds
from tests.engine.inputs import BASE, LABELS, noisy_classes, values

KINDS = [SVC, SVR, OneClassSVM]
# Their tests that fail with our SVC, by the difference that docs/engine.md lists.
DIFFERENCES = {
    "the wording of messages": """test_negative_sample_weights_mask_all_samples test_timeout
        test_negative_weights_svc_leave_just_one_label test_svc_nonfinite_params
        test_libsvm_convergence_warnings""",
    "private attributes": "test_tweak_params test_svc_raises_error_internal_representation",
    "deprecations": "test_probability_raises_futurewarning test_svc_nusvc_probA_probB_deprecated",
    "a dense fit takes sparse rows": "test_bad_input",
    "other points within tol": """test_precomputed test_svc_clone_with_callable_kernel
        test_svc_ovr_tie_breaking""",
}
THEIR_TESTS = """
import sys, pytest, sklearn.svm, gpubench
sklearn.svm.SVC = gpubench.SVC
modules = ["sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"]
pytest.main(["-q", "-p", "no:cacheprovider", "--junitxml", sys.argv[1], "--pyargs", *modules])
"""


def theirs(kind):
    return getattr(svm, kind.__name__)


def test_scikit_learns_own_tests_pass_but_for_the_listed_differences(tmp_path, pytestconfig):
    script = f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})" + THEIR_TESTS
    subprocess.run([sys.executable, "-c", script, "tests.xml"], cwd=tmp_path, capture_output=True)
    cases = ElementTree.parse(tmp_path / "tests.xml").findall(".//testcase")
    failed = [c.get("name") for c in cases if any(part.tag in ("failure", "error") for part in c)]
    assert len(cases) > 200 and len(failed) <= 20
    assert {name.partition("[")[0] for name in failed} <= set(
        " ".join(DIFFERENCES.values()).split()
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_it_passes_every_check_that_scikit_learns_own_passes(kind):
    def failures(estimator):
        results = check_estimator(estimator, on_fail=None)
        return {result["check_name"] for result in results if result["status"] == "failed"}

    assert failures(kind(device="cpu")) <= failures(theirs(kind)())


@pytest.mark.parametrize("kind", KINDS)
def test_it_has_scikit_learns_parameters_and_defaults(kind):
    ours, expected = kind().get_params(), theirs(kind)().get_params()
    assert expected.keys() <= ours.keys()
    assert {name for name in expected if ours[name] != expected[name]} <= {
        "cache_size",
        "probability",
    }


@pytest.mark.parametrize("kind", KINDS)
def test_precomputed_and_callable_kernels(kind, device):
    X, y = noisy_classes(0, 150, classes=3)
    new, K = X[:40] + 0.1, laplacian_kernel(X)
    expected = theirs(kind)(kernel="precomputed", tol=1e-6).fit(K, y)
    for kernel, rows, new_rows in (
        ("precomputed", K, laplacian_kernel(new, X)),
        (laplacian_kernel, X, new),
    ):
        model = kind(kernel=kernel, tol=1e-5, device=device).fit(rows, y)
        np.testing.assert_array_equal(model.support_, expected.support_)
        assert model.support_vectors_.shape == (0, 0)
        np.testing.assert_allclose(
            values(model, new_rows), values(expected, laplacian_kernel(new, X)), atol=1e-3
        )


def test_a_precomputed_kernel_is_split_both_ways_and_finished_at_any_C():
    K = laplacian_kernel(BASE, gamma=1e-3)
    scores = [cross_val_score(k(kernel="precomputed", C=300), K, LABELS) for k in (SVC, svm.SVC)]
    np.testing.assert_allclose(*scores, atol=0.026)
    K = BASE @ BASE.T * 1e6
    model = SVC(kernel="precomputed").fit(K, LABELS)
    assert model.objective_ == pytest.approx(
        SVC(1e6, "linear").fit(BASE, LABELS).objective_ / 1e6, 1e-3
    )
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(BASE, LABELS)


@pytest.mark.parametrize("kind", KINDS)
def test_shrinking_changes_only_the_work_and_verbose_reports_it(kind, capsys, monkeypatch):
    X, y = noisy_classes(0, 3000, 12)
    shrunk = kind(gamma=0.1, device="cpu").fit(X, y)
    assert not capsys.readouterr().out
    monkeypatch.delattr(Rounds, "_shrink")
    whole = kind(gamma=0.1, shrinking=False, verbose=True, device="cpu").fit(X, y)
    assert "working-sets" in capsys.readouterr().out
    assert whole.objective_ == pytest.approx(shrunk.objective_, rel=1e-4)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
def test_a_sparse_fit_of_narrow_rows_has_sparse_attributes(form):
    model, dense = (SVC(kernel="linear").fit(X, LABELS) for X in (form(BASE), BASE))
    for name in ("support_vectors_", "dual_coef_", "coef_"):
        assert sparse.isspmatrix(getattr(model, name)) == (form is sparse.csr_matrix)
        np.testing.assert_array_equal(getattr(model, name).toarray(), getattr(dense, name))


@pytest.mark.parametrize("absent", [0, 1, 3])
def test_a_class_without_weight_is_left_out(absent):
    X, y = noisy_classes(0, classes=4)
    expected = SVC(gamma=0.2, tol=1e-5).fit(X[y != absent], y[y != absent])
    for model in (
        SVC(gamma=0.2, tol=1e-5).fit(X, y, sample_weight=y != absent),
        SVC(gamma=0.2, tol=1e-5, class_weight={absent: 0}).fit(X, y),
    ):
        np.testing.assert_array_equal(model.classes_, expected.classes_)
        np.testing.assert_allclose(model.dual_coef_, expected.dual_coef_, atol=1e-2)
        np.testing.assert_array_equal(model.predict(X), expected.predict(X))


def test_bagging_may_miss_a_rare_class():
    y = np.r_[2, 2, LABELS[2:]]
    assert BaggingClassifier(SVC(), 20, random_state=0).fit(BASE, y).score(BASE, y) > 0.85


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_as_good_as_libsvms(classes, device):
    X, y = noisy_classes(2, 900, classes=classes)
    model = SVC(probability=True, random_state=0, device=device).fit(X[:400], y[:400])
    ours = model.predict_proba(X[400:])
    expected = (
        svm.SVC(probability=True, random_state=0).fit(X[:400], y[:400]).predict_proba(X[400:])
    )
    np.testing.assert_allclose(ours.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X[400:])), ours)
    assert abs(ours - expected).mean() < 0.02
    assert log_loss(y[400:], ours) < log_loss(y[400:], expected) + 0.02


def test_probabilities_must_be_asked_for_before_the_fit():
    model = SVC().fit(BASE, LABELS)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(BASE)
