"""A table of texts, and its look in the terminal.

Every string goes in as `Text`, so that Rich reads no markup in a user's names.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
import rich.table
from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from gpubench.report.wording import count
from gpubench.terminal import printable

MOST_ROWS = 12


@dataclass(frozen=True)
class Table:
    """`labels` are the columns of words, and the others hold numbers. `remarks` go below it."""

    title: str
    note: str
    rows: pd.DataFrame
    labels: Sequence[str]
    remarks: Sequence[str] = ()

    @property
    def filled(self) -> pd.DataFrame:
        """The rows, without the columns that are empty."""
        rows = self.rows.astype(object).fillna("")
        return rows.loc[:, (rows != "").any()]


def column_width(name: str, texts: Iterable[str]) -> int:
    """In characters. The column's name may have several lines."""
    return max(map(len, [*name.splitlines(), *texts]))


def heading(title: str, note: str = "", gap: str = "\n") -> Text:
    note = f" ({printable(note)})" if note else ""
    return Text.assemble(gap, (printable(title), "bold"), (note, "dim"))


def for_terminal(table: Table) -> Iterator[RenderableType]:
    rows = table.filled
    more = len(rows) - MOST_ROWS
    drawn = rich.table.Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
        caption=f"{count(more, 'more row')} in the report" if more > 0 else None,
    )
    depth = max(name.count("\n") for name in rows)
    for name in rows:
        header = Text(printable(name) + "\n" * (depth - name.count("\n")))
        drawn.add_column(
            header, justify="left" if name in table.labels else "right", overflow="fold"
        )
    for row in rows.head(MOST_ROWS).to_numpy():
        drawn.add_row(*(Text(printable(text)) for text in row))
    yield heading(table.title, table.note)
    yield drawn
    yield from (Padding.indent(Text(printable(remark)), 1) for remark in table.remarks)
