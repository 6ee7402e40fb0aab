"""The expression language, in each place where a user can write it."""

import pytest
from grid.test_grid import cells, ini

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


def test_the_sign_of_zero_is_zero(trellis):
    grid = trellis.run(ini(variables="x = -2, 0, 3\ny = ${sign(x)}"))
    assert cells(grid, "variables.y") == [(-1,), (0,), (1,)]

    # A network of zeros answers 0, so its loss is the sum of the squared targets.
    data = trellis.run(
        ini(
            dataset="type = function\nformula = sign(x) + 2\npoints = 3",
            model="type = mlp\ninit = zeros",
            train="epochs = 0\nloss = mse",
        )
    )
    assert data["metrics/train_loss"][0] == pytest.approx((1 + 4 + 9) / 3)
