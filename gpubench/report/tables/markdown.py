"""Tables as GitHub's Markdown. Every text is escaped, so that a user's name is never markup."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from gpubench.report.tables.layout import Table
from gpubench.terminal import printable

# Beside markup: what GitHub would turn into a formula, a mention, an emoji or a link.
MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@!]|:(?=//|\w+:)|(?<=www)\.|^[-+]\s|(?<=^\d)[.)]\s")


def as_markdown(tables: Iterable[Table]) -> str:
    blocks = []
    for table in tables:
        numbers = [name for name in table.rows if name not in table.labels]
        blocks += [f"### {escaped(table.title)}", escaped(table.note)]
        blocks += [pipe_table(table.filled, numbers), *map(escaped, table.remarks)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def pipe_table(rows: pd.DataFrame, right_aligned: Collection[str] = ()) -> str:
    rule = ["---:" if name in right_aligned else "---" for name in rows]
    lines = [map(escaped, rows), rule, *(map(escaped, row) for row in rows.to_numpy())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", printable(text).replace("\n", " "))
