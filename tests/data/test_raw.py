"""A model's first step gives, from the table as other libraries read it, what gpubench learnt."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpubench.data.raw import RawColumns
from gpubench.data.source import Source, read
from gpubench.errors import InputError
from tests.data.raw_table import read_raw

ROWS = [
    f"{i}, {['yes', 'no'][i % 2]}, {['Oslo', '?', 'Rio', 'Rio'][i % 4]},{' ' if i == 7 else i / 8},"
    f"{['None', 'Brick'][i % 3 > 0]},{['TRUE', 'FALSE'][i % 5 > 0]}\n"
    for i in range(40)
]
HEADER = "id,class,town,price,wall,new\n"


@pytest.mark.parametrize("header", [HEADER, ""])
def test_a_table_as_pandas_reads_it(saved, header):
    source = Source(saved(header + "".join(ROWS)), label=2)
    examples = read(source).examples
    step = pickle.loads(pickle.dumps(eval(repr(RawColumns.of(examples)))))
    table = pd.read_csv(source.data, header=0 if header else None)
    unlabelled = table.drop(columns=table.columns[1])
    forms = [table, unlabelled, unlabelled.to_numpy(), table.iloc[:, 2:], read_raw(source)[0]]
    for form in forms + [table.iloc[:, ::-1]] * bool(header):
        np.testing.assert_array_equal(step.transform(form), examples.X)
    np.testing.assert_array_equal(step.transform(table[7:8]), examples.X[7:8])
    assert read_raw(source)[1].tolist() == ["yes", "no"] * 20


def test_new_rows_that_differ(saved):
    path = saved(HEADER + "".join(ROWS))
    step, table = RawColumns.of(read(Source(path)).examples), pd.read_csv(path)
    assert set(step.transform(table.assign(town="Lima"))[:, 0]) == {-1}
    with pytest.raises(InputError, match="lacks the columns 'price'"):
        step.transform(table.rename(columns={"price": "cost"}))
    with pytest.raises(InputError, match="'price' held numbers"):
        step.transform(table.assign(price="low"))


def test_matrices(base):
    X, y = base
    step = RawColumns.of(read(Source((X, y), drop=[2])).examples)
    for form in X, X[:, [0, 2, 3]], sparse.csr_matrix(X), X.tolist():
        np.testing.assert_array_equal(step.transform(form), X[:, [0, 2, 3]])
    narrow = RawColumns.of(read(Source(base)).examples).transform(sparse.csr_matrix(X[:, :3]))
    np.testing.assert_array_equal(narrow, X * [1, 1, 1, 0])


@pytest.mark.parametrize("labels", [[3, 10], ["3", "10"], [True, False], ["1.1", "1.10"], [0.5, 2]])
def test_labels_come_back_in_the_user_s_own_type(base, labels):
    y = np.array(labels * 100)
    own = read_raw(Source((base[0], y)))[1]
    assert own.tolist() == y.tolist() and own.dtype.kind == y.dtype.kind
