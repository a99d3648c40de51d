"""Formats that declare their types, classes and gaps are believed."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.datasets.tests.test_openml import _monkey_patch_webbased_functions as stored_answers

from gpubench.data.account import account
from gpubench.data.origin import Target
from gpubench.data.source import Source, read
from tests.data.raw_table import read_raw

ARFF = r"""% a comment
@RELATION 'two words'
@attribute	length	integer % cm
@attribute 'its range' real[0.0, 9.0]
@attribute seen date "yyyy-MM-dd HH:mm"
@attribute state {Gd, NA, 'it\'s 50%, or so'}
@attribute class{had,hAd,NA}
@data
5.94,0.1,"1970-01-02 00:01",NA,had % a comment
? , 2e-3 , ? , 'it\'s 50%, or so' , hAd, {2}
{1 7, 2 '1970-01-01 00:00', 4 NA}
1	2	?	?	had
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_arff_as_weka_reads_it(saved, ending):
    source = Source(saved(ARFF.replace("\n", ending), "a.arff"))
    X, y = read_raw(source)
    expected = [[5.94, 0.1, 86_460_000], [np.nan, 0.002, np.nan], [0, 7, 0], [1, 2, np.nan]]
    np.testing.assert_array_equal(X[["length", "its range", "seen"]], expected)
    assert X["state"].tolist() == ["NA", "it's 50%, or so", "Gd", np.nan]
    assert y.tolist() == ["had", "hAd", "NA", "had"]
    assert "The row weights of a.arff are not used." in account(read(source))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,2,?,NA,had", "row 13: 'x' in 'length' is not a number"),
        ("1,2,?,Good,had", "row 13: 'Good' in 'state' is not one of 'Gd'"),
        ("1,2,May,NA,had", "row 13: 'May' in 'seen' is not yyyy"),
        ("1,2,?,NA", "row 13 has 4 values for 5"),
        ("{9 1}", "row 13 has 6 values for 5"),
    ],
)
def test_a_bad_arff_row_is_named(saved, refusal, row, cause):
    assert cause in refusal(saved(ARFF + row, "a.arff"))


def test_keel_names_its_label_and_forty_declared_classes_are_classes(saved):
    levels = ", ".join(map(str, range(40)))
    head = f"@relation t\n@attribute k {{{levels}}}\n@attribute x real [0, 9]\n@outputs k\n@data\n"
    dataset = read(
        Source(saved(head + "".join(f"{i % 40}, {i / 7}\n" for i in range(70)), "a.dat"))
    )
    assert dataset.classes == tuple(map(str, range(40))) and not dataset.facts.label_guessed


def test_parquet_keeps_classes_categories_and_embeddings(tmp_path, refusal):
    vectors = np.random.default_rng(0).normal(size=(30, 2))
    kinds = pd.Categorical([1, 2, 3] * 10)
    table = pd.DataFrame({"e": list(vectors), "k": kinds, "label": ["EU", "NA"] * 15})
    table.to_parquet(tmp_path / "a.parquet")
    table.to_parquet(tmp_path / "parts", partition_cols=["label"])
    for name, order in ("a.parquet", slice(None)), ("parts", np.r_[0:30:2, 1:30:2]):
        X, y = read_raw(Source(tmp_path / name))
        np.testing.assert_array_equal(X[["e[0]", "e[1]"]], vectors[order])
        assert y.tolist() == table["label"][order].tolist() and X["k"].dtype == "category"
    table.assign(e=[{"a": 1}] * 30).to_parquet(tmp_path / "a.parquet")
    assert "column 'e' holds records" in refusal(tmp_path / "a.parquet")
    for name in "a.parquet", "parts":
        assert read(Source(tmp_path / name, drop=["e"])).examples.names == ["k"]


def test_times_are_milliseconds_and_bins_are_categories():
    days = pd.Series(pd.date_range("1970-01-01", periods=30))
    table = pd.DataFrame({"at": days, "on": days.dt.date, "for": days - days[0]})
    table = table.assign(bin=pd.cut(np.arange(30), 2), y=[0, 1] * 15)
    examples = read(Source(table)).examples
    np.testing.assert_array_equal(examples.X[:, :3], [[day * 86_400_000] * 3 for day in range(30)])
    assert len(examples.categories[3]) == 2


def test_merged_cells_hold_for_their_rows_and_errors_are_gaps(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["dose", "kind"])
    for i in range(8):
        book.active.append(["#DIV/0!" if i == 2 else i + 0.5, "ab"[i // 4]])
    book.active.merge_cells("B2:B5")
    book.active.merge_cells("B6:B9")
    book.save(tmp_path / "a.xlsx")
    X, y = read_raw(Source(tmp_path / "a.xlsx"))
    assert "".join(y) == "aaaabbbb"
    np.testing.assert_array_equal(X["dose"][:4], [0.5, 1.5, np.nan, 3.5])


def test_merged_cells_in_ods(tmp_path):
    def cell(text, attributes=""):
        opening = f'<table:table-cell office:value-type="string" {attributes}>'
        return f"{opening}<text:p>{text}</text:p></table:table-cell>"

    empty = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [cell("dose") + cell("kind")]
    for i in range(8):
        kind = cell("ab"[i // 4], 'table:number-rows-spanned="4"')
        rows.append(cell(i + 0.5) + ("<table:covered-table-cell/>" if i % 4 else kind))
    body = f'<table:table-row table:number-rows-repeated="2">{empty}</table:table-row>'
    body += "".join(f"<table:table-row>{empty}{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="Rows">{body}</table:table>'
        file.writestr("content.xml", f"<office:document {spaces}>{sheet}</office:document>")
    X, y = read_raw(Source(tmp_path / "a.ods"))
    assert "".join(y) == "aaaabbbb" and X["dose"].tolist() == [i + 0.5 for i in range(8)]


def test_the_test_rows_of_an_npz_file_are_used(base, tmp_path, refusal):
    (X, y), path = base, tmp_path / "a.npz"
    for unnamed, named in [
        ((), {"X": X[:120], "y": y[:120], "X_test": X[120:], "y_test": y[120:]}),
        ((X[:120], y[:120], X[120:], y[120:]), {}),
        ((X[:120], X[120:], y[:120], y[120:]), {}),
    ]:
        np.savez(path, *unnamed, **named)
        dataset = read(Source(path))
        np.testing.assert_array_equal(dataset.examples.X, X)
        assert dataset.test_rows == 80
    np.savez(path, X=X, y=y, X_test=X)
    assert "X_test and y_test" in refusal(path)


def test_libsvm_files_of_other_kinds_are_named(saved, refusal):
    assert "multi-label" in refusal(saved("0,3 1:2\n1,4 1:3\n"))
    kernel = "".join(f"{i % 2} 0:{i} 1:1 2:0.5 3:2\n" for i in (1, 2, 3))
    assert "precomputed kernel" in refusal(saved(kernel))


@pytest.mark.parametrize(("number", "rows"), [(62, 101), (40675, 163), (40945, 1309), (561, 209)])
def test_openml_s_answers_that_scikit_learn_stores(monkeypatch, tmp_path, number, rows):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    stored_answers(monkeypatch, number, True)
    target = Target.VALUES if number == 561 else Target.CLASSES
    X, y = read_raw(Source(f"openml:{number}", target=target))
    theirs = datasets.fetch_openml(data_id=number, parser="liac-arff")
    assert len(y) == rows and y.tolist() == theirs.target.tolist()
    numeric = theirs.data.select_dtypes("number").columns.drop("body", errors="ignore")  # an ID
    np.testing.assert_array_equal(X[numeric], theirs.data[numeric].astype(float))
