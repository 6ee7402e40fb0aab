"""Choosing by cross-validation, and `trellis refit`."""

import csv
import json

import numpy as np
import pytest
from conftest import Results
from grids import ini
from store.store_support import FORMAT_1, old_results

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + RANDOM.normal(0, 0.4, 90)


def save(trellis, x=X, y=Y, name="rows.csv"):
    np.savetxt(trellis.folder / name, np.c_[x, y], delimiter=",", header="a,b,y", comments="")


def grid(dataset=None, optimizer=None, model=None, train=None):
    return ini(
        experiment={"seeds": "1..2"},
        dataset={"type": "csv", "path": "rows.csv"} | ({"cv": 3} if dataset is None else dataset),
        model={"type": "mlp", "hidden": (2, 12)} | (model or {}),
        optimizer={"type": "adam", "lr": (0.03, 0.1, 0.3)} | (optimizer or {}),
        train=train or {"epochs": 120, "patience": 15, "record_every": 1},
    )


def refit(trellis, results, *options):
    trellis("refit", results.path, *options)
    return Results(results.path.with_suffix(".refit.h5"))


def table(trellis, *words):
    return list(csv.DictReader(trellis(*words, "--format", "csv").stdout.splitlines()))


def settings_of(results):
    keys = ("model.hidden", "optimizer.lr")
    return np.array(
        [f"{h} {lr}" for h, lr in zip(*(results[f"parameters/{k}"] for k in keys), strict=True)]
    )


def choice(results, among=True):
    """The best setting and its median best epoch, by NumPy."""
    settings, losses = settings_of(results), results["metrics/validation_loss"]
    best = min(set(settings), key=lambda it: np.median(losses[(settings == it) & among]))
    curves = results["trajectories/validation_loss"][(settings == best) & among]
    epochs = results["trajectories/epoch"][np.nanargmin(curves, axis=1)]
    return best, int(np.median(epochs) + 0.5)


def test_it_trains_the_best_setting_on_all_but_the_test_rows(trellis):
    save(trellis)
    tuned = trellis.run(grid())
    final = refit(trellis, tuned)
    best, epochs = choice(tuned)
    assert settings_of(final).tolist() == [best, best]
    assert final["parameters/seed"].tolist() == [1, 2]
    assert final["metrics/epochs"].tolist() == [epochs, epochs]
    assert 0 < epochs < 120

    hidden, lr = best.split()
    plain = {"validation": 0, "seed": 0}
    by_hand = trellis.run(grid(plain, {"lr": lr}, {"hidden": hidden}, {"epochs": epochs}))
    assert np.array_equal(final["weights/values"], by_hand["weights/values"])
    assert np.array_equal(final["metrics/test_rmse"], by_hand["metrics/test_rmse"])


def test_every_command_works_on_the_refitted_file(trellis):
    save(trellis)
    final = refit(trellis, trellis.run(grid()))
    assert "the same bits" in trellis("verify", final.path, "--all").stdout
    assert "same bits" in trellis("replay", final.path, final["id"][1]).stdout
    assert "the test figure is the one to report" in trellis("summary", final.path).stdout
    assert len(table(trellis, "predict", final.path, "--input", "rows.csv")) == 90
    trellis("report", final.path)
    again = refit(trellis, final)
    assert again.attribute("digest") == final.attribute("digest")
    trellis("verify", again.path)


@pytest.mark.parametrize(
    "dataset",
    [{"cv": 3}, {"cv": 3, "split": "time"}, {"cv": 2, "history": 3, "horizon": 2}],
    ids=str,
)
def test_other_test_rows_give_the_same_choice_and_the_same_model(trellis, dataset):
    save(trellis)
    tuned = trellis.run(grid(dataset))
    final = refit(trellis, tuned)
    rows = [int(it["row"]) - 1 for it in table(trellis, "predict", final.path, "--split", "test")]
    x, y = X.copy(), Y.copy()
    x[rows], y[rows] = 5 - 30 * x[rows], -100 * y[rows]
    save(trellis, x, y)
    other = trellis.run(grid(dataset))
    other_final = refit(trellis, other)
    assert np.array_equal(tuned["metrics/validation_loss"], other["metrics/validation_loss"])
    assert np.array_equal(final["weights/values"], other_final["weights/values"])
    assert (other_final["metrics/test_rmse"] > 10 * final["metrics/test_rmse"]).all()


