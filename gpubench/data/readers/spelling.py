"""How text spells a number and a gap."""

import re

SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# What stands for a missing value in text.
MISSING = ("", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", *SHEET_ERRORS)
# The same in a format that has types, and a way of its own to mark a gap.
TYPED_MISSING = ("",)
NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
# Unlike these, 1,234 and 1.234 may each be a fraction or a thousand.
FRACTION = r"(^|\D)(0|\d{4,})?[.,]\d|\d[.,](\d\d?|\d{4,})(\D|$)|[.,]\d+[eE]"

is_number = re.compile(NUMBER).match
