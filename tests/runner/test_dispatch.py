"""Resuming, skipping and spreading, on nodes that only pretend to measure."""

import time
from collections import Counter

import pytest

from gpubench import Study, load
from gpubench.backends.availability import obstacles
from gpubench.backends.probe import Findings
from gpubench.backends.registry import BACKENDS
from gpubench.errors import InputError
from gpubench.measure.machine import Machine
from gpubench.measure.record import new_record
from gpubench.runner.dispatch import Dispatch
from gpubench.runner.nodes import Node, NodeLost
from gpubench.runner.state import RunState
from gpubench.store.writer import Writer
from gpubench.study.cells import in_series
from gpubench.study.plan import make_plan


def node(calls, host="a", gpu=None, lives=float("inf")):
    """A fit takes a second a row. Appends (cell, host, gpu, start, end) to `calls`."""
    found = Findings(13000, 13000, count=1, name=gpu[:-1], bus=gpu) if gpu else Findings()

    def measure(cell, dataset, rules):
        if sum(call[1] == host for call in calls) >= lives:
            raise NodeLost
        start = time.monotonic()
        time.sleep(0.002)
        calls.append((cell, host, gpu, start, time.monotonic()))
        status = "ok" if cell.size <= rules.timeout else "timeout"
        return new_record(cell, rules.timeout, device=BACKENDS[cell.backend].device) | {
            "status": status
        }

    hardware = {"cpu": "Chip", "threads": "2"}
    return Node(Machine(host, hardware, {}, found, obstacles(found)), measure, perform=None)


def dispatch(directory, nodes, timeout=100, **axes):
    defaults = {"size": [30, 10, 20], "kernel": "linear", "normalization": "none"}
    plan = make_plan(Study(**defaults | axes, timeout=timeout), ["numpy"])
    with Writer(directory, {"study": {}, "data": {}, "machine": {}}) as writer:
        state = RunState(writer, plan, lambda record: None)
        series = in_series(plan.cells)
        reused = sum(map(state.reuse, series))
        Dispatch(nodes, plan, state).run(series)
    return reused, load(directory).sort_values("size")


def test_a_timeout_skips_the_rest_of_its_series_until_the_limit_is_raised(tmp_path):
    def step(**options):
        calls = []
        reused, frame = dispatch(tmp_path, lambda: [node(calls)], **options)
        return reused, [call[0].size for call in calls], frame["status"].tolist()

    assert step(timeout=15) == (0, [10, 20], ["ok", "timeout", "skipped"])
    assert step(timeout=15) == (3, [], ["ok", "timeout", "skipped"])
    assert step(timeout=12) == (3, [], ["ok", "timeout", "skipped"])
    assert step(timeout=15, size=[5, 10, 20, 30, 40]) == (
        3, [5], ["ok", "ok", "timeout", "skipped", "skipped"],
    )  # fmt: skip
    assert step(timeout=35, size=[10, 20, 30, 40]) == (1, [20, 30, 40], ["ok"] * 4 + ["timeout"])


def test_a_table_has_its_own_time_limit_and_a_shared_cell_the_longest(tmp_path):
    tables = [{"seed": [0, 1], "timeout": 25}, {"seed": [1, 2]}]
    _, frame = dispatch(tmp_path, lambda: [node([])], timeout=15, size=20, grid=tables)
    frame = frame.sort_values("seed")
    assert frame["time_limit_s"].tolist() == [25, 25, 15]
    assert frame["status"].tolist() == ["ok", "ok", "timeout"]


def test_each_device_times_one_cell_at_a_time_and_keeps_a_series(tmp_path):
    calls = []
    nodes = [
        node(calls, "a", "Big0"),
        node(calls, "a", "Big0"),
        node(calls, "a", "Small1"),
        node(calls, "b"),
    ]
    _, frame = dispatch(tmp_path, lambda: nodes, seed=range(6), backend="numpy,cupy")
    assert len(frame) == len(calls) == 36
    assert set(zip(frame["backend"], frame["host"], frame["hardware"], strict=True)) == {
        ("cupy", "a", "Big"),
        ("cupy", "a", "Small"),
        ("numpy", "a", "Chip, 2 threads"),
        ("numpy", "b", "Chip, 2 threads"),
    }
    assert frame.groupby(["seed", "backend"])["hardware"].nunique().eq(1).all()
    for index, (cell, host, gpu, start, _) in enumerate(calls):
        for other, other_host, other_gpu, _, end in calls[:index]:
            on_two_gpus = cell.backend == other.backend == "cupy" and gpu != other_gpu
            assert end <= start or host != other_host or on_two_gpus


def test_the_series_of_a_lost_node_goes_on_elsewhere(tmp_path):
    calls = []
    doomed, other = node(calls, "a", lives=1), node(calls, "b")

    def nodes():
        return [other] if calls else [doomed, other]

    _, frame = dispatch(tmp_path, nodes, seed=range(3))
    assert (frame["status"] == "ok").sum() == 9
    assert set(Counter(call[0] for call in calls).values()) == {1}


def test_gpu_cells_never_go_to_a_cpu_worker(tmp_path):
    with pytest.raises(InputError, match="no worker that can run cupy"):
        dispatch(tmp_path, lambda: [node([])], backend="cupy")
