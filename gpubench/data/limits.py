"""How much data is too much. Past a limit the answer is a refusal with the figure, not a crash."""

from gpubench import host
from gpubench.errors import InputError

# Values in a table or dense array: 4 GB as float64.
MAX_CELLS = 500_000_000
# Bytes in a file after decompression.
MAX_FILE_BYTES = 4 * 10**9
# Columns in a LIBSVM file or sparse matrix. Each costs a few numbers even when it is empty.
MAX_FEATURES = 10_000_000
# Columns that one-hot encoding may make.
MAX_ONE_HOT = 10_000
# An SVM trains one problem for each pair of classes: half a million at this limit.
MAX_CLASSES = 1_000
# The split, the scaler's scratch space, the normalized copy and the backend's own.
COPIES = 4


def require_cells(shape: tuple[int, ...], what: str) -> None:
    """Refuse a table with more values than the limit."""
    rows, columns = shape
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{what} has {rows:,} rows by {columns:,} columns, and the limit is {MAX_CELLS:,} "
            "values. Use fewer rows or columns, or a sparse format such as LIBSVM."
        )


def fits_in_memory(rows: int, columns: int) -> bool:
    """Whether a dense float64 array fits in free memory with its working copies."""
    return COPIES * 8 * rows * columns <= host.free_bytes()


def require_memory(rows: int, columns: int, what: str, remedy: str) -> None:
    if not fits_in_memory(rows, columns):
        size, free = 8 * rows * columns, host.free_bytes()
        raise InputError(
            f"{what} needs {size / 1e9:,.1f} GB of memory for {rows:,} rows by {columns:,} dense "
            f"columns, {COPIES * size / 1e9:,.1f} GB with working copies, and {free / 1e9:,.1f} GB "
            f"is free. {remedy}"
        )
