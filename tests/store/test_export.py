import csv
import json
import os
from pathlib import Path

import pandas as pd
import pytest

from gpubench import load
from gpubench.errors import InputError
from gpubench.store.export import export


@pytest.fixture
def frame():
    stored = load(Path(__file__).parent / "format-1")
    return stored.assign(
        dominant_feature=["=1+1", "@x", "-y", "plain"],
        coef0=-1.0,
        C=float("inf"),
        gamma=[0.5, "scale", None, 1e-20],
    )


def test_in_csv_a_formula_stays_text_and_a_negative_number_a_number(frame, tmp_path):
    export(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["dominant_feature"] for row in rows] == ["'=1+1", "'@x", "'-y", "plain"]
    assert {row["coef0"] for row in rows} == {"-1.0"}
    assert [json.loads(row["fit_samples"]) for row in rows] == frame["fit_samples"].tolist()


def test_json_is_strict_and_exact(frame, tmp_path):
    export(frame, tmp_path / "out.json")
    rows = json.loads((tmp_path / "out.json").read_text(), parse_constant=pytest.fail)
    assert [row["gamma"] for row in rows] == [0.5, "scale", None, 1e-20]
    assert {row["C"] for row in rows} == {"inf"}
    assert [row["fit_s"] for row in rows if row["fit_s"]] == frame["fit_s"].dropna().tolist()


def test_parquet_keeps_numbers_and_mixed_axes(frame, tmp_path):
    export(frame, tmp_path / "out.parquet")
    back = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_series_equal(back["accuracy"], frame["accuracy"])
    assert back["size"].tolist() == ["50", "all"] * 2
    assert back["gamma"].isna().tolist() == [False, False, True, False]


def test_an_unknown_ending_is_refused(frame, tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.parquet, \.json"):
        export(frame, tmp_path / "out.xlsx")


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.parquet"])
def test_only_an_unchanged_export_is_replaced(frame, tmp_path, name):
    path = tmp_path / name
    export(frame[:1], path)
    short = path.read_bytes()
    export(frame, path)
    whole = path.read_bytes()
    assert len(whole) > len(short)
    for mine in (b"a,b\n1,2\n", whole.replace(b"kernel", b"Kernel", 1)):
        path.write_bytes(mine)
        with pytest.raises(InputError, match="--force"):
            export(frame, path)
        assert path.read_bytes() == mine
    export(frame, path, force=True)
    assert path.read_bytes() == whole


def test_a_link_is_judged_and_written_as_its_file(frame, tmp_path):
    (tmp_path / "mine.csv").write_text("a,b")
    (tmp_path / "link.csv").symlink_to("mine.csv")
    with pytest.raises(InputError, match="--force"):
        export(frame, tmp_path / "link.csv")
    export(frame, tmp_path / "link.csv", force=True)
    assert len(pd.read_csv(tmp_path / "mine.csv")) == len(frame)


def test_a_failed_export_changes_nothing(frame, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    export(frame[:1], tmp_path / "old.csv")
    before = (tmp_path / "old.csv").read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    for name in ("old.csv", "new.csv"):
        with pytest.raises(InputError, match="No space"):
            export(frame, tmp_path / name)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old.csv": before}
