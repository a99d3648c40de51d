"""Headings and tables.

Every string goes in as `Text`, so that Rich reads no markup in a user's names.
"""

from collections.abc import Sequence

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from gpubench.report.wording import (
    count,
)
from gpubench.terminal import printable

MOST_ROWS = 12


def heading(title: str, note: str = "", gap: str = "\n") -> Text:
    return Text.assemble(gap, (title, "bold"), (f" ({note})" if note else "", "dim"))


def table_of(rows: pd.DataFrame, labels: Sequence[str]) -> Table:
    rows = rows.astype(object).fillna("")
    rows = rows.loc[:, (rows != "").any()]
    more = len(rows) - MOST_ROWS
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
        caption=f"{count(more, 'more row')} in the report" if more > 0 else None,
    )
    depth = max(name.count("\n") for name in rows)
    for name in rows:
        header = Text(printable(name) + "\n" * (depth - name.count("\n")))
        table.add_column(header, justify="left" if name in labels else "right", overflow="fold")
    for row in rows.head(MOST_ROWS).to_numpy():
        table.add_row(*(Text(printable(text)) for text in row))
    return table
