"""Makes scikit-learn's SVC misbehave in a worker that has this folder on its path.

The value of C picks the fault.
"""

import ctypes
import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

CRASH, CRASH_ONCE, KILLED, NO_MEMORY, RAISE = range(101, 106)
SLOW_PREDICT, SLOW_CHECK, HUNGRY, SLOW, SLOW_BUT_ENDING, SLOW_MESH = range(106, 112)

real_fit, real_predict, real_decision_function = SVC.fit, SVC.predict, SVC.decision_function


def hang():
    ctypes.PyDLL(None).sleep(600)  # native code that keeps the interpreter's lock


class Unreadable:
    def __getattr__(self, name):
        hang()


def fit(self, X, y):
    mark = Path(os.environ["FAULT_FOLDER"], "crashed")
    if self.C == CRASH_ONCE and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if self.C == CRASH:
        os.kill(os.getpid(), signal.SIGTERM)
    if self.C == KILLED:
        os.kill(os.getpid(), signal.SIGKILL)
    if self.C == NO_MEMORY:
        np.empty(2**60, np.uint8)
    if self.C == RAISE:
        raise RuntimeError("planted")
    if self.C == HUNGRY:
        np.ones(200 * 2**20, np.uint8)
    if self.C == SLOW:
        time.sleep(0.2)
    return real_fit(self, X, y)


def predict(self, X):
    if self.C == SLOW_PREDICT:
        hang()
    if self.C == SLOW_BUT_ENDING and len(X) > 1000:
        time.sleep(1.1)
    predicted = real_predict(self, X)
    if self.C == SLOW_CHECK:
        self.dual_coef_ = Unreadable()
    return predicted


def decision_function(self, X):
    if self.C == SLOW_MESH and len(X) > 2000:  # more than the test rows
        hang()
    return real_decision_function(self, X)


SVC.fit, SVC.predict, SVC.decision_function = fit, predict, decision_function
