"""Plugins written for the first release still compile, and give the bits that they gave then.

released/ holds that release's templates and the examples of its manual. They are never edited.
"""

import pytest
from author import build_plugins
from conftest import ROOT

RELEASED = ROOT / "tests/plugins/released"
SOURCES = {path.name.split(".")[0]: path.read_text() for path in RELEASED.glob("*.cpp.in")}
# What the first release, built for AVX2, gives for released/grid.ini with these plugins.
DIGEST = "1b942fe17829d4a5"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return build_plugins(tmp_path_factory.mktemp("released"), SOURCES)


def test_their_runs_keep_their_bits(trellis, released):
    assert trellis.run(RELEASED / "grid.ini", *released).attribute("digest") == DIGEST


@pytest.mark.parametrize("name", sorted(SOURCES))
def test_they_keep_the_contract(trellis, released, name):
    assert "reset" in trellis("check", name, *released).stdout
