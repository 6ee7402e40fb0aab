"""Gaussian bars switch off, and are pruned."""

import numpy as np
import pytest
from grids import ini, pairs, predict


def test_inputs_that_carry_only_noise_lose_their_bars(trellis):
    """The setting of experiments/gaussian_bars.ini."""
    data = {"type": "function", "formula": "exp(-8 * (x - 0.3)^2) - exp(-8 * (y + 0.3)^2)"}
    results = trellis.run(
        ini(
            experiment={"seeds": "1..16"},
            dataset=data | {"nodes": "random", "points": 200, "noise": 0.05, "noise_inputs": 6},
            model={"type": "gaussian_bar", "units": 3, "prune": 0.05},
            optimizer={"type": "adam", "lr": 0.01, "weight_decay": 0.003},
            train={"epochs": 2000},
        )
    )
    live = results["outputs/live_bars/values"].reshape(16, 8)
    assert (live.sum(axis=1) == results["metrics/live_bars"]).all()
    assert (live[:, :2] > 0).all()
    assert live[:, 2:].mean() < 0.25 * live[:, :2].mean()
    assert (np.diff(results["trajectories/live_bars"]) <= 0).all()
    assert np.median(results["metrics/test_rmse"]) < 0.05


def test_prunes_exactly_the_bars_that_are_silent_on_the_training_rows(trellis):
    random = np.random.default_rng(1)
    inputs, targets = random.normal(size=(40, 3)), random.normal(size=(40, 2)) * [1, 3]
    results = trellis.run(
        ini(
            dataset=pairs(inputs, targets),
            model={"type": "gaussian_bar", "units": 5, "prune": 0.05, "prune_every": 1},
            optimizer={"type": "sgd", "lr": 0},
            train={"epochs": 1, "record": "weights"},
        )
    )
    (heights, centres, widths), after = results.ragged("outputs/weight_history").reshape(
        2, 3, 2, 5, 3
    )
    responses = heights * np.exp(-((inputs[:, None, None] - centres) ** 2) / (2 * widths**2))
    lives = np.sqrt((responses**2).mean(axis=0)) >= 0.05 * targets.std(axis=0)[:, None, None]
    assert 0 < lives.sum() < lives.size
    assert (after[0] == heights * lives).all()
    assert predict(trellis, results, inputs) == pytest.approx((responses * lives).sum(axis=(2, 3)))
