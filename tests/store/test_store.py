import json
import resource
import shutil
from pathlib import Path

import pytest

from gpubench import load
from gpubench.errors import InputError
from gpubench.measure.record import COLUMNS
from gpubench.store.writer import Writer

STORED_RUN = Path(__file__).parent / "format-1"
HEADER = {"study": {}, "data": {"a": "1"}, "machine": {"numpy": "2.0"}}


def store(directory, *seeds, header=HEADER, status="ok"):
    with Writer(directory, header) as writer:
        for seed in seeds:
            writer.append({"seed": seed, "status": status, "C": float("inf"), "gamma": None})
    return writer.directory


def test_a_run_stored_in_format_1_still_loads():
    frame = load(STORED_RUN)
    assert list(frame.columns[: len(COLUMNS)]) == list(COLUMNS)
    assert frame["status"].value_counts().to_dict() == {"ok": 2, "timeout": 1, "skipped": 1}
    assert frame["size"].tolist() == [50, "all"] * 2
    assert frame["accuracy"].notna().tolist() == (frame["status"] == "ok").tolist()


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    directory = shutil.copytree(STORED_RUN, tmp_path / "run")
    (directory / "run.json").write_text('{"format": 3}')
    for action in (load, store):
        with pytest.raises(InputError, match=r"format 3.*Upgrade"):
            action(directory)
    assert json.loads((directory / "run.json").read_text()) == {"format": 3}


def test_the_later_record_of_a_cell_counts(tmp_path):
    store(tmp_path, 0, 1, status="timeout")
    store(tmp_path, 1)
    assert load(tmp_path)["status"].tolist() == ["timeout", "ok"]
    assert load(tmp_path)["C"].tolist() == [float("inf")] * 2


def test_a_disk_that_fills_within_a_line_loses_only_that_line(tmp_path):
    store(tmp_path, *range(20))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (tmp_path / "records.jsonl").stat().st_size * 43 // 40  # one more line and a half
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(InputError, match="Make room") as refusal:
            store(tmp_path, 20, 21, 22)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "are kept" in str(refusal.value)
    assert load(tmp_path)["seed"].tolist() == list(range(21))
    assert load(store(tmp_path, 21))["seed"].tolist() == list(range(22))


def test_a_run_with_no_record_yet_loads_as_an_empty_table(tmp_path):
    frame = load(store(tmp_path))
    assert frame.empty and set(COLUMNS) <= set(frame)


def test_a_damaged_line_is_named(tmp_path):
    records = store(tmp_path, 0, 1) / "records.jsonl"
    records.write_text(records.read_text().replace('"seed":1', "seed"))
    with pytest.raises(InputError, match="line 2"):
        load(tmp_path)


def test_two_runs_cannot_write_one_directory(tmp_path):
    with Writer(tmp_path, HEADER), pytest.raises(InputError, match="another run"):
        store(tmp_path)


def test_runs_without_a_directory_each_get_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({store(None, seed) for seed in range(3)}) == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"data": {"a": "2"}}, "the data a"),
        ({"machine": {"numpy": "2.1"}}, r"numpy \(2.0 -> 2.1\)"),
    ],
)
def test_a_change_is_named_and_nothing_is_mixed(tmp_path, change, words):
    store(tmp_path, 0)
    store(tmp_path, 1, header=HEADER | {"data": {"b": "1"}})  # another dataset is no change
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=words):
        store(tmp_path, 2, header=HEADER | change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize("name", ["run.json", "records.jsonl", "report.html"])
def test_the_files_of_another_program_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="another"):
        store(tmp_path, 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
