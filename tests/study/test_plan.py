import numpy as np
import pytest
from scipy import sparse

from gpubench import Study
from gpubench.errors import InputError
from gpubench.study import datasets, plan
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
    result = planned(data="iris", size="1k,100,500,50", seed=0)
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
    reads, read = [], datasets.read
    monkeypatch.setattr(datasets, "read", lambda source: reads.append(source) or read(source))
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
    monkeypatch.setattr("gpubench.host.free_bytes", lambda: 10**9)
    data = sparse.eye(2_000, 50_000, format="csr"), np.arange(2_000) % 2
    result = planned(data=data)
    assert {cell.normalization for cell in result.cells} == {"none", "minmax"}
    assert "without standard" in result.notices[0]
    with pytest.raises(InputError, match="makes sparse data dense"):
        planned(data=data, normalization="none,standard")


def test_too_many_cells_are_refused_before_they_are_listed():
    with pytest.raises(InputError, match="126,000,000,000 cells"):
        planned(seed=range(1000), scale=range(1, 1001), C=range(1, 1001))


def test_each_task_has_its_own_axes_and_default_data():
    cells = planned(task="svm,svr,one-class", C=[1, 2], epsilon=[0, 1], nu=0.5).cells
    assert {(c.task, c.data, c.C, c.loss, c.epsilon, c.nu) for c in cells} == {
        *(("svm", "blobs", C, "hinge", None, None) for C in (1, 2)),
        *(("svr", "friedman", C, None, epsilon, None) for C in (1, 2) for epsilon in (0, 1)),
        ("one-class", "blobs", None, None, None, 0.5),
    }


def test_one_table_is_read_for_each_task_under_one_name():
    data = np.arange(80.0).reshape(40, 2), np.arange(40) % 4
    result = planned(data=data, task="svm,svr,one-class,kernel-matrix")
    assert {cell.data for cell in result.cells} == {"arrays"}
    rows = {cell.task: result.datasets[cell.dataset_key].rows for cell in result.cells}
    assert rows == {"svm": 30, "svr": 30, "one-class": 8, "kernel-matrix": 30}


FEATURES = np.random.default_rng(0).normal(size=(60, 2))


@pytest.mark.parametrize(
    ("data", "wrong", "right"),
    [
        ((FEATURES, FEATURES[:, 0]), "svm", "svr"),
        ((FEATURES, FEATURES[:, 0]), "one-class", "svr"),
        ((FEATURES, ["a"] * 60), "svm", "one-class"),
        ((FEATURES, ["a"] * 60), "svr", "one-class"),
        ((FEATURES, ["a", "b"] * 30), "svr", "svm"),
        ("diabetes", "svm", "svr"),
        ("friedman", "one-class", "svr"),
        ("iris", "svr", "svm"),
        ("moons", "svr", "svm"),
    ],
)
def test_labels_for_another_task_name_it_and_serve_any_kernel_matrix(data, wrong, right):
    with pytest.raises(InputError, match=rf"use --task {right}\.$"):
        planned(data=data, task=wrong)
    assert {c.task for c in planned(data=data, task=[right, "kernel-matrix"]).cells} == {
        right,
        "kernel-matrix",
    }


def test_a_single_training_class_names_its_task_whatever_the_test_file_has():
    with pytest.raises(InputError, match="use --task one-class"):
        planned(data=(FEATURES, ["a"] * 60), test_data=(FEATURES, ["a", "b"] * 30))


def test_an_option_of_a_task_that_is_not_run_gets_a_notice():
    assert planned(nu=0.2, normal="1", C=2).notices == [
        f"--{option} has no effect here. It is for --task one-class." for option in ("nu", "normal")
    ]
