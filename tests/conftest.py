import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data files, which are not part of this repository."""
    folder = Path(os.environ.get("GPUBENCH_DATA", ""))
    if not (folder / "svmguide1").exists():
        pytest.skip("set GPUBENCH_DATA to the folder of public data files")
    return folder.resolve()
