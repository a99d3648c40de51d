"""The run directory: `run.json` says what was run on what, `records.jsonl` has a line a cell.

Records are only ever appended. A later record of a cell replaces an earlier one when read, and a
last line with no ending, which a kill or a full disk can leave, does not count.
"""

import gc
import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import SchemaValidator, ValidationError, from_json
from pydantic_core import core_schema as schemas

from gpubench.engine.kernels.formulas import KERNELS
from gpubench.errors import InputError
from gpubench.measure.record import COLUMNS, SAMPLES, Record
from gpubench.store.migration import from_format_1, with_default_axes, with_threads
from gpubench.store.names import name_runs
from gpubench.store.provenance import with_provenance
from gpubench.study.axes import AXES, SOLVER_AXES
from gpubench.study.cells import Cell
from gpubench.study.tasks import TASKS

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
HEADER = "run.json"
RECORDS = "records.jsonl"
BATCH = 200  # records that are turned into columns while they are still in the cache
READ_BYTES = 2**20


def _table(required: dict[str, Any], optional: dict[str, Any]) -> SchemaValidator:
    fields = {
        name: schemas.typed_dict_field(schema, required=name in required)
        for name, schema in (optional | required).items()
    }
    return SchemaValidator(schemas.typed_dict_schema(fields), {"strict": True})


_TEXT, _NUMBER = schemas.str_schema(), schemas.float_schema()
_TEXTS, _NUMBERS = schemas.dict_schema(_TEXT, _TEXT), schemas.list_schema(_NUMBER)
# What the readers rely on. Anything else may be there too, and a record's columns have their types.
_HEADER = _table(
    {"study": schemas.dict_schema(), "data": _TEXTS, "machine": _TEXTS},
    {
        **dict.fromkeys(SOLVER_AXES, schemas.union_schema([_NUMBER, _NUMBERS])),
        "backends": _TEXTS,
        "axes": schemas.list_schema(_TEXT),
        "commit": _TEXT,
        "uncommitted": schemas.bool_schema(),
        "records": schemas.nullable_schema(schemas.int_schema()),
    },
)
_RECORD = _table(
    {"status": _TEXT},
    {
        "size": schemas.union_schema([schemas.int_schema(), schemas.literal_schema(["all"])]),
        "gamma": schemas.union_schema([_NUMBER, _TEXT]),
        **dict.fromkeys(SAMPLES, _NUMBERS),
    },
)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    place = f"{first['loc'][0]!r}" if first["loc"] else "it"
    return f"{place} is missing" if first["type"] == "missing" else f"{place} has another type"


