"""How text spells a number and a gap."""

import re

# What stands for a missing value in text. Those with # are a spreadsheet's errors.
MISSING: tuple[str, ...] = (
    "",
    "?",
    "NA",
    "N/A",
    "n/a",
    "<NA>",
    "NaN",
    "nan",
    "NULL",
    "null",
    "#N/A",
)
MISSING += ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# The same in a format that has types, and a way of its own to mark a gap.
TYPED_MISSING = ("",)
NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
_NUMBER = re.compile(NUMBER)
# 1,234 and 1.234 may each be a fraction or a thousand.
MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# With more distinct numbers than this a column is a measurement, whatever else it holds.
MOST_LEVELS = 20


def is_number(text: str) -> bool:
    return _NUMBER.match(text) is not None
