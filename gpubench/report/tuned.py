"""What `gpubench tune` prints and writes."""

from pathlib import Path

from rich.console import Console

from gpubench.errors import InputError
from gpubench.report.page import write_tuning_map
from gpubench.report.wording import count, describe
from gpubench.results.settings import varying
from gpubench.store.writer import new_directory, writing
from gpubench.tuning.search import Tuning
from gpubench.tuning.space import SEARCHED

SCORES, PIPELINE, MAP = "scores.csv", "pipeline.py", "tuning.html"
RUNNERS_UP = 4


def print_tuning(result: Tuning, console: Console) -> None:
    scores = result.scores
    named = {"normalization", "kernel", "C", "gamma", *varying(scores, SEARCHED)}
    best, *others = scores.head(1 + RUNNERS_UP).to_dict("records")
    lines = [
        f"Best: {describe(best, named)}",
        f"  {best['accuracy']:.2%} over the folds (standard deviation {best['accuracy_std']:.2%})",
        f"  {result.test_accuracy:.2%} on {count(len(result.split.y_test), 'untouched test row')}",
        *(["", "Next best:"] if others else []),
        *(f"  {row['accuracy']:.2%}  {describe(row, named)}" for row in others),
        "",
    ]
    if failed := int((~scores["converged"]).sum()):
        lines.append(f"{count(failed, 'setting')} did not converge in every fold, and rank last.")
    for axis in ("C", "gamma"):
        tried = {v for v in scores[axis].dropna() if not isinstance(v, str)}
        if len(tried) > 2 and best[axis] in (min(tried), max(tried)):
            lines.append(f"The best {axis} is at the edge of the grid: try values beyond it.")
    lines += ["To reproduce it on numeric features with nothing missing:", "", result.pipeline]
    console.print("\n".join(lines), markup=False, highlight=False, soft_wrap=True)


def require_room(directory: Path | None) -> None:
    if directory and directory.is_file():
        raise InputError(f"{directory} is a file. Give a folder as --out.")
    for name in (SCORES, PIPELINE, MAP):
        if directory and (directory / name).exists():
            raise InputError(f"{directory / name} exists and would be lost. Give another --out.")


def write_tuning(result: Tuning, directory: Path | None) -> Path:
    """Write the scores, the pipeline and the map, and return the map's path."""
    with writing(directory or Path.cwd()):
        directory = directory or new_directory()
        directory.mkdir(parents=True, exist_ok=True)
        result.scores.to_csv(directory / SCORES, index=False)
        (directory / PIPELINE).write_text(result.pipeline, encoding="utf-8")
        return write_tuning_map(result.scores, directory / MAP)
