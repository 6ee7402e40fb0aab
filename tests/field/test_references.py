"""From the same first weights, Trellis ends where PyTorch, optax or the paper's steps do."""

import json
from pathlib import Path

import pytest
from field import cases

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in cases.CASES if name != "lbfgs minimum"])
def test_training_matches_the_reference(trellis, name):
    results = cases.train(trellis, cases.CASES[name])
    found = cases.summary(results.weights(), results["metrics/train_loss"][0])
    assert found == pytest.approx(EXPECTED[name], rel=0, abs=1e-9)


@pytest.mark.parametrize("solver", cases.SOLVERS[:3])
def test_solvers_reach_the_minimum_of_pytorchs_lbfgs(trellis, solver):
    results = cases.train(trellis, cases.CASES["lbfgs minimum"] | cases.optimizer(solver))
    loss, *mixtures = cases.summary(results.weights(), results["metrics/train_loss"][0])
    assert results["status"][0] == "converged"
    assert loss == pytest.approx(EXPECTED["lbfgs minimum"][0], rel=0, abs=1e-12)
    assert mixtures == pytest.approx(EXPECTED["lbfgs minimum"][1:], rel=0, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expression"),
    [
        ("mish", "x * tanh(softplus(x))"),
        ("mish", "tanh(log1p(exp(x))) * x"),
        ("gelu", "x / 2 * (1 + erf(x / sqrt(2)))"),
        ("gelu tanh", "0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))"),
        ("gaussian", "exp(-x^2)"),
        ("gaussian", "pow(exp(-1), x^(a + 1))"),
        ("softplus", "log(1 + (2 + x^2)^(x / log(2 + x * x)))"),
        ("silu", "x * sigmoid(x)"),
        ("elu", "x > 0 ? x : expm1(x)"),
        ("elu", "x <= 0 && a == 1 ? (b != 1 || c < 0 ? 7 : exp(x) - 1) : x"),
        ("relu", "max(0, x)"),
        ("relu", "x * (x >= 0) + floor(sigmoid(x))"),
        ("leaky_relu", "max(x, 0) + min(x, 0) / 100"),
        ("softsign", "x / (1 + abs(x))"),
        ("softsign", "x / (1 + sign(x) * x)"),
        ("sin omega", "2 * sin(x) * cos(-x)"),
        ("identity", "x"),
    ],
)
def test_a_formula_trains_like_the_activation_that_it_spells(trellis, name, expression):
    formula = cases.activation("formula", expression=expression)
    results = cases.train(trellis, cases.BASE | formula)
    found = cases.summary(results.weights(), results["metrics/train_loss"][0])
    assert found == pytest.approx(EXPECTED[name], rel=0, abs=1e-9)
