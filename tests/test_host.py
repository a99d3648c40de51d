"""Limits as Linux and Slurm state them, in made-up files and variables."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pytest

from gpubench import host, kernel_matrix
from gpubench.engine.devices.choice import get_device
from gpubench.measure.machine import survey

MB = 10**6
VERSION_1 = {
    "own": "4:memory:/job/step\n2:cpu,cpuacct:/job/step\n0::/\n",
    "memory/job/memory.limit_in_bytes": 400 * MB,
    "memory/job/memory.usage_in_bytes": 300 * MB,
    "memory/job/memory.stat": f"inactive_file 1\ntotal_inactive_file {50 * MB}",
    "memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
    "cpu/job/cpu.cfs_quota_us": 350_000,
    "cpu/job/cpu.cfs_period_us": 100_000,
    "cpu/job/step/cpu.cfs_quota_us": -1,
    "cpu/job/step/cpu.cfs_period_us": 100_000,
}
VERSION_2 = {
    "own": "0::/job/step\n",
    "job/memory.max": 400 * MB,
    "job/memory.current": 300 * MB,
    "job/memory.stat": f"anon 5\nactive_file {20 * MB}\ninactive_file {30 * MB}",
    "job/step/memory.max": "max",
    "job/cpu.max": "350000 100000",
    "job/step/cpu.max": "max 100000",
}
# A container that is told its path on the host, but has its own group mounted at the top.
CONTAINER = {name.replace("job/", ""): text for name, text in VERSION_1.items()}


@pytest.fixture
def groups(tmp_path, monkeypatch):
    def mount(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        host._find_limits.cache_clear()

    monkeypatch.setattr(host, "GROUPS", tmp_path)
    monkeypatch.setattr(host, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    yield mount
    host._find_limits.cache_clear()


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2, CONTAINER])
def test_a_group_above_sets_the_limits(groups, files):
    groups(files)
    assert (host.cores(), host.total_bytes(), host.free_bytes()) == (3, 400 * MB, 150 * MB)


def test_the_engine_and_the_record_obey_them(groups):
    groups(VERSION_2 | {"job/cpu.max": "50000 100000"})
    with pytest.raises(MemoryError, match=r"0\.5 GB"):
        kernel_matrix(np.ones((8000, 2)), device="cpu")
    with get_device("cpu").busy():
        assert get_device("cpu").threads_for(1e12) == 1
    hardware = survey({}, with_gpu=False).hardware
    assert (hardware["threads"], hardware["memory"]) == ("1", "0.37 GiB")


@pytest.mark.parametrize("memory", [{"MEM_PER_NODE": 3000}, {"MEM_PER_CPU": 500}])
def test_slurms_grant_holds_without_a_group(groups, monkeypatch, memory):
    for name, value in (memory | {"CPUS_ON_NODE": 6, "CPUS_PER_TASK": 3}).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    groups({})
    assert (host.cores(), host.total_bytes()) == (3, 3000 * 2**20)
    assert host.free_bytes() < 2990 * 2**20


@pytest.mark.skipif(sys.platform != "linux", reason="sets limits as Linux has them")
def test_taskset_and_ulimit_are_seen():
    program = (
        f"import os, resource; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); "
        "resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)); from gpubench import host; "
        "print(host.cores(), host.total_bytes(), 0 < host.free_bytes() < 2**30)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True) == f"1 {2**30} True\n"
    )
