"""From a study to asv's parameters, and from its runs to the records of each combination.

asv starts a process for every figure, and each imports this file. So gpubench is imported only
inside the functions, which only discovery and `setup_cache` call.
"""

import hashlib
import time
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gpubench.study.cells import Cell
    from gpubench.study.model import Study

# Each pass gives asv one sample. Samples from one process agree better than runs do, and would
# make noise look significant. With 6, asv would switch to a rank test that can never reject.
PASSES = 5
NO_NEW_PASS_AFTER_S = 600
# A benchmark's version names these axes wherever they are no parameters. It names any other only
# away from its default, so that a new axis in gpubench ends nobody's history.
ALWAYS_IN_VERSION = (
    *("data", "size", "normalization", "scale", "distortion", "kernel", "C", "gamma", "degree"),
    *("coef0", "loss", "dtype", "seed", "task", "backend"),
)

Record = dict[str, Any]


class View(NamedTuple):
    """The parameters of a group of benchmarks. `version` names the settings that they leave out.

    `metric` is the first score of the task's models, or "" if the group is not about models.
    `others` are those that the study goes by instead, on some of its data.
    """

    tasks: list[str]
    axes: dict[str, list[Any]]
    version: str
    metric: str = ""
    others: tuple[str, ...] = ()


def read_study(path: Path) -> "Study":
    from gpubench.study.files import study_fields
    from gpubench.study.model import Study

    return Study(**study_fields(str(path), {}))


def require_code_of(repository: Path) -> None:
    """asv installs nothing in an existing environment, yet files its figures under the commit.

    The installed gpubench can be of any age, so none of it is used to find out.
    """
    spec = find_spec("gpubench")
    installed = Path(spec.origin).parent if spec and spec.origin else repository / "gpubench"
    for own in (repository / "gpubench").rglob("*.py"):
        copy = installed / own.relative_to(repository / "gpubench")
        if not copy.exists() or copy.read_bytes() != own.read_bytes():
            raise RuntimeError(
                f"this Python imports gpubench from {installed}, which is not the code in "
                f"{repository}. Install that first, with `pip install -e .`"
            )


def views(study: "Study") -> dict[str, View]:
    """The same on every machine: backends that cannot run keep their place."""
    from gpubench.study.axes import AXES, axes_of
    from gpubench.study.options import Role
    from gpubench.study.plan import make_plan
    from gpubench.study.tasks import TASKS

    plan = make_plan(study, _named(["auto"]))
    cells = plan.cells
    shown, found = ["scale", "normalization", "kernel", "size", "backend"], {}
    for name, task in TASKS.items():
        own = [cell for cell in cells if cell.task == name]
        found[name] = _view(study, own, shown, list(AXES))
        if task.metrics:
            first, keys = task.metrics[0].name, {cell.dataset_key for cell in own}
            chosen = study.metric if study.metric in [m.name for m in task.metrics] else None
            used = {chosen or task.metric_for(plan.datasets[key], None).name for key in keys}
            found[name] = found[name]._replace(metric=first, others=tuple(sorted(used - {first})))
    # Other tasks normalize other rows of the same data, so they count only where they are alone.
    normalized = [cell for cell in cells if cell.dataset_key == cell.data]
    normalized = normalized or [cell for cell in cells if cell.task == cells[0].task]
    before_scaling = [axis for axis in axes_of(Role.DATA) if axis not in ("scale", "dtype")]
    found["normalization"] = _view(study, normalized, ["normalization", "size"], before_scaling)
    return {name: view for name, view in found.items() if view.tasks}


def _view(study: "Study", cells: list["Cell"], shown: list[str], axes: Sequence[str]) -> View:
    """The `shown` axes become parameters, and so does any other that has several values."""
    from gpubench.study.axes import AXES

    def values(axis: str) -> list[Any]:
        return [v for v in dict.fromkeys(getattr(cell, axis) for cell in cells) if v is not None]

    varying = [axis for axis in axes if len(values(axis)) > 1]
    parameters = {axis: values(axis) for axis in [*shown, *varying]}
    fixed = sorted(
        (axis, values(axis))
        for axis in axes
        if axis not in (*parameters, "tol")
        and (axis in ALWAYS_IN_VERSION or not {*values(axis)} <= {*AXES[axis].default_value()[:1]})
    )
    tol = None if "tol" in parameters else cells and cells[0].tol
    version = hashlib.sha256(repr([fixed, tol, study.timeout]).encode()).hexdigest()[:16]
    return View(values("task"), parameters, version)


def measure(study: "Study") -> list[list[Record]]:
    """The records of each pass over the cells that can run here."""
    import gpubench
    from gpubench.measure.record import ENCODED

    runnable = _runnable(study)
    passes: list[list[Record]] = []
    deadline = time.monotonic() + NO_NEW_PASS_AFTER_S
    while runnable and len(passes) < PASSES and time.monotonic() < deadline:
        with TemporaryDirectory() as directory:
            frame = gpubench.run(runnable, directory).drop(columns=list(ENCODED))
        passes.append(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    return passes


def by_parameters(view: View, passes: list[list[Record]]) -> dict[tuple[Any, ...], list[Record]]:
    """For each combination that has a cell, one record from each pass."""
    found: dict[tuple[Any, ...], dict[int, Record]] = {}
    for number, records in enumerate(passes):
        # Cells that share a normalization stand for each other, but only if they ran.
        for record in sorted(records, key=lambda record: record["status"] == "skipped"):
            for parameters in _places(view, record):
                found.setdefault(parameters, {}).setdefault(number, record)
    return {parameters: list(records.values()) for parameters, records in found.items()}


def _places(view: View, record: Record) -> list[tuple[Any, ...]]:
    """A kernel that ignores an axis stands under each of its values."""
    own = [every if record[axis] is None else [record[axis]] for axis, every in view.axes.items()]
    return list(product(*own)) if record["task"] in view.tasks else []


def _named(backends: Sequence[str]) -> list[str]:
    from gpubench.backends.registry import BACKENDS

    own = [n for n, b in BACKENDS.items() if n in backends or (b.in_auto and "auto" in backends)]
    return own + [name for name in backends if name not in ("auto", *BACKENDS)]


def _runnable(study: "Study") -> "Study | None":
    from gpubench.measure.machine import survey
    from gpubench.study.model import Study

    blocked = survey({}, with_gpu=True).blocked
    tables = [
        grid.given() | {"backend": usable}
        for grid in study.grids()
        if (usable := [name for name in _named(grid.backend) if name not in blocked])
    ]
    return Study(timeout=study.timeout, grid=tables) if tables else None
