"""Which column is the label, which are IDs, and what a run is told of that."""

import json

import numpy as np
import pandas as pd
import pytest

from gpubench import Study
from gpubench.data.facts import Facts
from gpubench.data.source import Source, read
from gpubench.study.plan import make_plan

ROWS = 200
rng = np.random.default_rng(0)
COUNT, AMOUNTS = np.arange(1, ROWS + 1), rng.choice(90_000, ROWS, replace=False) + 10_000
TABLE = pd.DataFrame({"width": rng.normal(size=ROWS), "kind": np.repeat(["a", "b"], ROWS // 2)})

IDS = {
    "Id": AMOUNTS,
    "customerID": [f"{n}-{n % 97}" for n in AMOUNTS],
    "patient_id": COUNT // 4,
    "Unnamed: 0": COUNT % 10,
    "no": COUNT,
    "shuffled": rng.permutation(COUNT) + 5000,
    "sampled": np.sort(rng.choice(3 * ROWS, ROWS, replace=False)),
    "restarted": COUNT % 100,
    "name": [f"Person {n}" for n in AMOUNTS],
    "fare code": [f"PC {n}" if n % 4 == 0 else str(n) for n in AMOUNTS],
}
MEASUREMENTS = {
    "area": AMOUNTS,
    "paid": np.sort(AMOUNTS),
    "pipe_id": AMOUNTS / 7,  # an inner diameter
    "store_id": COUNT % 5,
    "year": COUNT + 1800,
    "seen": 1_700_000_000 + 60 * COUNT,
    "shift": COUNT % 24,
    "weight": rng.integers(50, 300, ROWS),
    "country": [f"country {n}" for n in rng.integers(60, size=ROWS)],
}


@pytest.mark.parametrize("name", [*IDS, *MEASUREMENTS])
def test_ids_are_left_out_and_measurements_stay(saved, name):
    table = pd.DataFrame({name: (IDS | MEASUREMENTS)[name]}).join(TABLE)
    for data in table, saved(table.to_csv(index=False)):
        dataset = read(Source(data))
        assert dataset.examples.names == [name, "width"][name in IDS :]
        assert list(dataset.facts.left_out) == [name] * (name in IDS)


def test_long_columns_of_text(refusal):
    rows = np.arange(24_000)
    table = pd.DataFrame({"name": [f"Person {i}" for i in rows], "x": rows / 7, "y": rows % 2})
    assert read(Source(table)).facts.left_out == {"name": "text"}
    assert "no unit" in refusal(table.assign(name=[f"{i} kg" for i in rows]))
    # The first rows all differ here too, but each value comes back.
    repeating = table.assign(name=[f"Shop {i % 8000}" for i in rows])
    assert len(read(Source(repeating)).examples.categories[0]) == 8000


def test_keep_makes_an_id_a_feature_and_other_data(refusal):
    table = TABLE.assign(no=COUNT)
    kept, usual = (read(Source(table, label="kind", keep=keep)) for keep in (["NO"], []))
    np.testing.assert_array_equal(kept.examples.X[:, 1], COUNT)
    assert kept.fingerprint != usual.fingerprint
    assert "in --keep and --drop" in refusal(table, keep=["no"], drop=["no"])
    assert "'no'. Add numbers or categories, or use --keep" in refusal(table[["no", "kind"]])


@pytest.mark.parametrize(
    ("names", "label", "guessed"),
    [
        ("Class w sex", "Class", False),
        ("w y sex", "y", False),
        ("y target sex", "target", False),
        ("class label sex", "label", True),
        ("type w sex", "sex", True),
    ],
)
def test_a_column_named_like_a_label_wins(names, label, guessed):
    facts = read(Source(pd.DataFrame(rng.integers(2, size=(40, 3)), columns=names.split()))).facts
    assert (facts.label, facts.label_guessed) == (label, guessed)


def test_a_coordinate_and_an_empty_column_are_no_label():
    table = pd.DataFrame({"x": AMOUNTS / 3, "y": AMOUNTS / 7, "kind": TABLE["kind"], "notes": " "})
    assert read(Source(table)).facts.label == "kind"
    assert not read(Source(table, label="kind")).facts.label_guessed


def test_a_tick_among_gaps_is_not_filled_in():
    ticks = np.where(COUNT % 3, None, "t")
    examples = read(Source(TABLE.assign(milk=ticks), label="kind")).examples
    np.testing.assert_array_equal(examples.X[:, 1], ticks == "t")


def test_a_study_passes_its_options_and_the_facts_survive_json():
    table = pd.concat([TABLE.assign(no=COUNT, ward=COUNT % 9)] * 2)
    study = Study(data=table, drop_duplicates=True, groups="ward", keep="no")
    (dataset,) = make_plan(study, ["numpy"]).datasets.values()
    assert dataset.examples.names == ["width", "no"]
    assert Facts.from_json(json.dumps(vars(dataset.facts))).remarks() == [
        "The label 'kind' is a guess. --label chooses the column.",
        "Rows left out as duplicates: 200.",
        "Each of the 9 groups in 'ward' is on one side of every split.",
    ]
