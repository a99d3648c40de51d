"""What to measure: the Study model, its cells, and the presets."""
