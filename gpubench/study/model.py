"""The Study: which values each axis takes, and the options that hold for the whole run."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from gpubench.backends.registry import BACKENDS
from gpubench.data.source import Source
from gpubench.engine.kernels.formulas import KERNELS, LOSSES
from gpubench.errors import InputError
from gpubench.study import values
from gpubench.study.files import study_fields

HIGHEST_DEGREE = 100  # beyond it, a product of 1,200 overflows float64
LONGEST_TIMEOUT_S = 1e7  # four months, and well inside what the system's timer takes


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(value) if isinstance(value, Iterable) else [value]


def _axis(parse: Callable[[Any], Any]) -> BeforeValidator:
    """Take one value, a list or comma-separated text, and drop repeats."""
    return BeforeValidator(lambda value: _filled(dict.fromkeys(map(parse, _listed(value)))))


def _filled(parsed: Iterable[Any]) -> tuple[Any, ...]:
    if not (result := tuple(parsed)):
        raise ValueError("it is empty. Give at least one value")
    return result


def _datasets(value: Any) -> tuple[Any, ...]:
    is_file = isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113 (never raises)
    single = is_file or values.is_pair(value) or not isinstance(value, str | list | tuple)
    return _filled(map(values.data, [value] if single else _listed(value)))


_penalty = values.number("C", "a number above 0, or inf for a hard margin", lambda c: c > 0)
_offset = values.number("coef0", "a finite number", math.isfinite)
_timeout = values.number(
    "timeout",
    f"seconds, above 0 and at most {LONGEST_TIMEOUT_S:,.0f}",
    lambda seconds: 0 < seconds <= LONGEST_TIMEOUT_S,
)


def _test_size(value: Any) -> float | int:
    wanted = "a fraction between 0 and 1, or a number of rows"
    if str(value).lower().endswith(("k", "m")):
        value = values.size(value)
    size = values.number("test_size", wanted, lambda x: 0 < x < 1 or (x > 1 and x.is_integer()))
    return int(size(value)) if size(value) > 1 else size(value)


class Grid(BaseModel):
    """One table of axes, and how to read its data. Its cells are every combination of values."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    data: Annotated[tuple[Any, ...], BeforeValidator(_datasets)] = ("blobs",)
    size: Annotated[tuple[int | str, ...], _axis(values.size)] = ()  # the data decides
    normalization: Annotated[tuple[str, ...], _axis(values.normalization)] = (
        "none",
        "minmax",
        "standard",
    )
    scale: Annotated[tuple[float, ...], _axis(values.positive("scale"))] = (1.0,)
    distortion: Annotated[tuple[str, ...], _axis(values.distortion)] = ("none",)
    kernel: Annotated[tuple[str, ...], _axis(values.one_of("kernel", KERNELS))] = tuple(KERNELS)
    C: Annotated[tuple[float, ...], _axis(_penalty)] = (1.0,)
    gamma: Annotated[tuple[float | str, ...], _axis(values.gamma)] = ("auto", "scale")
    degree: Annotated[tuple[int, ...], _axis(values.whole("degree", 1, HIGHEST_DEGREE))] = (3,)
    coef0: Annotated[tuple[float, ...], _axis(_offset)] = (0.0,)
    loss: Annotated[tuple[str, ...], _axis(values.one_of("loss", LOSSES))] = ("hinge",)
    dtype: Annotated[tuple[str, ...], _axis(values.one_of("dtype", values.DTYPES))] = ("float64",)
    seed: Annotated[tuple[int, ...], _axis(values.whole("seed", 0))] = (0,)
    task: Annotated[tuple[str, ...], _axis(values.one_of("task", values.TASKS))] = ("svm",)
    backend: Annotated[tuple[str, ...], _axis(values.one_of("backend", ["auto", *BACKENDS]))] = (
        "auto",
    )

    test_data: Annotated[Any, BeforeValidator(values.data)] = None
    test_size: Annotated[float | int | None, BeforeValidator(_test_size)] = None
    label: str | None = None
    drop: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    header: bool | None = None

    def given(self) -> dict[str, Any]:
        """The fields that were set, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def source(self, data: Any) -> Source:
        return Source(data, self.test_data, self.test_size, self.label, self.drop, self.header)


class Study(Grid):
    """What to measure.

    Every axis takes one value or a list. ``data`` is a name, a file, a DataFrame or ``(X, y)``.
    ``grid`` is a list of tables of axes whose cells are joined; a table inherits what it does
    not set. ``timeout`` is the limit for one fit in seconds, and ``tol`` the solvers' tolerance.
    A bad value raises `gpubench.errors.InputError`.

    Examples
    --------
    >>> Study(data="wine", kernel=["linear", "rbf"], scale=[1, 50]).scale
    (1.0, 50.0)
    """

    name: str = ""
    description: str = ""
    timeout: Annotated[float, BeforeValidator(_timeout)] = 30.0
    tol: Annotated[float, BeforeValidator(values.positive("tol"))] = 1e-3
    grid: tuple[Grid, ...] = ()

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**{key: value for key, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InputError("\n".join(map(_explain, error.errors()))) from None

    @classmethod
    def load(cls, name: str | os.PathLike[str], /, **overrides: Any) -> Self:
        """Read a preset or a TOML file. `overrides` win over it, as flags do."""
        return cls(**study_fields(os.fspath(name), overrides))

    def grids(self) -> list[Grid]:
        """The tables, each with what it inherits from the study."""
        shared = {key: value for key, value in self.given().items() if key in Grid.model_fields}
        tables = [table.given() for table in self.grid] or [{}]
        return [Grid.model_construct(**shared | table) for table in tables]

    def sources(self) -> list[Source]:
        return [grid.source(data) for grid in self.grids() for data in grid.data]

    def stored(self) -> dict[str, Any]:
        """The fields that were set, as JSON values from which `Study(**...)` builds it again."""
        return _plain(self)


def _plain(grid: Grid) -> dict[str, Any]:
    fields = grid.given()
    if "data" in fields:
        fields["data"] = [_location(data) for data in grid.data]
    if "test_data" in fields:
        fields["test_data"] = _location(grid.test_data)
    if "C" in fields:
        fields["C"] = [c if math.isfinite(c) else "inf" for c in grid.C]
    if "grid" in fields:
        fields["grid"] = [_plain(table) for table in fields["grid"]]
    return fields


def _location(data: Any) -> str:
    if not isinstance(data, str):
        return "<arrays>"
    path = os.path.expanduser(data)  # noqa: PTH111 (never raises)
    return str(Path(path).absolute()) if Path(path).is_file() else data


def _explain(error: Any) -> str:
    key = next(part for part in reversed(error["loc"]) if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        if key in Study.model_fields:
            return f"{key!r} holds for the whole study. Move it above the first [[grid]] table."
        return values.unknown("key", key, list(Study.model_fields))
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return str(cause)
    if key == "grid":
        return "grid must be a list of tables. In TOML, start each with [[grid]]."
    return f"{key}: {cause or error['msg']}."