def test_it_needs_no_test_rows_and_no_patience(trellis):
    save(trellis)
    final = refit(trellis, trellis.run(grid({"cv": 3, "test": 0}, train={"epochs": 30})))
    assert final["metrics/epochs"].tolist() == [30, 30]
    assert len(table(trellis, "predict", final.path, "--split", "train")) == 2 * 90
    assert "no test rows" in trellis("predict", final.path, "--split", "test", status=2).stderr


def test_steps_are_counted_where_the_grid_counts_them(trellis):
    save(trellis)
    tuned = trellis.run(grid(train={"steps": 300, "batch": 17, "patience": 30, "record_every": 3}))
    assert refit(trellis, tuned)["metrics/steps"].tolist() == [choice(tuned)[1]] * 2


def test_a_schedule_keeps_the_course_that_it_was_chosen_with(trellis):
    save(trellis)
    tuned = trellis.run(grid(optimizer={"schedule": "cosine"}))
    best, epochs = choice(tuned)
    hidden, lr = best.split()
    optimizer = {"lr": lr, "schedule": "cosine", "schedule.t_max": 120}
    by_hand = grid({"validation": 0, "seed": 0}, optimizer, {"hidden": hidden}, {"epochs": epochs})
    final = refit(trellis, tuned)
    assert np.array_equal(final["weights/values"], trellis.run(by_hand)["weights/values"])


def test_each_outer_fold_chooses_for_itself(trellis):
    save(trellis)
    tuned = trellis.run(grid({"cv": 2, "folds": 4}))
    folds = tuned["parameters/dataset.fold"]
    chosen = [choice(tuned, folds == fold) for fold in range(1, 5)]
    assert len({best for best, _ in chosen}) > 1

    rows = table(trellis, "summary", tuned.path, "--top", 1)
    assert [f"{it['model.hidden']} {it['optimizer.lr']}" for it in rows] == [b for b, _ in chosen]
    final = refit(trellis, tuned)
    found = zip(
        settings_of(final), final["metrics/epochs"], final["parameters/dataset.fold"], strict=True
    )
    assert sorted(found) == sorted([(*it, fold) for fold, it in enumerate(chosen, 1)] * 2)
    mean = np.mean(final["metrics/test_rmse"])
    assert f"test_rmse {mean:.4g}" in trellis("summary", final.path).stdout
    trellis("verify", final.path, "--all")
    assert refit(trellis, final).attribute("digest") == final.attribute("digest")
    trellis("report", tuned.path)
    assert "Each outer fold chooses" in tuned.path.with_suffix(".html").read_text()

    answers = table(trellis, "predict", tuned.path, "--split", "test")
    setting_of = dict(zip(tuned["id"], settings_of(tuned), strict=True))
    assert all(setting_of[it["id"]] == chosen[int(it["dataset.fold"]) - 1][0] for it in answers)
    assert {int(it["row"]) for it in answers} == set(range(1, 91))


def test_compare_tunes_within_each_outer_fold(trellis):
    save(trellis)
    tuned = trellis.run(grid({"cv": 2, "folds": 4}))
    done = trellis("compare", tuned.path, "--by", "model.hidden", "--format", "json")
    assert "within each outer fold" in done.stderr
    settings, folds = settings_of(tuned), tuned["parameters/dataset.fold"]
    losses = tuned["metrics/validation_loss"]
    for variant in json.loads(done.stdout)["variants"]:
        own = {it for it in settings if it.startswith(f"{variant['model.hidden']} ")}
        reported = []
        for fold in range(1, 5):
            runs = [(settings == it) & (folds == fold) for it in own]
            reported += list(
                tuned["metrics/test_loss"][min(runs, key=lambda r: np.median(losses[r]))]
            )
        assert variant["median"] == pytest.approx(np.median(reported))


def test_without_cv_it_warns_that_seeds_share_rows(trellis):
    save(trellis)
    assert "optimistic" in trellis("refit", trellis.run(grid({})).path).stderr
    assert "optimistic" not in trellis("refit", trellis.run(grid()).path).stderr


