"""The clock runs from an idle device to an idle device."""

import inspect
import re

import pytest

from gpubench.measure import clock
from gpubench.measure.clock import timed

SIDE = 500  # of the matrices: on a card their products outlast their launches


def idle_at_each_reading(gpu, source):
    """Time queued work with this source of `timed`, and say when the device had none left."""
    readings, A = [], gpu.xp.ones((SIDE, SIDE))

    def work():
        for _ in range(5):
            A @ A

    def perf_counter():
        readings.append(gpu.xp.cuda.get_current_stream().done)
        return len(readings)

    exec(source, scope := vars(clock) | {"perf_counter": perf_counter})
    work()  # which is not to be billed
    scope["timed"](work, gpu)
    return readings


def test_the_device_is_idle_when_the_clock_starts_and_when_it_stops(gpu):
    assert idle_at_each_reading(gpu, inspect.getsource(timed)) == [True, True]


@pytest.mark.emulator  # a card may happen to be idle
def test_deleting_either_wait_is_noticed(gpu):
    source = inspect.getsource(timed)
    waits = re.finditer(r"\w+\.synchronize\(\)", source)
    without = [source[: wait.start()] + "pass" + source[wait.end() :] for wait in waits]
    assert [idle_at_each_reading(gpu, each) for each in without] == [[False, True], [True, False]]


@pytest.mark.hardware
def test_the_clock_agrees_with_cuda_events(gpu):
    cuda, A = gpu.xp.cuda, gpu.xp.ones((SIDE, SIDE))
    start, end = cuda.Event(), cuda.Event()

    def work():
        start.record()
        for _ in range(5):
            A @ A
        end.record()

    # The work must outlast its launches, or a clock that does not wait would pass.
    while min(timed(work, gpu)[1] for _ in range(2)) < 0.05:
        A = gpu.xp.ones((2 * len(A),) * 2)
        assert len(A) <= 16_000, "the clock does not wait for the device"
    _, seconds = timed(work, gpu)
    end.synchronize()
    on_device_s = cuda.get_elapsed_time(start, end) / 1000
    assert 0.99 * on_device_s <= seconds <= 1.5 * on_device_s + 0.05
