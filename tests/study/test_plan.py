from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse

from gpubench import Study
from gpubench.errors import InputError
from gpubench.study import plan, shelf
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
    reads, read = [], shelf.read
    monkeypatch.setattr(shelf, "read", lambda source: reads.append(source) or read(source))
    planned(data="iris", grid=[{"scale": 1}, {"scale": 2}])
    assert len(reads) == 1


def test_two_datasets_cannot_share_a_name():
    with pytest.raises(InputError, match="both called 'iris'"):
        planned(data="iris", grid=[{"test_size": 0.2}, {"test_size": 0.3}])


def test_files_of_one_name_and_several_arrays_are_told_apart(tmp_path):
    X, y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2
    paths = [tmp_path / folder / "train.npz" for folder in "ab"]
    for factor, path in enumerate(paths, start=1):
        path.parent.mkdir()
        np.savez(path, X=factor * X, y=y)
    datasets = planned(data=[*paths, (3 * X, y), (4 * X, y)], grid=[{"C": 1}, {"C": 2}]).datasets
    firsts = {name: dataset.examples.X[0, 1] for name, dataset in datasets.items()}
    assert firsts == {"train.npz": 1, str(paths[1]): 2, "arrays": 3, "arrays 4": 4}


def test_a_default_that_cannot_stay_sparse_is_left_out_but_a_named_one_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**9))
    data = sparse.eye(2_000, 50_000, format="csr"), np.arange(2_000) % 2
    result = planned(data=data)
    assert {cell.normalization for cell in result.cells} == {"none", "minmax"}
    assert "without standard" in result.notices[0]
    with pytest.raises(InputError, match="makes sparse data dense"):
        planned(data=data, normalization="none,standard")


def test_too_many_cells_are_refused_before_they_are_listed():
    with pytest.raises(InputError, match="126,000,000,000 cells"):
        planned(seed=range(1000), scale=range(1, 1001), C=range(1, 1001))
