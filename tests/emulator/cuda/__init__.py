"""Answers CuPy's calls to CUDA. The functions here have the parameters of NVIDIA's C functions.

Kernels that NVRTC compiles are really run. What comes compiled (cuBLAS, cuSOLVER, cuSPARSE and
Thrust) is computed by SciPy, once the pointers have been checked.
"""
