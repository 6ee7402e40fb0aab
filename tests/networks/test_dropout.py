"""Dropout's masks, read from the gradient that they let through."""

import h5py
import numpy as np
import pytest
from networks.stacks import experiment
from scipy import stats

UNITS = 2000


def masks(trellis, layers, rows, epochs, seeds="1"):
    """Each unit has a weight of its own, whose gradient counts the times that the unit is kept."""
    with h5py.File(trellis.folder / "data.h5", "w") as file:
        file["x"], file["y"] = np.ones((rows, 1)), np.full((rows, UNITS), 1e9)
    rule = f"type = sgd\nlr = {UNITS * rows / 1e9}"
    text = experiment(f"dense(bias=false, init=zeros) {layers}", seeds, epochs, rule, "loss = mae")
    results = trellis.run(text)
    return np.array([results.weights(run) * 1e9 for run in range(len(results["run"]))])


@pytest.mark.parametrize("p", [0.1, 0.5])
def test_every_step_seed_and_layer_has_a_mask_of_its_own(trellis, p):
    once, other_seed, twice, _ = masks(trellis, f"dropout({p})", 1, "1, 2", "1..2") * (1 - p)
    later_layer = masks(trellis, f"identity dropout({p})", 1, 1)[0] * (1 - p)
    drawn = np.array([once, other_seed, twice - once, later_layer])
    np.testing.assert_allclose(drawn, drawn.round(), atol=1e-9)
    for mask in drawn.round().astype(int):
        assert set(mask) == {0, 1}
        assert stats.binomtest(mask.sum(), UNITS, 1 - p).pvalue > 1e-3
    neighbours = np.roll(once, 1)
    assert np.abs(np.corrcoef([*drawn, neighbours]) - np.eye(5)).max() < 4 / UNITS**0.5


def test_the_rows_of_a_batch_are_independent_across_blocks(trellis):
    kept = masks(trellis, "dropout(0.5)", 400, 1)[0] / 2
    assert kept.mean() == pytest.approx(200, abs=1)
    assert kept.std() == pytest.approx(10, rel=0.06)


def test_p_of_one_drops_everything(trellis):
    assert not masks(trellis, "dropout(1)", 3, 2).any()
