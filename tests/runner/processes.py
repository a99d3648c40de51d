"""Waiting for other processes."""

import time

import psutil

PATIENCE_S = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def stored_lines(directory):
    path = directory / "records.jsonl"
    return path.read_text().count("\n") if path.exists() else 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
