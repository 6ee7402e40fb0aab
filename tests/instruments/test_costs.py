"""`training_seconds`, and `compare --target --in`."""

import numpy as np
import pytest
from instruments.instrument_support import table
from store.store_support import old_results, sets

GRID = """
[experiment]
seeds = 1..5
[dataset.runge]
points = 21
[model.mlp]
[optimizer.adam]
lr = 0.03
[train]
epochs = 150
batch = 4, full
record_every = 1
"""
RACE = ["--by=train.batch", "--target=0.05"]
STEPS_AN_EPOCH = {"4": 6, "full": 1}


def first_hits(results, batch):
    """The rows of one batch size, and the column in which each reaches the target."""
    rows = np.flatnonzero(results["parameters/train.batch"] == batch)
    is_hit = results["trajectories/train_loss"][rows] <= 0.05
    assert is_hit.any(axis=1).all()
    return rows, is_hit.argmax(axis=1)


@pytest.mark.parametrize("counted", ["epochs", "steps"])
@pytest.mark.parametrize("unit", ["epochs", "steps", "evaluations", "seconds"])
def test_a_race_counts_in_the_unit_that_is_named(trellis, counted, unit):
    results = trellis.run(GRID.replace("epochs = 150", f"{counted} = 300"))
    for variant in table(trellis, "compare", results.path, *RACE, f"--in={unit}"):
        rows, ticks = first_hits(results, variant["train.batch"])
        each = STEPS_AN_EPOCH[variant["train.batch"]]
        steps = ticks * each if counted == "epochs" else ticks
        spent = {
            "epochs": steps / each,
            "steps": steps,
            "evaluations": results["trajectories/evaluations"][rows, ticks],
            "seconds": results["trajectories/training_seconds"][rows, ticks],
        }
        assert variant["metric"] == f"{unit}_to_target"
        assert float(variant["median"]) == pytest.approx(np.median(spent[unit]))
    assert f"by the {unit} " in trellis("compare", results.path, *RACE, f"--in={unit}").stdout


def test_seconds_of_training_leave_out_the_monitors(trellis):
    """A record of the sharpness takes over ten gradients, and an epoch one."""
    options = sets(train__record="sharpness", train__batch="full", dataset__points=500)
    results = trellis.run(GRID, *options, *sets(train__epochs=40))
    along, total = results["trajectories/training_seconds"], results["metrics/training_seconds"]
    assert (np.diff(along) >= 0).all() and (along[:, -1] > along[:, 0]).all()
    np.testing.assert_allclose(along[:, -1], total, rtol=0.3)
    assert (total < results["metrics/seconds"] / 3).all()


def test_a_gradient_that_is_found_while_measuring_is_training(trellis):
    options = sets(train__batch="full", dataset__points=2000, dataset__test_points=0)
    results = trellis.run(GRID, *options, *sets(train__epochs=100))
    assert (results["metrics/training_seconds"] > results["metrics/seconds"] / 2).all()


def test_refusals(trellis):
    results = trellis.run(GRID, *sets(train__epochs=2))
    said = trellis("compare", results.path, *RACE, "--in=second", status=2).stderr
    assert "did you mean 'seconds'" in said
    assert "--target" in trellis("compare", results.path, RACE[0], "--in=steps", status=2).stderr
    old = [old_results(trellis, "networks").path, "--by=model.hidden", "--metric=train_loss"]
    assert "run them again" in trellis("compare", *old, RACE[1], "--in=seconds", status=2).stderr


@pytest.mark.parametrize("stop", [{}, {"train__target_loss": 0}])
def test_records_too_quick_to_time_each_still_have_their_own_seconds(trellis, stop):
    tiny = sets(experiment__seeds=1, train__batch="full", train__epochs=5000, **stop)
    results = trellis.run(GRID, *tiny)
    (along,), (total,) = (
        results["trajectories/training_seconds"],
        results["metrics/training_seconds"],
    )
    assert (np.diff(along) >= 0).all() and len(set(along)) > len(along) / 2
    assert along[-1] <= total <= results["metrics/seconds"][0]
