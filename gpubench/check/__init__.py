"""Judges a fit, whatever its backend says of it."""
