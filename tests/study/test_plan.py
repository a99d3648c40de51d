import numpy as np
import pytest

from gpubench import Study
from gpubench.errors import InputError
from gpubench.study import plan
from gpubench.study.cells import in_series


def planned(**fields):
    return plan.make_plan(Study(**fields), ["sklearn", "numpy"])


def test_an_ignored_axis_is_null_and_does_not_multiply():
    cells = planned(
        size=100, normalization="none", gamma=[1, 2], degree=[2, 3], C=[1, 10], backend="numpy",
        task=["svm", "kernel-matrix"],
    ).cells  # fmt: skip
    kernels = 1 + 4 + 2 + 2  # linear, poly, rbf, sigmoid
    assert len(cells) == kernels * (2 + 1)
    assert {(c.gamma, c.degree, c.coef0) for c in cells if c.kernel == "linear"} == {(None,) * 3}
    assert {(c.C, c.loss) for c in cells if c.task == "kernel-matrix"} == {(None, None)}


def test_tables_are_joined_without_repeats():
    tables = [{"scale": [1, 2]}, {"scale": [2, 3], "backend": "numpy,auto"}]
    cells = planned(size=100, normalization="none", kernel="linear", grid=tables).cells
    assert sorted((c.scale, c.backend) for c in cells) == [
        (scale, backend) for scale in (1, 2, 3) for backend in ("numpy", "sklearn")
    ]


def test_the_default_size_depends_on_the_data():
    cells = planned(data="blobs,iris").cells
    assert {(c.data, c.size) for c in cells} == {
        ("blobs", 500), ("blobs", 2000), ("blobs", 8000), ("iris", "all"),
    }  # fmt: skip


def test_sizes_beyond_the_data_become_one_all_and_come_last():
    result = planned(data="iris", size="1k,100,500,50")
    assert {tuple(c.size for c in series) for series in in_series(result.cells)} == {
        (50, 100, "all")
    }
    assert result.notices == ["iris has 112 training rows, so size 1000, 500 becomes all."]


def test_gamma_per_squared_scale():
    (cell,) = planned(
        size=9, normalization="none", kernel="rbf", scale=50, gamma="2/scale^2", backend="numpy"
    ).cells
    assert cell.make_kernel(np.eye(2)).gamma == 2 / 2500


def test_data_is_read_once_for_all_tables(monkeypatch):
    reads, read = [], plan.read
    monkeypatch.setattr(plan, "read", lambda source: reads.append(source) or read(source))
    planned(data="iris", grid=[{"scale": 1}, {"scale": 2}])
    assert len(reads) == 1


def test_two_datasets_cannot_share_a_name():
    with pytest.raises(InputError, match="both called 'iris'"):
        planned(data="iris", grid=[{"test_size": 0.2}, {"test_size": 0.3}])


def test_too_many_cells_are_refused_before_they_are_listed():
    with pytest.raises(InputError, match="126,000,000,000 cells"):
        planned(seed=range(1000), scale=range(1, 1001), C=range(1, 1001))
