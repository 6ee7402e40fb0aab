"""Rows that every run keeps for testing have no say in what is trained or chosen."""

import csv

import numpy as np
import pytest
from grids import ini

ROWS = 60


def table(renamed=None, rows=range(ROWS)):
    """`renamed` gives some rows another soil."""
    soils = {row: ("clay", "loam", "sand")[row * row % 7 % 3] for row in rows} | (renamed or {})
    lines = [f"{soils[row]},{np.sin(row):.3f},{np.cos(3 * row):.3f}" for row in rows]
    return "\n".join(["soil,rain,height", *lines])


def train(trellis, **dataset):
    return trellis.run(
        ini(
            experiment={"seeds": "1..2"},
            dataset={"type": "csv", "path": "plants.csv"} | dataset,
            model={"type": "mlp", "hidden": 3},
            optimizer={"type": "adam"},
            train={"epochs": 5},
        )
    )


def answers_for_test_rows(trellis, results):
    trellis("predict", results.path, "--split", "test", "-o", "answers.csv")
    return list(csv.DictReader((trellis.folder / "answers.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    "keys",
    [
        {"test_path": "later.csv"},
        {"cv": 3},
        {"cv": 3, "seed": 4, "missing": "mean"},
        {"seed": 4},
        {"split": "time"},
        {"history": 3, "cv": 2},
        {"cv": 2, "target": "inputs"},
    ],
    ids=str,
)
def test_a_category_of_test_rows_alone_changes_no_weight(trellis, keys):
    trellis.write("plants.csv", table())
    trellis.write("later.csv", table(rows=range(10)))
    before = train(trellis, **keys)
    rows = sorted({int(answer["row"]) - 1 for answer in answers_for_test_rows(trellis, before)})
    renamed = {rows[0]: "chalk", rows[1]: "peat"}
    if "test_path" in keys:
        trellis.write("later.csv", table(renamed, range(10)))
    else:
        trellis.write("plants.csv", table(renamed))
    after = train(trellis, **keys)
    for same in ("weights/values", "metrics/validation_loss"):
        assert np.array_equal(before[same], after[same])
    assert np.isfinite(after["metrics/test_loss"]).all()
    assert (before["metrics/test_loss"] != after["metrics/test_loss"]).all()
    assert {int(answer["row"]) - 1 for answer in answers_for_test_rows(trellis, after)} == set(rows)


def test_such_a_cell_is_none_of_the_other_categories(datasets):
    data = datasets.table(table({ROWS - 1: "chalk"}), split="time", test=0.1)
    assert data.features[0] == ["soil", ["clay", "loam", "sand"]]
    assert data.test.x[:, :3].sum(1).tolist() == [1, 1, 1, 1, 1, 0]
    assert "'soil' has 'chalk' only in test rows" in data.line


@pytest.mark.parametrize("keys", [{"test": 0.5}, {"folds": 2}])
def test_a_category_that_some_runs_train_on_has_an_input_in_all(datasets, keys):
    runs = datasets.runs("csv", seeds="1..6", **datasets.whole(table({7: "chalk"}), keys))
    assert {run.train.x[:, 0].sum() for run in runs} == {0, 1}
    assert all(run.features[0][1] == ["chalk", "clay", "loam", "sand"] for run in runs)


def test_each_dataset_seed_of_an_axis_draws_its_own_test_rows_for_cv(datasets):
    keys = datasets.whole(table(), {"cv": 2, "cv_fold": 1, "test": 0.3})
    first, second = datasets.runs("csv", seed="1, 2", **keys)
    assert not np.array_equal(first.test.x, second.test.x)
    assert np.array_equal(second.test.x, datasets("csv", seed=2, **keys).test.x)
