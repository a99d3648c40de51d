"""Which class is the normal one, on which an outlier detector trains."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gpubench.data.columns import listed, quoted
from gpubench.errors import InputError


def choose_normal(wanted: str | None, classes: Sequence[str], y: np.ndarray, name: str) -> int:
    """The index in `classes` of the one that is wanted, or else of the most frequent in `y`."""
    counts = np.bincount(y, minlength=len(classes))
    if wanted is None:
        return int(counts.argmax())
    present = np.flatnonzero(counts).tolist()
    for form in (str, _plain_form):  # an exact match wins
        matches = [index for index in present if form(classes[index]) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(
        f"--normal: the training rows of {name} have no class {quoted(wanted)}. Choose from "
        f"{listed((quoted(classes[index]) for index in present), 30)}."
    )


def _plain_form(label: str) -> str | float:
    """What ``+1`` and ``1.0``, or ``Good`` and ``good``, have in common."""
    with suppress(ValueError):
        return float(label)
    return label.strip().casefold()
