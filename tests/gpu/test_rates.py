"""The choice of method follows what the card says of itself."""

import os
import subprocess
import sys

import pytest

from tests.gpu.cases import SETS, THIN

pytestmark = pytest.mark.emulator

# CuPy asks a card once in a process. The fit ends as its method starts, to spare the emulator.
FIT = f"""
import sys
from gpubench import SVC
from gpubench.engine.kernels.factors import Monomials
from gpubench.engine.solvers.working_sets.method import WorkingSets
from tests.gpu.cases import clouds

Monomials.features = lambda *arguments: sys.exit("{THIN}")
WorkingSets.run = lambda *arguments: sys.exit("{SETS}")
SVC(C=1000, kernel="poly", coef0=1, device="gpu").fit(*clouds(6000, 20))
"""


@pytest.mark.parametrize(("slowdown", "method"), [(2, THIN), (64, SETS)])
def test_slow_float64_turns_a_cubic_kernel_to_working_sets(slowdown, method, gpu):
    environment = os.environ | {"EMULATOR_FLOAT64_SLOWDOWN": str(slowdown)}
    ended = subprocess.run(
        [sys.executable, "-c", FIT], env=environment, capture_output=True, text=True, check=False
    )
    assert ended.stderr.strip() == method
