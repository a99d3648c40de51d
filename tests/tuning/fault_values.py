"""The values of C at which `faults` strikes."""

KILLED_ONCE, STALL, KILLED, RAISE, STALL_AT_LAST = 1.25, 2.25, 3.25, 4.25, 5.25
LIMIT_S = 200
