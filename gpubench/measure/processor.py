"""The name of the CPU's model."""

import platform
import re
import subprocess
from pathlib import Path

# Linux gives an ARM core only as the numbers of its implementer and part.
ARM_CORES = {
    ("0x41", "0xd03"): "Cortex-A53",
    ("0x41", "0xd05"): "Cortex-A55",
    ("0x41", "0xd07"): "Cortex-A57",
    ("0x41", "0xd08"): "Cortex-A72",
    ("0x41", "0xd0b"): "Cortex-A76",
    ("0x41", "0xd0c"): "Neoverse-N1",
    ("0x41", "0xd40"): "Neoverse-V1",
    ("0x41", "0xd42"): "Cortex-A78AE",
    ("0x41", "0xd49"): "Neoverse-N2",
    ("0x41", "0xd4f"): "Neoverse-V2",
    ("0x46", "0x001"): "A64FX",
    ("0x48", "0xd01"): "Kunpeng-920",
    ("0x4e", "0x004"): "Carmel",
}


def cpu_model() -> str:
    if platform.system() == "Darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    info = Path("/proc/cpuinfo")
    return model_in(info.read_text() if info.exists() else "") or platform.machine()


def model_in(cpuinfo: str) -> str:
    """The model that /proc/cpuinfo describes. An ARM chip can have several kinds of core."""

    def values(field: str) -> list[str]:
        return re.findall(rf"^{field}\s*:[ \t]*(.*\S)", cpuinfo, re.MULTILINE)

    cores = dict.fromkeys(zip(values("CPU implementer"), values("CPU part"), strict=False))
    names = [ARM_CORES.get(core, "ARM implementer {} part {}".format(*core)) for core in cores]
    return " + ".join(names or values("model name")[:1])
