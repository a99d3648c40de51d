"""`gpubench.tune`."""

from gpubench.notebook.display import showing
from gpubench.tuning.search import Tuning
from gpubench.tuning.search import tune as plain_tune


def as_html(result: Tuning) -> str:
    """`report` is slow to import, and only a notebook needs it."""
    from gpubench.report.tuned import document

    return document(result).fragment()


tune = showing(plain_tune, as_html)
