"""Translates the PTX that NVRTC makes into C++ for the host, a statement for each instruction.

The meaning of each instruction is that of NVIDIA's "Parallel Thread Execution ISA".
"""
