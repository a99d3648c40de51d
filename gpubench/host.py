"""The memory, cores and variables that this process has, which can be less than the machine's.

Containers and Slurm set limits through Linux's control groups, of version 1 or 2, where a group is
also bound by all groups above it. A Slurm that does not enforce its grants only names them.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import psutil

GROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# The files of the limit and of what is used, and the beginning of the names in memory.stat.
MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


class _GroupLimit(NamedTuple):
    limit: int
    usage: Path
    prefix: str

    def free_bytes(self) -> int:
        """Cached files count as used, but give way."""
        words = _read(self.usage.with_name("memory.stat"))
        figures = dict(zip(words[::2], words[1::2], strict=True))
        cached = sum(int(figures.get(f"{self.prefix}{k}_file", 0)) for k in ("active", "inactive"))
        return self.limit - sum(map(int, _read(self.usage))) + cached


class _Limits(NamedTuple):
    cores: int
    groups: list[_GroupLimit]
    granted: int | None  # bytes, by Slurm
    address_space: int | None  # bytes, by `ulimit -v`


def cores() -> int:
    """Return the whole cores that `taskset`, a CPU quota and Slurm leave, and at least 1."""
    return _limits().cores


def total_bytes() -> int:
    limits = _limits()
    others = [limits.granted, limits.address_space, *(group.limit for group in limits.groups)]
    return min([int(psutil.virtual_memory().total), *filter(None, others)])


def free_bytes(process: psutil.Process | None = None) -> int:
    """Return how much more memory this process, or one that it started, can take."""
    limits = _limits()
    free = [psutil.virtual_memory().available, *(group.free_bytes() for group in limits.groups)]
    if limits.granted:
        free.append(limits.granted - (process or psutil.Process()).memory_info().rss)
    if limits.address_space:
        free.append(limits.address_space - (process or psutil.Process()).memory_info().vms)
    return max(0, int(min(free)))


def variables() -> dict[str, str]:
    """Return the user's environment.

    To start its workers with one thread each, a local Dask cluster changes that of its client.
    """
    now = dict(os.environ)
    if "distributed.nanny" not in sys.modules:
        return now
    imposed = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ")
    added = now.keys() - psutil.Process().environ().keys()
    if "MALLOC_TRIM_THRESHOLD_" not in added:  # which only Dask sets
        return now
    return {k: v for k, v in now.items() if not (k in added and v == str(imposed.get(k)))}


def for_cupy() -> dict[str, str]:
    """Return the variables without which CuPy cannot be imported where no home can be written."""
    home = os.path.expanduser("~")  # noqa: PTH111, since `Path.home` raises if there is none
    if "CUPY_CACHE_DIR" in os.environ or (Path(home).is_dir() and os.access(home, os.W_OK)):
        return {}
    return {"CUPY_CACHE_IN_MEMORY": "1", "CUPY_CACHE_DIR": os.sep}  # which only has to exist


def _limits() -> _Limits:
    """Finding them takes a twentieth of a small fit's time, so they hold for a second."""
    return _find_limits(int(monotonic()))


@lru_cache(maxsize=1)
def _find_limits(second: int) -> _Limits:
    import joblib  # which a command need not wait for before it starts its workers

    machine = psutil.virtual_memory().total
    groups = [
        _GroupLimit(int(word), folder / usage, prefix)
        for folder in _groups("memory")
        for limit, usage, prefix in MEMORY_FILES
        for word in _read(folder / limit)
        if word.isdigit() and int(word) < machine
    ]
    given = _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")
    count = min([joblib.cpu_count(), *_quotas(), *filter(None, [given])])
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    return _Limits(max(1, count), groups, megabytes * 2**20 or None, _address_space())


def _quotas() -> Iterator[int]:
    """joblib sees only the quota of the topmost group, and rounds it up."""
    for folder in _groups("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        words = [word for name in names for word in _read(folder / name)]
        if len(words) == 2 and words[0].isdigit():
            yield int(words[0]) // int(words[1])


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and of those above it. Some may not be mounted."""
    for line in _read(OWN_GROUPS, "\n"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (GROUPS / (controllers and controller) / p for p in (own, *own.parents))


def _read(path: Path, separator: str | None = None) -> list[str]:
    with suppress(OSError):
        return [part for part in path.read_text().split(separator) if part]
    return []


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdigit() else 0


def _address_space() -> int | None:
    if not hasattr(psutil, "RLIMIT_AS"):
        return None
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
    return limit if limit > 0 else None
