"""Run the tests marked gpu on the emulator. Arguments go to pytest."""

import os
import sys

from tests.emulator.settings import search_path

# The products are small, and only lose by threads.
environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": search_path()}
command = [sys.executable, "-m", "pytest", "-m", "(gpu or emulator) and not hardware"]
os.execve(sys.executable, command + sys.argv[1:], environment)
