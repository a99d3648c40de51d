"""The rounds, against sides whose times are made up and so known."""

from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from gpubench.gate import rounds
from gpubench.results.changes import Verdict
from gpubench.results.tolerances import Tolerances
from gpubench.runner.progress import Progress

LIMIT_S = 2
KERNELS = ["linear", "poly", "rbf", "sigmoid"]
SERIES = [
    [{"task": "svm", "backend": "numpy", "kernel": kernel, "C": C, "size": n} for n in (100, 200)]
    for kernel in KERNELS
    for C in range(1, 14)
]
CELLS = [cell for series in SERIES for cell in series]


class Machine:
    """A clock, and noise of 4% with a burst in one of 25 measurements."""

    def __init__(self, seed):
        self.now, self.log, self.rng = 0.0, [], np.random.default_rng(seed)

    def side(self, name, outcome):
        def measure(position, limit_factor):
            made = {"status": "ok", "fit_s": 0.005, "wait": 0} | outcome(CELLS[position])
            noise = np.exp(self.rng.normal(0, 0.04)) * self.rng.choice([1, 2], p=[0.96, 0.04])
            wait = made["fit_s"] * made["wait"] * self.rng.uniform(0.2, 1.8)
            seconds, limit = made.pop("fit_s") * noise + wait, LIMIT_S * limit_factor
            self.now += min(seconds, limit)
            self.log.append((name, position))
            times = {"fit_s": seconds, "fit_samples": [seconds], "fit_waits": [wait]}
            if seconds > limit:
                times = {"status": "timeout", "fit_samples": [], "fit_waits": []}
            return CELLS[position] | made | times | {
                "predict_samples": [],
                "predict_waits": [],
            }, False

        stored = {}
        return SimpleNamespace(
            contents=SimpleNamespace(series=SERIES),
            measure=measure,
            store=stored.__setitem__,
            stored=stored,
            end_workers=lambda: self.log.append((name, "fresh")),
        )


@pytest.fixture
def gate(monkeypatch):
    def run(new=lambda cell: {}, old=lambda cell: {}, seed=0, threshold=1.25):
        machine = Machine(seed)
        monkeypatch.setattr(rounds, "time", SimpleNamespace(monotonic=lambda: machine.now))
        sides = machine.side("old", old), machine.side("new", new)
        found = rounds.Rounds(*sides, Tolerances(threshold), Progress(Console(quiet=True)))
        found.run(start_up_s=0)
        worse, open_ = (
            [(t.positions[1], c.measure) for t in found.trials.values() for c in t.having(verdict)]
            for verdict in (Verdict.WORSE, Verdict.UNCONFIRMED)
        )
        return SimpleNamespace(worse=worse, open=open_, machine=machine, new=sides[1].stored)

    return run


def only(position, **outcome):
    return lambda cell: outcome if cell is CELLS[position] else {}


def busy(cell):
    return {"wait": 2}


@pytest.mark.parametrize("load", [lambda cell: {}, busy])
@pytest.mark.parametrize("seed", range(3))
def test_every_burst_is_cleared(gate, load, seed):
    found = gate(load, load, seed)
    assert (found.worse, found.open) == ([], [])
    assert len(found.machine.log) > 2 * len(CELLS)


@pytest.mark.parametrize("load", [lambda cell: {}, busy])
def test_one_slower_cell_is_confirmed_in_fresh_processes_and_in_turns(gate, load):
    found = gate(lambda cell: load(cell) | only(7, fit_s=0.0075)(cell), load)
    assert found.worse == [(7, "fit")]
    events = [event for event in found.machine.log if event[1] in (7, "fresh")]
    first, second = events[:2], events[4:6]
    assert events[2:4] == [("old", "fresh"), ("new", "fresh")]
    assert {*first} == {("old", 7), ("new", 7)} and second == first[::-1]
    assert len(found.new[7]["fit_samples"]) == events.count(("new", 7)) >= 6


@pytest.mark.parametrize(
    ("kernels", "factor", "runs"), [(["rbf"], 1.15, 3), (KERNELS, 1.15, 3), (KERNELS, 1.05, 3.5)]
)
def test_many_suspects_cost_three_runs_unless_the_verdict_is_still_open(
    gate, kernels, factor, runs
):
    found = gate(
        lambda cell: {"fit_s": 0.005 * factor} if cell["kernel"] in kernels else {}, threshold=1.1
    )
    assert {CELLS[position]["kernel"] for position, _ in found.worse} <= {*kernels}
    assert bool(found.worse) == (factor > 1.1)
    assert found.worse or not found.open
    one_run = 0.005 * factor * 1.04 * len(CELLS)
    assert found.machine.now < runs * one_run


@pytest.mark.parametrize(("old", "new"), [(0, 1), (0.5, 6)])
def test_a_library_that_makes_itself_wait_is_slower(gate, old, new):
    assert gate(lambda cell: {"wait": new}, lambda cell: {"wait": old}).worse


@pytest.mark.parametrize(
    ("old_s", "new_s", "worse"),
    [(1.3, 2.6, [(0, "fit")]), (1.3, 99, [(0, "status")]), (1.9, 2.2, [])],
)
def test_a_timeout_on_one_side_is_judged_by_how_much_longer_it_takes(gate, old_s, new_s, worse):
    found = gate(only(0, fit_s=new_s), only(0, fit_s=old_s))
    assert found.worse == worse
    assert (1 in found.new) == (new_s < 99)  # the next size


def test_a_failure_that_does_not_come_again_is_cleared_and_the_next_size_measured(gate):
    statuses = iter(["out-of-memory"])
    found = gate(lambda cell: {"status": next(statuses, "ok")})
    assert (found.worse, found.open) == ([], [])
    assert [found.new[position]["status"] for position in (0, 1)] == ["ok", "ok"]


def test_a_lower_score_is_confirmed_but_not_one_that_varies_by_chance(gate):
    rng = np.random.default_rng(0)

    def scoring(loss):
        return lambda cell: {"accuracy": 0.9 - loss if cell is CELLS[3] else rng.normal(0.9, 0.01)}

    assert gate(scoring(0.02), scoring(0)).worse == [(3, "accuracy")]
