"""Compiles or loads every routine that a GPU runs, so that no timed fit has to."""

from itertools import product

import numpy as np
from scipy import sparse

from gpubench.engine.devices.choice import get_device
from gpubench.engine.estimators.inputs import NARROW
from gpubench.engine.estimators.svc import SVC
from gpubench.engine.kernels.formulas import KERNELS, Kernel
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_blocks, kernel_sums, kernel_values
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.tasks import classification
from gpubench.engine.solvers.interior_point.crossover import interior_point
from gpubench.engine.solvers.interior_point.newton import ThinSystem
from gpubench.engine.solvers.working_sets.method import Options, WorkingSets


def warm_up(device_name: str) -> None:
    """Run every routine once in every form."""
    device, rng = get_device(device_name), np.random.default_rng(0)
    xp, X = device.xp, rng.normal(size=(2 * device.working_set, 2))
    y = (X[:, 0] > 0).astype(np.int16)
    kernels = *map(Kernel, KERNELS), Kernel("poly", degree=2)
    wide = np.eye(8, 2 * NARROW)
    forms = X[:8], wide, sparse.csr_array(wide)
    model = SVC(device=device_name).fit(X[:24], np.arange(24) % 3)
    model.predict(X[:8]), model.decision_function(X[:8])
    with device.busy():
        (problems,) = classification(device, device.put(y), np.ones(2), "hinge")
        interior_point(device, problems, ThinSystem(device, problems, device.put(X.T), False))
        exact, first_rows = (
            Points.of(device, Kernel("rbf"), device.put(X)),
            problems.rows[:, :8] % 8,
        )
        for real in (np.float32, np.float64):
            for kernel, rows, scale in product(kernels, forms, (1.0, 1e6)):
                few = Points.of(device, kernel, device.put(rows * scale)).astype(real)
                kernel_sums(few, xp.ones(len(few)), few)
                kernel_blocks(few, first_rows)
                kernel_values(few, few)
            stored = RowCache(few, np.inf, reused=True)
            stored.add_sums(first_rows, xp.ones(first_rows.shape), first_rows, xp.zeros((2, 8)))
            cache = RowCache(exact.astype(real), np.inf, reused=True)
            solve = WorkingSets(cache, exact, problems, Options(tol=1.0))
            solve.rounds.descend(np.array([np.inf, 1.0]), np.inf)  # shrinks the first away
