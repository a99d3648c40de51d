"""Give a function's result a look of its own in a notebook.

The packages that measure and read know nothing of `report`, so the two are joined here.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    import pandas as pd

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def showing(
    function: Callable[Arguments, Result], as_html: Callable[[Result], str]
) -> Callable[Arguments, Result]:
    """The same function, but IPython shows its result as `as_html` has it.

    Only that one object changes, and not its class. So a run is a plain DataFrame, and what is
    selected or computed from it shows as a plain table.
    """

    @wraps(function)
    def shown(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        result = function(*args, **kwargs)
        object.__setattr__(result, "_repr_html_", partial(as_html, result))
        return result

    shown.__module__ = "gpubench"  # where pickle finds it
    return shown


def run_as_html(frame: "pd.DataFrame") -> str:
    """`report` is slow to import, and only a notebook needs it."""
    from gpubench.report.page import notebook_view

    return notebook_view(frame)
