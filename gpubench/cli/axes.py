"""The argument and options that make up a study, for every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

Command = Callable[..., None]
LIST = "LIST"  # values separated by commas


class Option(NamedTuple):
    """`StudyCommand` replaces a word in braces in `help` by the names that it stands for."""

    placeholder: str
    help: str
    default: str = ""


OPTIONS = {
    "data": Option(
        LIST,
        "A generator ({generators}; classification:200 has 200 features), a bundled dataset "
        "({bundled}), openml:NAME or a file.",
        "blobs",
    ),
    "size": Option(LIST, "Training rows: 500, 20k, 1M, or all.", "500,2k,8k; all for stored data"),
    "normalization": Option(LIST, "{normalizations}:BOUND.", "none,minmax,standard"),
    "scale": Option(LIST, "Factor applied after the normalization.", "1"),
    "distortion": Option(LIST, "Applied before the normalization: {distortions}.", "none"),
    "kernel": Option(LIST, "{kernels}.", "all of them"),
    "C": Option(LIST, "Price of slack; inf for a hard margin.", "1"),
    "gamma": Option(
        LIST, "A number, auto (1/features), scale, or such as 1/scale^2.", "auto,scale"
    ),
    "degree": Option(LIST, "Of the poly kernel.", "3"),
    "coef0": Option(LIST, "Of the poly and sigmoid kernels.", "0"),
    "loss": Option(LIST, "{losses}.", "hinge"),
    "dtype": Option(LIST, "{dtypes}.", "float64"),
    "seed": Option(LIST, "One data draw and split each.", "0"),
    "task": Option(LIST, "{tasks}.", "svm"),
    "backend": Option(LIST, "auto, {backends}.", "auto"),
    "drop": Option(LIST, "Columns to leave out, by name or by position from 1."),
    "label": Option("COLUMN", "The class column, by name or by position from 1.", "the last"),
    "test_data": Option("FILE", "Test rows from a file of their own."),
    "test_size": Option("SIZE", "Fraction or number of rows held out.", "0.25; 2000 generated"),
    "tol": Option("NUMBER", "The solvers' tolerance.", "0.001"),
    "timeout": Option("SECONDS", "Time limit for one fit.", "30"),
}


class StudyCommand(TyperCommand):
    """Looks up names and presets only when its help is shown, since their modules load NumPy."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from gpubench.backends.registry import BACKENDS
        from gpubench.data.distortions import DISTORTIONS
        from gpubench.data.generators import GENERATORS
        from gpubench.data.normalizations import NORMALIZATIONS
        from gpubench.data.source import BUNDLED
        from gpubench.engine.kernels.formulas import KERNELS, LOSSES
        from gpubench.study.files import preset_table
        from gpubench.study.values import DTYPES, TASKS

        known = {
            "generators": GENERATORS,
            "bundled": BUNDLED,
            "normalizations": NORMALIZATIONS,
            "distortions": DISTORTIONS,
            "kernels": KERNELS,
            "losses": LOSSES,
            "dtypes": DTYPES,
            "tasks": TASKS,
            "backends": BACKENDS,
        }
        texts = {word: ", ".join(names) for word, names in known.items()}
        for option in self.params:
            if text := getattr(option, "help", None):
                option.help = text.format(**texts)  # type: ignore[attr-defined]
        self.epilog = self.epilog and self.epilog.format(presets=preset_table())
        super().format_help(ctx, formatter)


def takes_study(**reworded: Option | None) -> Callable[[Command], Command]:
    """Replace a command's first parameter, a `Study`, by what describes one on the command line.

    `reworded` has the options whose help differs for this command. None leaves one out of it.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def parse(study_file: str | None, **options: Any) -> None:
            from gpubench.study.model import Study

            flags = {name: options.pop(name.lower()) for name in [*OPTIONS, "header"]}
            # A repeated flag adds to its list.
            given = {
                name: ",".join(value) if isinstance(value, list) else value
                for name, value in flags.items()
                if value not in (None, [])
            }
            study = Study(**given) if study_file is None else Study.load(study_file, **given)
            command(study, **options)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [*_parameters(reworded), *(p.replace(kind=p.KEYWORD_ONLY) for p in own)]
        parse.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parse.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return parse

    return decorate


def _parameters(reworded: dict[str, Option | None]) -> list[inspect.Parameter]:
    study = typer.Argument(metavar="STUDY", help="A TOML file or a preset. Flags override it.")
    header = typer.Option("--header/--no-header", help="Whether a table's first row names columns.")
    annotations: dict[str, Any] = {"study_file": Annotated[str | None, study]}
    for name, usual in OPTIONS.items():
        shown = reworded.get(name, usual)
        placeholder, text, default = shown or usual
        option = typer.Option(
            f"--{name.replace('_', '-')}",
            metavar=placeholder,
            help=f"{text} [default: {default}]" if default else text,
            hidden=shown is None,
        )
        kind: Any = list[str] if placeholder == LIST else str
        annotations[name.lower()] = Annotated[kind | None, option]
    annotations["header"] = Annotated[bool | None, header]
    return [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
