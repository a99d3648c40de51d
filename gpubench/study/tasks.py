"""The tasks, each defined once.

A task's target decides how its labels are read, how its rows are split, which metrics score it and
what their baseline is. Its primal and dual are in `gpubench.check`, under the task's name.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gpubench.data.dataset import Dataset
from gpubench.data.origin import Target
from gpubench.errors import InputError
from gpubench.study.metrics import METRICS, UNBALANCED, Metric, majority_share, metrics_of


@dataclass(frozen=True)
class Task:
    """What a cell does with its rows.

    Parameters
    ----------
    name : str
        Its value of ``--task``.
    title : str
        What it is called in a sentence.
    target : Target or None
        What its model predicts. None stands for the kernel matrix alone, with no model.
    axes : tuple of str
        The axes of `Role.TASK` that it has. A backend gets them as the problem's parameters.
    data : str
        What it runs on if no data is given.
    baseline, guessing : str
        A model that learnt nothing, as a noun and as what it does.
    """

    name: str
    title: str
    target: Target | None
    axes: tuple[str, ...] = ()
    data: str = "blobs"
    baseline: str = ""
    guessing: str = ""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """All that are recorded for it."""
        return metrics_of(self.target)

    def default_metric(self, majority: float) -> Metric:
        """What it is judged by, on data whose largest class has this share of the rows."""
        if self.target is Target.CLASSES and majority >= UNBALANCED:
            return METRICS["balanced_accuracy"]
        return self.metrics[0]

    def metric_for(self, dataset: Dataset, chosen: str | None) -> Metric:
        """The `chosen` metric, or else the default. Raise `InputError` if it does not apply."""
        if chosen is None:
            return self.default_metric(majority_share(dataset))
        metric, classes = METRICS[chosen], len(dataset.classes)
        if metric not in self.metrics:
            own = ", ".join(each.flag for each in self.metrics if each.choosable) or "none"
            raise InputError(f"--metric {metric.flag} is not for {self.title}, which has: {own}.")
        if metric.needs_decisions and self.target is Target.CLASSES and classes > 2:
            raise InputError(
                f"--metric {metric.flag} needs two classes, and {dataset.name} has {classes}. "
                "Use balanced-accuracy or f1."
            )
        return metric

    def parameters(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Its own axes among `values`, as estimators take them: no `class_weight` if none."""
        return {axis: values[axis] for axis in self.axes if values[axis] != "none"}

    def dataset_key(self, data: str) -> str:
        """What a dataset is filed under. One file can give each task other rows and labels."""
        return data if self.target in (Target.CLASSES, None) else f"{data} for {self.name}"


_DEFINITIONS = [
    Task(
        "svm",
        "classification",
        Target.CLASSES,
        axes=("C", "loss", "class_weight"),
        baseline="majority baseline",
        guessing="guessing the most common class",
    ),
    Task(
        "svr",
        "regression",
        Target.VALUES,
        axes=("C", "epsilon"),
        data="friedman",
        baseline="mean baseline",
        guessing="predicting the mean",
    ),
    Task(
        "one-class",
        "outlier detection",
        Target.OUTLIERS,
        axes=("nu",),
        baseline="baseline",
        guessing="calling every row normal",
    ),
    Task("kernel-matrix", "the kernel matrix alone", None),
]
TASKS = {task.name: task for task in _DEFINITIONS}


def task_table() -> str:
    """Two lines for each task: its axes and default data, then its metrics."""
    width = max(map(len, TASKS))
    lines = []
    for name, task in TASKS.items():
        flags = "".join(f", --{axis.replace('_', '-')}" for axis in task.axes)
        lines.append(f"  {name:{width}}  {task.title}{flags}; on {task.data} by default")
        if task.metrics:
            lines.append(f"  {'':{width}}  scores: {', '.join(m.name for m in task.metrics)}")
    return "\n".join(lines)
