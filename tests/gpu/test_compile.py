"""Every routine compiles for CUDA, in every form in which the engine launches it."""

import re

import numpy as np
import pytest

from gpubench import SVC
from gpubench.engine.devices.routines import formula
from gpubench.engine.estimators.warmup import warm_up
from tests.gpu.routines import ROUTINES
from tests.gpu.test_agreement import CASES
from tests.gpu.test_threads import summarise
from tests.standin.swap import standin

pytest.importorskip("cupy.cuda.compiler")
pytest.importorskip("cuda.core")

from tests.gpu.nvrtc import cuda_source, resources

MAX_SHARED_BYTES = 48 * 1024  # that a thread block may declare
MAX_REGISTERS = 255  # of a thread; 256 threads can have that many each


@pytest.fixture(scope="module")
def launched():
    with standin() as ledger:
        warm_up("gpu")
        for _, (X, y), options in CASES.values():
            SVC(**options, device="gpu").fit(X[:200], y[:200]).predict(X[:9])
        return sorted(ledger.signatures, key=str)


def test_the_engine_launches_every_routine(launched):
    assert {routine for routine, *_ in launched} == ROUTINES


@pytest.mark.parametrize(("arch", "small_arrays"), [("sm_80", True), ("sm_90", False)])
def test_every_form_compiles_and_fits_a_thread_block(launched, arch, small_arrays):
    sources = [cuda_source(*form, small_arrays) for form in launched]
    for form, (registers, shared, stack) in zip(launched, resources(sources, arch), strict=True):
        assert 0 < registers <= MAX_REGISTERS and shared <= MAX_SHARED_BYTES, form
        assert stack == 0, f"{form} spills registers"


def test_the_routine_of_the_hardware_tests_compiles():
    types = [("int32", None, None)] * 2 + [("float64", 1, True), ("float64", 2, True)]
    ((_, shared, _),) = resources([cuda_source(summarise, np.float64, formula, types)], "sm_90")
    assert shared > 0


def test_no_float32_slips_into_float64_arithmetic(launched):
    """CuPy reads a bare Python float as a float32. Ranks and scores are float32 on purpose."""
    for form in launched:
        routine, real, _, types = form
        if routine.__name__ == "rank_rows" or "float32" in str((real, types)):
            continue
        lines = cuda_source(*form).splitlines()
        narrow = [line for line in lines if re.search(r"\d\.?f\b|\(float\)", line)]
        assert all("__float_as_int" in line for line in narrow), narrow
