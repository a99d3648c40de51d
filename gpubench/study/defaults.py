"""What a study leaves open, and only its data can settle."""

from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.study.model import Study
from gpubench.study.tasks import Task


def check_metric(study: Study, read: list[tuple[Task, Dataset]]) -> None:
    """Refuse a metric that applies to none of the tasks and datasets."""
    faults = []
    for task, dataset in read if study.metric else []:
        try:
            task.metric_for(dataset, study.metric)
        except InputError as fault:
            faults.append(fault)
    if len(faults) == len(read):
        raise faults[0]
