"""Accuracy and runtime of SVMs by data scale, normalization and kernel, on CPU and GPU."""

import lazy_loader

# The names are those of `__init__.pyi`, where editors see them too. Each is imported on first use,
# so that `import gpubench` loads no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
