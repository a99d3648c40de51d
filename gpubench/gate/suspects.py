"""When a figure that looked worse is confirmed or cleared.

Each round gives a cell one old and one new record, from fresh processes and moments apart. Whatever
else the machine does is so as likely to slow the one as the other. A figure is cleared once the
median of its changes is within the tolerance. It is confirmed once that median is beyond it, and
enough rounds agree.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from statistics import fmean, median, stdev

from gpubench.results.changes import Change, Verdict, changes_of
from gpubench.results.tolerances import Tolerances
from gpubench.results.waiting import TIMES, Row

Pair = tuple[Row, Row]

# A round agrees if it shows this share of the harm that is allowed. The first one makes a suspect.
AGREEING_SHARE = 2 / 3
# Agreeing rounds that confirm a figure, after each other round has cancelled two.
TO_CONFIRM, CANCELLED = 6, 2
# Fewer do for a figure that repeats exactly, and for a call so long that noise averages out.
TO_CONFIRM_STEADY, LONG_S = 3, 0.5
# The mean harm must also be this many of its standard errors, which a restless cell does not reach.
LEAST_T = 5
MOST_ROUNDS = 20


def judge(
    pairs: Iterable[Pair], tolerances: Tolerances, is_late: bool
) -> dict[str, tuple[Change, Verdict]]:
    """For each measure, its change in the median round, and what the rounds so far say of it.

    Once the gate `is_late`, only what is beyond the tolerance stays a suspect.
    """
    by_measure = defaultdict(list)
    for old, new in pairs:
        for change in changes_of(old, new, tolerances):
            by_measure[change.measure].append(change)
    found = {}
    for measure, changes in by_measure.items():
        typical = sorted(changes, key=attrgetter("harm"))[len(changes) // 2]
        found[measure] = typical, _verdict(changes, is_late or len(changes) >= MOST_ROUNDS)
    return found


def _verdict(changes: list[Change], is_last: bool) -> Verdict:
    harms, rounds = [change.harm for change in changes], len(changes)
    harm, allowed = median(harms), median(change.allowed for change in changes)
    is_exact = changes[0].measure not in TIMES and min(harms) == max(harms)
    # Noise may have hidden a part of the harm, and less of it with each round.
    if harm <= allowed * (1 if is_last or is_exact else 1 - (1 - AGREEING_SHARE) / rounds):
        return Verdict.SAME
    agreeing = sum(each > AGREEING_SHARE * allowed for each in harms)
    is_long = changes[0].measure in TIMES and min(change.new for change in changes) >= LONG_S
    needed = TO_CONFIRM_STEADY if is_exact or is_long else TO_CONFIRM
    if harm > allowed and agreeing - CANCELLED * (rounds - agreeing) >= needed:
        return Verdict.WORSE if is_exact or _stands_out(harms) else Verdict.UNCONFIRMED
    return Verdict.UNCONFIRMED


def _stands_out(harms: list[float]) -> bool:
    """Student's test, in which no burst counts for more than twice the median."""
    capped = [min(harm, 2 * median(harms)) for harm in harms]
    return fmean(capped) > LEAST_T * stdev(capped) / math.sqrt(len(capped))
