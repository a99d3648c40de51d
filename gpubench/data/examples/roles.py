"""Which column is the label, which holds the groups, and which may be features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpubench.data.columns import find_column, quoted
from gpubench.data.dataset import Examples
from gpubench.data.origin import Source
from gpubench.data.readers.table import Table
from gpubench.errors import InputError

# From the surest to the least sure.
LABEL_NAMES = ("label", "target", "class", "y")
# A column y after a column x is a coordinate if it has more different values than this.
MOST_CLASSES_IN_Y = 10


@dataclass(frozen=True)
class Roles:
    """Indexes of columns. `kept` ones are features even if they look like an ID."""

    groups: int | None
    dropped: list[int]
    kept: list[int]

    def features(self, width: int) -> list[int]:
        """The columns that are left for the label and the features."""
        others = {self.groups, *self.dropped}
        return [i for i in range(width) if i not in others]


def asked_roles(
    source: Source, names: Sequence[str], positions: Sequence[int] | None, label: int | None
) -> Roles:
    """The roles that the options give. `label` is its column, if that is known."""

    def find(option: str, columns: Sequence[str | int]) -> list[int]:
        found = set()
        for column in columns:  # a column of lists has become NAME[0], NAME[1], ...
            places = [i for i, name in enumerate(names) if name.startswith(f"{column}[")]
            is_lists = f"{column}[0]" in names and column not in names
            found.update(places if is_lists else [find_column(column, names, option, positions)])
        return sorted(found)

    groups = find("--groups", [] if source.groups is None else [source.groups])
    dropped, kept = find("--drop", source.drop), find("--keep", source.keep)
    for option, columns in ("--drop", dropped), ("--groups", groups), ("--keep", kept):
        if label in columns:
            raise InputError(
                f"{quoted(names[label])} is the label column. Leave it out of {option}."
            )
    for option, columns in ("--drop", dropped), ("--groups", groups):
        if both := sorted({*columns} & {*kept}):
            raise InputError(f"{quoted(names[both[0]])} is in --keep and {option}. Choose one.")
    return Roles(groups[0] if groups else None, dropped, kept)


def guess_label(table: Table, roles: Roles) -> tuple[int, bool]:
    """The label among the columns that have no role yet, and whether that is a guess.

    A column that is named like a label wins, and otherwise the last one that has values.
    """

    def count_values(i: int) -> int:
        return int(np.sum(~table.gaps(pa.chunked_array(table.columns[i].unique()))))

    def has_values(i: int) -> bool:
        return not table.gaps(table.columns[i][:1]).all() or count_values(i) > 0

    words = [table.name(i).strip().casefold() for i in range(len(table.columns))]
    candidates = [i for i in roles.features(len(words)) if i not in roles.kept]
    last = next((i for i in reversed(candidates) if has_values(i)), None)
    if last is None:
        raise InputError("No column is left to be the label. Choose one with --label.")

    def is_coordinate(i: int) -> bool:
        follows_x = words[max(i - 1, 0) : i + 1] == ["x", "y"]
        return follows_x and i != last and count_values(i) > MOST_CLASSES_IN_Y

    named = [i for word in LABEL_NAMES for i in candidates if words[i] == word]
    named = [i for i in named if not is_coordinate(i) and has_values(i)]
    named = [i for i in named if words[i] != "y" or i == last] or named
    if not named:
        return last, True
    return last if last in named else named[0], len(named) > 1


def read_groups(examples: Examples, name: str, values: np.ndarray, table: Table) -> Examples:
    """The examples with the groups that `values` stand for."""
    if np.isnan(values).any():
        raise InputError(
            f"{table.place(np.isnan(values).argmax())} has no value in {quoted(name)}. Give each "
            "row a group."
        )
    distinct, groups = np.unique(values, return_inverse=True)
    trained = len(groups) - examples.given_test_rows
    shared = np.flatnonzero(np.isin(groups[trained:], groups[:trained]))
    if len(shared):
        raise InputError(
            f"{table.place(trained + shared[0])} is of a group in {quoted(name)} that the "
            "training data has too. Put each group in one file, or leave out --groups."
        )
    return replace(examples, groups=groups).with_facts(groups=name, n_groups=len(distinct))
