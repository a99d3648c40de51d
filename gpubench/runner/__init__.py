"""Worker processes, time limits and resuming, on this machine or on a Dask cluster."""
