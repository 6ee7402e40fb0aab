"""Each model's outputs against NumPy, and its gradient and Jacobian against finite differences."""

import numpy as np
import pytest
from grids import ini, pairs, predict
from scipy.spatial.distance import cdist
from scipy.special import xlogy

RANDOM = np.random.default_rng(1)
INPUTS, TARGETS = RANDOM.normal(size=(75, 3)), RANDOM.normal(size=(75, 2))
UNITS = 5
BASES = {
    "gaussian": lambda r, width: np.exp(-(r**2) / (2 * width**2)),
    "thin_plate": lambda r, width: xlogy(r**2, r),
    "multiquadric": lambda r, width: np.hypot(r, width),
    "inverse_multiquadric": lambda r, width: 1 / np.hypot(r, width),
}


def rbf_case(basis, normalize):
    def outputs(weights):
        matrix, bias, centres, widths = np.split(
            weights, np.cumsum([2 * (UNITS + 3), 2, 3 * UNITS])
        )
        units = BASES[basis](cdist(INPUTS, centres.reshape(UNITS, 3)), widths)
        units /= units.sum(axis=1, keepdims=True) if normalize else 1
        return np.c_[units, INPUTS] @ matrix.reshape(2, -1).T + bias

    model = {"type": "rbf", "basis": basis, "normalize": normalize, "tail": "linear"}
    model |= {"centers": "random", "units": UNITS, "learn": "all", "init": "normal"}
    return pytest.param(model, outputs, id=f"{basis}-{normalize}")


def bar_outputs(weights):
    heights, centres, widths = weights.reshape(3, 2, UNITS, 3)
    bells = np.exp(-((INPUTS[:, None, None] - centres) ** 2) / (2 * widths**2))
    return (heights * bells).sum(axis=(2, 3))


CASES = [rbf_case(basis, normalize) for basis in BASES for normalize in (False, True)] + [
    pytest.param({"type": "gaussian_bar", "units": UNITS}, bar_outputs, id="gaussian_bar"),
    pytest.param(
        {"type": "linear_associator", "activation": "tanh"},
        lambda weights: np.tanh(INPUTS @ weights.reshape(2, 3).T),
        id="linear_associator",
    ),
]


def differences(outputs, weights):
    steps = 1e-6 * np.eye(len(weights))
    return np.array([(outputs(weights + s) - outputs(weights - s)).ravel() / 2e-6 for s in steps]).T


def history_of(trellis, model, optimizer, epochs):
    train = {"loss": "sse", "epochs": epochs, "record": "weights"}
    results = trellis.run(
        ini(dataset=pairs(INPUTS, TARGETS), model=model, optimizer=optimizer, train=train)
    )
    return results, results.ragged("outputs/weight_history").reshape(epochs + 1, -1)


@pytest.mark.parametrize(("model", "outputs"), CASES)
def test_outputs_and_gradient(trellis, model, outputs):
    results, history = history_of(trellis, model, {"type": "sgd", "lr": 1e-4}, 2)
    assert predict(trellis, results, INPUTS) == pytest.approx(outputs(history[2]), abs=1e-10)
    for before, after in zip(history, history[1:], strict=False):
        gradient = (outputs(before) - TARGETS).ravel() @ differences(outputs, before)
        assert (before - after) / 1e-4 == pytest.approx(gradient, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(("model", "outputs"), [CASES[1], *CASES[-2:]])
def test_jacobian(trellis, model, outputs):
    _, (before, after) = history_of(trellis, model, {"type": "levenberg_marquardt", "mu": 100}, 1)
    jacobian = differences(outputs, before)
    damped = jacobian.T @ jacobian + 100 * np.eye(len(before))
    step = np.linalg.solve(damped, jacobian.T @ (TARGETS - outputs(before)).ravel())
    assert after - before == pytest.approx(step, rel=1e-5, abs=1e-8)
