"""Text tables as people save them: the same values as a clean file, or a message."""

import bz2
import csv
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest

from gpubench.data.account import account
from gpubench.data.examples.from_tables import THREADED_ROWS
from gpubench.data.readers.delimited import BLOCK_BYTES
from gpubench.data.source import Source, read


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def assert_reads_as(path, frame, **options):
    examples = read(Source(path, **options)).examples
    towns, codes = np.unique(frame["town"], return_inverse=True)
    np.testing.assert_array_equal(examples.X, np.column_stack([codes, frame.iloc[:, 1:4]]))
    assert examples.categories == {0: tuple(towns)}
    assert [examples.classes[i] for i in examples.y] == list(frame["outcome"])


SAME = {
    "clean": text,
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "spaces": lambda f: text(f, sep=" "),
    "aligned": lambda f: text(f, sep="|", quoting=csv.QUOTE_NONNUMERIC).replace("|", "    "),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "decimal commas, no header": lambda f: text(f, sep=";", decimal=",", header=False),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "space after comma": lambda f: text(f).replace(",", ", "),
    "spaces around": lambda f: text(f, sep=";").replace(";", " ; "),
    "windows": lambda f: text(f, lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "byte-order mark": lambda f: text(f, header=False).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "empty rows": lambda f: text(f).replace("well\n", "well\n\n  \n,,,,\n", 3),
    "trailing separators": lambda f: text(f).replace("\n", ",\n"),
    "no final newline": lambda f: text(f).rstrip(),
    "title": lambda f: "Survey results, May 2024\n\n" + text(f),
    "padded title": lambda f: "Survey,,,,\n,,,,\n" + text(f),
    "comments": lambda f: "# exported\n# by a script\n" + text(f, header=False),
    "separator hint": lambda f: "sep=;\n" + text(f, sep=";"),
    "no header": lambda f: text(f, header=False),
    "index column": lambda f: text(f, index=True),
    "index with repeats": lambda f: text(f.set_axis(np.arange(40) % 20), index=True),
    "R's row names": lambda f: text(f, index=True, index_label=False, sep=" "),
    "doubled tabs": lambda f: text(f, sep="\t").replace("\tsick", "\t\tsick", 3),
    "empty last column": lambda f: text(f.assign(notes=None)),
    "full-width digits": lambda f: text(f).replace("7", "\uff17"),
    "typography": lambda f: text(f).replace("-", "\u2212").replace("'", "\u2019", 1),
    "split accent": lambda f: text(f).replace("ç", "c\u0327", 1).replace("w Y", "w\xa0Y", 1),
}


@pytest.mark.parametrize("way", SAME)
def test_the_way_of_saving_changes_nothing(people, saved, way):
    assert_reads_as(saved(SAME[way](people)), people)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(people, saved, ending, module):
    assert_reads_as(saved(module.compress(text(people).encode()), f"a.csv.{ending}"), people)


def test_zip_with_one_file(people, tmp_path):
    people.to_csv(tmp_path / "a.csv.zip", index=False)
    assert_reads_as(tmp_path / "a.csv.zip", people)


@pytest.mark.parametrize("header", ["", "a b c d label"])
def test_numpy_text_keeps_every_digit(base, tmp_path, header):
    np.savetxt(tmp_path / "a.txt", np.column_stack(base), header=header)
    np.testing.assert_array_equal(read(Source(tmp_path / "a.txt")).examples.X, base[0])


@pytest.mark.parametrize("label", ["outcome", "OUTCOME ", "1", 1])
def test_label_and_drop_by_name_or_position(people, saved, label):
    shuffled = people[["outcome", "town", "height", "income", "balance"]].assign(notes="x")
    assert_reads_as(saved(text(shuffled)), people, label=label, drop=["Notes"])


def test_missing_values_and_rows_without_a_label(saved):
    path = saved("a,b,y\n" + "1,2,p\n3,4,q\n" * 3 + "?,NA,p\n, n/a ,q\n5,6,\n")
    dataset = read(Source(path))
    assert np.isnan(dataset.examples.X).sum(axis=1).tolist() == [0] * 6 + [2, 2]
    assert "Rows left out for having no label: 1." in account(dataset)


@pytest.mark.parametrize("gap", [".", "-", "#DIV/0!"])
def test_a_mark_among_numbers_is_a_gap(saved, gap):
    X = read(Source(saved("score,y\n" + f"1,p\n{gap},q\n3,q\n" * 5))).examples.X
    np.testing.assert_array_equal(X[:3, 0], [1, np.nan, 3])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("1.1 1.10 1.2", "1.1 1.10 1.2"),
        ("007 7 8", "007 7 8"),
        ("+1 1.0 2", "1 2"),
        ("had hAd hid", "hAd had hid"),
    ],
)
def test_labels_that_look_alike(saved, labels, classes):
    rows = "".join(f"0.5,{label}\n" for label in labels.split() * 5)
    assert read(Source(saved("x,kind\n" + rows))).classes == tuple(classes.split())


