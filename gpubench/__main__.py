"""`python -m gpubench` is the `gpubench` command."""

from gpubench.cli import main

main()
