"""Puts the emulator under CuPy as it is imported. A process that never imports it pays nothing."""

from importlib import import_module
from importlib.machinery import PathFinder, SourceFileLoader


class CupyFinder:
    def find_spec(self, name, path, target=None):
        if name != "cupy" or not (spec := PathFinder.find_spec(name, path)):
            return None
        spec.loader = _CupyLoader(name, spec.origin)
        return spec


class _CupyLoader(SourceFileLoader):
    def exec_module(self, module):
        installation = import_module("tests.emulator.cuda.installation")
        installation.before_cupy()
        super().exec_module(module)
        installation.after_cupy(module)
