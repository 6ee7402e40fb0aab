"""Splits in time order, and samples with a history. A row's `level` is its number plus a half."""

import datetime

import numpy as np
import pytest

ROWS = 100


def table(datasets, cells=lambda n: f"{n % 7},{n + 0.5}", header="load,level", rows=range(ROWS)):
    return datasets.write("series.csv", header + "\n" + "".join(f"{cells(n)}\n" for n in rows))


def runs_of(datasets, path=None, **keys):
    return datasets.runs("csv", **{"path": path or table(datasets), "scale": "none"} | keys)


def targets_of(run):
    return [part.y[:, 0].astype(int).tolist() for part in (run.train, run.validation, run.test)]


def span(first, end):
    return list(range(first, end))


def test_the_splits_follow_each_other_for_every_seed(datasets):
    for run in runs_of(datasets, split="time", seeds="1, 2"):
        assert targets_of(run) == [span(0, 70), span(70, 85), span(85, 100)]
        assert run.is_shared
    assert targets_of(runs_of(datasets, split="time", train_size=9)[0])[0] == span(61, 70)


@pytest.mark.parametrize(("key", "held_out"), [("cv", 1), ("folds", 2)])
def test_folds_are_those_of_scikit_learn(datasets, key, held_out):
    selection = pytest.importorskip("sklearn.model_selection")
    runs = runs_of(datasets, split="time", validation=0, test=0, **{key: 6})
    folds = selection.TimeSeriesSplit(6).split(range(ROWS))
    for run, (train, test) in zip(runs, folds, strict=True):
        assert targets_of(run)[0] == train.tolist()
        assert targets_of(run)[held_out] == test.tolist()


@pytest.mark.parametrize("horizon", [1, 4])
@pytest.mark.parametrize(
    "keys",
    [{}, {"cv": 3}, {"folds": 2}, {"folds": 2, "cv": 2}, {"cv": 3, "refit": "true"}],
    ids=str,
)
def test_nothing_is_learned_that_a_forecast_could_not_know(datasets, keys, horizon):
    for run in runs_of(datasets, history=3, horizon=horizon, **keys):
        train, validation, test = targets_of(run)
        assert train == span(2 + horizon, train[-1] + 1)
        assert train[-1] + horizon == (validation + test)[0]
        assert not validation or validation[-1] + horizon <= test[0]
        for part, rows in zip((run.train, run.validation, run.test), targets_of(run), strict=True):
            ends = [row - horizon + 1 for row in rows]
            expected = [[[n % 7, n + 0.5] for n in range(end - 3, end)] for end in ends]
            assert part.x.reshape(-1, 3, 2).tolist() == expected


def test_every_history_is_tested_on_the_same_rows(datasets):
    for run in runs_of(datasets, history="1, 5, 30"):
        assert targets_of(run)[1:] == [span(70, 85), span(85, 100)]


def test_scaling_sees_only_the_rows_of_the_training_samples(datasets):
    (run,) = runs_of(datasets, history=4, horizon=3, features="level", scale="standard")
    levels = np.arange(ROWS) + 0.5
    # The last training target is row 65, as gaps of 2 rows precede rows 68 and 85.
    inputs, targets = levels[:63], levels[6:66]
    np.testing.assert_allclose(run.test.x[0], (levels[79:83] - inputs.mean()) / inputs.std())
    np.testing.assert_allclose(run.test.y[:, 0], (levels[85:] - targets.mean()) / targets.std())


def test_a_history_never_closes_over_a_missing_row(datasets):
    path = table(datasets, lambda n: f"{'' if n == 20 else n % 7},{'' if n == 40 else n + 0.5}")
    (dropped,) = runs_of(datasets, path, history=3, missing="drop")
    assert targets_of(dropped)[0] == span(3, 21) + span(24, 40) + span(44, 70)
    (filled,) = runs_of(datasets, path, history=3, missing="mean")
    assert targets_of(filled)[0] == span(3, 40) + span(41, 70)
    mean = np.mean([n + 0.5 for n in range(69) if n != 40])
    np.testing.assert_allclose(filled.train.x[37, 1::2], [38.5, 39.5, mean])


def day(n):
    return datetime.date(2023, 11, 20) + datetime.timedelta(n)


@pytest.mark.parametrize("rows", [range(ROWS), range(ROWS)[::-1]], ids=["oldest", "newest"])
@pytest.mark.parametrize(
    "stamp",
    [
        lambda n: day(n),
        lambda n: f"{day(n):%d/%m/%Y}",
        lambda n: f"{day(n):%b %d %Y}",
        lambda n: f"{day(n // 24)} {n % 24}:00",
        lambda n: f"{day(0)}T{n // 60:02}:{n % 60:02}:00",
        lambda n: f"{1949 + n // 12}-{n % 12 + 1:02}",
        lambda n: 1_700_000_000 + n,
    ],
)
def test_dates_give_the_order_and_are_no_feature(datasets, stamp, rows):
    (plain,) = runs_of(datasets, history=2)
    path = table(datasets, lambda n: f"{stamp(n)},{n % 7},{n + 0.5}", "Time,load,level", rows)
    (dated,) = runs_of(datasets, path, history=2)
    assert dated.hash == plain.hash
    assert "the time column 'Time' left out" in dated.line


def test_dates_in_no_order_are_refused(datasets):
    rows = [*range(50), 7, *range(50, 99)]
    path = table(datasets, lambda n: f"{day(n)},{n + 0.5}", "date,level", rows)
    message = datasets.refusal("csv", path=path, history=2)
    assert "52" in message and "earlier than the one above" in message


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"history": 2, "split": "random"}, "would train on the future"),
        ({"horizon": 2}, "`horizon` needs `history`"),
        ({"history": 100}, "the data has only 100 rows"),
        ({"history": 20, "cv": 5}, "shorten the history, or use fewer folds"),
        ({"history": 2, "horizon": 40}, "leaves none to train on"),
        ({"split": "time", "group": "load", "features": "load"}, "remove `group`"),
    ],
)
def test_refusals(datasets, keys, message):
    assert message in datasets.refusal("csv", path=table(datasets), **keys)
