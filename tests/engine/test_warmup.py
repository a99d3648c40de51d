import subprocess
import sys

# In a new process, since this one has met every form of every routine already.
PROGRAM = """
import numpy as np
from scipy import sparse
from gpubench import SVC, kernel_matrix
from gpubench.engine.devices import cpu
from gpubench.engine.estimators.warmup import warm_up
from tests.engine.inputs import noisy_classes, verdict

routines, compiled = set(), cpu.compiled
cpu.compiled = lambda *key: routines.add(compiled(*key)) or compiled(*key)
forms = lambda: {(r.__qualname__, form) for r in routines for form in r.signatures}
warm_up("cpu")
warm = forms()
wide = sparse.random_array((700, 900), density=0.02, rng=0, format="csr")
for classes in (2, 3):
    X, y = noisy_classes(0, 700, 3, classes)
    for rows in (X, X.astype("f4") * 99, X * 1e6, noisy_classes(0, 700, 80)[0], wide):
        for kernel, C in [("linear", 1), ("poly", 1), ("sigmoid", 1), ("rbf", 1), ("rbf", 1e5)]:
            model = SVC(C, kernel, degree=classes, gamma="auto", device="cpu").fit(rows, y)
            model.predict(rows), model.decision_function(rows), verdict(model, rows, y)
            kernel_matrix(rows, kernel=kernel, device="cpu")
assert forms() == warm, forms() - warm
"""


def test_after_the_warm_up_no_fit_has_anything_to_compile_or_load(pytestconfig):
    subprocess.run([sys.executable, "-c", PROGRAM], check=True, cwd=pytestconfig.rootpath)
