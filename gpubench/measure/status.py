"""How a cell can end."""

from enum import StrEnum


class Status(StrEnum):
    """The values of the `status` column, which holds them as plain text."""

    OK = "ok"
    APPROXIMATE = "approximate"
    UNCONVERGED = "unconverged"
    UNCHECKED = "unchecked"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out-of-memory"
    SKIPPED = "skipped"
    UNSUPPORTED = "unsupported"
    INSEPARABLE = "inseparable"
    FAILED = "failed"
