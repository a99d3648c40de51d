"""A setting as the source of a scikit-learn pipeline."""

from typing import Any

from gpubench.data.normalizations import scaler_source
from gpubench.engine.kernels.formulas import KERNELS
from gpubench.study.cells import Cell

DEFAULT_TOL = 1e-3


def svc_arguments(cell: Cell, tol: float) -> dict[str, Any]:
    """Return the arguments of `SVC`, without those that the kernel ignores or that are defaults."""
    arguments = {
        name: getattr(cell, name) for name in ("kernel", "C", *KERNELS[cell.kernel].parameters)
    }
    if cell.gamma not in (None, "auto", "scale"):  # a number, or one over the squared scale
        arguments["gamma"] = cell.make_kernel(None).gamma
    if tol != DEFAULT_TOL:
        arguments["tol"] = tol
    if cell.loss != "hinge":
        arguments["loss"] = cell.loss
    return arguments


def pipeline_source(cell: Cell, tol: float) -> str:
    imports, steps = {"from sklearn.pipeline import make_pipeline"}, []
    if cell.normalization != "none":
        lines, scaler = scaler_source(cell.normalization)
        imports.update(lines)
        steps.append(scaler)
    if cell.scale != 1:
        imports.add("from sklearn.preprocessing import FunctionTransformer")
        steps.append(f"FunctionTransformer(lambda X: X * {cell.scale!r})")
    # scikit-learn's SVC has no other loss.
    imports.add(f"from {'sklearn.svm' if cell.loss == 'hinge' else 'gpubench'} import SVC")
    arguments = ", ".join(f"{name}={value!r}" for name, value in svc_arguments(cell, tol).items())
    body = "".join(f"    {step},\n" for step in [*steps, f"SVC({arguments})"])
    return "\n".join(sorted(imports)) + f"\n\nmodel = make_pipeline(\n{body})\n"
