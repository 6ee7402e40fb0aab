"""The expression language, in each place where a user can write it."""

import numpy as np
import pytest
from grid.test_grid import cells, ini
from scipy import special

MIXED = "type = sgd, adam\nmomentum = 0.9\nnesterov = true"

# Each is true for sgd, and false for adam, which has neither key.
CONDITIONS = [
    "optimizer.nesterov",
    "optimizer.momentum ? true : false",
    "optimizer.momentum && true",
    "false || optimizer.momentum",
    "!(!optimizer.momentum)",
    "optimizer.momentum + 1 ? true : false",
    "-optimizer.momentum ? true : false",
    "optimizer.momentum^0 ? true : false",
    "max(optimizer.momentum, 1) ? true : false",
    "(true ? optimizer.momentum : 1) ? true : false",
    "false ? false : optimizer.momentum ? true : false",
    "optimizer.momentum != 0",
]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_key_that_does_not_apply_is_false(trellis, condition):
    both = trellis.run(ini(optimizer=MIXED, train=f"epochs = ${{({condition}) ? 1 : 2}}"))
    assert cells(both, "optimizer.type", "train.epochs") == [("sgd", 1), ("adam", 2)]

    left = trellis.run(ini(optimizer=MIXED, experiment=f"exclude = {condition}"))
    assert cells(left, "optimizer.type") == [("adam",)]

    chosen = trellis("export", both.path, f"--where={condition}").stdout
    assert "sgd" in chosen and "adam" not in chosen


def test_a_key_that_does_not_apply_is_false_in_choosing_plugins_and_data(trellis):
    results = trellis.run(
        ini(
            dataset='type = ${optimizer.momentum ? "runge" : "xor"}',
            model='type = mlp\nactivation = ${optimizer.momentum ? "relu" : "tanh"}\n'
            'output_activation = ${model.activation.beta ? "sigmoid" : "identity"}',
            optimizer=MIXED,
        )
    )
    assert cells(results, "dataset.type", "model.activation", "model.output_activation") == [
        ("runge", "relu", "identity"),
        ("xor", "tanh", "sigmoid"),
    ]
    points = "type = runge\npoints = ${optimizer.momentum ? 5 : 7}"
    assert cells(trellis.run(ini(dataset=points, optimizer=MIXED)), "dataset.points") == [
        (5,),
        (7,),
    ]


def test_a_choice_cannot_rest_on_a_key_that_it_brings(trellis):
    for key in ("optimizer.momentum", "train.batch"):
        text = ini(optimizer=f'type = ${{{key} ? "adam" : "sgd"}}')
        assert "depends on this one" in trellis.refusal(text)
    misspelt = ini(model='type = mlp\nactivation = ${optimizer.momentun ? "relu" : "tanh"}')
    assert "did you mean 'momentum'" in trellis.refusal(misspelt)


def test_a_word_is_true_in_every_condition(trellis):
    formulas = ["word ? 1 : 0", "word && true", "word || false", "!(!word)", "word == 'why?'"]
    lines = "".join(f"v{index} = ${{{formula}}}\n" for index, formula in enumerate(formulas))
    results = trellis.run(ini(variables="word = why?\n" + lines))
    assert cells(results, *(f"variables.v{index}" for index in range(5))) == [(1,) * 5]


X = np.linspace(-2, 2, 9)