@pytest.mark.parametrize("place", [0, 1])
def test_long_quoted_text_is_one_column(people, saved, place):
    people.insert(place, "review", [f"bad; plot {i}, a film\n" * (40 + i) for i in range(40)])
    assert_reads_as(saved(text(people)), people.drop(columns="review"))


@pytest.mark.parametrize("small_rows", [1, 300])
def test_thousands_need_the_decimal_mark(saved, refusal, small_rows):
    path = saved("income;y\n" + "812;p\n" * small_rows + "1.950;q\n12.164;p\n" * 5)
    assert "--decimal" in refusal(path)
    assert read(Source(path, decimal=",")).examples.X[-2:, 0].tolist() == [1950, 12164]
    assert read(Source(path, decimal=".")).examples.X[-2:, 0].tolist() == [1.95, 12.164]
    path = saved("income,y\n" + '"1,950.25",q\n812,p\n' * 5)
    assert read(Source(path, decimal=".")).examples.X[:2, 0].tolist() == [1950.25, 812]


@pytest.mark.parametrize("first", ["1,1,2,7", "0.5,0.5,3,9"])
def test_a_first_row_of_numbers_in_which_one_repeats_is_data(saved, first):
    assert (
        len(read(Source(saved(first + "\n" + "0.3,7,1.5,0\n0.1,2,0.5,1\n" * 10))).examples.y) == 21
    )


def test_columns_aligned_by_spaces_and_a_last_one_after_a_tab(saved):
    rows = "".join(f'{18 + i / 4}   8   {i % 7}\t"make {i % 2}"\n' for i in range(40))
    assert read(Source(saved(rows))).examples.X[1].tolist() == [18.25, 8, 1]


def test_dashes_without_numbers_are_categories(saved):
    path = saved("sign,y\n" + "-,p\n--,q\n" * 9)
    assert read(Source(path)).examples.categories == {0: ("-", "--")}


def test_numbers_among_common_words_are_levels(saved):
    path = saved("doors,open,y\n" + "2,True,p\n4,false,q\nmore,TRUE,q\n" * 9)
    examples = read(Source(path)).examples
    assert examples.categories == {0: ("2", "4", "more")}
    assert examples.X[:3, 1].tolist() == [1, 0, 1]


