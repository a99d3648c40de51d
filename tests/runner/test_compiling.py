"""Real workers with an empty cache of machine code."""

import os
import subprocess
import sys
import time

from gpubench import Study
from gpubench.measure.stages import Rules
from gpubench.runner.pool import WorkerPool
from gpubench.study.plan import make_plan


def measure(pool, backend, timeout):
    study = Study(size=1500, normalization="standard", kernel="rbf", gamma=1)
    plan = make_plan(study, [backend])
    return pool.measure(plan.cells[0], plan.datasets["blobs"], Rules(timeout))


def compiled(folder):
    return " ".join(path.name for path in folder.glob("*/*/*"))


def test_compiling_is_only_what_is_needed_and_is_in_no_sample_or_limit(tmp_path):
    with WorkerPool({"NUMBA_CACHE_DIR": str(tmp_path)}) as pool:
        assert measure(pool, "sklearn", 30)["status"] == "ok"
        assert not compiled(tmp_path)
        record = measure(pool, "numpy", 0.5)
    # The rehearsal's rows are one working set, so the fit itself had to compile their selection.
    assert "rank_rows" in compiled(tmp_path) and "sigmoid" not in compiled(tmp_path)
    assert record["status"] == "ok" and max(record["fit_samples"]) < 0.5
    assert len(record["fit_waits"]) == len(record["fit_samples"])


def matrix(**variables):
    program = "import gpubench; print(gpubench.kernel_matrix([[2.0]], kernel='linear'))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    return subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )


def test_no_folder_for_machine_code_is_no_error_and_no_promise():
    done = matrix(HOME=os.devnull, XDG_CACHE_HOME="")
    assert done.stdout == "[[4.]]\n"
    assert "set NUMBA_CACHE_DIR" in done.stderr and "are kept" not in done.stderr


def test_machine_code_is_kept_in_the_users_cache_and_damage_is_mended(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": ""}
    assert "are kept" in matrix(**home).stderr
    (path,) = tmp_path.rglob("pack_*")
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    again, at_last = matrix(**home), matrix(**home)
    assert again.stdout == at_last.stdout == "[[4.]]\n"
    assert "Compiling" in again.stderr and not at_last.stderr


def test_machine_code_that_nothing_used_for_a_month_is_removed(tmp_path):
    matrix(NUMBA_CACHE_DIR=str(tmp_path))
    (own,) = (tmp_path / "gpubench").iterdir()
    days_unused = {own.name: 40, "a" * 16: 40, "b" * 16: 20, "not-ours": 40}
    for name, days in days_unused.items():
        (folder := own.with_name(name)).mkdir(exist_ok=True)
        (folder / "code").touch()
        os.utime(folder, (time.time() - days * 86400,) * 2)
    assert not matrix(NUMBA_CACHE_DIR=str(tmp_path)).stderr  # it did not have to compile
    assert {folder.name for folder in own.parent.iterdir()} == days_unused.keys() - {"a" * 16}


def test_a_numba_that_is_switched_off_is_named():
    assert "Unset NUMBA_DISABLE_JIT" in matrix(NUMBA_DISABLE_JIT="1").stderr
