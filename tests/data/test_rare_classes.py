"""Every class gets a training row, and rounding is not variation."""

import random

import numpy as np
import pytest
from data.test_splits import rows_of, split


def trains_on_all(run):
    return run.train.y.sum(0).min() >= 1


def test_a_class_of_one_row_trains(datasets):
    runs = split(datasets, list("aaabbbc"), validation=0.3, test=0.3, seeds="1..8")
    for run in runs:
        assert run.train.y.sum(0).tolist() == [1, 1, 1]
        assert run.sizes == [3, 2, 2]
        assert sorted(np.concatenate(rows_of(run))) == list(range(7))
    assert "1 row never held out" in runs[0].line


def test_held_out_shares_give_way_to_the_classes(datasets):
    for run in split(datasets, list("abca"), seeds="1..8"):
        assert run.sizes == [3, 1, 0]
        assert trains_on_all(run)


@pytest.mark.parametrize("seed", range(24))
def test_every_way_to_split_trains_on_every_class(datasets, seed):
    draw = random.Random(seed)
    labels = ["a"] * 30 + [label for label in "bcde" for _ in range(draw.randint(1, 3))]
    draw.shuffle(labels)
    keys = {"folds": draw.randint(2, 3), "validation": 0.2} if seed % 2 else {"test": 0.4}
    groups = list(range(len(labels)))
    if seed % 4 >= 2:
        groups = [draw.randrange(20) for _ in labels]
        keys["group"] = "site"
    runs = split(datasets, labels, groups, seeds="1..10", **keys)
    for run in runs:
        assert trains_on_all(run)
        assert all(run.sizes)
        assert sorted(np.concatenate(rows_of(run))) == list(range(len(labels)))
        assert sum(len({groups[row] for row in rows}) for rows in rows_of(run)) == len(set(groups))
    if "folds" in keys:
        tested = np.bincount(np.concatenate([rows_of(run)[2] for run in runs]), minlength=50)
        assert tested.max() == 10
        if "group" not in keys:
            wanted = [10 * (labels.count(label) > 1) for label in labels]
            assert tested[: len(labels)].tolist() == wanted


def test_groups_of_one_class_leave_the_same_splits_for_every_seed(datasets):
    for groups, used in [("uuvvww", [True, True, False]), ("uuvwxx", [True, True, True])]:
        for run in split(datasets, list("aaaabb"), groups, group="site", seeds="1..20"):
            assert trains_on_all(run)
            assert [size > 0 for size in run.sizes] == used


def test_small_training_sets_have_every_class_and_stay_nested(datasets):
    labels = ["a"] * 95 + ["b"] * 3 + ["c"] * 2
    for seed in range(4):
        runs = split(datasets, labels, train_size="3, 4, 10, 30, 70", seeds=seed)
        assert [len(run.train.x) for run in runs] == [3, 4, 10, 30, 70]
        assert all(map(trains_on_all, runs))
        for small, large in zip(runs, runs[1:], strict=False):
            assert set(rows_of(small)[0]) < set(rows_of(large)[0])
            assert rows_of(small)[1:] == rows_of(large)[1:]


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"train_size": 2}, "each of the 3 classes"), ({"folds": 5}, "every row of class 'c'")],
)
def test_splits_that_cannot_train_on_a_class_are_refused(datasets, keys, words):
    assert words in datasets.refused_table("x,y\n1,a\n2,a\n3,b\n4,b\n5,c\n", **keys)


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize(
    "pair", [(0.3, 0.1 + 0.2), (-1e9, -1e9 - 3e-7), (0.999999999999999, 1.00000000000001)]
)
def test_a_column_that_varies_by_rounding_is_constant(datasets, scale, pair):
    rows = "".join(f"{pair[n == 1]!r},{n},{pair[n == 2]!r},{n / 2}\n" for n in range(4))
    data = datasets.table("c,x,t,y\n" + rows, scale=scale, target="t y")
    for values in (data.train.x, data.train.y):
        assert np.ptp(values[:, 0]) == abs(pair[0] - pair[1])
        assert np.ptp(values[:, 1]) >= 1


@pytest.mark.parametrize("pair", [(1e-30, 2e-30), (1, 1 + 1e-12), (10**15, 10**15 + 1)])
def test_small_real_differences_are_scaled(datasets, pair):
    data = datasets.table("c,y\n{!r},0.5\n{!r},1.5\n".format(*pair), scale="minmax")
    assert data.train.x.ravel().tolist() == [0, 1]


def test_uneven_groups_record_what_any_variant_asks_for(trellis):
    trellis.write("t.csv", "g,x,y\na,1,1.5\nb,2,2.5\nb,3,3.5\nc,4,4.5\nc,5,5.5\nc,6,6.5\n")
    results = trellis.run("""
        [experiment]
        seeds = 1..4
        [dataset.csv]
        path = t.csv
        group = g
        ignore = g
        [model.mlp]
        [optimizer.adam]
        [train]
        epochs = 3
        [train.a]
        [train.b]
        record = weight_norm gradient_norm weights
    """)
    norms = [np.linalg.norm(results.weights(run)) for run in range(8)]
    np.testing.assert_allclose(results["metrics/weight_norm"], norms, rtol=1e-6)
