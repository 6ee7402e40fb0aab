"""The classical results of back-propagation."""

import numpy as np
import pytest
from grids import given, ini, pairs


@pytest.mark.parametrize("rate", [0.1, 0.5, 1, 1.1])
def test_descent_on_a_bowl_multiplies_by_one_less_twice_the_rate(trellis, rate):
    # Four rows whose half sum of squared errors is x² + y².
    bowl = pairs([[1, 0], [1, 0], [0, 1], [0, 1]], [0] * 4)
    model = {"type": "mlp", "hidden": "none", "bias": False} | given([3, -2])
    train = {"loss": "sse", "epochs": 5}
    results = trellis.run(
        ini(dataset=bowl, model=model, optimizer={"type": "sgd", "lr": rate}, train=train)
    )
    assert results.weights() == pytest.approx(np.array([3, -2]) * (1 - 2 * rate) ** 5)


def test_delta_rule_approaches_least_squares(trellis):
    random = np.random.default_rng(1)
    inputs = random.normal(size=(30, 3))
    targets = inputs @ [1, -2, 0.5] + 0.3 + 0.2 * random.normal(size=30)
    results = trellis.run(
        ini(
            dataset=pairs(inputs, targets),
            model={"type": "mlp", "hidden": "none"},
            optimizer={"type": "sgd", "lr": 0.001},
            train={"loss": "sse", "batch": 1, "epochs": 2000},
        )
    )
    best = np.linalg.lstsq(np.c_[inputs, np.ones(30)], targets, rcond=None)[0]
    assert results.weights() == pytest.approx(best, abs=1e-3)


def test_sonar_table(trellis, public_data):
    """Gorman and Sejnowski (1988): training and test accuracy in %, by hidden units."""
    published = {
        # Published: 89.4. A NumPy loop of the same recipe fits as much better as Trellis does.
        "none": (92.3, 77.1),
        "2": (96.5, 81.9),
        "3": (98.8, 82.0),
        "6": (99.7, 83.5),
        "12": (99.8, 84.7),
        "24": (99.8, 84.5),
    }
    path = public_data / "tables/sonar.csv"
    squashed = {"activation": "sigmoid", "output_activation": "sigmoid"}
    start = {"init": "uniform", "init.range": 0.3}
    results = trellis.run(
        ini(
            experiment={"seeds": "1..10", "precision": "float32"},
            dataset={"type": "csv", "path": path, "folds": 13, "validation": 0, "scale": "none"},
            model={"type": "mlp", "hidden": tuple(published)} | squashed | start,
            optimizer={"type": "sgd", "lr": 2},
            train={
                "loss": "sse",
                "loss.margin": 0.2,
                "batch": 1,
                "epochs": 300,
                "record_every": 300,
            },
        )
    )
    for hidden, (train, test) in published.items():
        runs = results["parameters/model.hidden"] == hidden
        assert 100 * results["metrics/train_accuracy"][runs].mean() == pytest.approx(train, abs=3)
        assert 100 * results["metrics/test_accuracy"][runs].mean() == pytest.approx(test, abs=6)
