"""Python imports this as it starts, if this folder is on PYTHONPATH."""

import sys

from tests.emulator.imports import CupyFinder
from tests.emulator.rapids.finder import RapidsFinder

sys.meta_path[:0] = CupyFinder(), RapidsFinder()
