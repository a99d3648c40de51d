"""Gives the import system a substitute for each compiled module of cuML and RMM."""

import sys
from functools import cache
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder

PACKAGES = "cuml", "rmm"
DEPENDENCIES = "cudf", "nvforest", "pylibraft", "treelite"  # which they import, for other purposes
SUBSTITUTES = {
    "cuml.svm.svm_base": "solver",
    "cuml.svm.linear": "linear",
    "cuml.internals.logger": "logger",
    "cuml.metrics.pairwise_distances": "distances",
    "rmm.pylibrmm.device_buffer": "resources",
    "rmm.pylibrmm.memory_resource._memory_resource": "resources",
    "rmm.pylibrmm.stream": "resources",
}


class RapidsFinder:
    def find_spec(self, name, path, target=None):
        package = name.partition(".")[0]
        if package in DEPENDENCIES and "cuml" in sys.modules:
            return ModuleSpec(name, self, is_package=True)
        spec = package in PACKAGES and PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, ExtensionFileLoader):
            return ModuleSpec(name, self)
        return None

    def create_module(self, spec):
        return None  # an ordinary one

    def exec_module(self, module):
        if substitute := SUBSTITUTES.get(module.__name__):
            names = vars(import_module(f"tests.emulator.rapids.{substitute}"))
            vars(module).update({name: v for name, v in names.items() if name[:2] != "__"})
        module.__getattr__ = lambda name: _missing(module.__name__, name)


class Missing(type):
    """The type of a name that may be imported, derived from and looked into, but not called."""

    def __getattr__(cls, name):
        return _missing(cls.__name__, name)

    def __call__(cls, *arguments, **options):
        raise NotImplementedError(f"The emulator lacks {cls.__name__}. See tests/emulator/rapids.")

    def __bool__(cls):
        return False  # as cudf.pandas.LOADED must be


@cache
def _missing(owner, name):
    if name.startswith("__"):
        raise AttributeError(name)
    return Missing(f"{owner}.{name}", (), {})
