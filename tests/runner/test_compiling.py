"""Real workers with an empty cache of machine code."""

import os
import subprocess
import sys

from gpubench import Study
from gpubench.measure.stages import Rules
from gpubench.runner.pool import WorkerPool
from gpubench.study.plan import make_plan


def measure(pool, backend, timeout):
    study = Study(size=1500, normalization="standard", kernel="rbf", gamma=1)
    plan = make_plan(study, [backend])
    return pool.measure(plan.cells[0], plan.datasets["blobs"], Rules(timeout))


def compiled(folder):
    return " ".join(path.name for path in folder.rglob("*.nbi"))


def test_compiling_is_only_what_is_needed_and_is_in_no_sample_or_limit(tmp_path):
    with WorkerPool({"NUMBA_CACHE_DIR": str(tmp_path)}) as pool:
        assert measure(pool, "sklearn", 30)["status"] == "ok"
        assert not compiled(tmp_path)
        record = measure(pool, "numpy", 0.5)
    # The rehearsal's rows are one working set, so the fit itself had to compile their selection.
    assert "rank_rows" in compiled(tmp_path) and "sigmoid" not in compiled(tmp_path)
    assert record["status"] == "ok" and max(record["fit_samples"]) < 0.5
    assert len(record["fit_waits"]) == len(record["fit_samples"])


def test_no_folder_for_machine_code_is_no_error_and_no_promise():
    program = "import gpubench; print(gpubench.kernel_matrix([[2.0]], kernel='linear'))"
    only_unset = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | only_unset, capture_output=True, text=True
    )
    assert done.stdout == "[[4.]]\n"
    assert "set NUMBA_CACHE_DIR" in done.stderr and "are kept" not in done.stderr
