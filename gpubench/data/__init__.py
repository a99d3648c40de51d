"""Data for a cell: generators, file readers, splits, distortions and normalizations."""