def test_refusals(trellis):
    save(trellis)
    path = trellis.run(grid()).path
    assert "must not choose" in trellis("refit", path, "--metric", "test_rmse", status=2).stderr
    assert "would be overwritten" in trellis("refit", path, "-o", path, status=2).stderr
    save(trellis, y=Y + 1)
    assert "the data has changed" in trellis("refit", path, status=1).stderr


def test_each_gives_a_table_for_each_value(trellis):
    save(trellis)
    tuned = trellis.run(grid(model={"activation": ("relu", "tanh")}))
    each = ("--each", "model.hidden")
    for words in (["summary", "--top", 2], ["compare", "--by", "model.activation"]):
        rows = table(trellis, *words, tuned.path, *each)
        for hidden in ("2", "12"):
            alone = table(trellis, *words, tuned.path, "--where", f"model.hidden={hidden}")
            own = [row for row in rows if row["model.hidden"] == hidden]
            for key in ("rank", "optimizer.lr", "model.activation", "median"):
                assert [row[key] for row in own] == [row[key] for row in alone]
        text = trellis(*words, tuned.path, *each).stdout
        assert "model.hidden = 2" in text and "model.hidden = 12" in text
    both = trellis("compare", tuned.path, "--by", "model.hidden", *each, status=2)
    assert "cannot both compete" in both.stderr


@pytest.mark.parametrize("name", ["patience", "folds", "table", "formulas"])
def test_results_of_the_first_release_are_refitted(trellis, name):
    final = refit(trellis, old_results(trellis, name), "--data-dir", FORMAT_1)
    assert set(final["parameters/dataset.refit"]) == {"true"}
    assert "same bits" in trellis("verify", final.path, "--data-dir", FORMAT_1).stdout


def test_a_start_takes_the_best_setting_of_its_own_outer_fold(trellis):
    save(trellis)
    nested = {"cv": 2, "folds": 4}
    tuned = trellis.run(grid(nested, model={"hidden": 12}))
    model = {"hidden": 12, "start": tuned.path}
    continued = trellis.run(grid(nested, {"lr": 0.1}, model, {"epochs": 0}))
    folds = tuned["parameters/dataset.fold"]
    for fold in range(1, 5):
        best = (settings_of(tuned) == choice(tuned, folds == fold)[0]) & (folds == fold)
        own = continued["parameters/dataset.fold"] == fold
        assert np.array_equal(continued["metrics/test_loss"][own], tuned["metrics/test_loss"][best])


def test_seeds_do_not_reshuffle_a_text(trellis):
    trellis.write("book.txt", "to be or not to be " * 20)
    text = ini(
        experiment={"seeds": "1..2"},
        dataset={"type": "text", "path": "book.txt", "context": 4},
        model={"type": "network", "layers": "embedding(4) dense"},
        optimizer={"type": "adam", "lr": (0.01, 0.1)},
        train={"epochs": 3},
    )
    path = trellis.run(text).path
    assert "optimistic" not in trellis("refit", path).stderr
    assert "one fixed test set" in trellis("compare", path, "--by", "optimizer.lr").stdout


def test_a_metric_that_was_only_watched_keeps_its_test_figure(trellis):
    save(trellis, y=Y > 0)
    tuned = trellis.run(grid(train={"epochs": 40, "patience": 5, "watch": "validation_auc"}))
    settings, scores = settings_of(tuned), tuned["metrics/validation_auc"]
    final = refit(trellis, tuned)
    medians = {it: np.median(scores[settings == it]) for it in settings}
    assert medians[settings_of(final)[0]] == max(medians.values())
    assert (final["metrics/test_auc"] > 0.7).all()
    trellis("verify", final.path)


def test_a_default_that_is_written_out_changes_no_id(trellis):
    save(trellis)
    for bare, defaults in [
        ({}, {"split": "random", "refit": False}),
        ({"history": 2}, {"split": "time", "horizon": 1}),
    ]:
        one, other = (
            trellis.run(grid(keys, train={"epochs": 0})) for keys in (bare, bare | defaults)
        )
        assert one["id"].tolist() == other["id"].tolist()


@pytest.mark.parametrize("unit", ["epoch", "step"])
def test_one_epoch_is_singular(trellis, unit):
    save(trellis)
    tuned = trellis.run(grid(optimizer={"lr": 0.01}, train={f"{unit}s": 1, "patience": 1}))
    assert f"Training for 1 {unit}, the median" in trellis("refit", tuned.path).stderr
