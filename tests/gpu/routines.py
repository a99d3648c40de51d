"""Every routine of the engine that a GPU runs, so that a new one cannot escape the checks."""

import inspect
import pkgutil
from importlib import import_module

from gpubench import engine

ROUTINES = {
    function
    for module in pkgutil.walk_packages(engine.__path__, "gpubench.engine.")
    if not module.name.rpartition(".")[2].startswith(("cpu", "gpu"))
    and "coordinate_steps" not in module.name  # which only a CPU takes
    for function in vars(import_module(module.name)).values()
    if inspect.isfunction(function)
    and function.__module__ == module.name
    and function.__code__.co_varnames[:2] == ("first", "last")
}
