"""Where the engine computes: the CPU, the GPU, and the loops that compile for both."""
