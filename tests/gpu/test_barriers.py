"""Every barrier of the SMO routine is needed: without it, the emulator finds a fault.

The barriers are found in the routine's PTX, and numbered in their order there.
"""

import warnings

import pytest

from gpubench import SVC, SVR
from gpubench.engine.solvers.working_sets import smo
from tests.emulator.cuda.faults import faults
from tests.gpu.cases import SETS, clouds, use_only, with_targets
from tests.gpu.routines import ROUTINES

pytestmark = pytest.mark.emulator

SMO = {routine.__name__ for routine in ROUTINES if routine.__module__ == smo.__name__}
BARRIERS = 4  # three in a step, and one between problems
# Rows for more than one warp, several problems for a thread block, and each way to end.
PROBLEMS = [
    (SVC(), clouds(150, 4, classes=3)),
    (SVC(max_iter=3), clouds(150, 4, classes=3)),
    (SVR(), with_targets(clouds(100, 4))),
    (SVC(), clouds(450, 4, classes=3, apart=4)),
]


def is_missed(number):
    """Say whether a fit faults without this barrier. None means that there is no such barrier."""
    from tests.emulator.cuda.kernels import watching

    deleted = []

    def delete(kernel, launch):
        lines = kernel.module.translation.barrier_lines
        if kernel.name in SMO and number < len(lines):
            launch.deleted_barrier = lines[number]
            deleted.append(launch)

    with watching(delete), warnings.catch_warnings(action="ignore"):
        for model, data in PROBLEMS:
            try:
                model.fit(*data)
            except RuntimeError:
                assert faults.pop().split(": ")[2] in SMO
                return True
    return False if deleted else None


def test_each_barrier_of_smo_is_missed_when_it_is_deleted(gpu, monkeypatch):
    monkeypatch.setattr("gpubench.engine.devices.gpu.MAX_BLOCKS", 1)
    use_only(SETS, monkeypatch)
    missed = []
    while (outcome := is_missed(len(missed))) is not None:
        missed.append(outcome)
    assert missed == [True] * BARRIERS