@pytest.mark.parametrize("clean_rows", [30, 500])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,oops,1,p", "'oops' is not one"),
        ("a,inf,1,p", "is infinite"),
        ('a,"1,5",1,p', "decimal mark or a thousands separator"),
        ("a,1.5,p", "3 fields where the others have 4"),
        ("a,1,5,1,p", "5 fields where the others have 4"),
        ('a,1.5,1,"p\na,1.5,1,q', "opens a quote"),
        ('"a,1.5,1,p\na",1.5,1,q', "opens a quote"),
        ("a,1.5,1,P", "'P' is 'p' in other rows"),
        ("Total,99,99,", "sum up the others"),
    ],
)
def test_one_bad_row_is_named(saved, refusal, clean_rows, row, cause):
    rows = "a,1.5,1,p\nb,2.5,0,q\n" * (clean_rows // 2)
    message = refusal(saved(f"Title\nkind,x,z,y\n\n \n{rows}{row}\n"))
    assert cause in message and f"row {clean_rows + 5}" in message


@pytest.mark.parametrize(
    ("spell", "cause"),
    [
        ("{:,.2f}".format, "thousands separator"),
        ("{:,.0f}".format, "thousands separator"),
        ("{:.0f} kg".format, "no unit"),
        ("${:.2f}".format, "no unit"),
        (lambda value: f"{value // 2000:.0f}" if value > 4000 else "(1)", "is not one"),
        (lambda value: pd.Timestamp(value, unit="D").isoformat(), "holds dates"),
    ],
)
def test_dressed_numbers_do_not_become_categories(people, saved, refusal, spell, cause):
    message = refusal(saved(text(people.assign(income=people["income"].map(spell)))))
    assert "'income'" in message and cause in message


def test_decimal_commas_with_gaps_and_a_short_test_file(people, saved):
    people.loc[7, "height"] = np.nan
    train = saved(text(people, sep=";", decimal=",", na_rep="."), "train.csv")
    test = saved(text(people[:4], sep=";", decimal=","), "test.csv")
    assert_reads_as(train, people)
    assert "Read commas as decimal marks." in account(read(Source(train)))
    assert_reads_as(train, pd.concat([people, people[:4]]), test_data=test)


def test_points_beside_many_decimal_commas_may_be_thousands(people, saved, refusal):
    table = people.assign(balance=["1.234", "1"] * 20)
    assert "'balance', the '.'" in refusal(saved(text(table, sep=";", decimal=",")))


def test_points_beside_decimal_commas_may_be_thousands(saved, refusal):
    assert "'b', the '.'" in refusal(saved("a;b;y\n" + "1,5;1.234;p\n2,5;987;q\n" * 5))


@pytest.mark.parametrize("first", ["1,2,3,4", "2019,2020,2021,9", "0.5,oops,0.1,1"])
def test_a_first_row_that_may_be_a_header_needs_the_option(saved, refusal, first):
    path = saved(first + "\n" + "0.3,7,1.5,0\n0.1,2,0.5,1\n" * 10)
    assert "--header or --no-header" in refusal(path)
    assert len(read(Source(path, header=True)).examples.y) == 20
    assert len(read(Source(path, header=False, drop=[2])).examples.y) == 21


def test_numbers_as_names_beside_an_index_need_the_option(saved, refusal):
    rows = "".join(f"{70 - i},{i % 3},{i % 4},{i % 2}\n" for i in range(9))
    assert "--header or --no-header" in refusal(saved(",16.5,16.75,18\n" + rows))


@pytest.mark.parametrize("header", ["", "colour,shape,edible\n"])
def test_a_table_of_text_alone(saved, header):
    path = saved(header + "red,flat,no\nblue,round,yes\nred,round,no\n" * 5)
    assert len(read(Source(path)).examples.y) == 15


def test_labels_that_are_not_classes(people, refusal):
    assert "continuous" in refusal(people, label="income")
    assert "only the value 'x'" in refusal(people.assign(notes="x"))
    assert "'town', 'height'" in refusal(people, label="nothing")
    ages = pd.DataFrame({"x": np.arange(400) / 7, "age": np.arange(400) % 40})
    assert "--label" in refusal(ages)
    assert len(read(Source(ages, label="age")).examples.classes) == 40


def test_a_test_file_is_matched_by_column_name(people, saved, refusal):
    train = saved(text(people), "train.csv")
    test = saved(text(people.iloc[:, ::-1].rename(columns=str.upper), sep=";"), "test.csv")
    assert_reads_as(train, pd.concat([people, people]), test_data=test)
    narrow = saved(text(people.drop(columns="height")), "narrow.csv")
    assert "lacks the column 'height' of train.csv" in refusal(train, test_data=narrow)


def test_test_labels_that_training_lacks_show_both_sets(people, refusal):
    message = refusal(people, test_data=people.assign(outcome=people["outcome"] + "."))
    assert "'sick', 'well'" in message and "'sick.', 'well.'" in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "a,b,y\n", "no rows of data"),
        ("a.csv", "y\n1\n0\n1\n", "no columns"),
        ("a.csv", "a,y\n1.5,1,0\n2.5,2,1\n", "2 names"),
        ("a.csv", bytes(range(256)) * 9, "not text"),
        ("a.csv.gz", "a,b\n", "Not a gzipped file"),
        ("a.xlsx", "a,b\n", "as a .xlsx file"),
        ("a.xls", "a,b\n", "as a .xls file"),
        ("a.json", "{}", "Save it as CSV"),
        ("a.parquet", "a,b\n", "as a .parquet file"),
        ("a.npz", "a,b\n", "npz file"),
        ("a.arff", "a,b\n", "as ARFF"),
    ],
)
def test_unusable_files_name_the_cause(saved, refusal, name, content, cause):
    assert cause in refusal(saved(content, name))


def test_a_file_of_many_blocks_is_read_by_threads_as_a_small_one_is(people, saved, refusal):
    large = pd.concat([people] * 4_000, ignore_index=True)
    content = text(large.assign(nothing=np.nan)[["nothing", *people]])
    assert len(content) > BLOCK_BYTES and len(large) > THREADED_ROWS
    assert_reads_as(saved(content), large)
    assert f"row {len(large) + 2} has 2 fields" in refusal(saved(content + "a,b\n"))
