"""A setting as an estimator of the engine, and as the source of a scikit-learn pipeline."""

from typing import Any

from gpubench.backends.engine import ESTIMATORS
from gpubench.data.normalizations import scaler_source
from gpubench.data.origin import Target
from gpubench.engine.kernels.formulas import KERNELS
from gpubench.study.cells import Cell
from gpubench.study.tasks import TASKS

DEFAULTS = {"tol": 1e-3, "loss": "hinge"}  # which the source leaves unsaid
# What stands round the pipeline for each kind of target: its imports, and the assignment.
TEMPLATES = {
    Target.CLASSES: ([], "model = {pipeline}\n"),
    Target.VALUES: (
        [
            "from sklearn.compose import TransformedTargetRegressor",
            "from sklearn.preprocessing import StandardScaler",
        ],
        "regressor = {pipeline}\n"
        "# C and epsilon are for a standardized target.\n"
        "model = TransformedTargetRegressor(regressor, transformer=StandardScaler())\n",
    ),
    Target.OUTLIERS: (
        [],
        "# Fit it to normal rows. The lower its decision_function, the more of an outlier.\n"
        "model = {pipeline}\n",
    ),
}


def make_estimator(cell: Cell, tol: float, device: str) -> Any:
    return ESTIMATORS[cell.task](**_arguments(cell, tol), device=device)


def pipeline_source(cell: Cell, tol: float) -> str:
    target = TASKS[cell.task].target
    assert target is not None
    needed, template = TEMPLATES[target]
    imports, steps = {"from sklearn.pipeline import make_pipeline", *needed}, []
    if cell.normalization != "none":
        lines, scaler = scaler_source(cell.normalization)
        imports.update(lines)
        steps.append(scaler)
    if cell.scale != 1:
        imports.add("from sklearn.preprocessing import FunctionTransformer")
        steps.append(f"FunctionTransformer(lambda X: X * {cell.scale!r})")
    name, arguments = type(make_estimator(cell, tol, "cpu")).__name__, _arguments(cell, tol)
    # scikit-learn's estimators have no choice of loss.
    imports.add(f"from {'gpubench' if 'loss' in arguments else 'sklearn.svm'} import {name}")
    steps.append(f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})")
    pipeline = "make_pipeline(\n" + "".join(f"    {step},\n" for step in steps) + ")"
    return "\n".join(sorted(imports)) + "\n\n" + template.format(pipeline=pipeline)


def _arguments(cell: Cell, tol: float) -> dict[str, Any]:
    """Return the estimator's arguments, less those that the kernel ignores or that are defaults."""
    arguments = {"kernel": cell.kernel, **cell.parameters}
    arguments |= {name: getattr(cell, name) for name in KERNELS[cell.kernel].parameters}
    if cell.gamma not in (None, "auto", "scale"):  # a number, or one over the squared scale
        arguments["gamma"] = cell.make_kernel(None).gamma
    arguments["tol"] = tol
    return {name: value for name, value in arguments.items() if value != DEFAULTS.get(name)}
