"""The outcome of `compare` or `gate` for other programs: JSON, and JUnit XML."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from gpubench.report.changes import NAMED_AXES, change_texts, headline
from gpubench.report.wording import describe
from gpubench.results.changes import Verdict
from gpubench.results.outcome import ExitCode, Outcome
from gpubench.study.axes import AXES
from gpubench.terminal import printable

FIGURES = ["measure", "old", "new", "change", "verdict", "unseen"]
# A test case: its group, its name, and its child elements, each with a tag and a text.
Case = tuple[str, str, list[tuple[str, str]]]


def as_json(outcome: Outcome | str) -> str:
    """Strict JSON. A text stands for the error that prevented a comparison."""
    if isinstance(outcome, str):
        return _dump(_verdict(ExitCode.COULD_NOT_JUDGE, outcome))
    found = outcome.found
    return _dump(
        {
            **_verdict(outcome.exit_code, headline(outcome)),
            "threshold": found.tolerances.threshold,
            "accuracy_drop": found.tolerances.accuracy_points,
            "rounds": outcome.rounds,
            "same_code": outcome.same_code,
            "compared": dict(outcome.sides),
            "differences": dict(outcome.differences),
            "missing": outcome.gaps,
            "changes": _rows(found.changes, FIGURES),
            "unmeasured": _rows(found.common[~found.common["measured"]], ["old", "new", "message"]),
            "only_old": _rows(found.only_old, ["status"]),
            "only_new": _rows(found.only_new, ["status"]),
        }
    )


def _verdict(code: ExitCode, summary: str) -> dict[str, Any]:
    verdict = code.name.lower().replace("_", " ")
    return {"verdict": verdict, "exit_code": int(code), "summary": summary}


def _rows(frame: pd.DataFrame, columns: list[str]) -> list[dict[Any, Any]]:
    return frame[[*AXES, *columns]].to_dict("records")


def _dump(content: dict[str, Any]) -> str:
    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(strict, value))
        if isinstance(value, float) and not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        return value

    return json.dumps(strict(content), allow_nan=False) + "\n"


def as_junit(outcome: Outcome | str) -> str:
    """A test case for each cell, and one that is an error if the comparison could not judge."""
    if isinstance(outcome, str):
        cases: list[Case] = [("gpubench", "could be judged", [("error", outcome)])]
    else:
        obstacles = [("error", "; ".join(outcome.obstacles))] if outcome.obstacles else []
        cases = [("gpubench", "could be judged", obstacles), *_cases(outcome)]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="gpubench", tests=str(len(cases)))
    for group, name, results in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        for tag, text in results:
            result = ElementTree.SubElement(case, tag)
            result.text = printable(text)  # XML has no way to write a control character
            if tag != "system-out":
                result.set("message", result.text)
    for total, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=False) + "\n"


def _cases(outcome: Outcome) -> Iterator[Case]:
    found = outcome.found
    texts: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in found.changes[found.changes["verdict"] != Verdict.SAME].to_dict("records"):
        line = "{what}: {old} to {new} {by}".format(**change_texts(row)).strip()
        if row["verdict"] == Verdict.WORSE:
            texts[row["cell"]]["failure"].append(line)
        else:
            texts[row["cell"]]["system-out"].append(f"{line} ({row['verdict']})")
    for number, cell in found.common.to_dict("index").items():
        own = texts[number]
        if not cell["measured"] and "failure" not in own:
            own["skipped"].append(f"no result in both runs: {cell['old']} and {cell['new']}")
        yield _case(cell, [(tag, "; ".join(lines)) for tag, lines in own.items()])
    for side, cells in {"new": found.only_old, "old": found.only_new}.items():
        result = "skipped" if outcome.allow_missing else "error", f"the {side} run lacks it"
        yield from (_case(cell, [result]) for cell in cells[list(AXES)].to_dict("records"))


def _case(cell: Mapping[Any, Any], results: list[tuple[str, str]]) -> Case:
    """The name has every axis, so that it stays the same when the study grows."""
    name = describe({**cell, "n_train": cell["size"]}, NAMED_AXES)
    return printable(cell["backend"]), name, results
