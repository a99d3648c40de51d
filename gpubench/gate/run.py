"""A gate from start to end: start the sides, measure them in turns, and compare their runs."""

import shutil
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpubench.errors import InputError
from gpubench.gate.environments import Environment
from gpubench.gate.identity import describe_sides, is_same_code, refuse_accidents
from gpubench.gate.rounds import Rounds
from gpubench.gate.side import Side
from gpubench.gate.stored import compare_runs
from gpubench.results.changes import Change, Verdict
from gpubench.results.comparison import Comparison, cell_keys, changed_data, worst_first
from gpubench.results.outcome import Outcome
from gpubench.results.tolerances import Tolerances
from gpubench.runner.progress import Progress
from gpubench.store.reader import read_header
from gpubench.store.writer import DEFAULT_PARENT, new_directory, writing
from gpubench.study.model import Study


def gate(
    study: Study,
    old: Environment,
    new: Environment,
    out: Path | None,
    tolerances: Tolerances,
    progress: Progress,
) -> Outcome:
    """Measure `study` in both environments, into the runs ``old`` and ``new`` under `out`."""
    out, start = _empty_directory(out), time.monotonic()
    packages = old.checkout.packages if old.checkout else []
    with ExitStack() as unmeasured, ExitStack() as stack:
        for name in ("old", "new"):  # so that a gate that is refused can be given the same --out
            unmeasured.callback(shutil.rmtree, out / name, ignore_errors=True)
        before, after = (
            stack.enter_context(Side(name, each, study, packages, out / name, progress.notice))
            for name, each in {"old": old, "new": new}.items()
        )
        before.wait_until_ready()
        after.wait_until_ready()
        refuse_accidents(before, after)
        _require_common_data(before, after)
        unmeasured.pop_all()
        rounds = Rounds(before, after, tolerances, progress)
        rounds.run(start_up_s=time.monotonic() - start)
        Side.finish(before, after)
    stored = compare_runs(before.directory, after.directory, tolerances)
    return replace(
        stored,
        found=_with_findings(stored.found, rounds),
        sides={**describe_sides(before, after), **stored.sides},
        rounds=max(1, *(len(trial.pairs) for trial in rounds.trials.values())),
        same_code=is_same_code(before, after),
    )


def _empty_directory(out: Path | None) -> Path:
    with writing(out or DEFAULT_PARENT):
        out = out or new_directory()
        for run in (out / "old", out / "new"):
            if run.exists() and any(run.iterdir()):
                raise InputError(
                    f"{run} is not empty, and a gate measures both sides anew. Give another --out."
                )
    return out


def _require_common_data(old: Side, new: Side) -> None:
    headers = read_header(old.directory), read_header(new.directory)
    if len(changed := changed_data(*headers)) == len(headers[0]["data"]):
        raise InputError(
            f"the two sides get different rows from {', '.join(changed)}, so no cell is the same."
        )


def _with_findings(found: Comparison, rounds: Rounds) -> Comparison:
    """Put what the rounds have shown in place of what two stored runs can show."""
    changes = found.changes.copy()
    keys = zip(changes.index, cell_keys(changes, rounds.axes), changes["measure"], strict=True)
    judged = {}
    for row, key, measure in keys:
        trial = rounds.trials.get(key)
        if trial and measure in trial.findings:
            change, verdict = trial.findings[measure]
            judged[row] = *change, verdict
    table = pd.DataFrame(judged.values(), list(judged), [*Change._fields, "verdict"])
    is_better = changes.loc[table.index, "verdict"] == Verdict.BETTER
    table = table[~is_better | (table["verdict"] != Verdict.SAME)]
    changes.loc[table.index, list(table)] = table
    confirmed, threshold = changes["verdict"] == Verdict.WORSE, found.tolerances.threshold
    groups = {
        stage: [
            group._replace(ratio=changes["change"][group.rows].median(), unseen=threshold)
            for group in own
            if confirmed[group.rows].any()
        ]
        for stage, own in found.groups.items()
    }
    busy = [backend for backend, is_busy in rounds.is_busy.items() if is_busy]
    changes = worst_first(changes.assign(unseen=float("nan")))
    return replace(found, changes=changes, groups=groups, busy=busy)
