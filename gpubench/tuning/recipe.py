"""A setting as the steps of a scikit-learn pipeline, which can be built or written as source."""

from importlib import import_module
from typing import Any, NamedTuple

from gpubench.data.dataset import Dataset
from gpubench.data.origin import Target
from gpubench.engine.kernels.formulas import KERNELS
from gpubench.study.cells import Cell
from gpubench.tuning.division import has_fractional_labels, takes_raw_rows

ESTIMATORS = {"svm": "SVC", "svr": "SVR", "one-class": "OneClassSVM"}
DEFAULTS = {"tol": 1e-3, "loss": "hinge"}  # which the source leaves unsaid


class Step(NamedTuple):
    """A class and its arguments, of which some may be steps. `remark` is for the source."""

    module: str
    name: str
    arguments: dict[str, Any]
    remark: str = ""

    def build(self) -> Any:
        built = {k: v.build() if isinstance(v, Step) else v for k, v in self.arguments.items()}
        return getattr(import_module(self.module), self.name)(**built)

    def imports(self) -> set[tuple[str, str]]:
        inner = (v.imports() for v in self.arguments.values() if isinstance(v, Step))
        return {(self.module, self.name)}.union(*inner)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.arguments.items())})"


def estimator_step(cell: Cell, device: str | None = None) -> Step:
    """The engine's estimator, less the arguments that the kernel ignores or that are defaults."""
    arguments = {"kernel": cell.kernel, **cell.parameters}
    arguments |= {name: getattr(cell, name) for name in KERNELS[cell.kernel].parameters}
    if cell.gamma not in (None, "auto", "scale"):  # a number, or one over the squared scale
        arguments["gamma"] = cell.make_kernel(None).gamma
    arguments |= {"tol": cell.tol, "device": device}
    given = {name: value for name, value in arguments.items() if value != DEFAULTS.get(name)}
    return Step("gpubench", ESTIMATORS[cell.task], given)


def pipeline_steps(dataset: Dataset, cell: Cell, device: str | None = None) -> list[Step]:
    """From the user's rows to their labels, by the very code that scored the setting."""
    steps = _table_steps(dataset) if takes_raw_rows(dataset, cell) else []
    if cell.normalization != "none":
        steps.append(Step("gpubench.data.scalers", "Scaler", {"normalization": cell.normalization}))
    if (cell.scale, cell.dtype) != (1, "float64"):
        arguments = {"factor": cell.scale, "dtype": cell.dtype}
        steps.append(Step("gpubench.data.scalers", "Multiplier", arguments))
    last = estimator_step(cell, device)
    if dataset.target is Target.VALUES:
        scaler = Step("sklearn.preprocessing", "StandardScaler", {})
        last = Step(
            "sklearn.compose",
            "TransformedTargetRegressor",
            {"regressor": last, "transformer": scaler},
            "C and epsilon are for a standardized target.",
        )
    elif dataset.target is Target.OUTLIERS:
        remark = "Fit it to normal rows. The lower its decision_function, the more of an outlier."
        last = last._replace(remark=remark)
    elif has_fractional_labels(dataset):
        last = last._replace(module="gpubench.tuning.fractional", name="FractionalSVC")
    return [*steps, last]


def _table_steps(dataset: Dataset) -> list[Step]:
    from gpubench.data.encoding import Encoder
    from gpubench.data.raw import RawColumns

    assert dataset.examples is not None
    remarks = "Picks the features, and reads their values.", "Fills gaps, and one-hot encodes text."
    steps = []
    both: tuple[Any, Any] = RawColumns.of(dataset.examples), Encoder.of(dataset.examples)
    for made, remark in zip(both, remarks, strict=True):
        values = made.get_params()
        arguments = {k: v for k, v in values.items() if v or (k, v) == ("label", 0)}
        steps.append(Step(made.__module__, type(made).__name__, arguments, remark))
    return steps
