"""Look at the GPU from a process of its own, and print what was found as JSON.

The CUDA context ends with that process, so it holds no device memory during a run.
"""

import ctypes
import json
import shutil
import subprocess
from dataclasses import asdict, dataclass, field

EXCLUSIVE_PROCESS = 3  # among CUDA's compute modes


@dataclass
class Findings:
    """CUDA versions are 1000 x major + 10 x minor, and 0 where the part is missing."""

    driver_cuda: int = 0
    cupy_cuda: int = 0
    cupy_error: str = ""
    count: int = 0
    name: str = ""
    bus: str = ""
    library_error: str = ""
    cuml_error: str = ""
    driver: str = ""
    other_processes: list[str] = field(default_factory=list)


def probe() -> Findings:
    found = Findings(driver_cuda=_driver_cuda())
    # Asked first, so that this process is not yet among them.
    users = _ask_nvidia_smi("--query-compute-apps=gpu_bus_id,pid,process_name")
    try:
        import cupy
    except Exception as error:
        found.cupy_error = _headline(error)
        return found
    found.cupy_cuda = cupy.cuda.driver.get_build_version()
    try:
        found.driver_cuda = cupy.cuda.runtime.driverGetVersion()
        found.count = cupy.cuda.runtime.getDeviceCount()
        found.name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        found.bus = cupy.cuda.Device().pci_bus_id.lower()
    except RuntimeError:
        return found
    try:
        # One use each of NVRTC, cuBLAS and cuSOLVER, which CuPy loads only on demand.
        cupy.linalg.cholesky((cupy.eye(2) + 1) @ cupy.eye(2))
    except Exception as error:
        found.library_error = _headline(error)
    found.cuml_error = _cuml_error()
    found.driver = next((row[0] for row in _ask_nvidia_smi("--query-gpu=driver_version")), "")
    found.other_processes = [
        f"{row[-1]} (process {row[1]})" for row in users if row[0].lower().endswith(found.bus)
    ]
    return found


def card_is_exclusive() -> bool:
    """Whether the current card takes only one process at a time. Asking does not take it."""
    import cupy

    return cupy.cuda.Device().attributes["ComputeMode"] == EXCLUSIVE_PROCESS


def _driver_cuda() -> int:
    version = ctypes.c_int(0)
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return 0
    return version.value


def _cuml_error() -> str:
    try:
        import cuml.svm  # noqa: F401
    except Exception as error:
        return _headline(error)
    return ""


def _ask_nvidia_smi(query: str) -> list[list[str]]:
    if not shutil.which("nvidia-smi"):
        return []
    answer = subprocess.run(
        ["nvidia-smi", query, "--format=csv,noheader"], capture_output=True, text=True
    )
    return [] if answer.returncode else [line.split(", ") for line in answer.stdout.splitlines()]


def _headline(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if any(map(str.isalpha, line))]
    return lines[0].strip() if lines else type(error).__name__


if __name__ == "__main__":
    print(json.dumps(asdict(probe())))
