import pytest

from gpubench.engine.devices.choice import get_device, gpu_available


@pytest.fixture(params=["stand-in", pytest.param("card", marks=pytest.mark.gpu)])
def gpu(request):
    """The GPU device, on the stand-in and on real hardware."""
    if request.param == "stand-in":
        request.getfixturevalue("standin_gpu")
    elif not gpu_available():
        pytest.skip("needs a CUDA device")
    return get_device("gpu")
