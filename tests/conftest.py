import os
import sys
from pathlib import Path

import pytest

from gpubench.engine.devices.choice import get_device, gpu_available
from tests.emulator.cuda.faults import faults
from tests.emulator.settings import is_emulated
from tests.standin.swap import standin


def pytest_runtest_setup(item):
    if item.get_closest_marker("emulator") and not is_emulated():
        pytest.skip("needs the emulator: python -m tests.emulator")
    if item.get_closest_marker("gpu") and not gpu_available():
        if is_emulated():
            pytest.fail(f"CuPy does not work on the emulator. Is the extra cuda13 there? {faults}")
        pytest.skip("needs a CUDA device, or the emulator: python -m tests.emulator")


@pytest.fixture(autouse=True)
def no_fault_on_the_emulator():
    """Fails a test that has caught the error of an overrun or a race, and gone on."""
    yield
    found, faults[:] = list(faults), []
    assert not found


@pytest.fixture(autouse=True)
def same_allocator_afterwards():
    """Each GPU backend gives the process its own allocator, which the next test must not get."""
    if not (cupy := sys.modules.get("cupy")):
        yield
        return
    allocator = cupy.cuda.get_allocator()
    yield
    cupy.cuda.set_allocator(allocator)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data files, which are not part of this repository."""
    folder = Path(os.environ.get("GPUBENCH_DATA", ""))
    if not (folder / "svmguide1").exists():
        pytest.skip("set GPUBENCH_DATA to the folder of public data files")
    return folder.resolve()


@pytest.fixture
def standin_gpu():
    """Makes the stand-in the GPU of this process for one test, and gives its ledger."""
    with standin() as ledger:
        yield ledger


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """A name for `SVC(device=...)`."""
    return request.param


@pytest.fixture(params=[pytest.param("card", marks=pytest.mark.gpu)])
def gpu():
    """The GPU device, on a card or on the emulator. It marks the test that takes it."""
    return get_device("gpu")
