"""The command line: it parses, calls the library and prints."""

import sys

from gpubench.errors import InputError
from gpubench.terminal import printable


def main() -> None:
    from gpubench.cli.app import app

    try:
        app(prog_name="gpubench")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
