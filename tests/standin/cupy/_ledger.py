"""What the stand-in counts, and its memory. STANDIN_BYTES sets the size of the pretended card."""

import os
import weakref
from collections import Counter


class OutOfMemoryError(MemoryError):
    pass


class Ledger:
    """`counts` has "syncs", "uploads", "downloads", "bytes_down" and each routine's launches."""

    def __init__(self):
        self._owners = {}
        self.used = 0
        self.restart()

    def restart(self):
        self.counts = Counter()
        self.capacity = self.used + int(os.environ.get("STANDIN_BYTES", 2**31))
        self.pooled = self.used

    def require(self, size):
        if self.used + size > self.capacity:
            raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")

    def hold(self, array):
        """Charge for the memory behind an array, once, until its last view is gone."""
        while hasattr(array.base, "base"):
            array = array.base
        key, size = id(array), array.nbytes
        if key not in self._owners:
            self.require(size)
            self._owners[key] = weakref.ref(array, lambda _: self._release(key, size))
            self.used += size
            self.pooled = max(self.pooled, self.used)

    def _release(self, key, size):
        del self._owners[key]
        self.used -= size


ledger = Ledger()
