import sys

import pytest

from gpubench.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process and an empty folder. Returns (code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpubench", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return call
