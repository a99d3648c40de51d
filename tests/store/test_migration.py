"""The two stored runs were written by gpubench 0.1.0, in results format 1."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import gpubench
from gpubench.errors import InputError
from gpubench.report.findings import findings
from gpubench.report.page import write_report
from gpubench.results.accuracy import best_normalization
from gpubench.results.agreement import agreement
from gpubench.results.comparison import changed_data, compare
from gpubench.store.export import export
from gpubench.store.reader import read_header

HERE = Path(__file__).parent


@pytest.fixture(params=["format-1", "format-1-float32"])
def old_run(request, tmp_path):
    return shutil.copytree(HERE / request.param, tmp_path / "old")


def stored_records(directory):
    return [json.loads(line) for line in (directory / "records.jsonl").read_text().splitlines()]


def rewritten(tmp_path, change, **header):
    """A copy of a stored run as format 2, with `change` applied to each record."""
    directory = shutil.copytree(HERE / "format-1-float32", tmp_path / "run")
    lines = [json.dumps(change(record)) + "\n" for record in stored_records(directory)]
    (directory / "records.jsonl").write_text("".join(lines))
    (directory / "run.json").write_text(json.dumps(read_header(directory) | {"format": 2} | header))
    return directory


def test_every_stored_value_is_loaded(old_run):
    frame = gpubench.load(old_run)
    for record, row in zip(stored_records(old_run), frame.to_dict("records"), strict=True):
        assert {name: row[name] for name in record} == record
    assert frame[["epsilon", "nu", "r2", "boundary"]].isna().all(axis=None)


def test_reading_reporting_and_exporting_leave_the_files_as_they_are(old_run, tmp_path):
    before = {path: path.read_bytes() for path in old_run.iterdir()}
    assert "Accuracy" in write_report(old_run).read_text()
    export(gpubench.load(old_run), tmp_path / "table.csv")
    accuracies = [record.get("accuracy", float("nan")) for record in stored_records(old_run)]
    exported = pd.read_csv(tmp_path / "table.csv")["accuracy"].tolist()
    assert exported == pytest.approx(accuracies, nan_ok=True)
    assert before == {path: path.read_bytes() for path in before}


def test_the_same_study_has_the_same_cells_rows_and_scores_today(old_run, tmp_path):
    header, old = read_header(old_run), gpubench.load(old_run)
    new = gpubench.run(gpubench.Study(**header["study"]), tmp_path / "new", quiet=True)
    assert read_header(tmp_path / "new")["data"] == header["data"]
    found = compare(old, new, other_data=changed_data(header, read_header(tmp_path / "new")))
    assert found.only_old.empty and found.only_new.empty
    accuracies = found.changes.query("measure == 'accuracy'")
    assert accuracies["change"].tolist() == [0] * old["accuracy"].count()
    both = old.merge(new, on=["size", "normalization", "scale", "task"]).dropna(subset="accuracy_x")
    assert set(map(agreement, both["predictions_x"], both["predictions_y"])) == {1}


def test_it_is_not_continued_in_another_format(old_run):
    before = {path: path.read_bytes() for path in old_run.iterdir()}
    with pytest.raises(InputError, match=r"results format \(1 -> 2\)"):
        gpubench.run(gpubench.Study(**read_header(old_run)["study"]), old_run, quiet=True)
    assert before == {path: path.read_bytes() for path in old_run.iterdir()}


def test_a_column_that_the_cast_erased_is_found_and_kept_out_of_the_advice():
    frame = gpubench.load(HERE / "format-1-float32")
    erased = frame.query("normalization == 'none' and task == 'svm'")
    assert erased[["status", "erased_features"]].to_numpy().tolist() == [["ok", "'x1'"]]
    assert set(best_normalization(frame)["normalization"]) == {"minmax", "standard"}
    assert "float32 erased 'x1'" in findings(frame)["Fits not to rely on"][0].verdict


def test_an_axis_that_a_record_lacks_has_its_default_where_it_applies(tmp_path):
    lacking = {"loss", "seed", "gamma"}
    run = rewritten(tmp_path, lambda old: {key: old[key] for key in old.keys() - lacking})
    frame = gpubench.load(run)
    assert (set(frame["seed"]), set(frame["gamma"])) == ({0}, {"auto"})
    by_task = frame.groupby("task")["loss"].value_counts().to_dict()
    assert by_task == {("svm", "hinge"): 3}


def test_older_records_get_the_threads_that_they_had(tmp_path):
    hardware = iter(["Chip, 1 threads", "Chip, 16 threads", *["Card"] * 4])
    run = rewritten(tmp_path, lambda record: record | {"hardware": next(hardware)})
    assert gpubench.load(run)["threads"].tolist() == [1, 16, 2, 2, 2, 2]


def test_a_later_gpubench_can_add_columns_statuses_and_facts(tmp_path):
    later = {"f1": 0.75, "cache": 2, "status": "approximate"}
    facts = {"axes": ["cache"], "date": "2030-01-01", "notes": {"moons": ["A note."]}}
    run = rewritten(tmp_path, lambda record: record | later, **facts)
    frame = gpubench.load(run)
    assert frame[list(later)].drop_duplicates().to_dict("records") == [later]
    assert facts.items() <= read_header(run).items()
    assert "6 approximate" in write_report(run).read_text()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda record: record | {"task": "ranking"}, "the task 'ranking'"),
        (lambda record: record | {"cache": len(record["task"])}, "the axis 'cache'"),
    ],
)
def test_cells_that_would_be_taken_for_others_are_refused(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        gpubench.load(rewritten(tmp_path, change, axes=["cache"]))
