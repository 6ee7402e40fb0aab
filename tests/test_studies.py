"""The studies of docs/studies.md show their effects. The costly ones run at a smaller size."""

import numpy as np
import pytest
from conftest import ROOT
from store.store_support import sets


def study(trellis, name, **keys):
    return trellis.run(ROOT / f"experiments/{name}.ini", *sets(**keys))


def test_the_mnist1d_networks_have_the_authors_sizes(trellis):
    results = study(
        trellis, "mnist1d", train__steps=0, experiment__seeds=1, dataset__permuted=False
    )
    assert list(results["metrics/weight_count"]) == [410, 15210, 5210, 5134]


def test_a_narrow_network_cannot_fit_the_wrong_labels(trellis):
    results = study(trellis, "double_descent", variables__width=16, experiment__seeds=1)
    assert results["metrics/train_error_rate"][0] > 0.3
    assert results["metrics/test_error_rate"][0] == pytest.approx(0.472, abs=0.05)


def test_generalising_comes_after_memorising(trellis):
    results = study(trellis, "grokking", experiment__seeds=1, train__steps=40)
    train, test = (results[f"trajectories/{split}_accuracy"][0] for split in ("train", "test"))
    memorised = np.argmax(train > 0.99)
    assert 14 <= memorised <= 17 and test[memorised] < 0.01
    assert 27 <= np.argmax(test > 0.5) <= 33 and test[-1] > 0.99


def test_the_sharpness_rises_to_the_edge_of_stability(trellis):
    results = study(trellis, "edge_of_stability", train__record_every=2000)
    ratios = results["trajectories/sharpness"] * 0.03 / 2
    assert ratios[:, 0].max() < 0.85
    assert ratios[:, -3:] == pytest.approx(1, abs=0.05)


def test_sparse_features_form_a_pentagon(trellis):
    results = study(trellis, "superposition", experiment__seeds="1..8")
    features = results["weights/values"].reshape(2, 8, 15)[..., :10].reshape(2, 8, 2, 5)
    sparse, dense = np.linalg.norm(features, axis=2)
    assert sparse == pytest.approx(1.134, abs=0.06)
    angles = np.sort(np.degrees(np.arctan2(features[0, :, 1], features[0, :, 0])))
    assert np.diff(angles) == pytest.approx(72, abs=10)
    assert (dense**2).sum(1) == pytest.approx(2.02, abs=0.1)


def test_the_error_on_a_drifting_task_rises(trellis):
    results = study(trellis, "plasticity", experiment__seeds="1..32", train__steps=400_000)
    errors = np.nanmean(results["trajectories/batch_loss"][:, 1:], axis=0)
    assert errors[-5:].mean() > 1.25 * errors[:2].mean()


def test_only_gates_solve_the_adding_problem(trellis):
    plain, gated = study(trellis, "adding")["metrics/test_loss"].reshape(2, 8)
    assert np.median(plain) == pytest.approx(1 / 6, abs=0.02)
    assert gated.max() < 0.01


def test_the_rates_that_diverge_are_the_large_output_rates(trellis):
    rates = "logspace(1e-3, 1e6, 16)"
    results = study(trellis, "fractal", variables__output_rate=rates, variables__hidden_rate=rates)
    trains = results["metrics/batch_loss"] < results["trajectories/train_loss"][:, 0]
    output_rates = results["parameters/variables.output_rate"]
    assert trains.mean() == pytest.approx(0.56, abs=0.04)
    assert trains[output_rates < 100].mean() > 0.95 and not trains[output_rates > 1000].any()
