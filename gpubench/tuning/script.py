"""The source of `pipeline.py`: the winner, and a program that gives its test score again."""

import textwrap
from itertools import groupby
from typing import Any

from gpubench.data.dataset import Dataset
from gpubench.data.origin import Source, Target
from gpubench.study.cells import Cell
from gpubench.study.metrics import Metric
from gpubench.study.model import Study
from gpubench.study.tasks import TASKS
from gpubench.tuning.division import Division, has_fractional_labels, own_labels
from gpubench.tuning.recipe import Step, pipeline_steps

WIDTH, INDENT = 100, "    "
# The function of `sklearn.metrics` for each metric.
SCORERS = {
    "accuracy": "accuracy_score",
    "balanced_accuracy": "balanced_accuracy_score",
    "f1": "f1_score",
    "roc_auc": "roc_auc_score",
    "r2": "r2_score",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
}
PROGRAM = """
if __name__ == "__main__":
{study}
    X_train, X_test, y_train, y_test = read_split(study{last})
    model.fit(X_train, y_train)
    score = {scorer}({arguments})
    print(f"{title} on {{len(y_test):,}} test rows: {shown}")
"""


def script(
    study: Study, division: Division, cell: Cell, metric: Metric, positive: int | None
) -> str:
    """`positive` is the class that F1 is about. Rows that came from memory get no program."""
    steps = pipeline_steps(division.dataset, cell)
    imports = {("sklearn.pipeline", "make_pipeline")}.union(*map(Step.imports, steps))
    body = "model = make_pipeline(\n" + "".join(_lines(step, ",\n") for step in steps) + ")\n"
    options = _reading_options(study, cell)
    if "<arrays>" not in (options["data"], options.get("test_data")):
        metric = metric if metric.name in SCORERS else TASKS[cell.task].metrics[0]
        imports |= {("gpubench", "Study"), ("gpubench", "read_split")}
        imports.add(("sklearn.metrics", SCORERS[metric.name]))
        body += PROGRAM.format(
            study=_lines(Step("", "study = Study", options), ""),
            last=f", last={division.last}" * bool(division.last),
            scorer=SCORERS[metric.name],
            arguments=_scorer_arguments(division.dataset, metric, positive),
            title=metric.flag,
            shown="{score:.4f} ({score:.2%})" if metric.in_percent else "{score:.4f}",
        )
    lines = (
        f"from {module} import {', '.join(name for _, name in names)}\n"
        for module, names in groupby(sorted(imports), lambda pair: pair[0])
    )
    return "".join(lines) + "\n" + body


def _reading_options(study: Study, cell: Cell) -> dict[str, Any]:
    """What decides the rows, with the full paths of files."""
    stored = Study(**study.grids()[0].given()).stored()
    options = {name: stored[name] for name in Source.__dataclass_fields__ if name in stored}
    options["data"] = options["data"][0] if "data" in options else cell.data
    usual = {"task": "svm", "size": "all", "distortion": "none", "seed": None}
    return options | {axis: v for axis in usual if (v := getattr(cell, axis)) != usual[axis]}


def _scorer_arguments(dataset: Dataset, metric: Metric, positive: int | None) -> str:
    truth, predicted, labels = "y_test", "model.predict(X_test)", own_labels(dataset)
    if has_fractional_labels(dataset):  # so they are scored by their indexes
        truth, predicted = (f"model.classes_.searchsorted({y})" for y in (truth, predicted))
        labels = None
    if metric.needs_decisions:
        sign = "-" * (dataset.target is Target.OUTLIERS)
        return f"{truth}, {sign}model.decision_function(X_test)"
    if metric.name != "f1":
        return f"{truth}, {predicted}"
    if positive is None:
        return f'{truth}, {predicted}, average="macro"'
    label = positive if labels is None else labels.tolist()[positive]
    return f"{truth}, {predicted}, pos_label={label!r}"


def _lines(step: Step, end: str) -> str:
    """The step on one line if it fits, or else with lines for each argument."""
    text = repr(step)
    if len(INDENT + text) >= WIDTH:
        arguments = (f"{name}={_folded(value)},\n" for name, value in step.arguments.items())
        text = f"{step.name}(\n{textwrap.indent(''.join(arguments), INDENT)})"
    remark = step.remark and f"# {step.remark}\n"
    return textwrap.indent(remark + text, INDENT) + end


def _folded(value: Any) -> str:
    """A long list or dict with as many items on each line as fit."""
    room = WIDTH - 3 * len(INDENT)
    if len(repr(value)) < room - len(INDENT) or type(value) not in (list, tuple, dict):
        return repr(value)
    if isinstance(value, dict):
        lines, ends = [f"{key!r}: {_folded(item)}," for key, item in value.items()], "{}"
    else:
        lines, ends = [""], "[]"
        for item in (f"{item!r}," for item in value):
            if lines[-1] and len(f"{lines[-1]} {item}") > room - len(INDENT):
                lines.append("")
            lines[-1] = f"{lines[-1]} {item}".lstrip()
    return f"{ends[0]}\n" + textwrap.indent("\n".join(lines), INDENT) + f"\n{ends[1]}"
