"""Building a commit that is a Python package, with pip's own build isolation and no network."""

import subprocess
from pathlib import Path

from gpubench.gate import reference

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name, info = "solver-1-py3-none-any.whl", "solver-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.write("src/solver.py", "solver.py")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: solver\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


def test_a_package_is_installed_beside_the_current_libraries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src").mkdir()
    files = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "src/solver.py": "AGE = 'old'"}
    for name, text in files.items():
        Path(name).write_text(text)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "First"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    Path("src/solver.py").write_text("AGE = 'new'")

    old = reference.from_reference("HEAD", print)

    program = "import pytest, solver; print(solver.AGE)"
    assert subprocess.check_output([old.python, "-c", program], text=True) == "old\n"
    assert old.checkout.packages == ["solver"]
