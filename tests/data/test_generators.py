import numpy as np
import pytest
from scipy.stats import norm
from sklearn import datasets
from sklearn.svm import SVC

from gpubench.data.generators import BLOCK_ROWS, GENERATORS, generate, parse_generator
from gpubench.data.origin import Target
from gpubench.data.prepare import prepare
from gpubench.data.source import Source, read
from gpubench.data.split import split


@pytest.mark.parametrize("name", [*GENERATORS, "classification:1", "classification:3", "blobs:5"])
def test_sizes_are_nested_balanced_and_share_their_test_rows(name):
    target = parse_generator(name)[0].target
    dataset = read(Source(name, target=target))
    small, large = split(dataset, 50, 0), split(dataset, 2 * BLOCK_ROWS + 50, 0)
    np.testing.assert_array_equal(small.X_train, large.X_train[:50])
    np.testing.assert_array_equal(small.y_train, large.y_train[:50])
    np.testing.assert_array_equal(small.X_test, large.X_test)
    assert target is Target.VALUES or abs(small.y_train.sum() - 25) <= 1
    first_column = np.concatenate([large.X_train[:, 0], large.X_test[:, 0]])
    assert len(np.unique(first_column)) == 2 * BLOCK_ROWS + 50 + 2000
    assert not np.array_equal(small.X_train, split(dataset, 50, 1).X_train)


def test_blobs_have_the_stated_centres_spread_and_best_accuracy():
    X, y = generate("blobs", 200_000, 0)
    for label, centre in enumerate([100, 200]):
        np.testing.assert_allclose(X[y == label].mean(axis=0), centre, atol=1.5)
        np.testing.assert_allclose(X[y == label].std(axis=0), 120, atol=1)
    best = norm.cdf(np.hypot(100, 100) / 2 / 120)
    assert np.mean((X.sum(axis=1) > 300) == y) == pytest.approx(best, abs=0.004)


def test_classification_is_one_problem_in_every_block():
    X, y = generate("classification:6", 2 * BLOCK_ROWS, 3)
    X_test, y_test = generate("classification:6", 2000, 3, test=True)
    # The same two combinations of the informative columns make the redundant ones everywhere.
    assert np.linalg.matrix_rank(np.vstack([X, X_test]), tol=1e-8) == 4
    model = SVC().fit(X[:1000], y[:1000])
    scores = model.score(X[1000:2000], y[1000:2000]), model.score(X_test, y_test)
    assert scores[0] == pytest.approx(scores[1], abs=0.03)


def test_classification_is_as_hard_as_scikit_learns():
    def score(X, y):
        return SVC().fit(X[:300], y[:300]).score(X[300:], y[300:])

    ours = [score(*generate("classification", 600, seed)) for seed in range(20)]
    theirs = [score(*datasets.make_classification(600, random_state=seed)) for seed in range(20)]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_scaling_each_bin_of_a_spectrum_drowns_the_signal(seed):
    rows = split(read(Source("spectra", test_size=500)), 200, seed)

    def score(normalization):
        data = prepare(rows, "none", normalization, 1, "float64", seed)
        return SVC().fit(data.X_train, rows.y_train).score(data.X_test, rows.y_test)

    assert score("global-minmax") > max(score("minmax"), score("standard")) + 0.05


@pytest.mark.parametrize(
    ("name", "options", "remedy"),
    [
        ("classification:0", {}, "classification:200"),
        ("classification:many", {}, "classification:200"),
        ("moons:3", {}, "always has 2"),
        ("blobs", {"test_size": 0.2}, "--test-size 2000"),
        ("blobs", {"label": "y"}, "stored data"),
        ("blob", {}, "blobs, clusters"),
    ],
)
def test_bad_requests_name_the_remedy(refusal, name, options, remedy):
    assert remedy in refusal(name, **options)
