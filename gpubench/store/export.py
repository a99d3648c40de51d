"""Write the results as one file for other programs."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.record import ENCODED, SAMPLES
from gpubench.store.reader import HEADER, RECORDS
from gpubench.study.axes import AXES

# A spreadsheet runs text that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAPPINGS = ["feature_shares", "jackknife"]


def export(frame: pd.DataFrame, path: Path) -> None:
    writers = {".csv": _write_csv, ".parquet": _write_parquet, ".json": _write_json}
    if (write := writers.get(path.suffix.lower())) is None:
        raise InputError(f"cannot tell the format of {path}. End it in {', '.join(writers)}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write(frame, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from None


def refuse_inputs(path: Path, header: dict[str, Any]) -> None:
    """An export may replace an earlier one, but not a run's header or the data that it read."""
    if path.name == HEADER and path.with_name(RECORDS).exists():
        raise InputError(f"{path} is part of a run. Choose another name.")
    for table in (header["study"], *header["study"].get("grid", ())):
        files = [*table.get("data", ()), table.get("test_data")]
        if path.resolve() in [Path(file).resolve() for file in files if file]:
            raise InputError(f"{path} is this run's data and would be lost. Choose another name.")


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    table = _as_json_text(frame, [*SAMPLES, *MAPPINGS]).drop(columns=list(ENCODED))
    texts = table.select_dtypes(include=["object", "str"])
    table[texts.columns] = texts.map(_inert)
    table.to_csv(path, index=False)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    # A Parquet column has one type, and an axis such as gamma can mix numbers and words.
    mixed = {axis: "string" for axis in AXES if frame[axis].dtype == object}
    _as_json_text(frame, MAPPINGS).astype(mixed).to_parquet(path, index=False)


def _write_json(frame: pd.DataFrame, path: Path) -> None:
    # pandas would round to 15 decimals and write a hard margin's C as null.
    rows = [{name: _in_json(x) for name, x in row.items()} for row in frame.to_dict("records")]
    path.write_text(json.dumps(rows) + "\n")


def _in_json(value: Any) -> Any:
    if value is pd.NaT:
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def _as_json_text(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return frame.assign(**{c: frame[c].map(json.dumps, na_action="ignore") for c in columns})


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
