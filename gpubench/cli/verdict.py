"""The options, the output and the exit codes that `compare` and `gate` share."""

import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from gpubench.errors import InputError

if TYPE_CHECKING:
    from gpubench.results.outcome import Outcome

Threshold = Annotated[
    float, typer.Option(metavar="RATIO", help="Time and memory may rise this much: 1.1 for 10%.")
]
AccuracyDrop = Annotated[
    float, typer.Option(metavar="POINTS", help="A score may fall this far: 1 for 95% to 94%.")
]
AllowMissing = Annotated[
    bool, typer.Option("--allow-missing", help="Judge by the cells that both sides have.")
]
Everything = Annotated[
    bool, typer.Option("--all", help="List every figure of every cell, changed or not.")
]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
JsonFile = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Also write the outcome as JSON.")
]
JunitFile = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Also write it as JUnit XML.")
]
METRIC_HELP = "Judge only this score, in the tasks that have it."


def conclude(
    judge: Callable[[], "Outcome"],
    allow_missing: bool,
    everything: bool,
    markdown: bool,
    json_file: Path | None,
    junit_file: Path | None,
) -> NoReturn:
    """Give the outcome of `judge`. No error, whoever's fault it is, reads as a regression."""

    def write(outcome: "Outcome | str") -> None:
        from gpubench.report.verdict_files import as_json, as_junit

        for path, in_format in ((json_file, as_json), (junit_file, as_junit)):
            if path:
                _write(path, in_format(outcome))

    try:
        if json_file or junit_file:
            write("It did not reach its end.")  # or an earlier verdict would outlast a kill
        outcome = replace(judge(), allow_missing=allow_missing)
        _show(outcome, everything, markdown)
        write(outcome)
    except InputError as error:
        write(str(error))
        raise
    except Exception as error:
        traceback.print_exc()
        write(message := f"could not judge, after this error: {error!r}")
        raise InputError(message) from None
    raise typer.Exit(int(outcome.exit_code))


def _show(outcome: "Outcome", everything: bool, markdown: bool) -> None:
    from rich.console import Console

    from gpubench.report.changes import as_markdown, describe_changes, print_changes

    sections = describe_changes(outcome, everything)
    if markdown:
        typer.echo(as_markdown(sections))
    else:
        print_changes(sections, Console())


def _write(path: Path, text: str) -> None:
    from gpubench.store.reader import HEADER, RECORDS

    if path.name in (HEADER, RECORDS) and path.with_name(RECORDS).exists():
        raise InputError(f"{path} is part of a run. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "backslashreplace")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
