"""What a comparison comes to: no regression, a regression, or too little to judge by."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from gpubench.measure.status import Status
from gpubench.results.changes import SEVERITY, Verdict
from gpubench.results.comparison import Comparison


class ExitCode(IntEnum):
    NO_REGRESSION = 0
    REGRESSION = 1
    COULD_NOT_JUDGE = 2


@dataclass(frozen=True)
class Outcome:
    """A comparison of two stored runs, with all that the commands say of it.

    Attributes
    ----------
    found : Comparison
    differences : dict
        The old and new value of each fact about the machine, libraries and data that differs.
    sides : dict
        The old and new value of what says which two things were compared.
    unfinished : sequence of str
        "old" or "new", for a run that was stopped before its end.
    allow_missing : bool
        Whether the cells that could be judged are enough.
    rounds : int
        How often a gate measured its most doubtful cell. It is 0 for stored runs.
    same_code : bool
        Whether a gate found no difference in the code and the libraries of its sides.
    """

    found: Comparison
    differences: Mapping[str, tuple[str, str]]
    sides: Mapping[str, tuple[str, str]]
    unfinished: Sequence[str] = ()
    allow_missing: bool = False
    rounds: int = 0
    same_code: bool = False

    @property
    def exit_code(self) -> ExitCode:
        if self.found.cells(Verdict.WORSE):
            return ExitCode.REGRESSION
        return ExitCode.COULD_NOT_JUDGE if self.obstacles else ExitCode.NO_REGRESSION

    @property
    def obstacles(self) -> list[str]:
        """Why the outcome cannot be "no regression", even if no cell is worse."""
        found = []
        if not self.found.common["measured"].any():
            found.append("no cell has a result in both runs")
        if unconfirmed := self.found.cells(Verdict.UNCONFIRMED):
            found.append(f"{_cells(unconfirmed)} could be neither confirmed nor cleared")
        return found if self.allow_missing else found + self.gaps

    @property
    def gaps(self) -> list[str]:
        """What is missing from the comparison."""
        return list(self._gaps())

    def _gaps(self) -> Iterator[str]:
        common = self.found.common
        for side, lacking in {"new": self.found.only_old, "old": self.found.only_new}.items():
            if side in self.unfinished:
                yield f"the {side} run did not reach its end"
            if len(lacking):
                yield f"the {side} run lacks {_cells(len(lacking))}"
            for status in sorted(set(common[side].astype(str)) - set(SEVERITY)):
                yield f"the {side} run has the unknown status {status!r}"
        posed = common[common[["old", "new"]].ne(Status.UNSUPPORTED).any(axis=1)]
        has_result = posed.groupby("backend")["measured"].any()
        if has_result.any():
            for backend in has_result.index[~has_result]:
                yield f"no cell of {backend} has a result in both runs"


def _cells(number: int) -> str:
    return f"{number:,} cell{'s' * (number != 1)}"
