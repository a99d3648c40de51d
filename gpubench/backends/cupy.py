"""gpubench's own engine on the GPU."""

from gpubench.backends.engine import Engine


class Cupy(Engine):
    compiles_on_demand = True  # a kernel for every new operation, type and layout

    def __init__(self) -> None:
        super().__init__("gpu")
        self._pool = self.device.xp.get_default_memory_pool()
        self.device.xp.cuda.set_allocator(self._pool.malloc)  # importing cuML sets another

    def reset_peak(self) -> None:
        self._pool.free_all_blocks()

    def peak_bytes(self) -> int:
        # The pool keeps what it has once taken from the device, so its size is the peak.
        return self._pool.total_bytes()
