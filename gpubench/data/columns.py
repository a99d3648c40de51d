"""Finding the column that a user means, and showing users' text in messages."""

from collections.abc import Iterable, Sequence
from itertools import islice

from gpubench.errors import InputError

# Items of a list and characters of a value that a message shows before it cuts them short.
SHOWN_ITEMS = 12
SHOWN_CHARACTERS = 60


def quoted(text: object, limit: int = SHOWN_CHARACTERS) -> str:
    """Users' text in quotes, cut short and with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(items: Iterable[str], limit: int = SHOWN_ITEMS) -> str:
    """The first items, and how many more there are."""
    rest = iter(items)
    shown = ", ".join(islice(rest, limit))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def find_column(
    wanted: str | int, names: Sequence[str], option: str, positions: Sequence[int] | None = None
) -> int:
    """The index in `names` of a name, else of it in another letter case, else of a position.

    `positions` are those of the named columns in their file, and count from 1.
    """
    text = str(wanted).strip()
    matches = [i for i, name in enumerate(names) if name == text]
    matches = matches or [i for i, name in enumerate(names) if name.casefold() == text.casefold()]
    if len(matches) > 1:
        raise InputError(
            f"{option}: columns {listed(str(i + 1) for i in matches)} are all named "
            f"{quoted(text)}. Give the position of one."
        )
    if matches:
        return matches[0]
    positions = range(1, len(names) + 1) if positions is None else positions
    if text.isdecimal() and int(text) in positions:
        return positions.index(int(text))
    raise InputError(
        f"{option}: there is no column {quoted(text)}. Use the name or position of one of "
        f"{listed(map(quoted, names), 30)}."
    )
