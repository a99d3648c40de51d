"""Each feature's share of the squared distance between rows, before and after normalization."""

from collections.abc import Iterator

import pandas as pd

from gpubench.report.figures.chart import RULE, Chart, Panel, colour, literal, panel_chart
from gpubench.report.wording import describe, shared
from gpubench.results.settings import at_largest_size, comparable, slices, varying
from gpubench.study.tasks import TASKS

NAMED_FEATURES = 6


def share_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw a bar for each distortion and normalization, on the first seed.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each task and dataset. The scale changes no share.
    """
    frame = comparable(frame)
    if (fitted := frame["task"].map(lambda task: TASKS[task].target is not None)).any():
        frame = frame[fitted]  # a kernel matrix has the rows of the fits beside it
    frame = frame[frame["feature_shares"].map(lambda shares: isinstance(shares, dict))]
    if frame.empty or {*frame["normalization"]} == {"standard"}:  # its shares are always equal
        return
    for part in slices(at_largest_size(frame, ["task", "data"]), ["task", "data"]):
        axes = {"normalization", *varying(part, ["distortion"])}
        bars = part.drop_duplicates(["distortion", "normalization"])
        names = [literal(describe(bar, axes)) for bar in bars.to_dict("records")]
        shares = pd.DataFrame(bars["feature_shares"].tolist()).fillna(0)
        shares = shares[shares.max().nlargest(NAMED_FEATURES).index]
        traces = [
            _bar(names, shares[feature], literal(feature), colour(index))
            for index, feature in enumerate(shares)
        ]
        if part["n_features"].max() > shares.shape[1]:
            traces.append(_bar(names, 1 - shares.sum(axis=1), "other features", RULE))
        x = {"title": "share of the squared distance", "tickformat": ".0%", "range": [0, 1]}
        y = {"type": "category", "autorange": "reversed", "ticksuffix": " ", "tickfont": {}}
        title = shared(part, ["data", "n_train", *varying(frame, ["task"])])
        height = 20 + 28 * len(bars)
        yield panel_chart(title, [Panel("", traces)], x, y, height, barmode="stack")


def _bar(names: list[str], shares: pd.Series, feature: str, ink: str) -> dict:
    return {
        "type": "bar",
        "orientation": "h",
        "name": feature,
        "x": shares.tolist(),
        "y": names,
        "marker": {"color": ink, "line": {"color": "white", "width": 1}},
        "hovertemplate": "%{fullData.name}: %{x:.1%} of the squared distance<extra></extra>",
    }
