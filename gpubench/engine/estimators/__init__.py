"""What callers use: the estimators, `kernel_matrix`, and the path over C for `tune`."""
