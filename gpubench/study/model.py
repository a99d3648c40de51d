"""The Study: which values each axis takes, and the options that hold for the whole run."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from gpubench.data.origin import Source, Target
from gpubench.errors import InputError
from gpubench.study import choices, values
from gpubench.study.axes import Axes
from gpubench.study.files import study_fields
from gpubench.study.options import Option

LONGEST_TIMEOUT_S = 1e7  # four months, and well inside what the system's timer takes


class Grid(Axes):
    """One table of axes, how to read its data, and its time limit."""

    drop: Option[tuple[str, ...], str | int | Iterable[str | int]] = Option(
        lambda given: tuple(map(values.text("drop"), values.as_list(given))),
        "Columns to leave out, by name or by position from 1.",
        default=(),
    )
    keep: Option[tuple[str, ...], str | int | Iterable[str | int]] = Option(
        lambda given: tuple(map(values.text("keep"), values.as_list(given))),
        "Columns to use although they look like an ID or free text.",
        default=(),
    )
    groups: Option[str | None, str | int] = Option(
        values.text("groups"),
        "Rows with the same value here stay on one side of every split.",
        placeholder="COLUMN",
    )
    drop_duplicates: Option[bool, bool] = Option(values.truth("drop_duplicates"), default=False)
    label: Option[str | None, str | int] = Option(
        values.text("label"),
        "The column to predict, by name or by position from 1.",
        default_help="class, label, target or y; else the last",
        placeholder="COLUMN",
    )
    normal: Option[str | None, str | float] = Option(
        values.text("normal"),
        "The class that outlier detection trains on.",
        default_help="the most frequent",
        placeholder="LABEL",
    )
    test_data: Option[values.Data | None, values.Data] = Option(
        values.data, "Test rows from a file of their own.", placeholder="FILE"
    )
    test_size: Option[float | None, float | str] = Option(
        values.test_size,
        "Fraction or number of rows held out.",
        default_help="0.25; 2000 generated",
        placeholder="SIZE",
    )
    header: Option[bool | None, bool] = Option(values.truth("header"))
    decimal: Option[str | None, str] = Option(
        values.one_of("decimal", lambda: (".", ",")),
        "The decimal mark, . or , where numbers have thousands separators.",
        placeholder="MARK",
    )
    timeout: Option[float, float] = Option(
        values.number(
            "timeout",
            f"seconds, above 0 and at most {LONGEST_TIMEOUT_S:,.0f}",
            lambda seconds: 0 < seconds <= LONGEST_TIMEOUT_S,
        ),
        "Time limit for one fit.",
        default=30,
        placeholder="SECONDS",
    )

    def source(self, data: values.Data, target: Target = Target.CLASSES) -> Source:
        """How to read one of this table's datasets for a target."""
        return Source(
            data,
            test_data=self.test_data,
            test_size=self.test_size,
            label=self.label,
            drop=self.drop,
            keep=self.keep,
            groups=self.groups,
            drop_duplicates=self.drop_duplicates,
            header=self.header,
            decimal=self.decimal,
            target=target,
            normal=self.normal if target is Target.OUTLIERS else None,
        )


def _tables(given: Any) -> tuple[Grid, ...]:
    if not isinstance(given, list | tuple) or not all(isinstance(t, Mapping | Grid) for t in given):
        raise InputError("grid must be a list of tables. In TOML, start each with [[grid]].")
    tables = [table.given() if isinstance(table, Grid) else table for table in given]
    for key in (key for table in tables for key in table):
        if key in Study.options and key not in Grid.options:
            raise InputError(
                f"{key!r} holds for the whole study. Move it above the first [[grid]] table."
            )
    return tuple(Grid(**table) for table in tables)


