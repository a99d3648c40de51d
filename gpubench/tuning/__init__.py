"""Cross-validated search for the best setting, which shares work between its fits."""
