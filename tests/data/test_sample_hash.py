from dataclasses import replace

import pytest

from gpubench.data.generators import GENERATORS
from gpubench.data.sample_hash import KNOWN_BY_NAME, edition
from gpubench.data.source import Source, read


@pytest.mark.parametrize("name", KNOWN_BY_NAME)
def test_the_generators_draw_the_rows_that_stored_runs_were_measured_on(name):
    assert edition(name) == ""


@pytest.mark.parametrize("edit", [lambda X, y: (X * 1.001, y), lambda X, y: (X, 1 - y)])
@pytest.mark.parametrize("data", ["blobs", "blobs:7"])
def test_an_edited_generator_has_another_fingerprint(monkeypatch, edit, data):
    before, blobs = read(Source(data)).fingerprint, GENERATORS["blobs"]
    edited = replace(blobs, block=lambda *arguments: edit(*blobs.block(*arguments)))
    monkeypatch.setitem(GENERATORS, "blobs", edited)
    assert read(Source(data)).fingerprint != before
