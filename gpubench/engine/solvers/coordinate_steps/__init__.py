"""Dual coordinate descent for the linear kernel, on the CPU."""
