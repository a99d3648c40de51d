"""An asv plugin that files results under the host and its GPU, which asv does not record."""

import ctypes
import platform
import re

LONGEST_NAME = 256


def setup() -> None:
    """asv calls this before each command. Without a GPU it changes nothing."""
    # Not at the top: discovery imports this file in environments that have no asv.
    from asv.machine import Machine, MachineCollection

    if gpu := gpu_name():
        name = re.sub(r"[^\w.]+", "-", f"{platform.node()} {gpu}")
        MachineCollection.save(name, Machine.get_defaults() | {"machine": name, "gpu": gpu})
        Machine.hardcoded_machine_name = name


def gpu_name() -> str:
    """The first visible GPU. The driver is asked, since CuPy may be only where asv installs it."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ""
    device, name = ctypes.c_int(), ctypes.create_string_buffer(LONGEST_NAME)
    error = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, LONGEST_NAME, device)
    )
    return "" if error else name.value.decode()
