"""The argument and options that make up a study, for every command that takes one."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from gpubench.backends.registry import BACKENDS
from gpubench.data.distortions import DISTORTIONS
from gpubench.data.generators import GENERATORS
from gpubench.data.normalizations import NORMALIZATIONS
from gpubench.data.source import BUNDLED
from gpubench.engine.kernels import KERNELS, LOSSES
from gpubench.study.files import study_fields
from gpubench.study.values import DTYPES, TASKS


def _choices(names: Iterable[str], default: str) -> str:
    return f"{', '.join(names)}. [default: {default}]"


# The help of each option that takes a comma-separated list.
LISTS = {
    "data": f"A generator ({', '.join(GENERATORS)}; classification:200 has 200 features), a "
    f"bundled dataset ({', '.join(BUNDLED)}), openml:NAME or a file. [default: blobs]",
    "size": "Training rows: 500, 20k, 1M, or all. [default: 500,2k,8k; all for stored data]",
    "normalization": _choices(NORMALIZATIONS, "none,minmax,standard"),
    "scale": "Factor applied after the normalization. [default: 1]",
    "distortion": "Applied before the normalization: " + _choices(DISTORTIONS, "none"),
    "kernel": _choices(KERNELS, "all of them"),
    "C": "Price of slack; inf for a hard margin. [default: 1]",
    "gamma": "A number, auto (1/features), scale, or such as 1/scale^2. [default: auto,scale]",
    "degree": "Of the poly kernel. [default: 3]",
    "coef0": "Of the poly and sigmoid kernels. [default: 0]",
    "loss": _choices(LOSSES, "hinge"),
    "dtype": _choices(DTYPES, "float64"),
    "seed": "One data draw and split each. [default: 0]",
    "task": _choices(TASKS, "svm"),
    "backend": _choices(["auto", *BACKENDS], "auto"),
    "drop": "Columns to leave out, by name or by position from 1.",
}
# The placeholder and help of each option that takes one value.
SINGLES = {
    "label": ("COLUMN", "The class column, by name or by position from 1. [default: the last]"),
    "test_data": ("FILE", "Test rows from a file of their own."),
    "test_size": ("SIZE", "Fraction or number of rows held out. [default: 0.25; 2000 generated]"),
    "tol": ("NUMBER", "The solvers' tolerance. [default: 0.001]"),
    "timeout": ("SECONDS", "Time limit for one fit. [default: 30]"),
}


def takes_study(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter, a `Study`, by what describes one on the command line."""

    @functools.wraps(command)
    def parse(study_file: str | None, **options: Any) -> None:
        from gpubench.study.model import Study

        flags = {name: options.pop(name.lower()) for name in [*LISTS, *SINGLES, "header"]}
        # A repeated flag adds to its list.
        joined = {name: ",".join(flags[name]) if flags[name] else None for name in LISTS}
        given = {name: value for name, value in (flags | joined).items() if value is not None}
        command(Study(**study_fields(study_file, given)), **options)

    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [*_parameters(), *(p.replace(kind=p.KEYWORD_ONLY) for p in own)]
    parse.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    parse.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return parse


def _parameters() -> list[inspect.Parameter]:
    study = typer.Argument(metavar="[STUDY]", help="A TOML file or a preset. Flags override it.")
    header = typer.Option("--header/--no-header", help="Whether a table's first row names columns.")
    annotations: dict[str, Any] = {"study_file": Annotated[str | None, study]}
    for name, text in LISTS.items():
        annotations[name.lower()] = Annotated[list[str] | None, _option(name, "LIST", text)]
    for name, (placeholder, text) in SINGLES.items():
        annotations[name] = Annotated[str | None, _option(name, placeholder, text)]
    annotations["header"] = Annotated[bool | None, header]
    return [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]


def _option(name: str, placeholder: str, text: str) -> Any:
    return typer.Option(f"--{name.replace('_', '-')}", metavar=placeholder, help=text)
