"""Look at the GPU from a process of its own, and print what was found as JSON.

The CUDA context ends with that process, so it holds no device memory during a run.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field

import pynvml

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
    found = Findings()
    users = _ask_driver(found)  # first, so that this process is not yet among them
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
    found.other_processes = [user for bus, user in users if bus.endswith(found.bus)]
    return found


def card_is_exclusive() -> bool:
    """Whether the current card takes only one process at a time. Asking does not take it."""
    import cupy

    return cupy.cuda.Device().attributes["ComputeMode"] == EXCLUSIVE_PROCESS


def _ask_driver(found: Findings) -> list[tuple[str, str]]:
    """Fill in the driver's versions. Return the bus of each card with each process on it."""
    users = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        found.driver_cuda = pynvml.nvmlSystemGetCudaDriverVersion()
        found.driver = pynvml.nvmlSystemGetDriverVersion()
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # a job may not see the cards of others
                card = pynvml.nvmlDeviceGetHandleByIndex(index)
                bus = pynvml.nvmlDeviceGetPciInfo(card).busId.lower()
                processes = pynvml.nvmlDeviceGetComputeRunningProcesses(card)
                users += [(bus, _describe(process.pid)) for process in processes]
    return users


def _describe(pid: int) -> str:
    with suppress(pynvml.NVMLError):  # it may be outside this container
        return f"{pynvml.nvmlSystemGetProcessName(pid)} (process {pid})"
    return f"process {pid}"


def _cuml_error() -> str:
    try:
        import cuml.svm  # noqa: F401
    except Exception as error:
        return _headline(error)
    return ""


def _headline(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if any(map(str.isalpha, line))]
    return lines[0].strip() if lines else type(error).__name__


if __name__ == "__main__":
    print(json.dumps(asdict(probe())))
