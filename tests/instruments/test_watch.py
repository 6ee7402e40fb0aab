"""`train.watch` and `best_epoch`."""

import numpy as np
import pytest
from instruments.instrument_support import GRID, write_tables
from store.store_support import sets

VALIDATED = GRID.replace("validation = 0", "validation = 0.3").replace("1..3", "1..9")


@pytest.fixture(autouse=True)
def _tables(trellis):
    write_tables(trellis, ["ill", "well"], [0.3, 0.7])


@pytest.mark.parametrize(
    ("watched", "sign"),
    [
        ("validation_loss", 1),
        ("train_loss", 1),
        ("validation_accuracy", -1),
        ("validation_auc", -1),
        ("validation_calibration_error", 1),
        ("gradient_norm", 1),
        ("batch_loss", 1),
        ("update_norm", 1),
    ],
)
def test_patience_follows_it_and_it_ranks(trellis, watched, sign):
    shared = sets(train__watch=watched, train__epochs=40, train__batch=16, optimizer__lr=0.3)
    free = trellis.run(VALIDATED, *shared, *sets(train__record="weights"))
    stopped = trellis.run(VALIDATED, *shared, *sets(train__patience=4, train__measure_rows=5))
    assert set(stopped["ranking"]) == {watched}
    assert watched in trellis("summary", stopped.path).stdout.splitlines()[0]
    for run, curve in enumerate(np.nan_to_num(sign * free[f"trajectories/{watched}"], nan=np.inf)):
        end = next((e for e in range(40) if e - curve[: e + 1].argmin() >= 4), 40)
        best = curve[: end + 1].argmin()
        assert (stopped["metrics/epochs"][run], stopped["metrics/best_epoch"][run]) == (end, best)
        weights = free.ragged("outputs/weight_history", run).reshape(41, -1)[best]
        assert list(stopped.weights(run)) == list(weights)
        assert sign * stopped[f"metrics/{watched}"][run] == curve[best]
    word = "falling" if sign > 0 else "rising"
    assert any(f"{watched} stopped {word}" in message for message in stopped["message"])


def test_best_epoch_counts_steps_where_the_run_does(trellis):
    grid = VALIDATED.replace("epochs = 15", "steps = 600\nbatch = 14\npatience = 12")
    results = trellis.run(grid, *sets(optimizer__lr=0.3))
    assert set(results["metrics/steps"] - results["metrics/best_epoch"]) == {12}


def test_only_what_is_watched_enters_the_id(trellis):
    def first_id(**keys):
        return trellis.run(VALIDATED, *sets(train__patience=3, **keys))["id"][0]

    plain = first_id()
    assert first_id(train__watch="validation_loss") == plain
    assert first_id(train__metrics="f1", dataset__positive="well") == plain
    watched = first_id(train__watch="validation_f1")
    assert watched != plain
    assert first_id(train__watch="validation_f1", train__metrics="auc f1") == watched
    assert first_id(train__watch="validation_f1", dataset__positive="ill") == watched
    assert first_id(train__watch="validation_f1", dataset__positive="well") != watched
    binned = {"train__watch": "validation_calibration_error"}
    assert first_id(**binned) != first_id(**binned, train__metrics="calibration_error(3)")


def test_it_may_be_an_axis(trellis):
    axis = sets(train__watch="validation_loss, validation_auc", train__metrics="auc")
    results = trellis.run(VALIDATED, *axis, *sets(train__patience=3))
    assert len(set(results["id"])) == 18
    assert "the same bits" in trellis("verify", results.path, "--all").stdout


@pytest.mark.parametrize(
    ("grid", "watched", "reason"),
    [
        (VALIDATED, "test_auc", "test data never chooses"),
        (VALIDATED, "test_loss", "test data never chooses"),
        (GRID, "validation_auc", "there are no validation rows"),
        (VALIDATED, "validation_r2", "it is for regression"),
        (VALIDATED, "validation_rmse", "it is for regression"),
        (VALIDATED, "auc", "with its split, as in validation_auc"),
        (VALIDATED, "validation_los", "did you mean 'validation_loss'"),
        (VALIDATED, "seconds", "does not say how good"),
        (VALIDATED, "evaluations", "does not say how good"),
    ],
)
def test_refusals(trellis, grid, watched, reason):
    assert reason in trellis.refusal(grid + f"watch = {watched}")


def test_a_metric_that_some_seed_leaves_undefined_is_refused(trellis):
    rows = [f"{row},{row % 3},{row // 4},{'ill' if row < 12 else 'well'}" for row in range(40)]
    trellis.write("groups.csv", "a,b,ward,y\n" + "\n".join(rows))
    grid = (
        "[experiment]\nseeds = 1..20\n[dataset.csv]\npath = groups.csv\ngroup = ward\ntest = 0\n"
        "validation = 0.1\n[model.mlp]\n[optimizer.adam]\n[train]\nepochs = 2\nmetrics = auc\n"
    )
    assert np.isnan(trellis.run(grid)["metrics/validation_auc"]).any()
    said = trellis.refusal(grid + "watch = validation_auc")
    assert "validation_auc would be undefined with seed" in said and "without the class" in said
