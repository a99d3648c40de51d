"""What a page holds, and its HTML: one file that needs no network, with Plotly's script inside."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_json

from gpubench.report.contents import writing_to
from gpubench.report.figures.chart import Chart
from gpubench.report.listing import Listing
from gpubench.report.tables.layout import Table
from gpubench.report.wording import Finding


@dataclass(frozen=True)
class Section:
    heading: str
    caption: str
    charts: list[Chart]


@dataclass(frozen=True)
class Document:
    """The parts of a page, in their order. One that is empty is left out.

    `answer` is what the reader came for, and stands out at the top. A finding's `cells` are rows
    of the `listing`, and it links to them. `code` has programs under their headings.
    """

    title: str
    _: KW_ONLY
    description: str = ""
    facts: Sequence[str] = ()
    answer: Sequence[Finding] = ()
    runs: Sequence[Table] = ()
    findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    sections: Sequence[Section] = ()
    code: Mapping[str, str] = field(default_factory=dict)
    listing: Listing | None = None
    machine: Mapping[str, Any] = field(default_factory=dict)

    def write(self, path: Path) -> Path:
        # `plotly.offline.get_plotlyjs` reads this file too, but imports IPython first.
        plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
        page = _templates().get_template("page.html").render(plotly=plotly, **vars(self))
        with writing_to(path):
            path.write_text(page, encoding="utf-8", errors="backslashreplace")
        return path

    def fragment(self) -> str:
        """The words, tables and code as HTML with no script, for a notebook's output."""
        return _templates().get_template("notebook.html").render(vars(self))


def compile_templates() -> None:
    """Do now what takes half of the time of a first, small page."""
    for name in _templates().list_templates():
        _templates().get_template(name)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("gpubench.report"), autoescape=True, undefined=StrictUndefined
    )
    # Jinja's tojson escapes for HTML what this returns.
    templates.policies.update({"json.dumps_function": _as_json, "json.dumps_kwargs": {}})
    return templates


def _as_json(value: Any) -> str:
    return to_json(value, inf_nan_mode="null", fallback=_as_plain).decode()


def _as_plain(value: Any) -> Any:
    return None if value is pd.NA else value.tolist()  # NumPy's arrays and numbers
