"""A search with no worker process: quicker to start, and on whatever GPU this process has."""

from gpubench.backends.availability import obstacles
from gpubench.backends.probe import Findings
from gpubench.engine.devices.choice import gpu_available
from gpubench.measure.machine import Machine
from gpubench.runner.job import Attempt
from gpubench.runner.nodes import Node
from gpubench.tuning.contest import search_on


class _Collector(list):
    deliver = list.append

    def begin(self, stage, limit_s):
        pass


def _perform(order, shared):
    order.job.do(shared, results := _Collector())
    return Attempt(results)


def tune(study, folds=5, **callbacks):
    blocked = {} if gpu_available() else obstacles(Findings())
    node = Node(Machine("here", {"threads": "1"}, {}, Findings(), blocked), None, perform=_perform)
    return search_on(lambda: [node], study, folds, **callbacks)
