"""What a run is measured on: hardware, library versions, and gpubench's own source."""

import hashlib
import platform
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from itertools import islice
from pathlib import Path

from gpubench import host
from gpubench.backends.availability import Obstacle, find_gpu, obstacles
from gpubench.backends.probe import Findings
from gpubench.measure.processor import cpu_model

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
HARDWARE_FACTS = ("cpu", "threads", "thread_limits", "memory", "system", "gpu", "driver")
# Each library, with the names that it is distributed under.
LIBRARIES = {
    **{name: [name] for name in ("gpubench", "numpy", "scipy", "pandas", "scikit-learn", "numba")},
    "sklearnex": ["scikit-learn-intelex"],
    "cupy": ["cupy-cuda13x", "cupy-cuda12x", "cupy"],
    "cuml": ["cuml-cu13", "cuml-cu12", "cuml"],
}


@dataclass(frozen=True)
class Machine:
    """One host as one process sees it, with at most one GPU: the first that is visible."""

    host: str
    hardware: dict[str, str]
    software: dict[str, str]
    gpu: Findings
    blocked: dict[str, Obstacle]

    def label(self, device: str) -> str:
        """The `hardware` column of a record."""
        if device == "gpu":
            return self.gpu.name
        return f"{self.hardware['cpu']}, {self.hardware['threads']} threads"


def survey(environment: Mapping[str, str | None], with_gpu: bool) -> Machine:
    """Describe this machine. Looking for a GPU takes a second, so a CPU study leaves it out."""
    variables = {**host.variables(), **environment}
    limits = {name: value for name in THREAD_VARIABLES if (value := variables.get(name))}
    memory = host.total_bytes() / 2**30
    hardware = {
        "cpu": cpu_model(),
        "threads": str(min([host.cores(), *(int(n) for n in limits.values() if n.isdigit())])),
        "thread_limits": " ".join(f"{name}={n}" for name, n in limits.items()) or "none",
        "memory": f"{memory:.0f} GiB" if memory >= 10 else f"{memory:.2g} GiB",
        "system": f"{platform.system()} {platform.machine()}",
    }
    gpu = find_gpu(environment) if with_gpu else Findings()
    if with_gpu:
        cuda = f"CUDA {gpu.driver_cuda // 1000}.{gpu.driver_cuda % 1000 // 10}"
        hardware["gpu"] = gpu.name or "none"
        hardware["driver"] = f"{gpu.driver} {cuda}".strip() if gpu.driver_cuda else "none"
    software = {"python": platform.python_version(), **_versions(), "source": source_hash()}
    return Machine(socket.gethostname(), hardware, software, gpu, obstacles(gpu))


def source_hash() -> str:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def _versions() -> dict[str, str]:
    """Of a library that is installed in several places, the first is the one that is imported."""
    return {
        library: distribution.version
        for library, names in LIBRARIES.items()
        for name in names
        for distribution in islice(metadata.distributions(name=name), 1)
    }