class Study(Grid):
    """What to measure: every combination of the values of the axes.

    The parameters from `data` to `backend` are the axes. Each takes one value, a list, or text
    with commas, and is a tuple afterwards. `gpubench run --help` lists the names that they take.

    Parameters
    ----------
    data : str, path, DataFrame or (X, y), default: a generator that suits the task
        A generator, a bundled dataset, ``"openml:NAME"``, a file, or the rows themselves.
    size : int or str, default: 500, 2,000 and 8,000, or all of stored data
        Training rows, such as ``500``, ``"20k"`` or ``"all"``.
    normalization : str, default: "none", "minmax" and "standard"
        Learnt from the training rows.
    scale : float, default: 1
        A factor applied after the normalization.
    distortion : str, default: "none"
        A change made before the normalization, such as ``"units:2:1000"``.
    kernel : str, default: all of them
        ``"linear"``, ``"poly"``, ``"rbf"`` or ``"sigmoid"``.
    C : float, default: 1
        The penalty on errors in classification and regression. A classifier's may be infinite.
    gamma : float or str, default: "auto" and "scale"
        A number, one of those words, or such as ``"1/scale^2"``.
    degree : int, default: 3
        Of the poly kernel.
    coef0 : float, default: 0
        Of the poly and sigmoid kernels.
    loss : str, default: "hinge"
        Of a classifier: that or ``"squared-hinge"``.
    class_weight : str, default: "none"
        Of a classifier: that or ``"balanced"``, which gives every class the same total C. With
        neither `kernel` nor `normalization`, data of which one class has 80% gets both.
    epsilon : float, default: 0.1
        Errors that regression ignores, in standard deviations of the target.
    nu : float, default: 0.1
        The share of the training rows that outlier detection may leave outside.
    dtype : str, default: "float64"
        Of the rows that a backend is given: that or ``"float32"``.
    tol : float, default: 0.001
        The tolerance that a solver is given.
    threads : int, default: all cores, or as ``OMP_NUM_THREADS`` and its like say
        The CPU threads that a backend may use.
    seed : int, default: 0
        Each gives another draw and split. With neither `kernel` nor `normalization`, stored data
        with few test rows gets five or ten.
    task : str, default: "svm"
        ``"svm"`` classifies, ``"svr"`` regresses, ``"one-class"`` detects outliers, and
        ``"kernel-matrix"`` only times the kernel matrix.
    backend : str, default: "auto"
        Whose solver to measure. ``"auto"`` stands for the usual ones that can run here. Your own
        is ``"FILE.py:NAME"``, ``"MODULE:NAME"`` or the name of an entry point.
    drop : list of str or int, optional
        Columns to leave out, by name or by position from 1.
    keep : list of str or int, optional
        Columns to use although they look like an ID or free text.
    groups : str or int, optional
        A column, such as a patient's number, whose rows stay on one side of every split.
    drop_duplicates : bool, default: False
        Use only the first of the rows that have the same features and label.
    label : str or int, default: a column named class, label, target or y, or else the last
        The column to predict.
    normal : str or number, default: the most frequent class
        The class that outlier detection trains on.
    test_data : str, path, DataFrame or (X, y), optional
        Test rows of your own.
    test_size : float or int, default: 0.25, or 2,000 generated rows
        The share or the number of rows to hold out.
    header : bool, optional
        Whether a table's first row names its columns. Needed only if the file does not show it.
    decimal : {".", ","}, optional
        The decimal mark in text. Needed only if numbers have thousands separators.
    timeout : float, default: 30
        The time limit for one fit, in seconds.
    metric : str, default: by task, and ``"balanced-accuracy"`` if a class has 80% of the rows
        What the advice, the figures and `tune` go by: ``"accuracy"``, ``"balanced-accuracy"``,
        ``"f1"``, ``"roc-auc"``, ``"r2"``, ``"rmse"`` or ``"mae"``. All that apply are recorded.
    name, description : str, optional
        The title of the report, and the line below it.
    grid : list of dict, optional
        Tables of any of the above up to `timeout`, whose cells are joined. A table inherits what it
        does not set.

    Raises
    ------
    gpubench.errors.InputError
        If a name is unknown or a value is bad.

    Examples
    --------
    >>> Study(data="wine", kernel=["linear", "rbf"], scale=[1, 50]).scale
    (1.0, 50.0)
    """

    metric: Option[str | None, str] = Option(
        values.metric,
        "The score to judge by:",
        choices=choices.metrics,
        default_help="a task's first; balanced-accuracy if a class has 80% of the rows",
        placeholder="NAME",
    )
    name: Option[str, str] = Option(values.text("name"), default="")
    description: Option[str, str] = Option(values.text("description"), default="")
    grid: Option[tuple[Grid, ...], Iterable[Mapping[str, Any] | Grid]] = Option(_tables, default=())

    @classmethod
    def load(cls, name: str | os.PathLike[str], /, **overrides: Any) -> Self:
        """Read a preset or a study file.

        Parameters
        ----------
        name : str or path
            A preset's name, or the path of a TOML file.
        **overrides
            Parameters of `Study` that win over the file, in every table, as flags do.

        Returns
        -------
        Study
        """
        return cls(**study_fields(os.fspath(name), overrides))

    def grids(self) -> list[Grid]:
        """The tables, each with what it inherits from the study."""
        shared = {key: value for key, value in self.given().items() if key in Grid.options}
        tables = [table.given() for table in self.grid] or [{}]
        return [Grid.of_values(shared | table) for table in tables]

    def stored(self) -> dict[str, Any]:
        """The options that were set, as JSON values from which `Study(**...)` builds it again."""
        return _plain(self)


def _plain(grid: Grid) -> dict[str, Any]:
    fields = {name: _in_json(value) for name, value in grid.given().items()}
    if "data" in fields:
        fields["data"] = [_location(data) for data in grid.data]
    if "test_data" in fields:
        fields["test_data"] = _location(grid.test_data)
    if "backend" in fields:
        parts = (backend.rpartition(":") for backend in grid.backend)
        fields["backend"] = [_location(place) + colon + name for place, colon, name in parts]
    return fields


def _in_json(value: Any) -> Any:
    if isinstance(value, Grid):
        return _plain(value)
    if isinstance(value, tuple):
        return [_in_json(item) for item in value]
    return "inf" if isinstance(value, float) and value == math.inf else value


def _location(data: Any) -> str:
    if not isinstance(data, str):
        return "<arrays>"
    path = os.path.expanduser(data)  # noqa: PTH111 (never raises)
    return str(Path(path).absolute()) if Path(path).is_file() else data
