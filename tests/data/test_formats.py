"""Every other way in which data arrives."""

import csv
import gzip
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.utils import Bunch

from gpubench.data import limits
from gpubench.data.account import account
from gpubench.data.readers import files
from gpubench.data.source import BUNDLED, Source, read
from gpubench.data.split import split


def assert_same(data, expected, **options):
    ours, theirs = read(Source(data, **options)).examples, read(Source(expected)).examples
    np.testing.assert_array_equal(ours.X, theirs.X)
    np.testing.assert_array_equal(ours.y, theirs.y)
    assert ours.categories == theirs.categories


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_sets(name):
    raw = {"scaled": False} if name == "diabetes" else {}
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, **raw)
    examples = read(Source(name, target=BUNDLED[name])).examples
    np.testing.assert_array_equal(examples.X, X)
    np.testing.assert_array_equal(examples.y, y)


@pytest.mark.parametrize(
    "options", [{}, {"startrow": 2, "startcol": 1}, {"header": False}, {"index": True}]
)
def test_workbook(people, tmp_path, options):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame([["Exported in May"]]).to_excel(book, sheet_name="Cover")
        people.to_excel(book, sheet_name="Rows", **{"index": False, **options})
    assert_same(tmp_path / "a.xlsx", people)
    lines = account(read(Source(tmp_path / "a.xlsx")))
    assert "Read the sheet 'Rows' of a.xlsx, not 'Cover'." in lines


def test_a_stray_word_in_a_workbook_has_its_row(people, tmp_path, refusal):
    people = people.astype({"height": object})
    people.loc[5, "height"] = "tall"
    people.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    assert "a.xlsx, row 9: column 'height'" in refusal(tmp_path / "a.xlsx")


def test_parquet(people, tmp_path):
    people.loc[3, "height"] = np.nan
    people.set_index(people.index * 7 % 41).to_parquet(tmp_path / "a.parquet")
    assert_same(tmp_path / "a.parquet", people)


def test_arff_keeps_declared_categories(people, saved):
    people["balance"] = people["balance"].astype(str).astype("category")
    kinds = {n: "REAL" if c.dtype == float else set(c) for n, c in people.items()}
    text = "@relation r\n" + "".join(f"@attribute {n} {kind}\n" for n, kind in kinds.items())
    text += "@data\n" + people.to_csv(index=False, header=False, quoting=csv.QUOTE_NONNUMERIC)
    path = saved(gzip.compress(text.encode()), "a.arff.gz")
    assert_same(path, people)
    assert set(read(Source(path)).examples.categories) == {0, 3}


def test_npz(base, tmp_path, refusal):
    X, y = base
    path = tmp_path / "a.npz"
    np.savez_compressed(path, X=X, y=y)
    assert_same(path, base)
    images = X.reshape(200, 2, 2)
    np.savez(path, x_train=images[:120], y_train=y[:120], x_test=images[120:], y_test=y[120:])
    assert_same(path, base)
    assert read(Source(path)).rows == 120
    np.savez(path, rows=X)
    assert "holds 'rows'" in refusal(path)
    np.savez(path, X=X.astype(object), y=y)
    assert "plain arrays" in refusal(path)


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.coo_array, np.ndarray.tolist, np.object_])
def test_python_values(base, form):
    X, y = base
    assert_same((form(X), pd.Series(y).map({False: "no", True: "yes"})), base)


def test_bad_python_values(base, refusal):
    X, y = base
    assert "(200, 4) and y (3,)" in refusal((X, y[:3]))
    assert "(X, y)" in refusal(X)
    assert "continuous" in refusal((X, X[:, 0]))
    assert "4 features and the test data 3" in refusal(base, test_data=(X[:, :3], y))
    X[7, 2] = np.inf
    assert "row 8: column 'x3' is inf" in refusal((X, y))


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "ascii"), (" \r\n\r\n", "utf-8-sig"), ("\r", "utf-16")]
)
def test_libsvm(base, tmp_path, saved, zero_based, ending, encoding):
    X, y = base[0].round(3), base[1]
    path = tmp_path / "clean"
    datasets.dump_svmlight_file(X, y, str(path), zero_based=zero_based, comment="a comment")
    assert_same(saved(path.read_text().replace("\n", ending).encode(encoding), "a.txt"), (X, y))


def test_libsvm_files_share_their_width_and_first_index(saved):
    train, test = saved("1 0:7 2:5\n-1 1:3\n", "train"), saved("1 2:5\n-1 4:1\n", "test")
    rows = split(read(Source(train, test)), "all", 0)
    assert sorted(rows.X_train.tolist()) == [[0, 3, 0, 0, 0], [7, 0, 5, 0, 0]]
    assert rows.X_test.tolist() == [[0, 0, 5, 0, 0], [0, 0, 0, 0, 1]]


@pytest.mark.parametrize("row", ["1 2:1 1:4", "1 1:2,5", "cat 1:2", "1 1:"])
def test_a_bad_libsvm_row_is_named(saved, refusal, row):
    assert "row 4 is not in the LIBSVM" in refusal(saved(f"1 1:2\n\n-1 2:1\n{row}\n1 1:3\n"))


def test_openml(people, monkeypatch, refusal):
    def fetch(name=None, data_id=None, **options):
        if name == "offline":
            raise URLError("no route")
        if name != "people" and data_id != 61:
            raise ValueError("No active dataset found.")
        return Bunch(data=people.iloc[:, :-1], target=people["outcome"].astype("category"))

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    assert_same("openml:people", people)
    assert_same("openml:61", people)
    assert "Check the network" in refusal("openml:offline")
    assert "Check its name" in refusal("openml:nothing")


def test_limits_are_refused_with_the_figure(base, saved, refusal, monkeypatch):
    names = pd.DataFrame({"name": [f"n{i}" for i in range(10_001)], "y": np.arange(10_001) % 2})
    message = refusal(names, keep=["name"])
    assert "10,001 one-hot columns, and the limit is 10,000. Use --drop 'name'" in message
    assert "1,001 classes" in refusal((np.zeros((3003, 1)), np.arange(3003) % 1001))
    assert "999,999,999 features" in refusal(saved("1 999999998:1\n0 1:1\n"))
    monkeypatch.setattr(limits, "MAX_CELLS", 799)
    assert "200 rows by 4 columns, and the limit is 799" in refusal(base)
    monkeypatch.setattr(files.host, "free_bytes", lambda: 8000)
    for name, pack in ("a.csv", bytes), ("a.csv.gz", gzip.compress):
        assert "the free memory can take 2,000" in refusal(saved(pack(b"0" * 5000), name))
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    assert "the limit is 1,000" in refusal(saved(gzip.compress(b"0" * 5000), "a.csv.gz"))
