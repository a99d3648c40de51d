"""The SVM solver, written once for NumPy and CuPy."""
