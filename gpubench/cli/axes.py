"""The argument and options that make up a study, for every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from gpubench.study.files import preset_table
from gpubench.study.model import Study
from gpubench.study.options import LIST
from gpubench.study.options import Option as StudyOption

Command = Callable[..., None]
# For the commands that read results.
MetricOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The score to judge by, such as balanced-accuracy, f1, roc-auc or rmse. "
        "[default: that of the run]",
    ),
]


class Option(NamedTuple):
    """A flag's help. `StudyCommand` replaces its name in braces by the names that it takes."""

    placeholder: str
    help: str
    default: str = ""


def _flag(option: StudyOption[Any, Any]) -> Option:
    text = f"{option.help} {{{option.name}}}." if option.choices else option.help
    default = "" if option.default in (None, ()) else str(option.default)
    return Option(option.placeholder, text, option.default_help or default)


OPTIONS = {name: _flag(option) for name, option in Study.options.items() if option.help}
# The options that take no value, with their flags and help.
SWITCHES = {
    "header": ("--header/--no-header", "Whether a table's first row names columns."),
    "drop_duplicates": ("--drop-duplicates/--keep-duplicates", "Use repeated rows once."),
}


class StudyCommand(TyperCommand):
    """Looks up names and presets only when its help is shown, since their modules load NumPy."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from gpubench.study.tasks import task_table

        names = {
            name: ", ".join(option.choices())
            for name, option in Study.options.items()
            if option.choices
        }
        for option in self.params:
            if text := getattr(option, "help", None):
                option.help = text.format(**names)  # type: ignore[attr-defined]
        # \b keeps the lines of a paragraph apart.
        own = (self.epilog or "").format(presets=preset_table())
        self.epilog = f"\b\nTasks:\n{task_table()}\n\n{own}"
        super().format_help(ctx, formatter)


def takes_study(**reworded: Option | None) -> Callable[[Command], Command]:
    """Replace a command's first parameter, a `Study`, by what describes one on the command line.

    `reworded` has the options whose help differs for this command. None leaves one out of it.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def parse(study_file: str | None, **options: Any) -> None:
            flags = {name: options.pop(name.lower()) for name in [*OPTIONS, *SWITCHES]}
            # A repeated flag adds to its list.
            given: dict[str, Any] = {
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
    for name, (flags, text) in SWITCHES.items():
        annotations[name] = Annotated[bool | None, typer.Option(flags, help=text)]
    return [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
