"""The one recommendation for each task and dataset, and what to know about the data behind it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from gpubench.data.facts import NOTABLE_REPEATS, Facts
from gpubench.measure.status import Status
from gpubench.report.wording import (
    UNNORMALIZED,
    Finding,
    against_baseline,
    count,
    describe,
    duration,
    guessing,
    listed,
    positions,
    score_gap,
    score_text,
    value_text,
)
from gpubench.results.accuracy import OVERALL, TUNABLE, accuracy_by_setting
from gpubench.results.collapse import NOISE, SOME_SKILL
from gpubench.results.scores import metric_of, signs, skills
from gpubench.results.settings import (
    CONDITIONS,
    SETTING,
    alike,
    grouped,
    varying,
)
from gpubench.study.axes import AXES
from gpubench.study.metrics import UNBALANCED
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable

RECOMMENDATION = "Recommendation"
ABOUT_THE_DATA = "About the data"
MOST_NAMED = 3  # of the choices that tie with the leader
MUCH_FASTER = 3  # times, from which a choice that ties is worth naming for its speed

Setting = Mapping[Any, Any]


def recommendations(frame: pd.DataFrame, rankings: pd.DataFrame) -> Iterator[Finding]:
    """`rankings` are from `best_settings`. A study of one kernel and normalization gets none."""
    subject = {"data", *varying(frame, OVERALL)}
    for _, ranking in grouped(rankings, OVERALL):
        leader = ranking.iloc[0].to_dict()
        contest = frame[alike(frame, leader, OVERALL)]
        if varying(contest, ["kernel", "normalization"]):
            evidence = [*_evidence(contest, ranking), *_limits(contest, ranking)]
            cells = positions(*ranking["cells"])
            yield Finding(
                describe(leader, subject), _verdict(contest, ranking), " ".join(evidence), cells
            )


def learnt_nothing(ranking: pd.DataFrame) -> bool:
    """Whether even the leader is a constant classifier, or no better than the baseline."""
    return bool(ranking["constant"].iloc[0] or _gain(ranking) <= 0)


def _gain(ranking: pd.DataFrame) -> float:
    return float((signs(ranking) * (ranking["score"] - ranking["baseline"])).iloc[0])


def _verdict(contest: pd.DataFrame, ranking: pd.DataFrame) -> str:
    leader = ranking.iloc[0].to_dict()
    if leader["constant"]:
        return f"Use none of these: every setting predicts one class. {_remedy(contest)}"
    if learnt_nothing(ranking):
        return f"Use none of these: no setting beats {guessing(leader)}. {_remedy(contest)}"
    best = f"the {_choice(leader)} ({_parameters(contest, leader)})"
    if _gain(ranking) <= NOISE * leader["error"]:
        return f"No setting clearly beats {guessing(leader)}. The best guess is {best}."
    weak = f" Even it barely beats {guessing(leader)}." * int(skills(ranking).iloc[0] <= SOME_SKILL)
    return f"Use {best}.{weak}"


def _remedy(contest: pd.DataFrame) -> str:
    if contest["majority_accuracy"].max() >= UNBALANCED:
        if not (contest["class_weight"] == "balanced").any():
            return "Try --class-weight balanced."
        if (contest["metric"] == "accuracy").any():
            return "With so rare a class, judge by --metric balanced-accuracy."
    return "`gpubench tune` searches more settings."


def _choice(setting: Setting) -> str:
    name = value_text(setting["normalization"])
    scaling = UNNORMALIZED if name == "none" else f"{name} normalization"
    return f"{setting['kernel']} kernel with {scaling}"


def _parameters(contest: pd.DataFrame, setting: Setting) -> str:
    """What it takes to fit the setting again: all that was varied, or is not its axis's default."""
    unusual = [axis for axis in TUNABLE if setting[axis] not in AXES[axis].default_value()[:1]]
    named = {"gamma", *TASKS[setting["task"]].axes[:1], *varying(contest, TUNABLE), *unusual}
    return describe(setting, named)


def _evidence(contest: pd.DataFrame, ranking: pd.DataFrame) -> Iterator[str]:
    leader, metric = ranking.iloc[0].to_dict(), metric_of(ranking)
    splits = "one split" if leader["seeds"] == 1 else f"the mean of {leader['seeds']} seeds"
    known = pd.notna(leader["error"])
    unit = " points" * metric.in_percent
    error = f", with a standard error of {score_gap(leader['error'], metric)}{unit}" * known
    yield f"{'The best' if learnt_nothing(ranking) else 'It'} has {against_baseline(leader)}."
    yield f"That is {splits} at {value_text(leader['n_train'])} training rows{error}."
    if learnt_nothing(ranking):
        return
    judged, unjudged = by_evidence(ranking)
    tied = judged[1:][~judged["clearly_worse"][1:]].to_dict("records")
    if len(judged) > 1:
        yield _certainty(judged, tied)
    if not leader["stalls"] and (judged["stalls"] & (judged["behind"] < 0)).any():
        yield "What scores a little higher timed out or did not converge with some backend."
    if len(unjudged):
        yield f"Too few seeds to judge: {_named(unjudged.to_dict('records'), ranking)}."
    yield from _cost(contest, leader, tied)
    yield from _copies(contest, ranking)


