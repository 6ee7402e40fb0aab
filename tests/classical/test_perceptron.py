"""Threshold units and the perceptron rule."""

import numpy as np
import pytest
from grids import given, ini, pairs, predict
from scipy.optimize import linprog
from scipy.stats import binom

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def perceptron(dataset, model=None, optimizer=None, seeds=1, **train):
    return ini(
        experiment={"seeds": seeds},
        dataset=dataset,
        model={"type": "perceptron"} | (model or {}),
        optimizer={"type": "perceptron_rule"} | (optimizer or {}),
        train=train,
    )


def online_weights(inputs, targets, rate, epochs):
    """The weights, then the bias, at the start and after each update."""
    rows = np.c_[inputs, np.ones(len(inputs))]
    history = [np.zeros(rows.shape[1])]
    for row, target in list(zip(rows, targets, strict=True)) * epochs:
        if error := target - (1 if history[-1] @ row >= 0 else -1):
            history.append(history[-1] + rate * error * row)
    return np.array(history)


@pytest.mark.parametrize(
    ("gate", "weights"),
    [("and", (1, 1, -1.5)), ("and", (2, 3, -4)), ("or", (1, 1, -0.5)), ("or", (1, 1, -1))],
)
def test_one_unit_computes_a_gate(trellis, gate, weights):
    results = trellis.run(perceptron({"type": "logic", "gate": gate}, given(weights), epochs=0))
    truth = CORNERS.all(axis=1) if gate == "and" else CORNERS.any(axis=1)
    assert predict(trellis, results, CORNERS)[:, 0].tolist() == truth.tolist()


@pytest.mark.parametrize(("activation", "low"), [("step", 0), ("sign", -1)])
def test_thresholds_give_one_at_zero_and_have_no_gradient(trellis, activation, low):
    sections = {
        "dataset": pairs([-2, 0, 3], [1, 2, 3]),
        "model": {"type": "linear_associator", "activation": activation},
    }
    results = trellis.run(ini(**sections, optimizer={"type": "hebb"}))
    assert predict(trellis, results, [[-1e-300], [0], [-0.0], [5]]).ravel().tolist() == [
        low,
        1,
        1,
        1,
    ]
    sections["model"]["type"] = "mlp"
    message = trellis.refusal(ini(**sections, optimizer={"type": "sgd"}, train={"epochs": 1}))
    assert f"{activation} has no gradient" in message


def test_worked_example(trellis):
    data = pairs([[1, 0], [2, 0]], [1, -1])
    results = trellis.run(perceptron(data, given([0, 1, 0]), {"lr": 0.1}, shuffle=False))
    assert results.weights() == pytest.approx([-0.2, 1, 0.2])
    assert (results["metrics/updates"][0], results["metrics/epochs"][0]) == (5, 5)
    assert results["status"][0] == "converged"


def test_a_sum_of_zero_is_the_high_output(trellis):
    data = pairs([[1, 1], [2, 2]], [-1, -1])
    results = trellis.run(perceptron(data, optimizer={"lr": 0.5}, shuffle=False))
    assert results.weights().tolist() == [-1, -1, -1]
    assert results["metrics/updates"][0] == 1


def test_learns_and_and_or_but_never_xor(trellis):
    data = {"type": "logic", "gate": ("and", "or", "xor"), "coding": ("binary", "bipolar")}
    results = trellis.run(perceptron(data, {"init": "normal"}, {"lr": 0.1}, seeds="1..20"))
    is_separable = results["parameters/dataset.gate"] != "xor"
    assert ((results["status"] == "converged") == is_separable).all()
    assert ((results["metrics/train_accuracy"] == 1) == is_separable).all()


def test_rule_and_pocket_match_numpy(trellis):
    random = np.random.default_rng(1)
    inputs = random.normal(size=(70, 19))
    targets = np.sign(inputs[:, 0] + 2 * random.normal(size=70))
    options = {"lr": 0.3, "pocket": (False, True)}
    results = trellis.run(
        perceptron(pairs(inputs, targets), None, options, shuffle=False, epochs=9)
    )
    history = online_weights(inputs, targets, 0.3, 9)
    errors = (np.where(history @ np.c_[inputs, np.ones(70)].T >= 0, 1, -1) != targets).sum(axis=1)
    assert errors.min() < errors[-1]
    assert results.weights(0) == pytest.approx(history[-1])
    assert results.weights(1) == pytest.approx(history[errors.argmin()])
    assert results["metrics/updates"].tolist() == [len(history) - 1] * 2


def test_converges_only_where_a_linear_program_finds_a_separation(trellis):
    random = np.random.default_rng(2)
    verdicts = set()
    for _ in range(8):
        inputs, targets = random.normal(size=(8, 3)), random.permutation([-1, 1] * 4)
        margins = -targets[:, None] * np.c_[inputs, np.ones(8)]
        is_separable = linprog(np.zeros(4), margins, -np.ones(8), bounds=(None, None)).success
        results = trellis.run(perceptron(pairs(inputs, targets), epochs=50000))
        assert (results["status"][0] == "converged") == is_separable
        verdicts.add(is_separable)
    assert verdicts == {False, True}


def test_separable_share_follows_covers_theorem(trellis):
    data = {"type": "random_labels", "inputs": 8, "points": (12, 16, 22)}
    results = trellis.run(
        perceptron(data, {"bias": False}, seeds="1..400", epochs=2000, shuffle=False)
    )
    for points in data["points"]:
        runs = results["parameters/dataset.points"] == points
        share = (results["status"][runs] == "converged").mean()
        assert share == pytest.approx(binom.cdf(7, points - 1, 0.5), abs=0.08)


def test_classes_have_a_winning_unit(trellis):
    random = np.random.default_rng(3)
    corners = np.array([[0, 0], [4, 0], [0, 4]])
    lines = [
        f"{x},{y},{'abc'[row % 3]}\n"
        for row, (x, y) in enumerate(np.tile(corners, (30, 1)) + random.uniform(-1, 1, (90, 2)))
    ]
    trellis.write("classes.csv", "".join(lines))
    results = trellis.run(perceptron({"type": "csv", "path": "classes.csv"}))
    assert (results["status"][0], results["metrics/train_accuracy"][0]) == ("converged", 1)


def test_misfits_name_their_cause(trellis):
    xor = {"type": "xor"}
    assert "no gradient" in trellis.refusal(perceptron(xor, None, {"type": "sgd"}, epochs=1))
    assert "threshold units" in trellis.refusal(perceptron(xor, {"type": "mlp"}))
    assert "targets are 0 and 1" in trellis.refusal(perceptron(xor, {"activation": "sign"}))
    assert "targets of two values" in trellis.refusal(perceptron({"type": "runge"}))
    assert "targets are 5;" in trellis.refusal(perceptron(pairs([1, 2], [5, 5])))
    assert "`step` for 0 and 1" in trellis.refusal(perceptron(pairs(CORNERS, CORNERS)))


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_each_of_several_targets_has_its_own_unit(trellis, scale):
    gates = np.c_[CORNERS.all(axis=1), CORNERS.any(axis=1)]
    data = pairs(CORNERS, gates) | {"scale": scale}
    results = trellis.run(perceptron(data, {"activation": "step"}))
    assert results["status"][0] == "converged"
    assert predict(trellis, results, CORNERS) == pytest.approx(gates.astype(float), abs=1e-15)
