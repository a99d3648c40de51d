"""Environments that only seem to differ."""

import json
from types import SimpleNamespace

import pytest

from gpubench.errors import InputError
from gpubench.gate.environments import Checkout, Environment
from gpubench.gate.identity import is_same_code, refuse_accidents
from gpubench.gate.side import Contents


@pytest.fixture
def side(tmp_path):
    def make(name, places, checkout=None, source="same", prefix="/env", editable=(), installed=""):
        header = {"format": 2, "study": {}, "data": {}, "machine": {"source": source}}
        (tmp_path / name).mkdir()
        (tmp_path / name / "run.json").write_text(json.dumps(header))
        places = {package: str(tmp_path / place) for package, place in places.items()}
        return SimpleNamespace(
            directory=tmp_path / name,
            environment=Environment(name, "python", {}, None, checkout, is_current=name == "new"),
            contents=Contents([], prefix, places, list(places), installed, list(editable)),
        )

    return make


def test_two_environments_with_one_editable_install_are_refused(side):
    old, new = (side(name, {}, prefix=name, editable=["/clone"]) for name in ("old", "new"))
    with pytest.raises(InputError, match="/clone as an editable install"):
        refuse_accidents(old, new)


@pytest.mark.parametrize(
    ("difference", "is_same"), [({}, True), ({"prefix": "/other", "installed": "newer"}, False)]
)
def test_one_environment_twice_and_other_libraries_are_meant(side, difference, is_same):
    old, new = (
        side("old", {}, editable=["/clone"]),
        side("new", {}, editable=["/clone"], **difference),
    )
    refuse_accidents(old, new)
    assert is_same_code(old, new) == is_same


@pytest.mark.parametrize(
    ("old_place", "new_place", "cause"),
    [
        ("clone/src/solver", "clone/src/solver", "has no solver of its own"),
        ("site-packages/solver", "site-packages/solver", "nothing that the study measures"),
        ("build/venv/solver", "site-packages/solver", "which is not the code in"),
    ],
)
def test_a_side_of_a_reference_must_have_its_own_code(side, tmp_path, old_place, new_place, cause):
    for folder in ("clone/src/solver", "site-packages/solver"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "__init__.py").write_text(f"# {folder}")
    checkout = Checkout(tmp_path / "clone", "f00d", tmp_path / "build/source", ["solver"])
    with pytest.raises(InputError, match=cause):
        refuse_accidents(
            side("old", {"solver": old_place}, checkout), side("new", {"solver": new_place})
        )
