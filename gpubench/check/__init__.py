"""Judges a fit, whatever its backend says of it.

Only `borrowed` computes with the engine, and it verifies what it gets. Everything else is written
a second time on purpose, in plain NumPy, so that a fault of the engine cannot hide itself.
"""
