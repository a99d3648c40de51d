import os
from pathlib import Path

import pytest

from gpubench.engine.devices.choice import gpu_available
from tests.standin.swap import standin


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


@pytest.fixture(params=["cpu", "stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """A name for `SVC(device=...)`: the CPU, the stand-in for a GPU, and a real one."""
    if request.param == "stand-in":
        request.getfixturevalue("standin_gpu")
    elif request.param == "gpu" and not gpu_available():
        pytest.skip("needs a CUDA device")
    return "cpu" if request.param == "cpu" else "gpu"
