"""One cell in, one record out: timing, memory and the optimality check."""
