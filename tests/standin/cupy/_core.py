def create_ufunc(name, ops, routine):
    """CUDA C serves only the GPU's form of a routine, which the stand-in never runs."""
    return NotImplemented
