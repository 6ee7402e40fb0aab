"""What chooses a setting, and how the choice and its answers are shown."""

import numpy as np
import pandas as pd
import pytest
import trellis

BASE = {"model.type": "mlp", "optimizer.type": "adam", "train.epochs": 16}
RATES = {"optimizer.lr": [1e-6, 1e-5, 1e-4, 0.03]}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labelled(rows=100):
    x = np.random.default_rng(0).normal(size=rows)
    return pd.DataFrame({"x": x, "c": (x > -0.5).astype(int) + (x > 0.5)})


def test_forecasts_stay_with_their_rows_when_the_newest_comes_first():
    series = pd.DataFrame({"date": pd.date_range("2020", periods=60), "y": np.sin(range(60))})
    results = trellis.run(BASE | {"dataset.history": 2}, data=series, target="y")
    forwards, backwards = (results.predict(each) for each in (series[:6], series[:6][::-1]))
    assert list(backwards.index) == [5, 4, 3, 2, 1, 0]
    np.testing.assert_array_equal(backwards["y"].sort_index(), forwards["y"])


def test_numbered_classes_in_the_last_column_come_back_as_numbers():
    results = trellis.run(BASE | {"optimizer.lr": 0.1}, data=labelled())
    answers = results.predict(split="test")
    accuracy = (answers["c"] == answers["c.actual"]).mean()
    assert accuracy == pytest.approx(results.runs["test_accuracy"][0]) and accuracy > 0


def test_a_test_metric_chooses_no_network():
    results = trellis.run(BASE | RATES, data=labelled())
    with pytest.raises(trellis.InputError, match="must not choose"):
        results.predict(labelled(), metric="test_loss")


def test_test_rows_do_not_decide_the_positive_class():
    found = []
    for last in ("a", "b"):
        data = labelled().assign(c=["a", "b"] * 40 + ["a"] * 5 + [last] * 15)
        keys = {"dataset.split": "time", "dataset.test": 0.15, "train.metrics": "recall"}
        found.append(trellis.run(BASE | keys, data=data, target="c").runs["validation_recall"][0])
    assert found[0] == found[1]


def test_the_one_setting_that_halving_leaves_is_named():
    results = trellis.run(BASE | RATES | {"experiment.halving": 4}, data=labelled())
    assert list(results.summary()["optimizer.lr"]) == [0.03]


def test_a_fold_stands_in_only_where_there_are_no_validation_rows():
    keys = {"dataset.folds": 2, "train.watch": "train_loss", "experiment.halving": 2}
    for validation, metric in ((0.2, "train_loss"), (0, "test_loss")):
        grid = BASE | RATES | keys | {"dataset.validation": validation}
        assert set(trellis.run(grid, data=labelled()).summary()["metric"]) == {metric}


def test_a_tuple_of_widths_selects_one_network():
    results = trellis.run(BASE | {"model.hidden": [4, (4, 4)]}, data=labelled())
    chosen = results.summary(where={"model.hidden": (4, 4)})
    assert list(chosen["median"]) == list(results.summary(where="model.hidden=4x4")["median"])


def test_a_streams_evaluations_count_its_samples():
    keys = {"dataset.type": "teacher_student", "dataset.points": 200, "dataset.stream": True}
    length = {"train.steps": 10, "train.batch": [150, 2000], "dataset.validation": 0}
    runs = trellis.run({"model.type": "mlp", "optimizer.type": "sgd"} | keys | length).runs
    assert list(runs["evaluations"]) == pytest.approx([7.5, 100])


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"optimizer.transforms": "l1(0.5) sam"}, "write it before them"),
        ({"train.watch": "batch_loss", "train.class_weight": "balanced"}, "cannot compare runs"),
    ],
)
def test_refusals(keys, reason):
    with pytest.raises(trellis.InputError, match=reason):
        trellis.run(BASE | keys, data=labelled())
