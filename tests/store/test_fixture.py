"""A file written by the first version of format 1. Never regenerate it."""

import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from conftest import Results
from store.store_support import GRID


@pytest.fixture
def old(trellis):
    path = trellis.folder / "old.h5"
    path.write_bytes(gzip.decompress((Path(__file__).parent / "format-1.h5.gz").read_bytes()))
    return Results(path)


def table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True, dtype=None, encoding="utf-8")


def test_its_runs_are_read(trellis, old):
    runs = table(trellis("export", old.path, "--format=csv").stdout)
    assert list(runs["id"]) == list(old["id"])
    assert list(runs["status"]) == ["finished"] * 4 + ["diverged"] * 2
    np.testing.assert_array_equal(runs["validation_loss"][:4], old["metrics/validation_loss"][:4])
    assert "validation_loss" in trellis("summary", old.path).stdout


def test_its_networks_predict(trellis, old):
    trellis.write("new.csv", "x,colour\n2.5,red\n")
    said = trellis("predict", old.path, "--input=new.csv", "--run", old["id"][0], "--format=csv")
    x = ([2.5, 0, 1] - old.ragged("outputs/input_offset")) / old.ragged("outputs/input_scale")
    w = old.weights()
    scores = np.exp(w[8:12].reshape(2, 2) @ np.tanh(w[:6].reshape(2, 3) @ x + w[6:8]) + w[12:])
    probabilities = [float(cell) for cell in said.stdout.splitlines()[1].split(",")[-2:]]
    np.testing.assert_allclose(probabilities, scores / scores.sum(), rtol=1e-9)


def test_its_digest_still_holds_and_a_new_grid_keeps_it(trellis, old):
    # Its data is not here, which `verify` finds only once the runs have given the digest.
    assert old.attribute("digest") == "e96070cfbc5463e3"
    assert "cannot be set up again" in trellis("verify", old.path, status=2).stderr
    before = old.path.read_bytes()
    trellis("run", trellis.write("g.ini", GRID), "-o", old.path)
    assert (trellis.folder / "old.1.h5").read_bytes() == before
