"""The names that axes take. Their tables load NumPy, so each is imported only when asked for."""

from collections.abc import Collection


def datasets() -> Collection[str]:
    from gpubench.data.bundled import BUNDLED
    from gpubench.data.generators import GENERATORS

    return [*GENERATORS, *BUNDLED]


def normalizations() -> Collection[str]:
    from gpubench.data.normalizations import NORMALIZATIONS

    return [f"{name}:BOUND" if name == "divide" else name for name in NORMALIZATIONS]


def distortions() -> Collection[str]:
    from gpubench.data.distortions import DISTORTIONS

    return DISTORTIONS


def kernels() -> Collection[str]:
    from gpubench.engine.kernels.formulas import KERNELS

    return KERNELS


def losses() -> Collection[str]:
    from gpubench.engine.kernels.formulas import LOSSES

    return LOSSES


def class_weights() -> Collection[str]:
    return "none", "balanced"


def metrics() -> Collection[str]:
    from gpubench.study.metrics import METRICS

    return [metric.flag for metric in METRICS.values() if metric.choosable]


def dtypes() -> Collection[str]:
    return "float64", "float32"


def tasks() -> Collection[str]:
    from gpubench.study.tasks import TASKS

    return TASKS


def backends() -> Collection[str]:
    from gpubench.backends.outside import installed
    from gpubench.backends.registry import BACKENDS

    return ["auto", *BACKENDS, *installed()]
