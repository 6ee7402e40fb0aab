"""Values that can be worked by hand, and at which other tools have gone wrong."""

import numpy as np
import pytest
from field import cases

HALF_SQUARE = cases.line("1", "0", "1")  # the loss w² / 2, from w = 1


def test_adams_state_starts_afresh_for_each_run(trellis):
    grid = HALF_SQUARE | cases.optimizer("adam", lr=0.1) | {"train.epochs": 1}
    results = trellis.run(cases.experiment(grid | {"experiment.seeds": "1..130"}), "--threads", 1)
    assert results["weights/values"] == pytest.approx([0.900000001] * 130, abs=1e-15)


def test_three_epochs_are_three_steps(trellis):
    grid = HALF_SQUARE | cases.optimizer("sgd", lr=0.1) | {"train.epochs": 3}
    assert trellis.run(cases.experiment(grid)).weights() == pytest.approx([0.729], abs=1e-15)


@pytest.mark.parametrize(
    ("keys", "rates"),
    [
        ({"train.epochs": 3}, [1, 0.75, 0.25]),
        ({"train.epochs": 4, "optimizer.schedule.t_max": 3}, [1, 0.75, 0.25, 0]),
        ({"train.epochs": 6, "optimizer.schedule.warmup": 3}, [0.25, 0.5, 0.75, 1, 0.75, 0.25]),
    ],
)
def test_cosine_rates(trellis, keys, rates):
    slope_of_one = cases.line("1", "100", "0") | {"train.loss": "mae", "train.record": "weights"}
    grid = slope_of_one | cases.optimizer("sgd", lr=1, schedule="cosine") | keys
    history = trellis.run(cases.experiment(grid)).ragged("outputs/weight_history")
    assert np.diff(history) == pytest.approx(rates, abs=1e-14)


def test_bold_drivers_rate_is_a_trajectory(trellis):
    # A rate above 2 overshoots.
    rule = cases.optimizer("bold_driver", lr=1.5, increase=0.4, decrease=0.5)
    results = trellis.run(cases.experiment(HALF_SQUARE | rule | {"train.epochs": 4}))
    assert results["trajectories/learning_rate"][0] == pytest.approx([1.5, 1.9, 2.3, 1.15, 1.55])
    assert list(results["trajectories/evaluations"][0]) == [1, 2, 3, 4, 5]


def test_bold_drivers_look_at_the_loss_is_counted_beside_batches(trellis):
    grid = cases.line("1 | 2", "0 | 0", "1") | cases.optimizer("bold_driver")
    results = trellis.run(cases.experiment(grid | {"train.epochs": 3, "train.batch": 1}))
    assert list(results["trajectories/evaluations"][0]) == [1, 3, 5, 7]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_first_weights_come_from_a_file_as_it_is_saved(trellis, encoding):
    (trellis.folder / "start.txt").write_text("0.5, -2\r\n3e-1\r\n", encoding)
    grid = cases.line("1 2 3", "0", "") | {"model.init.path": "start.txt", "train.epochs": 0}
    del grid["model.init.values"]
    results = trellis.run(cases.experiment(grid | cases.optimizer("sgd")))
    assert list(results.weights()) == [0.5, -2, 0.3]


def unit(trellis, name, x, precision="float64", **keys):
    """|f(x)| and |f'(x)|: the loss and the gradient of one unit whose target is 0 under `mae`."""
    grid = cases.line("1", "0", x) | cases.chosen("model.output_activation", name, keys)
    start = {"train.loss": "mae", "train.epochs": 0, "train.record": "gradient_norm"}
    results = trellis.run(cases.experiment(grid | start | {"experiment.precision": precision}))
    return results["metrics/train_loss"][0], results["metrics/gradient_norm"][0]


@pytest.mark.parametrize(
    ("name", "x", "slope"), [("softplus", 1, 0.731059), ("tanh", 0.5, 0.786448)]
)
def test_derivatives_are_taken_at_the_input(trellis, name, x, slope):
    assert unit(trellis, name, x)[1] == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize(("x", "precision"), [(100, "float32"), (1000, "float64")])
@pytest.mark.parametrize("name", ["softplus", "elu", "gelu", "silu", "mish"])
def test_large_inputs_pass_through(trellis, name, x, precision):
    assert unit(trellis, name, x, precision) == (x, 1)


def test_binary_cross_entropy_at_a_logit_of_zero(trellis):
    grid = cases.line("1 | 0", "0 | 1", "0") | cases.optimizer("sgd", lr=1)
    online = {"train.batch": 1, "train.epochs": 1, "train.loss": "binary_cross_entropy"}
    results = trellis.run(cases.experiment(grid | online))
    assert results["trajectories/train_loss"][0, 0] == pytest.approx(0.693147, abs=1e-6)
    assert list(results.weights()) == [-0.5]


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("y + 1", '"y"'),
        ("relu(x)", "softplus"),
        ('"x * 0,5"', "comma"),
        ("x = 1", "=="),
        ("2 * a", "does not depend on x"),
        ("x +", "cannot read"),
    ],
)
def test_a_wrong_formula_is_refused_with_its_line(trellis, expression, reason):
    grid = HALF_SQUARE | cases.activation("formula", expression=expression) | {"train.epochs": 1}
    message = trellis.refusal(cases.experiment(grid))
    assert "activation.expression" in message
    assert reason in message
