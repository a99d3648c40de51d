from dataclasses import replace

import pytest

from gpubench.backends.availability import choose_backends, find_gpu, obstacles
from gpubench.backends.probe import Findings
from gpubench.errors import InputError

READY = Findings(driver_cuda=12040, cupy_cuda=12090, count=1, name="Card")


@pytest.mark.parametrize(
    ("changes", "backend", "cause", "remedy"),
    [
        ({"driver_cuda": 0}, "cupy", "no NVIDIA driver", "install a driver"),
        ({"driver_cuda": 0}, "cuml", "no NVIDIA driver", '"cuml-cu13"'),
        ({"driver_cuda": 11080}, "cupy", "driver is for CUDA 11", "install a driver"),
        ({"cupy_error": "No module named 'cupy'"}, "cupy", "CuPy", '"cupy-cuda12x[ctk]"'),
        ({"cupy_error": "No module named 'cupy'"}, "cuml", "CuPy", '"cuml-cu12"'),
        ({"cupy_cuda": 13000, "count": 0}, "cupy", "built for CUDA 13", "uninstall cupy-cuda13x"),
        ({"count": 0}, "cuml", "no GPU", "CUDA_VISIBLE_DEVICES"),
        ({"library_error": "libnvrtc.so.12"}, "cupy", "libnvrtc", '"cupy-cuda12x[ctk]"'),
        ({"cuml_error": "No module named 'cuml'"}, "cuml", "cuML", '"cuml-cu12"'),
    ],
)
def test_each_obstacle_has_its_own_cause_and_remedy(changes, backend, cause, remedy):
    obstacle = obstacles(replace(READY, **changes))[backend]
    assert cause in obstacle.cause
    assert remedy in obstacle.remedy


def test_a_newer_driver_runs_an_older_cupy():
    assert not {"cupy", "cuml"} & obstacles(replace(READY, driver_cuda=13000)).keys()


def test_auto_takes_what_can_run_and_says_what_cannot():
    assert choose_backends(["auto"], obstacles(READY)) == (["sklearn", "numpy", "cupy", "cuml"], [])
    names, (notice,) = choose_backends(["auto"], obstacles(replace(READY, cuml_error="missing")))
    assert names == ["sklearn", "numpy", "cupy"]
    assert notice.startswith("Without cuml")
    names, (notice,) = choose_backends(["auto"], obstacles(Findings()))
    assert names == ["sklearn", "numpy"]
    assert "only the CPU" in notice


def test_a_named_backend_that_cannot_run_is_an_error():
    with pytest.raises(InputError, match="cupy cannot run: there is no NVIDIA driver"):
        choose_backends(["numpy", "cupy"], obstacles(Findings()))


@pytest.mark.gpu
def test_hiding_every_device_hides_the_gpu():
    assert "cupy" not in obstacles(find_gpu({}))
    hidden = obstacles(find_gpu({"CUDA_VISIBLE_DEVICES": ""}))
    assert hidden["cupy"].cause == "the driver shows no GPU"
