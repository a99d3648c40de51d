"""`gpubench.run`."""

from gpubench.notebook.display import run_as_html, showing
from gpubench.runner.run import run as plain_run

run = showing(plain_run, run_as_html)
