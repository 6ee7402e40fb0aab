"""`trellis predict` with --spread, --split and --generate, and for a series."""

import csv

import numpy as np
import pytest
from grids import ini

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(80, 2))
KINDS = np.array(["ash", "elm", "oak"])[(X > 0).sum(1)]


def predicted(trellis, *words):
    rows = list(csv.DictReader(trellis("predict", *words).stdout.splitlines()))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def train(trellis, dataset, model=None, seeds="1..3", **keys):
    sections = {
        "experiment": {"seeds": seeds},
        "dataset": {"type": "csv", "path": "rows.csv"} | dataset,
        "model": model or {"type": "mlp", "hidden": 4},
        "optimizer": {"type": "adam", "lr": 0.03},
        "train": {"epochs": 30} | keys,
    }
    return trellis.run(ini(**sections))


def trees(trellis, **dataset):
    rows = [f"{'' if n == 5 else a},{b},{KINDS[n]}\n" for n, (a, b) in enumerate(X)]
    trellis.write("rows.csv", "a,b,kind\n" + "".join(rows))
    return train(trellis, {"missing": "drop"} | dataset)


def test_the_spread_is_the_standard_deviation_over_the_runs(trellis):
    results = trees(trellis)
    trellis.write("new.csv", "a,b\n0.1,0.2\n-1,0.5\n")
    words = (results.path, "--input", "new.csv")
    each = [
        predicted(trellis, *words, "--run", run)["kind.elm"].astype(float) for run in results["id"]
    ]
    together = predicted(trellis, *words, "--spread")
    assert np.array_equal(together["kind.elm"], predicted(trellis, *words)["kind.elm"])
    np.testing.assert_allclose(together["kind.elm.spread"].astype(float), np.std(each, 0, ddof=1))


@pytest.mark.parametrize("split", ["test", "validation"])
def test_a_split_gives_each_runs_own_rows_and_its_accuracy(trellis, split):
    results = trees(trellis)
    answers = predicted(trellis, results.path, "--split", split)
    assert np.array_equal(answers["kind.actual"], KINDS[answers["row"].astype(int) - 1])
    for run, accuracy in zip(results["id"], results[f"metrics/{split}_accuracy"], strict=True):
        own = answers["id"] == run
        assert own.sum() == 12
        assert (answers["kind"] == answers["kind.actual"])[own].mean() == pytest.approx(accuracy)


def test_with_the_spread_a_row_pools_the_runs_that_held_it_out(trellis):
    results = trees(trellis, folds=4)
    each = predicted(trellis, results.path, "--split", "test")
    pooled = predicted(trellis, results.path, "--split", "test", "--spread")
    assert pooled["row"].astype(int).tolist() == [row for row in range(1, 81) if row != 6]
    assert set(pooled["runs"]) == {"3"}
    means = [each["kind.oak"][each["row"] == row].astype(float).mean() for row in pooled["row"]]
    np.testing.assert_allclose(pooled["kind.oak"].astype(float), means)


WAVE = 10 + 3 * np.sin(np.arange(300) / 2) + RANDOM.normal(0, 0.05, 300)
GRU = {"type": "network", "layers": "gru(8) last dense"}


def save_series(trellis, name, rows, gap=None):
    lines = [f"{1990 + n // 12}-{n % 12 + 1:02},{'' if n == gap else WAVE[n]}\n" for n in rows]
    trellis.write(name, "month,level\n" + "".join(lines))


def test_a_gru_beats_repeating_the_last_value(trellis):
    save_series(trellis, "rows.csv", range(300))
    results = train(trellis, {"history": 6, "horizon": 2}, GRU, batch=32)
    repeated = np.sqrt(np.mean((WAVE[255:] - WAVE[253:-2]) ** 2))
    (row,) = csv.DictReader(trellis("summary", results.path, "--format", "csv").stdout.splitlines())
    assert float(row["last_value_rmse"]) == pytest.approx(repeated)
    assert float(row["test_rmse"]) < repeated / 5
    assert (
        f"Repeating the last value has test_rmse {repeated:.4g}"
        in trellis("summary", results.path).stdout
    )
    trellis("report", results.path)
    trellis("verify", results.path)


def test_a_new_row_gets_the_forecast_from_the_history_that_ends_with_it(trellis):
    save_series(trellis, "rows.csv", range(300))
    results = train(trellis, {"history": 6, "horizon": 2}, GRU, seeds=1, epochs=2)
    tested = predicted(trellis, results.path, "--split", "test")
    errors = tested["level"].astype(float) - WAVE[255:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(results["metrics/test_rmse"][0])

    for rows in (range(280, 300), range(299, 279, -1)):
        save_series(trellis, "new.csv", rows)
        new = predicted(trellis, results.path, "--input", "new.csv")
        assert new["month"][-1] == "2014-12"
        assert (new["level"] == "").tolist() == [True] * 5 + [False] * 15
        assert new["level"][5:-2].tolist() == tested["level"][-13:].tolist()

    save_series(trellis, "new.csv", range(280, 300), gap=290)
    holed = predicted(trellis, results.path, "--input", "new.csv")
    assert np.flatnonzero(holed["level"]).tolist() == [5, 6, 7, 8, 9, 16, 17, 18, 19]
    save_series(trellis, "new.csv", range(5))
    assert (
        "needs the last 6 rows"
        in trellis("predict", results.path, "--input", "new.csv", status=2).stderr
    )


def text_model(trellis, text):
    trellis.write("rows.csv", text)
    model = {"type": "network", "layers": "embedding(8) gru(16) dense"}
    return train(trellis, {"type": "text", "context": 6, "stride": 1}, model, "1..2", epochs=80)


def test_generated_text_continues_what_was_learned(trellis):
    line = "naïve\tcat 1\n"
    path = text_model(trellis, line * 20).path
    assert trellis("predict", path, "--generate", 30, "--temperature", 0).stdout == (line * 3)[:30]
    trellis.write("start.txt", "cat 1\nnaïve\tc")
    words = ("--input", "start.txt", "--generate", 4, "--temperature", 0, "-o", "out.txt")
    trellis("predict", path, *words)
    assert (trellis.folder / "out.txt").read_text() == "at 1"


def test_characters_are_drawn_by_their_probabilities_and_the_seed(trellis):
    text = "".join(RANDOM.choice(["a", "b"], 3000, p=[0.8, 0.2]))
    trellis.write("rows.csv", text)
    path = train(trellis, {"type": "text", "context": 1}, seeds=1, epochs=100).path
    one, again, other = (
        trellis("predict", path, "--generate", 2000, "--seed", seed).stdout for seed in (1, 1, 2)
    )
    assert len(one) == 2000 and one == again != other
    assert abs(one.count("a") / 2000 - 0.8) < 0.04
    cooler = trellis("predict", path, "--generate", 2000, "--temperature", 0.5).stdout
    assert abs(cooler.count("a") / 2000 - 0.64 / 0.68) < 0.03


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--input FILE is required"),
        (["--generate", 5], "trained on the dataset `text`"),
        (["--split", "held"], "--split takes train, validation, test"),
        (["--split", "test", "--input", "rows.csv"], "does not go with"),
    ],
)
def test_refusals(trellis, words, message):
    assert message in trellis("predict", trees(trellis).path, *words, status=2).stderr
