import pytest

from gpubench.measure.machine import survey
from gpubench.measure.processor import model_in


def arm(*parts):
    core = "processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x0\nCPU part\t: {}\n\n"
    return "".join(map(core.format, parts))


@pytest.mark.parametrize(
    ("cpuinfo", "model"),
    [
        ("model\t\t: 17\nmodel name\t: AMD EPYC 9654\n\n" * 2, "AMD EPYC 9654"),
        (arm("0xd4f", "0xd4f"), "Neoverse-V2"),
        ("model name\t: ARMv8 Processor rev 1 (v8l)\n" + arm("0xd42"), "Cortex-A78AE"),
        (arm("0xd05", "0xd05", "0xd0b"), "Cortex-A55 + Cortex-A76"),
        (arm("0xfff"), "ARM implementer 0x41 part 0xfff"),
    ],
)
def test_a_cpu_goes_by_its_model(cpuinfo, model):
    assert model_in(cpuinfo) == model


def test_of_a_library_installed_twice_the_one_that_is_imported_is_recorded(tmp_path, monkeypatch):
    (folder := tmp_path / "scikit_learn-0.1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: scikit-learn\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert survey({}, with_gpu=False).software["scikit-learn"] == "0.1"
