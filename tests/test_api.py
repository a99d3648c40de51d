"""Every public name is in docs/api.md, and has a NumPy-style docstring and types."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import gpubench

ROOT = Path(__file__).parents[1]
LISTED = set(re.findall(r"^\| `(gpubench[\w.]+)", (ROOT / "docs/api.md").read_text(), re.M))
EXPORTED = {f"gpubench.{name}" for name in gpubench.__all__}


def shown_in_the_manual():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text()
        yield from re.findall(r"\b(gpubench\.[\w.]+)\(", text)
        for module, names in re.findall(r"^from (gpubench[\w.]*) import ([\w, ]+)", text, re.M):
            yield from (f"{module}.{name.strip()}" for name in names.split(","))


def section(docstring, title):
    """The text under a NumPy-style heading, or nothing."""
    found = re.search(rf"^(?:{title})\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.M | re.S)
    return found[1] if found else ""


def test_the_reference_lists_what_is_exported_and_what_the_manual_uses():
    assert not (EXPORTED | set(shown_in_the_manual())) - LISTED


@pytest.mark.parametrize("name", sorted(EXPORTED | LISTED))
def test_a_public_name_has_a_numpy_style_docstring_and_types(name):
    public = resolve_name(name)
    assert public.__doc__
    if inspect.isclass(public) and issubclass(public, Exception):
        return
    docstring, signature = inspect.cleandoc(public.__doc__), inspect.signature(public)
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    entries = re.findall(r"^\S[^:\n]*", section(docstring, "Parameters|Attributes"), re.M)
    assert {p.name for p in parameters} <= set(re.findall(r"\w+", " ".join(entries)))
    assert all(p.annotation is not p.empty for p in parameters)
    if not inspect.isclass(public):
        assert section(docstring, "Returns|Yields")
        assert signature.return_annotation is not signature.empty
