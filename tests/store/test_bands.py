"""A results file is written in bands of rows, which several threads prepare."""

import numpy as np
import pytest
from store.store_support import GRID, assert_same_results, sets

GRIDS = {
    "bands of whole chunks": sets(
        experiment__seeds="1..150", train__epochs=250, train__record_every=1
    ),
    "many bands to a chunk": sets(
        experiment__seeds="1..12", model__hidden="3, 150x150", train__epochs=3
    ),
    "compressed chunks": sets(
        experiment__seeds="1..35",
        model__hidden="3, 70x70",
        train__epochs="1, 2, 3, 30",
        train__record_every=1,
        optimizer__lr=0.001,
    ),
    "ragged outputs": sets(
        experiment__seeds="1..100", optimizer__lr="0.001, 1e6", train__record="weights"
    ),
}


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("grid", GRIDS)
def test_every_row_holds_its_own_run(trellis, grid, precision):
    options = [*GRIDS[grid], *sets(experiment__precision=precision)]
    results = trellis.run(GRID, *options, "--threads=5")
    assert "the same bits" in trellis("verify", results.path, "--all").stdout
    counts = results["weights/count"]
    np.testing.assert_array_equal(results["weights/offset"], np.cumsum(counts) - counts)
    assert len(results["weights/values"]) == counts.sum()
    # With nothing to train, all bands are left for the end.
    copy = trellis.run(GRID, *options, "--threads=5", f"--reuse={results.path}")
    assert_same_results(copy.path, results.path)
