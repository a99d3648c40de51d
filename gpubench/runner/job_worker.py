"""The process in which jobs are done."""

import warnings
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from gpubench.engine.devices.cpu_compiling import compile_notice
from gpubench.errors import InputError
from gpubench.measure.status import Status
from gpubench.runner.limits import Limits, classify


class JobWorker:
    """Takes (an order, what is shared if that is new). Sends "stage", "result" and "notice".

    It ends each job with "done" and its status and reason, or with "refused" and an InputError.
    """

    def __init__(self, channel: Connection) -> None:
        self._channel, self._limits = channel, Limits()

    def serve(self) -> None:
        warnings.simplefilter("ignore")  # a job's results say what did not converge
        compile_notice.announce = lambda text: self._channel.send(("notice", text))
        threads = None
        while True:
            order, news = self._channel.recv()
            if news is not None:
                shared = news
            if order.threads != threads:  # the engine follows BLAS
                threadpool_limits(threads := order.threads)
            try:
                order.job.do(shared, self)
                ending: tuple[str, Any] = "done", (Status.OK, "")
            except InputError as error:
                ending = "refused", error
            except Exception as error:
                ending = "done", classify(error)
            self._limits.stop_timer()
            self._channel.send(ending)

    def begin(self, stage: Any, limit_s: float) -> None:
        self._limits.stop_timer()
        self._channel.send(("stage", (stage, limit_s)))
        self._limits.start_timer(limit_s)

    def deliver(self, result: Any) -> None:
        self._limits.stop_timer()  # the command may be slow to take it
        self._channel.send(("result", result))
