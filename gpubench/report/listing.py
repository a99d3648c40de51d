"""The long table at the end of a page, which the reader filters and sorts."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import pandas as pd

from gpubench.report.wording import value_text


class Kind(StrEnum):
    """How a column is shown and filtered."""

    CHOICE = auto()  # a few values, such as an axis has, with a menu of them
    FLAGS = auto()  # likewise, but a row may have several, with commas between them
    NUMBER = auto()
    PERCENT = auto()
    NOTE = auto()  # sentences, on a line of their own below the row


@dataclass(frozen=True)
class Column:
    """`alarming` are the values of a choice that stand out."""

    name: str
    values: pd.Series
    kind: Kind = Kind.CHOICE
    alarming: Collection[str] = ()

    def for_script(self) -> dict[str, Any]:
        """Numbers as they are, and anything else as each row's place among the distinct texts."""
        described = {"name": self.name, "kind": self.kind.value, "alarming": list(self.alarming)}
        if self.kind in (Kind.NUMBER, Kind.PERCENT):
            numbers = self.values.to_numpy(float, na_value=math.nan).tolist()
            return described | {"values": [n if math.isfinite(n) else _word(n) for n in numbers]}
        codes, distinct = self.values.factorize(use_na_sentinel=False)
        return described | {"codes": codes.tolist(), "texts": [*map(value_text, distinct)]}


@dataclass(frozen=True)
class Listing:
    """Columns of equal length. `noun` is what a row stands for, such as "cell"."""

    noun: str
    columns: Sequence[Column]

    def for_script(self) -> list[dict[str, Any]]:
        """The columns that have anything to show."""
        filled = (c for c in self.columns if (c.values.notna() & (c.values != "")).any())
        return [column.for_script() for column in filled]


def _word(number: float) -> str | None:
    """JSON has no infinity, and JavaScript reads these words as numbers."""
    return None if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