def by_evidence(ranking: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those that can be judged, and the rivals that tie with the leader only for want of seeds."""
    unjudged = ranking["scarce"] & ~ranking["clearly_worse"]
    unjudged.iloc[0] = False
    return ranking[~unjudged], ranking[unjudged]


def _certainty(ranking: pd.DataFrame, tied: list[dict[Any, Any]]) -> str:
    metric, others = metric_of(ranking), count(len(ranking) - 1, "other choice")
    if not tied:
        second = ranking.iloc[1].to_dict()
        next_best = f"the {_choice(second)} ({score_text(second['score'], metric)})"
        return f"With 95% confidence it is ahead of the {others}. Next is {next_best}."
    names = _named(tied, ranking)
    if math.isinf(tied[0]["low"]):
        return f"There is no interval to tell it from {names}."
    if len(ranking) == 2:
        return f"The other choice may be as good (95% confidence): {names}."
    return f"Of the {others}, {len(tied)} may be as good (95% confidence): {names}."


def _named(settings: list[dict[Any, Any]], ranking: pd.DataFrame) -> str:
    names = [_tied(setting, ranking) for setting in settings]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED} more"]
    return listed(names)


def _tied(setting: Setting, ranking: pd.DataFrame) -> str:
    """One that finished on fewer seeds may tie only for its wide interval, so it says how few."""
    note = score_text(setting["score"], metric_of(ranking))
    if setting["seeds"] < ranking["seeds"].iloc[0]:
        note += f", but ok on only {count(setting['seeds'], 'seed')}"
    return f"{_choice(setting).replace(' kernel', '')} ({note})"


def quickest(frame: pd.DataFrame, setting: Setting) -> dict[Any, Any]:
    """The median times of the solver that fits a setting soonest, and its name as `solver`."""
    fits = frame[alike(frame, setting, SETTING) & (frame["status"] == Status.OK)]
    solver = ["backend", *varying(frame, CONDITIONS)]
    times = grouped(fits, solver)[["fit_s", "predict_s", "n_test"]].median().reset_index()
    best = times.sort_values("fit_s").iloc[0].to_dict()
    return best | {"solver": ", ".join(describe(best, [axis]) for axis in solver)}


def _cost(contest: pd.DataFrame, leader: Setting, tied: list[dict[Any, Any]]) -> Iterator[str]:
    own = quickest(contest, leader)
    yield (
        f"It takes {duration(own['fit_s'], 2)} to fit and {duration(own['predict_s'], 2)} to "
        f"predict {own['n_test']:,.0f} rows, with {own['solver']}."
    )
    for rival in tied[:MOST_NAMED]:
        if MUCH_FASTER * (seconds := quickest(contest, rival)["fit_s"]) <= own["fit_s"]:
            yield f"The {_choice(rival)} fits in {duration(seconds, 2)}."
            return


def _limits(contest: pd.DataFrame, ranking: pd.DataFrame) -> Iterator[str]:
    """What the ranking could not see."""
    leader = ranking.iloc[0].to_dict()
    pairs = grouped(contest, ["kernel", "normalization"]).ngroups
    if absent := pairs - len(ranking):
        yield f"Not ranked, for want of an ok fit at this size: {count(absent, 'choice')}."
    strength = TASKS[leader["task"]].axes[0]
    if contest[strength].nunique() == 1 and not learnt_nothing(ranking):
        yield f"Only {describe(leader, [strength])} was tried; `gpubench tune` searches more."


def has_copies(ranking: pd.DataFrame) -> bool:
    """Whether enough test rows copy training rows to move a score, and others are left."""
    leader = ranking.iloc[0]
    return bool(leader["repeated_share"] > NOTABLE_REPEATS and pd.notna(leader["unseen_score"]))


def leader_without_copies(ranking: pd.DataFrame) -> dict[Any, Any] | None:
    """The row that is best on the test rows that are no copies, unless that is the leader."""
    merits = (signs(ranking) * ranking["unseen_score"]).mask(ranking["constant"])
    if not has_copies(ranking) or not merits.max() > merits.iloc[0]:
        return None
    return ranking.iloc[int(merits.argmax())].to_dict()


def _copies(contest: pd.DataFrame, ranking: pd.DataFrame) -> Iterator[str]:
    """Every setting competes here, since copies also favour a narrow kernel over a wide one."""
    if not has_copies(ranking):
        return
    leader, metric = ranking.iloc[0].to_dict(), metric_of(ranking)
    settings = accuracy_by_setting(contest)
    sound = (settings["status"] == Status.OK) & settings["erased_features"].isna()
    sound &= (settings["n_train"] == leader["n_train"]) & (skills(settings) > 0)
    gains = metric.sign * (settings["unseen_score"].where(sound) - leader["unseen_score"])
    if gains.round(12).max() > 0:
        other = settings.loc[gains.idxmax()].to_dict()
        theirs, ours = (score_text(s["unseen_score"], metric) for s in (other, leader))
        yield (
            "Without the test rows that copy training rows the order differs: the "
            f"{_choice(other)} ({_parameters(contest, other)}) leads, with {theirs} against {ours}."
        )


def data_findings(frame: pd.DataFrame, rankings: pd.DataFrame) -> Iterator[Finding]:
    """What was guessed, left out or repeated, and what the copies do to the best score."""
    stored = frame.reindex(columns=["data", "data_facts"]).dropna()
    for (data, facts), cells in grouped(stored, ["data", "data_facts"]):
        if remarks := Facts.from_json(str(facts)).remarks():
            verdict = printable(" ".join(remarks))
            yield Finding(value_text(data), verdict, cells=positions(cells.index))
    for _, ranking in grouped(rankings, OVERALL):
        if has_copies(ranking):
            leader, metric = ranking.iloc[0].to_dict(), metric_of(ranking)
            whole, rest = (score_text(leader[name], metric) for name in ("score", "unseen_score"))
            verdict = (
                f"{leader['repeated_share']:.0%} of the test rows are copies of training rows. The "
                f"best {metric.title} is {whole} on all test rows and {rest} on the rest."
            )
            evidence = f"The {_choice(leader)} has {against_baseline(leader)}."
            subject = describe(leader, {"data", *varying(frame, OVERALL)})
            yield Finding(subject, verdict, evidence, positions(leader["cells"]))
