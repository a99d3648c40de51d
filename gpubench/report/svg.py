"""Figures as SVG files. Kaleido has Chrome or Chromium draw them, as it draws them on the page."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from gpubench.errors import InputError
from gpubench.report.contents import Contents, writing_to
from gpubench.report.figures.chart import literal
from gpubench.report.references import shown_speedups
from gpubench.report.sections import sections

WIDTH = 900  # in pixels


def write_svgs(contents: Contents, folder: Path) -> list[Path]:
    """A file for each view, such as `fit-time-2.svg`. No text of the user's enters its name."""
    views: Counter[str] = Counter()
    paths, figures = [], []
    pairs = shown_speedups(contents.frame, contents.reference, contents.reference_run)
    for section in sections(contents.frame, pairs):
        stem = re.sub(r"\W+", "-", unicodedata.normalize("NFKC", section.heading).lower())
        for chart in section.charts:
            views[stem] += 1
            paths.append(folder / f"{stem}-{views[stem]}.svg")
            layout = chart.spec["layout"]
            text = f"{literal(section.heading)}: {layout['title']['text']}"
            title = layout["title"] | {"text": text}
            figure = chart.spec | {"layout": layout | {"title": title}}
            options = {"format": "svg", "width": WIDTH, "height": layout["height"]}
            figures.append({"fig": figure, "path": paths[-1], "opts": options})
    with writing_to(folder):
        folder.mkdir(exist_ok=True)
        _draw(figures)
    return paths


def _draw(figures: list[dict]) -> None:
    import kaleido
    from kaleido.errors import ChromeNotFoundError

    try:
        # MathJax would be fetched from the network, and read a name between two $ as a formula.
        kaleido.write_fig_from_object_sync(figures, kopts={"mathjax": False}, cancel_on_error=True)
    except ChromeNotFoundError:
        raise InputError(
            "drawing SVG needs Chrome or Chromium, and neither was found. Install one, or make "
            "the report on a machine that has one: it needs only the run directories."
        ) from None
