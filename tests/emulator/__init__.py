"""Runs the real CuPy, and the PTX that NVRTC makes for it, on the CPU. It is not a GPU.

`python -m tests.emulator` runs the tests marked gpu on it. See docs/gpu.md.

    startup/, imports   install it when a process first imports CuPy or cuML
    cuda/               answers CuPy's calls to the driver and to the CUDA libraries
    ptx/                translates each kernel into C++
    runtime/            runs a kernel's threads, and stops at an overrun or a race
    rapids/             the compiled parts of cuML, under its own Python
"""
