"""Measure an old and a new environment in turns, until each change is confirmed or cleared."""
