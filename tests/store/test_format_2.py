"""Stored results of a network open in every command, and their runs keep their ids and bits."""

import gzip
from pathlib import Path

import pytest
from conftest import Results

FORMAT_2 = Path(__file__).with_name("format-2")


@pytest.fixture
def old(trellis):
    path = trellis.folder / "layers.h5"
    path.write_bytes(gzip.decompress((FORMAT_2 / "layers.h5.gz").read_bytes()))
    return Results(path)


def test_it_is_read_and_verified(trellis, old):
    assert "test_accuracy" in trellis("summary", old.path).stdout
    assert "4.gru.weight_hh_l0" in trellis("export", old.path, "--table=weights").stdout
    said = trellis("predict", old.path, "--input", FORMAT_2 / "tokens.csv", "--format=csv")
    assert said.stdout == (FORMAT_2 / "predictions.csv").read_text()
    assert "the same bits" in trellis("verify", old.path, "--all").stdout


def test_its_experiment_keeps_its_ids_and_digest(trellis, old):
    new = trellis.run(FORMAT_2 / "layers.ini")
    assert list(new["id"]) == list(old["id"])
    assert new.attribute("digest") == old.attribute("digest")
