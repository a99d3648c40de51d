"""The stand-in offers nothing that CuPy lacks, and is as strict as it claims."""

import inspect
import re
from importlib import import_module
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from tests.standin.swap import standin

MODULES = "cupy", "cupyx", "cupyx.jit", "cupyx.scipy.linalg", "cupyx.scipy.sparse"


def parameters(function):
    """Return the names of the parameters. Cython keeps them in the first line of the docstring."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:
        names = re.findall(r"(\w+)(?:=[^,]*)?[,)]", function.__doc__.splitlines()[0])
    return [name for name in names if name != "self"]


def offered(ours, theirs, path):
    """Yield (path, ours, CuPy's or None) for every public name."""
    for name in dir(ours):
        if not name.startswith("_") and not (isinstance(ours, type) and hasattr(Exception, name)):
            value, real = getattr(ours, name), getattr(theirs, name, None)
            yield f"{path}.{name}", value, real
            if real is not None and isinstance(value, ModuleType | SimpleNamespace | type):
                yield from offered(value, real, f"{path}.{name}") if value is not real else ()


def test_every_name_and_parameter_is_one_of_cupys():
    pytest.importorskip("cupy.cuda.compiler")
    real = [import_module(name) for name in MODULES]
    with standin():
        ours = [import_module(name) for name in MODULES]
    found = [entry for pair in zip(ours, real, MODULES, strict=True) for entry in offered(*pair)]
    assert len(found) > 100
    assert [path for path, _, theirs in found if theirs is None] == []
    for path, value, theirs in found:
        if inspect.isfunction(value) and "reshape" not in path and "transpose" not in path:
            names, allowed = parameters(value), parameters(theirs)
            if path.startswith("cupy.ndarray") and names[:1] == ["a"]:
                names = names[1:]
            if path.endswith(".astype") and "sparse" in path:  # renamed within CuPy 14
                continue
            assert names == [name for name in allowed if name in names], path


@pytest.mark.parametrize(
    "misuse",
    [
        lambda xp, a, host: a + host,
        lambda xp, a, host: host * a,
        lambda xp, a, host: a @ host,
        lambda xp, a, host: a[host > 0],
        lambda xp, a, host: host[a],
        lambda xp, a, host: np.asarray(a),
        lambda xp, a, host: a.__setitem__(..., host),
        lambda xp, a, host: xp.concatenate([a, host]),
        lambda xp, a, host: xp.where(host > 0, a, a),
        lambda xp, a, host: xp.multiply(a, a, where=a > 0),
        lambda xp, a, host: a.max(initial=0),
        lambda xp, a, host: range(a[1]),
    ],
)
def test_host_and_device_do_not_mix(standin_gpu, misuse):
    xp = import_module("cupy")
    with pytest.raises(TypeError):
        misuse(xp, xp.arange(3), np.arange(3))


def test_hidden_waits_are_counted(standin_gpu):
    xp = import_module("cupy")
    a = xp.arange(4)
    waiting = [lambda: a[a > 1], lambda: xp.unique(a), lambda: xp.flatnonzero(a)]
    for work in [*waiting, lambda: float(a.sum()), lambda: bool(a.any())]:
        standin_gpu.counts.clear()
        work()
        assert standin_gpu.counts["syncs"]
    standin_gpu.counts.clear()
    a[a.argsort()] * a.sum()
    assert not standin_gpu.counts["syncs"]


def test_memory_is_held_until_the_last_view_is_gone(standin_gpu):
    xp, before = import_module("cupy"), standin_gpu.used
    view = xp.zeros(1000)[:1]
    assert standin_gpu.used == before + 8000
    del view
    assert standin_gpu.used <= before
    with pytest.raises(xp.cuda.memory.OutOfMemoryError):
        xp.empty(2**40)
