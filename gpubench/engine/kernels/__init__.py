"""Kernel values: their formulas, products with them, a cache of rows, and thin factors."""
