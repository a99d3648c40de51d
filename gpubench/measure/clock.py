"""Timing: the clock stops when the device does, and short work is repeated within a budget."""

import gc
from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

from gpubench.engine.device import Device

T = TypeVar("T")

MOST_SAMPLES = 5


def timed(work: Callable[[], T], device: Device) -> tuple[T, float]:
    gc.disable()  # a collection would bill this call for the garbage of earlier ones
    try:
        device.synchronize()
        start = perf_counter()
        result = work()
        device.synchronize()
        return result, perf_counter() - start
    finally:
        gc.enable()


def resample(first_s: float, again: Callable[[], float], budget_s: float) -> list[float]:
    """Add samples to the first for as long as another is likely to end within the budget."""
    samples = [first_s]
    while len(samples) < MOST_SAMPLES and sum(samples) + min(samples) <= budget_s:
        samples.append(again())
    return samples
