"""Chooses a device by name. Its libraries are imported only then."""

from gpubench.engine.devices.arrays import Array, on_gpu
from gpubench.engine.devices.device import Device

DEVICES = ("auto", "cpu", "gpu")


def gpu_available() -> bool:
    try:
        import cupy

        return bool(cupy.cuda.is_available())
    except (ImportError, RuntimeError):  # no CuPy, or a driver that is too old for it
        return False


def get_device(name: str, *data: Array) -> Device:
    """Return the device "cpu" or "gpu". "auto" is the GPU if the data is there or there is one."""
    if name not in DEVICES:
        raise ValueError(f"Unknown device {name!r}. Choose from {', '.join(DEVICES)}.")
    if name == "cpu" and any(map(on_gpu, data)):
        raise ValueError('The data is on the GPU. Use device="gpu", or copy it with .get().')
    if name != "cpu" and gpu_available():
        from gpubench.engine.devices.gpu import Gpu

        return Gpu()
    if name == "gpu":
        raise ValueError('No GPU can be used here. Run `gpubench doctor`, or use device="cpu".')
    from gpubench.engine.devices.cpu import the_cpu

    return the_cpu()
