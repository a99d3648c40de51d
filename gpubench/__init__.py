"""Accuracy and runtime of SVMs by data scale, normalization and kernel, on CPU and GPU."""
