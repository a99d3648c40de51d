"""What went wrong on the emulated cards.

CuPy raises an error for each fault. They are also listed here, so that a test fails even if the
code under it catches that error.
"""

faults = []


class Fault(Exception):
    """What a card would have let pass, or crashed on, or what the emulator cannot do."""


class Status(Exception):
    """An answer other than success that is no fault, such as "out of memory"."""

    def __init__(self, code, name):
        super().__init__(name)
        self.code = code


def require(condition, otherwise):
    if not condition:
        raise Fault(otherwise)
