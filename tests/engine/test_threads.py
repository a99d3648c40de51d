"""Fits in the threads of a user's program."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gpubench import SVC
from gpubench.engine.devices.choice import get_device

AFTER_MAIN = """
import threading
import numpy as np
from gpubench import SVC

X = np.random.default_rng(0).normal(size=(4000, 10))
y = X[:, 0] * X[:, 1] > 0

def work():
    threading.main_thread().join()
    print(SVC(device="cpu").fit(X, y).score(X, y) > 0.8)

threading.Thread(target=work).start()
"""


def test_a_fit_in_a_thread_that_outlives_the_main_one():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", AFTER_MAIN], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "True\n", done.stderr


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("limit", [get_device("cpu").busy, lambda: threadpool_limits(1)])
def test_another_thread_can_limit_blas_after_a_fit(limit):
    def inside():
        with limit():
            return blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        SVC(device="cpu").fit([[0], [1]], [0, 1])
        assert other.submit(inside).result() == {1}
        assert blas_threads() == {2}
