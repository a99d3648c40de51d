"""The greatest duality gaps of fits that are `ok`. A report reads them without loading a solver."""

CLASS_GAP = 0.01  # good LIBSVM fits stay under 4e-3, and those above this are really off
VALUE_GAP = 0.0049  # so that the objectives of two fits that pass agree within 0.5%
