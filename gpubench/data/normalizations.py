"""The values of the `normalization` axis. `scalers` holds the code that applies them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from gpubench.errors import InputError

SKLEARN = "sklearn.preprocessing"
OWN = "gpubench.data.scalers"


@dataclass(frozen=True)
class Normalization:
    """A transformer class with its arguments, and what must be known to apply it safely.

    `learns` is "columns" when each column gets a scale of its own, "rows" when each row does, and
    "" when the transformer copes with values of any size. `keeps_zeros` says that sparse data stays
    sparse. `from_zero` names a normalization that keeps zeros and gives the same values when every
    column's minimum is 0.
    """

    module: str
    transformer: str
    arguments: dict[str, Any] = field(default_factory=dict)
    learns: str = "columns"
    keeps_zeros: bool = False
    from_zero: str = ""


NORMALIZATIONS = {
    "none": Normalization(SKLEARN, "FunctionTransformer", learns="", keeps_zeros=True),
    "minmax": Normalization(SKLEARN, "MinMaxScaler", from_zero="maxabs"),
    "minmax-symmetric": Normalization(SKLEARN, "MinMaxScaler", {"feature_range": (-1, 1)}),
    "standard": Normalization(SKLEARN, "StandardScaler"),
    "standard-sample": Normalization(OWN, "SampleStandardScaler"),
    "maxabs": Normalization(SKLEARN, "MaxAbsScaler", keeps_zeros=True),
    "robust": Normalization(SKLEARN, "RobustScaler"),
    "quantile": Normalization(SKLEARN, "QuantileTransformer", {"random_state": 0}),
    "unit-norm": Normalization(SKLEARN, "Normalizer", learns="rows", keeps_zeros=True),
    "global-minmax": Normalization(OWN, "GlobalMinMaxScaler", learns="", from_zero="global-minmax"),
    "divide": Normalization(OWN, "Divider", learns="", keeps_zeros=True),
}


def parse_normalization(text: str) -> Normalization:
    """The normalization that `text` names. Raises InputError if it names none."""
    name, *bounds = text.split(":")
    if name not in NORMALIZATIONS or (bounds and name != "divide"):
        raise InputError(
            f"Unknown normalization {text!r}. Choose from {', '.join(NORMALIZATIONS)}:BOUND."
        )
    if name != "divide":
        return NORMALIZATIONS[name]
    try:
        divisors = tuple(map(float, bounds))
    except ValueError:
        divisors = ()
    if not divisors or not all(0 < divisor < math.inf for divisor in divisors):
        raise InputError(
            f"The normalization {text!r} needs positive bounds: one for all columns, as in "
            "divide:255, or one for each, as in divide:100:200."
        )
    return replace(NORMALIZATIONS[name], arguments={"bounds": divisors})
