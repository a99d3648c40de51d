"""What is done just before and just after CuPy is imported."""

import os
from importlib import import_module

from tests.emulator.cuda import tables, thrust
from tests.emulator.settings import CACHE

LIBRARIES = "cards", "memory", "pools", "streams", "kernels", "cublas", "cusolver", "cusparse"


def before_cupy():
    os.environ.update(
        CUPY_COMPILE_WITH_PTX="1",
        CUPY_CACHE_DIR=str(CACHE / "cupy"),
        CUPY_NVRTC_USE_PCH="1",
        CUPY_ACCELERATORS="",  # CUB comes compiled. Without it CuPy uses kernels of its own.
    )
    for library in LIBRARIES:
        import_module(f"tests.emulator.cuda.{library}")
    tables.install()


def after_cupy(cupy):
    thrust.install(cupy)
    cupy.cuda.set_allocator(None)  # no pool, so that each array has bounds of its own
