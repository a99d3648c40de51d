"""Every routine compiles for CUDA, in every form in which the engine launches it."""

import re

import numpy as np
import pytest

from gpubench.engine.devices.arrays import on_gpu
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.routines import formula
from gpubench.engine.estimators.warmup import warm_up
from tests.gpu.routines import ROUTINES

pytest.importorskip("cupy.cuda.compiler")
pytest.importorskip("cuda.core")

from tests.gpu.nvrtc import cuda_source, resources

pytestmark = pytest.mark.gpu

MAX_SHARED_BYTES = 48 * 1024  # that a thread block may declare
MAX_REGISTERS = 255  # of a thread; 256 threads can have that many each


def type_of(argument):
    """Return (dtype, dimensions, contiguous), as CuPy's compiler sees an argument."""
    if on_gpu(argument):
        return argument.dtype.name, argument.ndim, argument.flags.c_contiguous
    return "int32" if type(argument) is int else np.dtype(type(argument)).name, None, None


@pytest.fixture(scope="module")
def launched():
    """Each (routine, real, formula, types) that warming up launches."""
    forms, Gpu = set(), type(get_device("gpu"))
    launch = Gpu.launch

    def recorded(device, routine, blocks, *arguments, **options):
        words = options.get("real", np.float64), options.get("formula", formula)
        forms.add((routine, *words, tuple(map(type_of, (0, blocks, *arguments)))))
        launch(device, routine, blocks, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Gpu, "launch", recorded)
        warm_up("gpu")
    return sorted(forms, key=str)


def test_the_engine_launches_every_routine(launched):
    assert {routine for routine, *_ in launched} >= ROUTINES


@pytest.mark.parametrize(("arch", "small_arrays"), [("sm_80", True), ("sm_90", False)])
def test_every_form_compiles_and_fits_a_thread_block(launched, arch, small_arrays):
    sources = [cuda_source(*form, small_arrays) for form in launched]
    used = resources(sources, arch)
    assert any(shared for _, shared, _ in used), "the compiler's report was not understood"
    for form, (registers, shared, stack) in zip(launched, used, strict=True):
        assert 0 < registers <= MAX_REGISTERS and shared <= MAX_SHARED_BYTES, form
        assert stack == 0, f"{form} spills registers"


def test_no_float32_slips_into_float64_arithmetic(launched):
    """CuPy reads a bare Python float as a float32. Ranks and scores are float32 on purpose."""
    for form in launched:
        routine, real, _, types = form
        if routine.__name__ == "rank_rows" or "float32" in str((real, types)):
            continue
        lines = cuda_source(*form).splitlines()
        narrow = [line for line in lines if re.search(r"\d\.?f\b|\(float\)", line)]
        assert all("__float_as_int" in line for line in narrow), narrow
