"""Where the engine computes."""

from functools import cache
from typing import Any


def gpu_available() -> bool:
    try:
        import cupy

        return bool(cupy.cuda.is_available())
    except (ImportError, RuntimeError):
        return False


class Device:
    name = "cpu"
    import numpy as xp

    def put(self, a: Any) -> Any:
        return a

    def get(self, a: Any) -> Any:
        return a

    def synchronize(self) -> None:
        pass


@cache
def get_device(name: str) -> Device:
    return Device()
