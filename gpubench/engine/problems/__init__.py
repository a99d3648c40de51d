"""The one quadratic program, how each task becomes it, its solutions, and prediction."""
