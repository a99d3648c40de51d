"""`gpubench.load`."""

from gpubench.notebook.display import run_as_html, showing
from gpubench.store.reader import load as plain_load

load = showing(plain_load, run_as_html)
