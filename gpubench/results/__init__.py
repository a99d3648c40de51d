"""The run directory, and analysis of the DataFrame that it loads into."""
