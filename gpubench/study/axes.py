"""The axes, each defined once.

Its flag and help, its keyword in `Study`, its place in a cell, its column, its wording and its asv
parameter all follow from the definition. Their order here is that of the columns.
"""

import math
from typing import Any

from gpubench.study import choices, values
from gpubench.study.options import Axis, Role, Table

HIGHEST_DEGREE = 100  # beyond it, a product of 1,200 overflows float64
MOST_THREADS = 1024


class Axes(Table):
    """The values of each axis."""

    data: Axis[values.Data] = Axis(
        values.data,
        "A file, openml:NAME, or a generated or bundled set (classification:200 has 200 features):",
        choices=choices.datasets,
        default_help="by task, see below",
        split=values.as_datasets,
        role=Role.DATA,
    )
    size: Axis[int | str] = Axis(
        values.size,
        "Training rows: 500, 20k, 1M, or all.",
        default_help="500,2k,8k; all for stored data",
        role=Role.DATA,
        phrase="{} rows",
        curve=True,
    )
    normalization: Axis[str] = Axis(
        values.normalization,
        "Learnt from the training rows:",
        choices=choices.normalizations,
        default="none,minmax,standard",
        role=Role.DATA,
    )
    scale: Axis[float] = Axis(
        values.positive("scale"),
        "Factor applied after the normalization.",
        default=1,
        role=Role.DATA,
        phrase="\N{MULTIPLICATION SIGN}{}",
        curve=True,
    )
    distortion: Axis[str] = Axis(
        values.distortion,
        "Applied before the normalization:",
        choices=choices.distortions,
        default="none",
        role=Role.DATA,
        curve=True,
    )
    kernel: Axis[str] = Axis(
        values.one_of("kernel", choices.kernels),
        "The kernel function:",
        choices=choices.kernels,
        default=choices.kernels,
        default_help="all of them",
    )
    C: Axis[float] = Axis(
        values.number("C", "a number above 0, or inf for a hard margin", lambda C: C > 0),
        "Penalty on errors; inf for a hard margin.",
        default=1,
        role=Role.TASK,
        phrase="C {}",
        curve=True,
    )
    gamma: Axis[float | str] = Axis(
        values.gamma,
        "A number, auto (1/features), scale, or such as 1/scale^2.",
        default="auto,scale",
        role=Role.KERNEL,
        phrase="gamma {}",
        curve=True,
    )
    degree: Axis[int] = Axis(
        values.whole("degree", 1, HIGHEST_DEGREE),
        "Of the poly kernel.",
        default=3,
        role=Role.KERNEL,
        phrase="degree {}",
        curve=True,
    )
    coef0: Axis[float] = Axis(
        values.number("coef0", "a finite number", math.isfinite),
        "Of the poly and sigmoid kernels.",
        default=0,
        role=Role.KERNEL,
        phrase="coef0 {}",
    )
    loss: Axis[str] = Axis(
        values.one_of("loss", choices.losses),
        "Of a classifier:",
        choices=choices.losses,
        default="hinge",
        role=Role.TASK,
    )
    class_weight: Axis[str] = Axis(
        values.one_of("class weight", choices.class_weights),
        "Whether a classifier's C is raised for rare classes:",
        choices=choices.class_weights,
        default="none",
        default_help="none; both for a rare class, without --kernel and --normalization",
        role=Role.TASK,
        phrase="class weight {}",
    )
    epsilon: Axis[float] = Axis(
        values.number("epsilon", "a number of 0 or more", lambda epsilon: 0 <= epsilon < math.inf),
        "Errors that regression ignores, in standard deviations of the target.",
        default=0.1,
        role=Role.TASK,
        phrase="epsilon {}",
        curve=True,
    )
    nu: Axis[float] = Axis(
        values.number("nu", "a share above 0 and at most 1", lambda nu: 0 < nu <= 1),
        "The share of the training rows that outlier detection may leave outside.",
        default=0.1,
        role=Role.TASK,
        phrase="nu {}",
        curve=True,
    )
    dtype: Axis[str] = Axis(
        values.one_of("dtype", choices.dtypes),
        "Of the rows that a backend is given:",
        choices=choices.dtypes,
        default="float64",
        role=Role.DATA,
    )
    tol: Axis[float] = Axis(
        values.positive("tol"), "The solvers' tolerance.", default=0.001, phrase="tol {}"
    )
    threads: Axis[int] = Axis(
        values.whole("threads", 1, MOST_THREADS),
        "CPU threads that a backend may use.",
        default_help="all cores, or as OMP_NUM_THREADS and its like say",
        phrase="threads {}",
    )
    seed: Axis[int] = Axis(
        values.whole("seed", 0),
        "One data draw and split each.",
        default=0,
        default_help="0; up to ten for small data, without --kernel and --normalization",
        role=Role.DATA,
        phrase="seed {}",
    )
    task: Axis[str] = Axis(
        values.one_of("task", choices.tasks),
        "What to fit or compute:",
        choices=choices.tasks,
        default="svm",
    )
    backend: Axis[str] = Axis(
        values.backend,
        "Whose solver to measure: FILE.py:NAME, MODULE:NAME, or one of",
        choices=choices.backends,
        default="auto",
    )


AXES: dict[str, Axis[Any]] = {name: getattr(Axes, name) for name in Axes.options}
# These change how a problem is solved, and not the problem.
SOLVER_AXES = ("tol", "threads")


def axes_of(role: Role) -> list[str]:
    """The names of the axes that have this role."""
    return [name for name, axis in AXES.items() if axis.role is role]