# Every operator, function and constant, with what NumPy and SciPy make of it.
FORMULAS = {
    "-x^2 + 2^-x - 2^3^x": lambda x: -(x**2) + 2**-x - 2**3**x,
    "+x**3 / 2 / 3 - 1 - pow(x, 2)": lambda x: x**3 / 6 - 1 - x**2,
    "(3 + x)^x + e^x * PI": lambda x: (3 + x) ** x + np.e**x * np.pi,
    "x % 0.75 + 7 % (x + 4.25)": lambda x: np.fmod(x, 0.75) + np.fmod(7, x + 4.25),
    "(x < 0) + 2 * (x <= 0) + 4 * (x > 1) + 8 * (x >= 1)": lambda x: (
        (x < 0) + 2 * (x <= 0) + 4 * (x > 1) + 8 * (x >= 1)
    ),
    "(x == 1 || x < -1 && true) + 2 * (x != 0.5) + 4 * !x + false": lambda x: (
        ((x == 1) | (x < -1)) + 2 * (x != 0.5) + 4 * (x == 0)
    ),
    "x > 0 ? x : x < -1 ? 2 : -x": lambda x: np.where(x > 0, x, np.where(x < -1, 2, -x)),
    "(sqrt(x) ? 1 : 0) + 2 * (sqrt(x) != 1) + 4 * (sqrt(x) || 0) + 8 * !sqrt(x)": lambda x: (
        5 * (x > 0) + 2 * ((x >= 0) & (x != 1)) + 8 * (x <= 0)
    ),
    "sign(x) + sign(-x) / 2": lambda x: np.sign(x) / 2,
    "abs(x) + min(x, 0.2) + 3 * max(x, -0.7)": lambda x: (
        abs(x) + np.minimum(x, 0.2) + 3 * np.maximum(x, -0.7)
    ),
    "floor(x) + 3 * ceil(x) + 9 * round(x)": lambda x: (
        np.floor(x) + 3 * np.ceil(x) + 9 * np.trunc(x + np.sign(x) / 2)
    ),
    "exp(x) + expm1(x / 2) + sqrt(x + 3)": lambda x: np.exp(x) + np.expm1(x / 2) + np.sqrt(x + 3),
    "log(x + 3) + 2 * ln(x + 4) + log1p(x / 3)": lambda x: (
        np.log(x + 3) + 2 * np.log(x + 4) + np.log1p(x / 3)
    ),
    "log2(x + 3) + log10(x + 9)": lambda x: np.log2(x + 3) + np.log10(x + 9),
    "floor(log2(x + 6)) + floor(log10(x + 1000))": lambda x: (
        np.floor(np.log2(x + 6)) + np.floor(np.log10(x + 1000))
    ),
    "sin(x) + Cos(2 * x) + tan(x / 2) + atan(5 * x)": lambda x: (
        np.sin(x) + np.cos(2 * x) + np.tan(x / 2) + np.arctan(5 * x)
    ),
    "tanh(x) + erf(x) + sigmoid(x) + softplus(x)": lambda x: (
        np.tanh(x) + special.erf(x) + special.expit(x) + np.logaddexp(0, x)
    ),
}


def lone_activation(formula, bias=0):
    """[model] of the network that answers formula(x + bias)."""
    return (
        f"type = mlp\nhidden = none\ninit = given\ninit.values = 1 {bias}\n"
        f'output_activation = formula\noutput_activation.expression = "{formula}"'
    )


def table_of(trellis, targets):
    rows = "".join(f"{x},{y}\n" for x, y in zip(X, targets, strict=True))
    path = trellis.write("points.csv", "x,y\n" + rows)
    return f"type = csv\npath = {path}\ntask = regression\nscale = none\nvalidation = 0\ntest = 0"


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_means_the_same_everywhere(trellis, formula):
    expected = FORMULAS[formula](X).astype(float)
    grid = trellis.run(ini(variables=f"x = -2..2 step 0.5\ny = ${{{formula}}}"))
    np.testing.assert_allclose(grid["parameters/variables.y"], expected, rtol=1e-11, atol=1e-11)

    # The activation is compared with the expected values, and the dataset with the activation.
    function = f'type = function\nformula = "{formula}"\ndomain = -2 2\npoints = 9\ntest_points = 0'
    for dataset in (table_of(trellis, expected), function):
        results = trellis.run(ini(dataset=dataset, model=lone_activation(formula)))
        assert results["metrics/train_loss"][0] < 1e-24, dataset


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_activation_has_the_slope_of_its_formula(trellis, formula):
    bias, step = 0.1, 1e-6  # away from every jump and kink
    text = ini(
        dataset=table_of(trellis, 0 * X),
        model=lone_activation(formula, bias),
        optimizer="type = sgd\nlr = 1e-3",
        train="epochs = 1\nloss = mse",
    )
    above, below = (np.mean(FORMULAS[formula](X + bias + h) ** 2.0) for h in (step, -step))
    slope = (bias - trellis.run(text).weights()[1]) / 1e-3
    assert slope == pytest.approx((above - below) / (2 * step), rel=1e-6, abs=1e-6)


def test_a_variable_hides_a_constant(trellis):
    results = trellis.run(
        ini(experiment="exclude = e == 3", variables="e = 1, 2, 3\ny = ${e * floor(pi)}")
    )
    assert cells(results, "variables.y") == [(3,), (6,)]
    assert len(trellis("export", results.path, "--where", "e > 1").stdout.splitlines()) == 2


def test_only_a_grid_knows_words(trellis):
    text = ini(dataset="type = function\nformula = x * ('a' == 'a')")
    assert "not a word in quotes" in trellis.refusal(text)
