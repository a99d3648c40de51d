"""The stages of measuring a cell, the time that each may take, and what an early end means."""

from dataclasses import dataclass
from enum import StrEnum

from gpubench.measure.record import Record, add_message
from gpubench.measure.status import Status

WARM_UP_LIMIT_S = 900.0  # the first compilation on a slow machine
COMPILING_S = 60.0  # allowed beside the fit, where a backend compiles on demand
LEAST_OUTSIDE_S = 20.0  # for outside code to be imported, and again for its first, tiny fit
LEAST_STAGE_TIMEOUT_S = 60.0
STAGE_TIMEOUT_IN_FITS = 4  # the check works in float64 and drops no rows, so it can outlast the fit


class Stage(StrEnum):
    LOAD = "Loading it"
    WARM_UP = "The warm-up"
    TRY = "A first fit of a few made-up rows"
    PREPARE = "Preparing the data"
    REHEARSE = "The untimed first fit"
    FIT = "The fit"
    REPEAT = "Repeating the fit"
    PREDICT = "Predicting"
    READ = "Reading the model"
    CHECK = "The check"
    DESCRIBE = "Scoring the training rows"
    DRAW = "Drawing the boundary"


@dataclass(frozen=True)
class Rules:
    """`timeout` is for one fit, and `stage_timeout` for each other stage, both in seconds.

    `draw` asks for the cell's decision boundary, if its data has two features.
    """

    timeout: float = 30.0
    stage_timeout: float | None = None
    draw: bool = False

    def limit(self, stage: Stage) -> float:
        if stage is Stage.FIT:
            return self.timeout
        if stage is Stage.REHEARSE:
            return self.timeout + COMPILING_S
        if stage in (Stage.LOAD, Stage.TRY):
            return self.stage_timeout or max(LEAST_OUTSIDE_S, self.timeout)
        if stage is Stage.WARM_UP:
            return WARM_UP_LIMIT_S
        return self.stage_timeout or max(
            LEAST_STAGE_TIMEOUT_S, STAGE_TIMEOUT_IN_FITS * self.timeout
        )

    @property
    def repeat_budget(self) -> float:
        """Seconds for all timings of one fit: a short limit is a wish for a quick run."""
        return min(1.0, self.timeout / 8)


def cut_short(record: Record, stage: Stage, status: Status, reason: str) -> Record:
    """Close a record whose `stage` ended in `status`. What earlier stages measured stands."""
    if stage in (Stage.DESCRIBE, Stage.DRAW):
        status = record["status"]
    elif stage is Stage.CHECK or (status is Status.TIMEOUT and "fit_s" in record):
        status = Status.UNCHECKED
    elif status is Status.TIMEOUT and stage not in (Stage.TRY, Stage.REHEARSE, Stage.FIT):
        status = Status.FAILED
    record["status"] = status
    add_message(record, f"{stage} {reason}")
    return record
