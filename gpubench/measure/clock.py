"""Timing: the clock stops when the device does, and short work is repeated within a budget."""

import gc
import os
from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

from gpubench.engine.devices.device import Device

T = TypeVar("T")

MOST_SAMPLES = 5
DECIMALS = 9  # the clock counts nanoseconds, and more digits only lengthen the records
_SCHEDULER = "/proc/thread-self/schedstat"


def timed(work: Callable[[], T], device: Device) -> tuple[T, float]:
    gc.disable()  # a collection would bill this call for the garbage of earlier ones
    try:
        device.synchronize()
        start = perf_counter()
        result = work()
        device.synchronize()
        return result, round(perf_counter() - start, DECIMALS)
    finally:
        gc.enable()


def waited_s() -> float:
    """How long this thread has been ready to run but without a core. Only Linux keeps count."""
    try:
        file = os.open(_SCHEDULER, os.O_RDONLY)  # a third of the cost of `open`, twice a sample
    except OSError:
        return 0.0
    try:
        return int(os.read(file, 100).split()[1]) / 1e9
    finally:
        os.close(file)


def resample(first_s: float, again: Callable[[], float], budget_s: float) -> list[float]:
    """Add samples to the first for as long as another is likely to end within the budget."""
    samples = [first_s]
    while len(samples) < MOST_SAMPLES and sum(samples) + min(samples) <= budget_s:
        samples.append(again())
    return samples
