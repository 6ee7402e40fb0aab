"""`dataset.cv`: one test set, and folds of the other rows. The first feature numbers the rows."""

import random

import numpy as np
import pytest
from data.test_splits import LABELS, rows_of, split


def test_one_test_set_and_stratified_folds_of_the_rest(datasets):
    runs = split(datasets, cv=5, seeds="1..3")
    assert len(runs) == 15
    test = rows_of(runs[0])[2]
    assert runs[0].test.y.sum(0).tolist() == [18, 9, 3]
    for run in runs:
        assert rows_of(run)[2] == test
        assert run.sizes == [136, 34, 30]
        assert sorted(np.concatenate(rows_of(run))) == list(range(200))
        assert np.abs(run.validation.y.sum(0) - np.array([102, 51, 17]) / 5).max() < 1
    for seed in range(3):
        validated = np.concatenate([rows_of(run)[1] for run in runs[seed::3]])
        assert sorted([*validated, *test]) == list(range(200))
    assert rows_of(runs[0])[1] != rows_of(runs[1])[1]
    assert rows_of(split(datasets, cv=5, cv_fold=2, seeds=3)[0]) == rows_of(runs[5])


def test_the_datasets_seed_draws_another_test_set_and_fixes_the_folds(datasets):
    one, two = split(datasets, cv=4, cv_fold=1, seed=7, seeds="1, 2")
    assert one.is_shared
    assert rows_of(one) == rows_of(two)
    assert rows_of(one)[2] != rows_of(split(datasets, cv=4)[0])[2]


def test_without_test_rows_every_row_validates_once(datasets):
    runs = split(datasets, cv=7, test=0)
    assert sorted(np.concatenate([rows_of(run)[1] for run in runs])) == list(range(200))
    assert all(run.sizes[2] == 0 for run in runs)


def test_generated_rows_are_the_same_for_all_seeds(datasets):
    runs = datasets.runs("teacher_student", cv=2, seeds="1, 2")
    assert all(np.array_equal(run.test.x, runs[0].test.x) for run in runs)
    assert sorted(runs[0].train.y[:, 0].tolist() + runs[0].validation.y[:, 0].tolist()) == sorted(
        runs[1].train.y[:, 0].tolist() + runs[1].validation.y[:, 0].tolist()
    )


def test_nested_folds_stay_out_of_their_outer_fold(datasets):
    tested = []
    for fold in range(1, 5):
        runs = split(datasets, folds=4, fold=fold, cv=3, seeds="1, 2")
        test = rows_of(runs[0])[2]
        assert all(rows_of(run)[2] == test for run in runs)
        validated = np.concatenate([rows_of(run)[1] for run in runs[::2]])
        assert sorted([*validated, *test]) == list(range(200))
        tested += test
    assert sorted(tested) == list(range(200))
    assert len(split(datasets, folds=4, cv=3)) == 12


def test_scaling_and_filling_are_fitted_inside_each_fold(datasets):
    values = np.random.default_rng(0).exponential(size=60)
    values[::7] = np.nan
    table = "a,y\n" + "".join(f"{value},{n + 0.5}\n" for n, value in enumerate(values))
    keys = {"path": datasets.write("t.csv", table), "cv": 3, "missing": "mean"}
    plain = datasets.runs("csv", scale="none", **keys)
    for run, unscaled in zip(datasets.runs("csv", **keys), plain, strict=True):
        train, validation = (
            values[part.y[:, 0].astype(int)] for part in (unscaled.train, unscaled.validation)
        )
        mean = np.nanmean(train)
        expected = (np.nan_to_num(validation, nan=mean) - mean) / np.nan_to_num(
            train, nan=mean
        ).std()
        np.testing.assert_allclose(run.validation.x[:, 0], expected, atol=1e-12)
        assert abs(run.train.y.mean()) < 1e-12


def grouped(seed):
    draw = random.Random(seed)
    count = draw.randint(15, 50)
    groups = list(range(count)) + [int(draw.random() ** 2 * count) for _ in range(400 - count)]
    leaning = [[draw.random() ** 3 + 0.01 for _ in "abc"] for _ in range(count)]
    return [draw.choices("abc", leaning[group])[0] for group in groups], groups


@pytest.mark.parametrize("seed", range(6))
def test_groups_are_balanced_as_well_as_by_scikit_learn(datasets, seed):
    selection = pytest.importorskip("sklearn.model_selection")
    labels, groups = grouped(seed)
    totals = np.unique(labels, return_counts=True)[1]

    def imbalance(folds):
        counts = [[sum(labels[row] == c for row in rows) for c in "abc"] for rows in folds]
        return (np.array(counts) / totals).std(0).mean()

    runs = split(datasets, labels, groups, group="site", cv=4, test=0)
    folds = selection.StratifiedGroupKFold(4).split(labels, labels, groups)
    theirs = imbalance([rows for _, rows in folds])
    # Groups that tie may be taken in another order.
    assert imbalance([rows_of(run)[1] for run in runs]) < theirs + 0.005


@pytest.mark.parametrize("keys", [{}, {"folds": 3}], ids=["test set", "nested"])
@pytest.mark.parametrize("seed", range(3))
def test_a_group_stays_in_one_split(datasets, seed, keys):
    labels, groups = grouped(seed)
    for run in split(datasets, labels, groups, group="site", cv=4, **keys):
        sites = [{groups[row] for row in rows} for rows in rows_of(run)]
        assert all(sites) and sum(map(len, sites)) == len(set(groups))
        assert abs(run.sizes[2] - (400 / 3 if keys else 60)) < np.bincount(groups).max() / 2


def test_a_lone_row_of_a_class_always_trains(datasets):
    for run in split(datasets, [*LABELS, "d"], cv=4, seeds="1..3"):
        assert 200 in rows_of(run)[0]
        assert run.sizes == list(map(len, rows_of(run)))


@pytest.mark.parametrize("keys", [{"cv": 4}, {}, {"folds": 3, "fold": 2}, {"split": "time"}])
def test_a_refit_trains_on_the_validation_rows_too(datasets, keys):
    train, validation, test = rows_of(split(datasets, **keys)[0])
    (run,) = split(datasets, refit="true", **keys)
    assert rows_of(run) == [sorted(train + validation), [], test]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cv": 3, "validation": 0.2}, "remove `validation`"),
        ({"cv_fold": 2}, "`cv_fold` needs `cv`"),
        ({"cv": 3, "cv_fold": 4}, "there are only 3 folds"),
        ({"cv": 19}, "beside the test rows there are only 17"),
        ({"cv": 5, "group": "site"}, "needs at least 5 groups"),
    ],
)
def test_refusals(datasets, keys, message):
    table = "row,site,y\n" + "".join(f"{n},{n % 4},{n / 7}\n" for n in range(20))
    assert message in datasets.refusal("csv", path=datasets.write("t.csv", table), **keys)
