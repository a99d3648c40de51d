"""Which backends can run on this machine, and what to do about each one that cannot."""

import json
import os
import subprocess
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.util import find_spec

from gpubench import host
from gpubench.backends.probe import Findings
from gpubench.backends.registry import BACKENDS
from gpubench.errors import InputError

CUDA_MAJORS = (12, 13)


@dataclass(frozen=True)
class Obstacle:
    cause: str
    remedy: str


def child_environment(changes: Mapping[str, str | None]) -> dict[str, str]:
    """The environment of a Python that imports what this one does. None unsets a variable."""
    defaults = {"CUPY_NVRTC_USE_PCH": "1"}  # CuPy parses its headers once, and not for each kernel
    defaults |= host.for_cupy()
    merged = {**defaults, **host.variables(), "PYTHONPATH": os.pathsep.join(sys.path), **changes}
    return {name: value for name, value in merged.items() if value is not None}


def find_gpu(environment: Mapping[str, str | None]) -> Findings:
    command = [sys.executable, "-P", "-m", "gpubench.backends.probe"]
    done = subprocess.run(
        command, env=child_environment(environment), capture_output=True, text=True
    )
    if done.returncode:
        return Findings(cupy_error=f"looking for a GPU ended with exit code {done.returncode}")
    return Findings(**json.loads(done.stdout.splitlines()[-1]))


def obstacles(gpu: Findings) -> dict[str, Obstacle]:
    """Why each backend that cannot run here cannot."""
    major = gpu.driver_cuda // 1000
    if major not in CUDA_MAJORS:
        major = max(CUDA_MAJORS)
    found = {"cupy": _cupy_obstacle(gpu, major)}
    install_cuml = f'pip install "cuml-cu{major}"'
    if found["cupy"] and (gpu.cupy_error or not gpu.driver_cuda):
        cause, remedy = found["cupy"].cause, found["cupy"].remedy
        found["cuml"] = Obstacle(cause, f'{remedy} "cuml-cu{major}"')
    elif gpu.cuml_error and not found["cupy"]:
        found["cuml"] = Obstacle(f"cuML cannot be imported ({gpu.cuml_error})", install_cuml)
    else:
        found["cuml"] = found["cupy"]
    found["cuml-linear"] = found["cuml"]
    if not find_spec("sklearnex"):
        found["sklearnex"] = Obstacle(
            "sklearnex is not installed", "pip install scikit-learn-intelex"
        )
    return {name: obstacle for name, obstacle in found.items() if obstacle}


def _cupy_obstacle(gpu: Findings, major: int) -> Obstacle | None:
    install = f'pip install "cupy-cuda{major}x[ctk]"'
    driver, built = gpu.driver_cuda // 1000, gpu.cupy_cuda // 1000
    if driver < min(CUDA_MAJORS):
        cause = f"the NVIDIA driver is for CUDA {driver}" if driver else "there is no NVIDIA driver"
        return Obstacle(
            cause,
            f"on a machine with an NVIDIA GPU, install a driver for CUDA {max(CUDA_MAJORS)}, "
            f'then pip install "cupy-cuda{max(CUDA_MAJORS)}x[ctk]"',
        )
    if gpu.cupy_error:
        return Obstacle(f"CuPy cannot be imported ({gpu.cupy_error})", install)
    if built > driver:  # a driver also runs what was built for an older CUDA
        return Obstacle(
            f"CuPy is built for CUDA {built}, but the driver is for CUDA {driver}",
            f"pip uninstall cupy-cuda{built}x && {install}",
        )
    if not gpu.count:
        return Obstacle("the driver shows no GPU", "check CUDA_VISIBLE_DEVICES and nvidia-smi")
    if gpu.library_error:
        return Obstacle(
            f"CuPy cannot use the CUDA libraries ({gpu.library_error})",
            f'pip install "cupy-cuda{built}x[ctk]"',
        )
    return None


def choose_backends(
    asked: Collection[str], blocked: Mapping[str, Obstacle]
) -> tuple[list[str], list[str]]:
    """Refuse a named backend that cannot run. Return what ``auto`` stands for, and notices."""
    for name in asked:
        if name in blocked:
            raise InputError(
                f"the backend {name} cannot run: {blocked[name].cause}. Leave out --backend to "
                f"use those that can, or: {blocked[name].remedy}"
            )
    wanted = [name for name, backend in BACKENDS.items() if backend.in_auto]
    usable = [name for name in wanted if name not in blocked]
    missing = [name for name in wanted if name in blocked]
    if "auto" not in asked or not missing:
        return usable, []
    on_gpu = any(BACKENDS[name].device == "gpu" for name in usable)
    lack = f"Without {' and '.join(missing)}" if on_gpu else "No usable GPU, so only the CPU"
    cause = blocked[missing[0]].cause
    return usable, [f"{lack} ({', '.join(usable)}): {cause}. See gpubench doctor."]
