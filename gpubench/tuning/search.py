"""`tune`. This module loads little, so that the workers start before the libraries are imported."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from gpubench.errors import InputError
from gpubench.runner.cluster import open_nodes
from gpubench.runner.nodes import Nodes
from gpubench.study.model import Study
from gpubench.tuning.result import Tuning
from gpubench.tuning.space import asked_backend

__all__ = ["Tuning", "tune"]

WORKER_MODULES = ("gpubench.runner.job_worker", "gpubench.tuning.fitting")


def tune(
    study: Study,
    folds: Any = 5,
    *,
    search: str = "auto",
    client: Any = None,
    all_gpus: bool = False,
    say: Callable[[str], None] = lambda line: None,
    advance: Callable[[float], None] = lambda share: None,
) -> Tuning:
    """Search a study's normalizations, scales, kernels and their parameters.

    Parameters
    ----------
    study : Study
        One task, dataset, size and seed. Where it gives no ``kernel``, ``gamma``, ``C``,
        ``epsilon`` or ``nu``, a wide grid is searched. Where it gives no ``class_weight`` and one
        class has 80% of the rows, both are.
    folds : int, a scikit-learn splitter, or pairs of positions
        A number means stratified folds, or plain ones for regression, which keep the study's
        ``groups`` whole. A splitter sees the rows in their own order, and if it goes by that order
        the test rows are the last. Each fold fits its own imputer, encoder and scaler, and
        standardizes its own target.
    search : {"auto", "halving", "exhaustive"}
        ``"exhaustive"`` scores every setting on the whole folds. ``"halving"`` scores them on a
        sample of each fold, and only the promising ones on more rows. ``"auto"`` halves above
        8,000 training rows, unless `folds` is not a number or the study gives its own ``C`` or
        ``nu`` and, for kernels that have it, ``gamma``.
    client : distributed.Client or str, optional
        A Dask client, or the address of a scheduler, on whose workers the fits run.
    all_gpus : bool
        Spread the fits over every visible GPU of this machine.
    say, advance : callable
        Told what was read, and what share of the work each finished piece was.

    Returns
    -------
    Tuning

    Raises
    ------
    gpubench.errors.InputError
        If the study or the folds cannot be used, or no setting could be fitted.
    """
    if not isinstance(study, Study):
        raise InputError(
            f"tune takes a Study, such as Study(data=...), not {type(study).__name__}."
        )
    said: set[str] = set()

    def notify(text: str) -> None:
        """Say once what each worker reports."""
        if text not in said:
            said.add(text)
            say(text)

    with nodes_for(study, client, all_gpus, notify) as nodes:
        from gpubench.tuning.contest import search_on

        return search_on(nodes, study, folds, search, say, advance)


def nodes_for(
    study: Study,
    client: Any = None,
    all_gpus: bool = False,
    notify: Callable[[str], None] = lambda text: None,
) -> AbstractContextManager[Nodes]:
    """Workers for any number of searches on the study's backend."""
    with_gpu = asked_backend(study) != "numpy"
    return open_nodes(client, all_gpus, with_gpu, notify, modules=WORKER_MODULES)
