"""The multilayer perceptron's numbers, against values worked out independently."""

import numpy as np
import pytest

RUNGE = """
    [dataset]
    type = runge
    [model]
    type = mlp
    hidden = 2
    activation = {activation}
    output_bias = false
    init = given
    init.values = {weights}
    [optimizer]
    type = sgd
    lr = 1
    [train]
    loss = sse
    epochs = 1
"""


@pytest.mark.parametrize(
    ("activation", "biases", "loss", "gradient"),
    [
        (
            "relu",
            (0.25, 0.4),
            9.019308538,
            [4.873901361, -7.592755810, 8.609151145, 3.298725271, -11.82892479, 5.528682646],
        ),
        (
            "sigmoid",
            (0.25, 0.4),
            1.675515430,
            [
                0.5433993928,
                -0.9053187240,
                0.003518417027,
                -0.1210569849,
                -1.122401537,
                0.6770070036,
            ],
        ),
        ("relu", (-2, -1), 1.566549534, [0] * 6),
    ],
)
def test_loss_and_gradient_on_runge(trellis, activation, biases, loss, gradient):
    start = np.array([1.5, -0.7, *biases, -0.8, 1.2])
    results = trellis.run(RUNGE.format(activation=activation, weights=" ".join(map(str, start))))
    assert results["trajectories/train_loss"][0, 0] == pytest.approx(loss, rel=1e-9)
    assert start - results.weights() == pytest.approx(gradient, rel=1e-9)


def write_table(trellis, rows, classes):
    random = np.random.default_rng(0)
    inputs = random.normal(3, 2, (rows, 5))
    target = random.integers(classes, size=rows) if classes else random.normal(50, 20, rows)
    np.savetxt(trellis.folder / "t.csv", np.column_stack([inputs, target]), "%.17g", ",")
    return inputs, target


def forward(weights, inputs, sizes):
    for index, (before, after) in enumerate(zip(sizes, sizes[1:], strict=False)):
        matrix, bias, weights = np.split(weights, [before * after, (before + 1) * after])
        inputs = inputs @ matrix.reshape(after, before).T + bias
        inputs = np.tanh(0.65 * inputs) if index < len(sizes) - 2 else inputs
    return inputs


TABLE = """
    [experiment]
    seeds = 1..9
    [dataset]
    type = csv
    path = t.csv
    task = {task}
    validation = 0
    test = 0
    [model]
    type = mlp
    hidden = 7x3
    activation.beta = 0.65
    [optimizer]
    type = adam
    lr = 0.01
    [train]
    epochs = 20
    batch = 64
    record = gradient_norm weight_norm weights
"""


def standardised(values):
    return (values - values.mean(0)) / values.std(0)


def test_regression_metrics_describe_the_stored_weights(trellis):
    inputs, target = write_table(trellis, 700, classes=0)
    results = trellis.run(TABLE.format(task="regression"))

    def loss(weights):
        outputs = forward(weights, standardised(inputs), [5, 7, 3, 1])[:, 0]
        return np.mean((outputs - standardised(target)) ** 2)

    for run in (0, 8):
        weights = results.weights(run)
        nudges = np.eye(len(weights)) * 1e-6
        gradient = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
        assert results["metrics/train_loss"][run] == pytest.approx(loss(weights), rel=1e-12)
        rmse = np.sqrt(loss(weights)) * target.std()
        assert results["metrics/train_rmse"][run] == pytest.approx(rmse, rel=1e-12)
        assert results["metrics/weight_norm"][run] == pytest.approx(np.linalg.norm(weights))
        assert results["metrics/gradient_norm"][run] == pytest.approx(np.linalg.norm(gradient))
        history = results.ragged("outputs/weight_history", run).reshape(21, -1)
        assert [loss(each) for each in history] == pytest.approx(
            results["trajectories/train_loss"][run]
        )


def test_classification_metrics_describe_the_stored_weights(trellis):
    inputs, labels = write_table(trellis, 203, classes=11)
    results = trellis.run(TABLE.format(task="classification"))
    for run in (0, 8):
        logits = forward(results.weights(run), standardised(inputs), [5, 7, 3, 11])
        losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(203), labels]
        assert results["metrics/train_loss"][run] == pytest.approx(losses.mean(), rel=1e-12)
        assert results["metrics/train_accuracy"][run] == np.mean(logits.argmax(1) == labels)


@pytest.mark.parametrize(
    ("init", "matrix_deviation", "bias_deviation"),
    [
        ("fan_in", (1 / 300) ** 0.5, (1 / 300) ** 0.5),
        ("normal\ninit.std = 0.5", 0.5, 0.5),
        ("uniform\ninit.range = 0.3", 0.3 / 3**0.5, 0.3 / 3**0.5),
        ("xavier", (2 / 1100) ** 0.5, 0),
        ("he", (2 / 100) ** 0.5, 0),
        ("zeros", 0, 0),
        ("nguyen_widrow", 0.07 * 1000**0.01, 0.7 * 1000**0.01 / 3**0.5),
    ],
)
def test_initialisers_have_their_spread(trellis, init, matrix_deviation, bias_deviation):
    weights = trellis.run(
        "[dataset]\ntype = runge\n[optimizer]\ntype = sgd\n[train]\nepochs = 0\n"
        f"[model]\ntype = mlp\nhidden = 100x1000\ninit = {init}"
    ).weights()
    matrix, bias = weights[200:100_200], weights[100_200:101_200]
    assert matrix.std() == pytest.approx(matrix_deviation, rel=0.01)
    assert bias.std() == pytest.approx(bias_deviation, rel=0.08)
    assert abs(matrix.mean()) <= 0.02 * matrix_deviation


def test_digits_are_learned(trellis, public_data):
    results = trellis.run(f"""
        [experiment]
        seeds = 1..8
        [dataset]
        type = csv
        path = {public_data}/tables/optdigits.tes
        task = classification
        [model]
        type = mlp
        hidden = 64
        [optimizer]
        type = adam
        lr = 0.003
        [train]
        epochs = 30
        batch = 32
    """)
    assert results["metrics/test_accuracy"].mean() > 0.95
