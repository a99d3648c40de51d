"""What was guessed, left out or repeated in a dataset. A run stores it, and its reports show it."""

import json
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Self

from gpubench.data.columns import listed, quoted

# Fewer repeated rows than this share of all cannot move a score by a point, and get no remark.
NOTABLE_REPEATS = 0.01


class Reason(StrEnum):
    """Why a column is not a feature."""

    ID = "id"
    TEXT = "text"
    EMPTY = "empty"
    ASKED = "asked"


SENTENCES = {
    Reason.ID: "Left out as an ID: {}. --keep makes it a feature.",
    Reason.TEXT: "Left out as names or free text: {}. --keep makes it a feature.",
    Reason.EMPTY: "Left out for having no values: {}.",
    Reason.ASKED: "Left out as asked: {}.",
}


@dataclass(frozen=True)
class Facts:
    """How stored data was turned into examples.

    Attributes
    ----------
    label : str
        The name of the label column, if it has one.
    label_guessed : bool
        Whether neither the user, nor the format, nor its name said that it is the label.
    left_out : dict
        The `Reason` for each column that is not used.
    rows : int
        The rows that are used, for training or testing.
    unlabelled_rows, dropped_duplicates : int
        The rows that are not.
    repeated_rows : int
        The used rows that have the same features as an earlier one.
    groups : str
        The column given as ``groups``, which has `n_groups` different values.
    """

    label: str = ""
    label_guessed: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    unlabelled_rows: int = 0
    dropped_duplicates: int = 0
    repeated_rows: int = 0
    groups: str = ""
    n_groups: int = 0

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The facts in a value of the column `data_facts`."""
        known = {each.name for each in fields(cls)}
        return cls(**{name: value for name, value in json.loads(text).items() if name in known})

    def remarks(self) -> list[str]:
        """Sentences on whatever a reader of the scores should know."""
        lines = []
        if self.label_guessed:
            lines.append(f"The label {quoted(self.label)} is a guess. --label chooses the column.")
        for reason, sentence in SENTENCES.items():
            if names := [quoted(name) for name, why in self.left_out.items() if why == reason]:
                lines.append(sentence.format(listed(names)))
        if self.unlabelled_rows:
            lines.append(f"Rows left out for having no label: {self.unlabelled_rows:,}.")
        if self.dropped_duplicates:
            lines.append(f"Rows left out as duplicates: {self.dropped_duplicates:,}.")
        if self.repeated_rows > NOTABLE_REPEATS * self.rows:
            remedy = "" if self.dropped_duplicates else " --drop-duplicates uses each row once."
            lines.append(
                f"Rows with the same features as an earlier one: {self.repeated_rows:,} of "
                f"{self.rows:,}. So test rows can be copies of training rows.{remedy}"
            )
        if self.groups:
            lines.append(
                f"Each of the {self.n_groups:,} groups in {quoted(self.groups)} is on one side of "
                "every split."
            )
        return lines
