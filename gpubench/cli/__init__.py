"""The command line: it parses, calls the library and prints."""

import sys

from gpubench.errors import InputError


def main() -> None:
    from gpubench.cli.app import app

    try:
        app(prog_name="gpubench")
    except InputError as error:
        from gpubench.runner.progress import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
