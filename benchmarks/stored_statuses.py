"""An asv plugin that reads the statuses of revision 1 on today's scale, to keep their history.

That revision had 0 for `ok`, from which asv can take no ratio. asv changes a file only when it adds
results to it.
"""

from typing import Any

STATUS_REVISION = 2


def setup() -> None:
    """asv calls this before each command."""
    # Not at the top: discovery imports this file in environments that have no asv.
    from asv.results import Results

    load = Results.load
    Results.load = staticmethod(lambda *given, **options: _migrated(load(*given, **options)))


def _migrated(results: Any) -> Any:
    for name, version in results.benchmark_version.items():
        if name.endswith("_status") and (version or "").startswith("1-"):
            results.benchmark_version[name] = f"{STATUS_REVISION}{version[1:]}"
            for table in (results._results, results._samples):
                table[name] = _rescaled(table[name])
            results._stats[name] = None  # of the old scale
    return results


def _rescaled(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_rescaled, value))
    return 1 if value == 0 else value and 2 * value