def read_header(directory: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a run's `run.json`.

    Parameters
    ----------
    directory : path
        A run directory.

    Returns
    -------
    dict
        The stored `format`, the latest `study` with its `tol` and `threads`, the fingerprints
        under `data`, and the `machine`.
    """
    path = Path(directory) / HEADER
    try:
        header = json.loads(path.read_bytes())
        version = header["format"] = int(header["format"])
    except OSError as error:
        raise InputError(
            f"{directory} is not a run directory ({HEADER}: {error.strerror}). "
            "Give the directory that `gpubench run` wrote."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or not gpubench's. Give another directory.") from None
    if version > FORMAT:
        raise InputError(
            f"{directory} has results format {version}, and this gpubench reads up to format "
            f"{FORMAT}. Upgrade gpubench."
        )
    try:
        _HEADER.validate_python(header)
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {_fault(error)}. Give another directory.") from None
    return header


def count_records(directory: Path) -> int:
    with suppress(FileNotFoundError), (directory / RECORDS).open("rb", READ_BYTES) as lines:
        return sum(line.endswith(b"\n") and not line.isspace() for line in lines)
    return 0


def is_unfinished(directory: Path) -> bool:
    """Whether a run goes on, was stopped, or has lost records. An older header does not say."""
    records = read_header(directory).get("records", 0)
    return records is None or count_records(directory) < records


def load(
    directory: str | os.PathLike[str],
    *others: str | os.PathLike[str],
    cells: Iterable[Cell] | None = None,
) -> "pd.DataFrame":
    """Read one run directory or several, also while a run goes on.

    Parameters
    ----------
    directory, *others : path
        What `gpubench run --out` was given. A directory that is named twice is read once.
    cells : iterable of Cell, optional
        Keep only these. By default, every cell that was ever run into the directories.

    Returns
    -------
    pandas.DataFrame
        A row for each cell of each run. The column `run` has the directory's name, with as many
        of its parents as tell it from the others.
    """
    import pandas as pd

    wanted, runs = None if cells is None else set(cells), name_runs([directory, *others])
    frames = [_load_one(path, name, wanted) for name, path in runs.items()]
    frame = pd.concat(frames, ignore_index=True)
    if len(runs) == 1:
        frame.attrs["directory"] = str(directory)
    return frame


def _load_one(directory: Path, name: str, cells: set[Cell] | None) -> "pd.DataFrame":
    header = read_header(directory)
    gc.disable()  # it would walk the growing heap again and again, for most of the time taken
    try:
        frame = _frame(read_records(directory, header["format"]))
        _refuse_unknown(frame, header, directory)
        frame = _latest(with_default_axes(with_threads(frame, header)), cells)
        return with_provenance(frame.assign(run=name), header)
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError) as error:  # from Arrow, for a value's type
        raise InputError(f"{directory / RECORDS} is damaged: {error}.") from None
    except OSError as error:
        raise InputError(f"cannot read {directory / RECORDS}: {error.strerror}.") from None
    finally:
        gc.enable()


def _frame(records: Iterator[Record]) -> "pd.DataFrame":
    """Build the columns with their known types, which is quicker than having pandas guess."""
    import pyarrow as pa

    types = {str: pa.large_string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in COLUMNS.items() if kind in types])
    fields, tables, rows = dict(zip(schema.names, schema, strict=True)), [schema.empty_table()], 0
    objects: dict[str, list[Any]] = {name: [] for name in COLUMNS if COLUMNS[name] is object}
    while batch := list(islice(records, BATCH)):
        present = set().union(*batch)  # a column that no record has would cost as much as any
        row = pa.struct([field for name, field in fields.items() if name in present])
        tables.append(pa.Table.from_struct_array(pa.array(batch, row)))
        for name in sorted(present - fields.keys() - objects.keys()):
            objects[name] = [math.nan] * rows  # a later gpubench's column
        for name, values in objects.items():
            values += map(dict.get, batch, repeat(name), repeat(math.nan))
        rows += len(batch)
    frame = pa.concat_tables(tables, promote_options="default").to_pandas()
    return frame.assign(**objects)[list({**COLUMNS, **objects})]


def _refuse_unknown(frame: "pd.DataFrame", header: dict[str, Any], directory: object) -> None:
    """Stop where cells of a later gpubench would be mixed up, or taken for others."""
    others = [axis for axis in header.get("axes", ()) if axis in frame and axis not in AXES]
    unknown = [f"the axis {axis!r}" for axis in others if frame[axis].nunique() > 1]
    for axis, known in {"task": list(TASKS), "kernel": list(KERNELS)}.items():
        unknown += [f"the {axis} {v!r}" for v in frame[axis].dropna().unique() if v not in known]
    if unknown:
        raise InputError(
            f"{directory} has {' and '.join(unknown)}, which this gpubench does not know. Read it "
            "with the gpubench that wrote it, or a later one."
        )


def _latest(frame: "pd.DataFrame", cells: set[Cell] | None) -> "pd.DataFrame":
    frame = frame.drop_duplicates(list(AXES), keep="last", ignore_index=True)
    if cells is None:
        return frame
    axes = frame[list(AXES)].astype(object)
    keys = axes.where(axes.notna(), None).itertuples(index=False, name=None)
    return frame.loc[[key in cells for key in keys]].reset_index(drop=True)


def read_records(directory: Path, stored_format: int = FORMAT) -> Iterator[Record]:
    path = directory / RECORDS
    if not path.exists():
        return
    with path.open("rb", buffering=READ_BYTES) as lines:
        for number, line in enumerate(lines, start=1):
            if not line.endswith(b"\n") or line.isspace():
                continue
            try:
                record = from_json(line)
                _RECORD.validate_python(record)
            except ValueError:
                raise InputError(
                    f"line {number} of {path} is damaged. Delete that line; the same "
                    "`gpubench run` then measures its cell again."
                ) from None
            yield from_format_1(record) if stored_format == 1 else record
