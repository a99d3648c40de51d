"""Chooses a device by name. Its libraries are imported only then."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any

from gpubench import host
from gpubench.engine.devices.arrays import Array, on_gpu
from gpubench.engine.devices.device import Device

DEVICES = ("auto", "cpu", "gpu")


def gpu_available() -> bool:
    if "cupy" not in sys.modules and find_spec("cupy"):
        os.environ.update(host.for_cupy())
    try:
        import cupy

        return bool(cupy.cuda.is_available())
    except (ImportError, RuntimeError):  # no CuPy, or a driver that is too old for it
        return False


def get_device(name: str, *data: Array) -> Device:
    """Return the device "cpu" or "gpu". "auto" is the GPU if the data is there or there is one."""
    if name not in DEVICES:
        raise ValueError(f"Unknown device {name!r}. Choose from {', '.join(DEVICES)}.")
    if name == "cpu":
        _require_on_host(*data)
    if name != "cpu" and gpu_available():
        from gpubench.engine.devices.gpu import Gpu

        return Gpu(*data)
    if name == "gpu":
        raise ValueError('No GPU can be used here. Run `gpubench doctor`, or use device="cpu".')
    from gpubench.engine.devices.cpu import the_cpu

    return the_cpu()


def selected(device: Any, *data: Array) -> AbstractContextManager[Any]:
    """Return the context in which arrays are made on the device. The data must be usable there."""
    if device.name == "cpu":
        _require_on_host(*data)
        return nullcontext()
    device.require_own(*data)
    return device.selected()


def _require_on_host(*data: Array) -> None:
    if any(map(on_gpu, data)):
        raise ValueError('The data is on the GPU. Use device="gpu", or copy it with .get().')
