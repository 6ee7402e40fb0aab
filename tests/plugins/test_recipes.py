"""What the manual tells an author to write does what the manual says."""

import re

import numpy as np
import pytest
from author import build_plugins
from conftest import ROOT

GRID = """
    [experiment]
    seeds = 1..9
    [dataset.runge]
    [model]
    type = mlp
    [optimizer]
    type = sgd
    [train]
    epochs = 20
"""


def replaced(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


def model_with_dropout():
    """The example, changed as the manual says; and its plan leaves the biases out of `layers`."""
    manual = (ROOT / "docs/writing-plugins.md").read_text()
    recipe = re.search(r"^void drop_out.*?^}$", manual, re.MULTILINE | re.DOTALL)[0]
    source = (ROOT / "tests/plugins/released/my_model.cpp.in").read_text()
    source = replaced(source, "  T* forward(", recipe + "\n  T* forward(")
    source = replaced(source, "output_.forward(", "drop_out(samples); output_.forward(")
    plan = "plan.has_training_mode = true; for (Layer& each : plan.layers) each.has_bias = false;"
    return replaced(source, "return plan;", plan + "return plan;")


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    sources = {path.stem: path.read_text() for path in ROOT.glob("tests/plugins/recipes/*.cpp")}
    sources["dropping"] = model_with_dropout()
    return build_plugins(tmp_path_factory.mktemp("recipes"), sources)


def trained(trellis, mine, *assignments):
    return trellis.run(GRID, *mine, *(f"--set={each}" for each in assignments))


def test_a_wrapped_rule_follows_its_own_rate_and_schedule(trellis, mine):
    def keys(scope):
        return [f"{scope}.lr=0.01, 0.1", f"{scope}.schedule=cosine"]

    wrapped = trained(trellis, mine, "optimizer.type=wrapper", *keys("optimizer.inner"))
    plain = trained(trellis, mine, *keys("optimizer"))
    np.testing.assert_array_equal(wrapped["weights/values"], plain["weights/values"])


@pytest.mark.parametrize("parts", ["layers", "tensors"])
def test_going_through_the_parts_reaches_weights_outside_the_layers(trellis, mine, parts):
    shared = ["model.type=dropping", "optimizer.lr=0.05"]
    own = trained(trellis, mine, *shared, "optimizer.type=by_layer", f"optimizer.parts={parts}")
    plain = trained(trellis, mine, *shared)
    np.testing.assert_array_equal(own["weights/values"], plain["weights/values"])


def test_check_finds_a_weight_that_never_moves(trellis, mine):
    trellis("check", "by_layer", *mine)
    found = trellis("check", "by_layer", *mine, "--set=optimizer.parts=matrices", status=1).stdout
    assert re.search(r"reach +FAILED +a weight of 0.dense.bias never moves", found)


def test_dropout_passes_the_checks(trellis, mine):
    assert re.search("gradient +ok", trellis("check", "dropping", *mine).stdout)


def test_dropout_is_new_at_each_step_and_off_when_measuring(trellis, mine):
    rate = 1e-9  # so small that the gradient stays what it was, but for the mask
    keys = ["model.type=dropping", f"optimizer.lr={rate}", "experiment.precision=float64"]
    weights = [trained(trellis, mine, *keys, f"train.epochs={n}").weights() for n in range(3)]
    first, second = np.diff(weights, axis=0) / rate
    assert np.abs(first - second).max() > 1e-3
    losses = trained(trellis, mine, *keys)["trajectories/train_loss"][0]
    assert np.ptp(losses) < 1e-6


def test_a_loss_for_classes_is_checked_on_classes(trellis, mine):
    assert "of 2-classes.ini" in trellis("check", "hinge", *mine).stdout
