"""The tables of the summary in the terminal."""
