"""With two cards, a model works on its own one, whichever is current."""

import copy
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from gpubench import SVC, SVR, OneClassSVM, kernel_matrix
from gpubench.engine.devices.arrays import on_gpu
from tests.gpu.cases import clouds, documents

METHODS = "predict", "decision_function", "score_samples", "predict_proba", "predict_log_proba"
X, y = clouds(60, 3, classes=3)


@pytest.fixture
def second(gpu):
    """The second card, while the first is current."""
    if gpu.xp.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two cards")
    return gpu.xp.cuda.Device(1)


def everything(model, rows):
    """Return each fitted attribute, and what each method makes of the rows."""
    names = [name for name in dir(model) if name[0] != "_" and hasattr(model, name)]
    results = {name: getattr(model, name)(rows) for name in names if name in METHODS}
    return results | {name: getattr(model, name) for name in names if name.endswith("_")}


def on_host(array):
    array = array.get() if on_gpu(array) else array
    return array.toarray() if sparse.issparse(array) else array


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(kernel="linear", probability=True, random_state=0), (X, y)),
        (SVC(), documents(60)),
        (SVR(), (X, y)),
        (OneClassSVM(), (X, y)),
    ],
    ids=["SVC", "sparse", "SVR", "OneClassSVM"],
)
def test_a_model_of_the_second_card_works_there(gpu, second, model, data):
    with second:
        rows = gpu.put(data[0])
        expected = everything(model.fit(rows, data[1]), rows)
    assert {"predict", "dual_coef_", "solution_"} <= expected.keys()
    # The second fit is begun from the first card, and follows its data.
    for fitted in (model, copy.deepcopy(model), copy.copy(model).fit(rows, data[1])):
        for name, value in everything(fitted, rows).items():
            if name != "solution_":
                np.testing.assert_array_equal(on_host(value), on_host(expected[name]), name)
        np.testing.assert_array_equal(fitted.predict(data[0]), expected["predict"].get())
        assert fitted.predict(rows).device == second
    assert gpu.xp.cuda.Device().id == 0


def test_a_pickled_model_moves_to_the_current_card(gpu, second):
    with second:
        model = SVC(device="gpu").fit(X, y)
    moved = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(moved.predict(gpu.put(X)).get(), model.predict(X))


def test_a_kernel_matrix_is_made_on_the_card_of_its_rows(gpu, second):
    with second:
        rows = gpu.put(X)
    K = kernel_matrix(rows, gamma="scale")
    assert K.device == second
    np.testing.assert_allclose(K.get(), rbf_kernel(X, gamma=1 / (3 * X.var())))


def test_data_on_two_cards_is_refused(gpu, second):
    with second:
        rows = gpu.put(X)
    model, message = SVC().fit(rows, y), "Data on GPU 0 cannot be used with .* GPU 1"
    with pytest.raises(ValueError, match=message):
        model.predict(gpu.put(X))
    with pytest.raises(ValueError, match=message):
        SVC().fit(rows, gpu.put(y))
