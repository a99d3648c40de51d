"""The command line: it parses, calls the library and prints."""

import gc
import sys

from gpubench.errors import InputError
from gpubench.terminal import printable

# New objects between two collections. Importing the libraries makes a million that all stay, and
# at Python's own threshold a tenth of a short command goes into looking through them.
COLLECT_AFTER = 200_000


def main() -> None:
    gc.set_threshold(COLLECT_AFTER)
    from gpubench.cli.app import app

    try:
        app(prog_name="gpubench")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # nor need the collections at exit
