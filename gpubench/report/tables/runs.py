"""The runs of a report."""

from collections.abc import Iterator

import pandas as pd

from gpubench.report.runs import run_facts
from gpubench.report.tables.layout import Table


def run_tables(frame: pd.DataFrame) -> Iterator[Table]:
    if frame["run"].nunique() > 1:
        rows = run_facts(frame).reset_index()
        labels = [name for name in rows if name != "cells"]
        yield Table("Runs", "in date order, with what they differ in", rows, labels)
