import pytest

from gpubench import Study
from gpubench.data.source import read
from gpubench.errors import InputError
from gpubench.study.files import PRESETS, study_fields

STUDY = """
scale = [1, 50]
[[grid]]
kernel = "linear"
[[grid]]
kernel = "rbf"
scale = 300
"""


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_a_study_with_a_description(name):
    study = Study(**study_fields(name, {}))
    assert study.name == name
    assert study.description


def test_a_table_inherits_from_the_top_and_a_flag_overrides_both(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(STUDY)

    def scales(flags):
        return [grid.scale for grid in Study(**study_fields(str(path), flags)).grids()]

    assert scales({}) == [(1, 50), (300,)]
    assert scales({"scale": "7"}) == [(7,), (7,)]


def test_a_study_saved_by_notepad_reads_the_same(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(STUDY)
    clean = study_fields(str(path), {})
    path.write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    assert study_fields(str(path), {}) == clean


def test_a_data_file_is_found_beside_the_study(tmp_path):
    (tmp_path / "rows.csv").touch()
    (tmp_path / "study.toml").write_text('data = ["rows.csv", "iris"]')
    fields = study_fields(str(tmp_path / "study.toml"), {})
    assert fields["data"] == [str(tmp_path / "rows.csv"), "iris"]


def test_a_file_named_like_a_bundled_set_is_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wine").write_text("x,class\n" + "0.5,a\n1.5,b\n" * 5)
    (tmp_path / "study.toml").write_text('data = "./wine"')
    study = Study.load("study.toml")
    assert read(study.source(*study.data)).classes == ("a", "b")


def test_an_empty_study_is_refused(tmp_path):
    (tmp_path / "study.toml").write_text('# to do\nname = "mine"')
    with pytest.raises(InputError, match="sets nothing"):
        Study.load(tmp_path / "study.toml")


def test_what_is_no_study_is_refused(tmp_path):
    with pytest.raises(InputError, match="quickstart"):
        study_fields("quikstart", {})
    (tmp_path / "study.toml").write_text("scale = 1\nkernel = rbf\n")
    with pytest.raises(InputError, match="line 2"):
        study_fields(str(tmp_path / "study.toml"), {})
