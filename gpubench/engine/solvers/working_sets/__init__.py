"""SMO on a working set of rows at a time, for kernels of high rank."""
