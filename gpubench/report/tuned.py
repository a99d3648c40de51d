"""What `gpubench tune` prints and writes."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from gpubench.errors import InputError
from gpubench.report.figures.tuning import fine_score, titled
from gpubench.report.page import write_tuning_map
from gpubench.report.wording import count, describe, listed, score_text
from gpubench.results.settings import varying
from gpubench.store.writer import new_directory, writing
from gpubench.study.tasks import TASKS
from gpubench.tuning.search import Tuning
from gpubench.tuning.space import searched_axes, strength_axis

SCORES, PIPELINE, MAP = "scores.csv", "pipeline.py", "tuning.html"
RUNNERS_UP = 4


def print_tuning(result: Tuning, console: Console) -> None:
    task, scores = TASKS[result.task], result.scores
    metric = task.metrics[0]
    named = {"normalization", "kernel", strength_axis(task), "gamma"}
    named.update(varying(scores, searched_axes(task)))
    best, *others = scores.head(1 + RUNNERS_UP).to_dict("records")
    mean, tested = (titled(score, metric) for score in (best[metric.name], result.test_score))
    deviation = fine_score(best[f"{metric.name}_std"], metric)
    lines = [
        f"Best: {describe(best, named)}",
        f"  {mean} over the folds (standard deviation {deviation})",
        f"  {tested} on {count(len(result.split.y_test), 'untouched test row')}",
        *_other_scores(result),
        *(["", "Next best:"] if others else []),
        *(f"  {fine_score(row[metric.name], metric)}  {describe(row, named)}" for row in others),
        "",
        *_cautions(result),
        "To reproduce it on numeric features with nothing missing:",
        "",
        result.pipeline,
    ]
    console.print("\n".join(lines), markup=False, highlight=False, soft_wrap=True)


def _other_scores(result: Tuning) -> list[str]:
    metrics = TASKS[result.task].metrics[1:]
    texts = [f"{m.title} {score_text(result.test_scores[m.name], m)}" for m in metrics]
    return [f"  Also on those rows: {listed(texts)}"] if texts else []


def _cautions(result: Tuning) -> Iterator[str]:
    if failed := int((~result.scores["converged"]).sum()):
        yield f"{count(failed, 'setting')} did not converge in every fold, and rank last."
    for axis in (*TASKS[result.task].axes, "gamma"):
        tried = {value for value in result.scores[axis].dropna() if not isinstance(value, str)}
        if len(tried) > 2 and result.best.get(axis) in (min(tried), max(tried)):
            yield f"The best {axis} is at the edge of the grid: try values beyond it."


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
        return write_tuning_map(result.scores, directory / MAP, result.task)
