import numpy as np
import pytest

from gpubench import Study
from gpubench.errors import InputError
from gpubench.store.migration import stored_cell
from gpubench.study.plan import make_plan


def data(rows, rare):
    return np.random.default_rng(0).normal(size=(rows, 2)), np.arange(rows) < rare


def cells(**fields):
    return make_plan(Study(**fields), ["sklearn", "numpy"]).cells


@pytest.mark.parametrize(
    ("fields", "seeds", "weights"),
    [
        ({"data": data(400, 81)}, 10, {"none"}),
        ({"data": data(400, 80)}, 10, {"none", "balanced"}),
        ({"data": data(4000, 2000)}, 5, {"none"}),
        ({"data": data(9000, 4000)}, 1, {"none"}),
        ({"data": data(9000, 90)}, 10, {"none", "balanced"}),
        ({"data": data(20_000, 90)}, 1, {"none", "balanced"}),
        ({"data": data(400, 40), "seed": 0, "class_weight": "none"}, 1, {"none"}),
        ({"data": data(400, 40), "kernel": "rbf"}, 1, {"none"}),
        ({"data": data(400, 40), "normalization": "none"}, 1, {"none"}),
        ({"data": data(400, 200), "test_data": data(50, 25)}, 1, {"none"}),
        ({"data": "moons"}, 1, {"none"}),
    ],
)
def test_a_study_that_asks_for_advice_gets_seeds_and_weights_by_its_data(fields, seeds, weights):
    planned = cells(**fields)
    assert {cell.seed for cell in planned if cell.backend == "numpy"} == set(range(seeds))
    assert {cell.seed for cell in planned if cell.backend == "sklearn"} == {0}
    assert {cell.class_weight for cell in planned} == weights


@pytest.mark.parametrize(
    ("fields", "sizes"),
    [({}, {4000}), ({"size": "all"}, {"all"}), ({"backend": "sklearn,numpy"}, {"all"})],
)
def test_libsvm_gets_only_a_sample_of_a_large_table_unless_asked(fields, sizes):
    planned = cells(data=data(20_000, 9000), **fields)
    assert {cell.size for cell in planned if cell.backend == "sklearn"} == sizes
    assert {cell.size for cell in planned if cell.backend == "numpy"} == sizes | {"all"}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"metric": "rmse"}, "not for classification"),
        ({"metric": "roc-auc", "data": "iris"}, "needs two classes"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
    ],
)
def test_a_metric_that_applies_to_nothing_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        cells(**fields)


def test_a_metric_of_one_task_serves_a_study_of_several():
    assert {cell.task for cell in cells(task="svm,svr", metric="mae")} == {"svm", "svr"}


def test_a_record_that_is_older_than_class_weights_is_the_cell_without_them():
    for cell in cells(task="svm,svr", size=100):
        own = {axis: value for axis, value in cell._asdict().items() if value is not None}
        own.pop("class_weight", None)
        assert stored_cell(own) == cell
