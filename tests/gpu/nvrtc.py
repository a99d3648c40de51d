"""Compiles routines as a launch would, with the real CuPy and NVRTC. Neither needs a driver."""

import re
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import cupy
import numpy as np
from cuda.core import Program, ProgramOptions
from cuda.pathfinder import find_nvidia_header_directory
from cupyx.jit import _compile, _cuda_types

from gpubench.engine.devices.gpu_compiler import FULL_MASK, compiled


def cuda_source(routine, real, formula, types, small_arrays=True):
    """Arrays of 2 GB and more, and their views, get another type, with 64-bit offsets."""
    in_types = [
        _cuda_types.CArray(dtype, ndim, contiguous, small_arrays)
        if ndim
        else _cuda_types.Scalar(np.dtype(dtype))
        for dtype, ndim, contiguous in types
    ]
    function = compiled(routine, real, formula)._func
    with patch.object(cupy._core, "_full_mask", lambda: FULL_MASK, create=True):  # asks the device
        return _compile.transpile(function, ["__global__"], "cuda", in_types, _cuda_types.void).code


def resources(sources, arch):
    """Return each kernel's (registers, bytes of shared memory, bytes spilled or on the stack).

    They are compiled as one program, since reading CuPy's headers takes longer than a kernel does.
    """
    headers = Path(cupy.__file__).parent / "_core/include"
    folders = [headers, *headers.glob("cupy/_cccl/*"), find_nvidia_header_directory("cudart")]
    options = ProgramOptions(
        arch=arch,
        std="c++17",
        include_path=list(map(str, folders)),
        define_macro="CUPY_JIT_MODE",
        device_as_default_execution_space=True,
        ftz=True,
        ptxas_options="-v",
    )
    names = [*cupy._core.core._cupy_header_list, "cupy/float16.cuh"]
    program = "".join(f"#include <{name}>\n" for name in names)
    program += "".join(f"namespace k{k}_ {{\n{source}\n}}\n" for k, source in enumerate(sources))
    Program(program, "c++", options).compile("cubin", logs=(log := StringIO()))
    found = {}
    for report in log.getvalue().split("Compiling entry function")[1:]:
        figures = (re.search(rf"(\d+) {unit}", report) for unit in _UNITS)
        found[int(re.search(r"k(\d+)_", report)[1])] = [int(f[1]) if f else 0 for f in figures]
    return [found[k] for k in range(len(sources))]


_UNITS = "registers", "bytes smem", "bytes stack frame"
