"""Splits, folds, label noise and scaling. The first feature numbers the rows."""

import random

import numpy as np
import pytest

LABELS = ["a"] * 120 + ["b"] * 60 + ["c"] * 20


def split(datasets, labels=LABELS, groups=None, **keys):
    groups = groups or range(len(labels))
    rows = "".join(
        f"{n},{g},{label}\n" for n, (g, label) in enumerate(zip(groups, labels, strict=True))
    )
    path = datasets.write("rows.csv", "row,site,label\n" + rows)
    return datasets.runs("csv", **{"path": path, "scale": "none"} | keys)


def rows_of(run):
    return [part.x[:, 0].astype(int).tolist() for part in (run.train, run.validation, run.test)]


def test_the_default_split_is_seeded_stratified_and_in_file_order(datasets):
    runs = split(datasets, seeds="1..5")
    for run in runs:
        assert run.sizes == [140, 30, 30]
        assert sorted(np.concatenate(rows_of(run))) == list(range(200))
        assert all(rows == sorted(rows) for rows in rows_of(run))
        assert run.validation.y.sum(0).tolist() == run.test.y.sum(0).tolist() == [18, 9, 3]
        assert not run.is_shared
    assert len({tuple(rows_of(run)[2]) for run in runs}) == 5
    fixed = split(datasets, seeds="8, 9", seed=2)
    assert fixed[0].is_shared
    assert rows_of(fixed[0]) == rows_of(fixed[1]) == rows_of(runs[1])


def test_every_row_is_as_likely_to_be_tested(datasets):
    runs = split(datasets, list("aabbbbaabb"), seeds="1..600", test=0.5, validation=0)
    counts = np.bincount(np.concatenate([rows_of(run)[2] for run in runs]))
    assert np.abs(counts - 300).max() < 4 * np.sqrt(600 * 0.25)


def test_folds_test_each_row_once(datasets):
    runs = split(datasets, folds=13)
    assert sorted(np.concatenate([rows_of(run)[2] for run in runs])) == list(range(200))
    for run in runs:
        assert sorted(np.concatenate(rows_of(run))) == list(range(200))
        assert run.sizes[1] == 30
        assert np.abs(run.test.y.sum(0) - np.array([120, 60, 20]) / 13).max() < 1
    assert [rows_of(run) for run in split(datasets, folds=13, fold=4)] == [rows_of(runs[3])]


@pytest.mark.parametrize("seed", range(12))
def test_a_group_stays_in_one_split(datasets, seed):
    draw = random.Random(seed)
    count = draw.randint(4, 30)
    groups = list(range(count)) + [int(draw.random() ** 3 * count) for _ in range(200 - count)]
    draw.shuffle(groups)
    keys = {"folds": draw.randint(3, count)} if seed % 2 else {}
    runs = split(datasets, groups=groups, group="site", seeds=seed, **keys)
    for run in runs:
        sites = [{groups[row] for row in rows} for rows in rows_of(run)]
        assert all(sites)
        assert sum(map(len, sites)) == count
        assert sum(run.sizes) == 200
    if keys:
        assert sorted(np.concatenate([rows_of(run)[2] for run in runs])) == list(range(200))


def test_groups_are_stratified_too(datasets):
    for run in split(
        datasets, groups=[n // 4 for n in range(200)], group="site", seeds="1..4", test=0.2
    ):
        assert run.test.y.sum(0).tolist() == [24, 12, 4]


def test_smaller_training_sets_are_nested_and_keep_the_other_splits(datasets):
    small, large = split(datasets, train_size="20, 100")
    assert small.train.y.sum(0).tolist() == [12, 6, 2]
    assert set(rows_of(small)[0]) < set(rows_of(large)[0])
    assert rows_of(small)[1:] == rows_of(large)[1:] == rows_of(split(datasets)[0])[1:]


def test_label_noise_changes_exactly_its_share_of_training_labels(datasets):
    clean, noisy = split(datasets, label_noise="0, 0.25")
    assert (clean.train.y != noisy.train.y).any(1).sum() == 35
    assert (clean.validation.y == noisy.validation.y).all()
    assert (clean.test.y == noisy.test.y).all()
    assert datasets("xor", label_noise=1).train.y.ravel().tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling_is_fitted_on_training_rows_and_covers_targets(datasets, scale):
    amounts = [n * n / 7 for n in range(50)]
    plain, scaled = split(datasets, amounts, scale=f"none, {scale}")
    for side in "xy":
        fit = getattr(plain.train, side)
        offset, width = (
            (fit.mean(0), fit.std(0)) if scale == "standard" else (fit.min(0), np.ptp(fit, 0))
        )
        for part in ("train", "validation", "test"):
            before, after = (getattr(getattr(run, part), side) for run in (plain, scaled))
            np.testing.assert_allclose(after, (before - offset) / width, atol=1e-13)


def test_categories_and_labels_are_not_scaled(datasets):
    data = datasets.table("a,b,y\n0.1,u,0\n0.1,v,1\n0.1,v,1\n", scale="standard")
    assert data.train.x.tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert data.train.y.ravel().tolist() == [0, 1, 1]
    assert data.two_values == [0, 1]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"validation": 0.5, "test": 0.5}, "leave none to train on"),
        ({"folds": 5}, "only 4 rows"),
        ({"folds": 2, "test": 0.25}, "remove `test`"),
        ({"folds": 2, "fold": 3}, "only 2 folds"),
        ({"fold": 1}, "needs `folds`"),
        ({"train_size": 5}, "only 4 training rows"),
        ({"label_noise": 0.1}, "only classes"),
        ({"group": "site", "folds": 3}, "at least 3 groups"),
    ],
)
def test_impossible_splits_are_refused(datasets, keys, words):
    assert words in datasets.refused_table("x,site,y\n1,u,.1\n2,u,.2\n3,v,.3\n4,v,.4\n", **keys)


def test_early_stopping_on_two_rows_is_refused_before_training(trellis):
    trellis.write("two.csv", "x,y\n1,0.5\n2,1.5\n")
    message = trellis.refusal("""
        [dataset.csv]
        path = two.csv
        [model.mlp]
        [optimizer.adam]
        [train]
        epochs = 10
        patience = 2
        """)
    assert "validation" in message
    assert not (trellis.folder / "results/refused.h5").exists()


@pytest.mark.parametrize("seed", range(6))
def test_the_held_out_rows_are_the_same_with_any_train_size(datasets, seed):
    """Only with `train_size` is the whole stratified order worked out."""
    draw = random.Random(seed)
    sizes = [draw.choice([2, 3, 7, 40, 40, 150]) for _ in range(draw.randint(2, 9))]
    labels = [f"c{index}" for index, size in enumerate(sizes) for _ in range(size)]
    keys = {"seeds": "1..8", "test": draw.choice([0.02, 0.15]), "validation": 0.25}
    whole = split(datasets, labels, **keys)
    limited = split(datasets, labels, train_size=len(sizes), **keys)
    for one, other in zip(whole, limited, strict=True):
        assert np.array_equal(one.validation.x, other.validation.x)
        assert np.array_equal(one.test.x, other.test.x)
