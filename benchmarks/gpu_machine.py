"""An asv plugin that files results under the host and its GPU, which asv does not record."""

import os
import platform
import re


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
    import pynvml

    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    try:
        pynvml.nvmlInit()
        if first.isdigit():
            return pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(int(first)))
        return pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByUUID(first))
    except pynvml.NVMLError:
        return ""
