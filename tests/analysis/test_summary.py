import json

import h5py
import numpy as np
import pytest
from analysis.cases import (
    FLOWERS,
    MIXED,
    ask,
    mark_diverged,
    overwrite,
    quantile,
    scores,
    write_flowers,
    xor_grid,
)
from pytest import approx
from scipy import stats


def headings(text):
    return text.splitlines()[2].split()


def test_statistics_match_numpy_with_diverged_and_converged_runs(trellis):
    results = trellis.run(MIXED)
    assert {"finished", "converged", "diverged"} <= set(results["status"])
    rows = ask(trellis, "summary", results)
    assert [row["rank"] for row in rows] == list(range(1, 9))
    assert [row["median"] for row in rows] == sorted(row["median"] for row in rows)
    for row in rows:
        runs = results["parameters/model.activation"] == row["model.activation"]
        runs &= results["parameters/optimizer.lr"] == row["optimizer.lr"]
        losses = scores(results, "train_loss")[runs]
        assert [row["q1"], row["median"], row["q3"]] == approx(quantile(losses, [0.25, 0.5, 0.75]))
        assert row["iqm"] == approx(stats.trim_mean(losses, 0.25))
        assert (row["mean"], row["best"]) == approx((losses.mean(), losses.min()))
        assert row["test_loss"] == approx(quantile(scores(results, "test_loss")[runs], 0.5))
        assert row["runs"] == 20
        for status in ("diverged", "converged"):
            assert row[status] == (results["status"][runs] == status).sum()


@pytest.mark.parametrize("seeds", [5, 12, 101, 1000])
def test_interval_is_scipys_percentile_bootstrap(trellis, seeds):
    results = trellis.run(xor_grid(seeds, "type = sgd"))
    losses = np.random.default_rng(seeds).lognormal(size=seeds)
    overwrite(results, "metrics/train_loss", losses)
    (row,) = ask(trellis, "summary", results)
    medians = stats.bootstrap(
        [losses], np.median, method="percentile", n_resamples=4000, random_state=1
    ).bootstrap_distribution
    # Both are random draws, so each end must cut off 2.5% of SciPy's to within their noise.
    assert (medians < row["ci_low"]).mean() < 0.033 and (medians <= row["ci_low"]).mean() > 0.017
    assert (medians > row["ci_high"]).mean() < 0.033 and (medians >= row["ci_high"]).mean() > 0.017
    assert ask(trellis, "summary", results) == [row]


@pytest.mark.parametrize("seeds", range(1, 10))
def test_quartiles_of_few_runs_are_numpys(trellis, seeds):
    results = trellis.run(xor_grid(seeds, "type = sgd\nlr = linspace(0.1, 1, 10)"))
    losses = np.random.default_rng(seeds).random((10, seeds))
    overwrite(results, "metrics/train_loss", losses.ravel())
    rows = sorted(ask(trellis, "summary", results), key=lambda row: row["optimizer.lr"])
    found = [[row[name] for row in rows] for name in ("q1", "median", "q3")]
    np.testing.assert_allclose(found, np.quantile(losses, [0.25, 0.5, 0.75], axis=1))


def test_nan_is_a_failure_and_never_wins(trellis):
    results = trellis.run(xor_grid(1, "type = sgd\nlr = 0.1, 0.2, 0.3"))
    overwrite(results, "metrics/train_accuracy", [np.nan, 0.90, 0.93])
    rows = ask(trellis, "summary", results, "--metric", "train_accuracy")
    assert [(row["median"], row["failures"]) for row in rows] == [(0.93, 0), (0.9, 0), (-np.inf, 1)]
    assert rows[0]["ci_low"] is None


def test_a_setting_does_not_win_by_its_survivors(trellis):
    results = trellis.run(xor_grid(3, "type = sgd\nlr = 0.1, 0.2"))
    overwrite(results, "metrics/train_loss", [0.1, 0.1, 0.1, 5, 6, 7])
    mark_diverged(results, [0, 1])
    assert [row["median"] for row in ask(trellis, "summary", results)] == [6, np.inf]


def test_shows_only_what_varies_and_says_what_ranks(trellis):
    results = trellis.run(xor_grid(2, "type = sgd, adam\nlr = 0.1, 0.2"))
    text = trellis("summary", results.path).stdout
    assert [word for word in headings(text) if "." in word] == [
        "optimizer.type",
        "optimizer.lr",
    ]
    assert "Without validation data" in text

    write_flowers(trellis)
    results = trellis.run(FLOWERS)
    assert {row["metric"] for row in ask(trellis, "summary", results)} == {"validation_loss"}
    assert "test_accuracy" in trellis("summary", results.path).stdout
    assert "optimistic" in trellis("summary", results.path, "--metric", "test_loss").stdout


def test_a_scaled_regression_also_shows_its_error_in_the_targets_units(trellis):
    trellis.write("flowers.csv", "area,price\n" + "".join(f"{x},{x * 300.5}\n" for x in range(40)))
    scaled = trellis.run(FLOWERS)
    assert headings(trellis("summary", scaled.path).stdout)[-2:] == ["test_loss", "test_rmse"]
    unscaled = trellis.run(FLOWERS, "--set", "dataset.scale=none")
    assert headings(trellis("summary", unscaled.path).stdout)[-1] == "test_loss"


def test_a_lone_run_shows_its_models_own_figure_and_no_statistics(trellis):
    results = trellis.run("[dataset.random_patterns]\n[model.hopfield]\n[optimizer.projection]")
    text = trellis("summary", results.path).stdout
    assert text.startswith("overlap over one run:")
    assert headings(text)[-3:] == ["overlap", "recall_rate", "epochs"]
    (row,) = ask(trellis, "summary", results)
    assert row["median"] == row["q1"] == row["overlap"] == 1


def test_datasets_and_losses_are_ranked_apart(trellis):
    results = trellis.run(
        xor_grid(2, "type = sgd\nlr = 0.1, 0.2"),
        *("--set", "dataset.type=xor,runge", "--set", "train.loss=sse,mse"),
    )
    rows = ask(trellis, "summary", results)
    assert [row["rank"] for row in rows] == [1, 2] * 4
    assert len({(row["dataset.type"], row["train.loss"]) for row in rows[::2]}) == 4
    assert len(ask(trellis, "summary", results, "--top", "1")) == 4
    assert len(ask(trellis, "summary", results, "--by", "optimizer.lr")) == 8


def test_a_metric_that_does_not_apply_is_no_failure(trellis):
    results = trellis.run(xor_grid(2, "type = sgd"), "--set", "dataset.type=xor,runge")
    xor, runge = ask(trellis, "summary", results, "--metric", "test_loss")
    assert (xor["median"], xor["iqm"], xor["ci_low"], xor["failures"]) == (None, None, None, 0)
    assert runge["median"] > 0


def test_folds_are_replicates(trellis):
    write_flowers(trellis)
    results = trellis.run(FLOWERS, "--set", "dataset.folds=3", "--set", "train.epochs=1")
    assert [row["runs"] for row in ask(trellis, "summary", results)] == [24] * 6
    rows = ask(trellis, "summary", results, "--by", "dataset.fold")
    assert [(row["dataset.fold"], row["rank"]) for row in rows] == [(1, 1), (2, 1), (3, 1)]


def test_by_pools_and_where_selects(trellis):
    results = trellis.run(MIXED)
    rates, losses = results["parameters/optimizer.lr"], scores(results, "train_loss")
    is_tanh = results["parameters/model.activation"] == "tanh"
    seeds = results["parameters/seed"]
    for conditions, runs in [
        (["model.activation=tanh"], is_tanh),
        (
            ["model.activation = tanh", "optimizer.lr=3e-3,0.03"],
            is_tanh & np.isin(rates, [3e-3, 0.03]),
        ),
        (['model.activation == "tanh" && optimizer.lr < 0.02'], is_tanh & (rates < 0.02)),
        (['model.activation != "relu"', "seed <= 5"], is_tanh & (seeds <= 5)),
    ]:
        where = [word for condition in conditions for word in ("--where", condition)]
        (row,) = ask(trellis, "summary", results, "--by", "model.activation", *where)
        assert (row["runs"], row["median"]) == (runs.sum(), approx(quantile(losses[runs], 0.5)))


def test_a_rounded_value_selects_its_runs(trellis):
    results = trellis.run(xor_grid(1, "type = sgd\nlr = logspace(0.1, 1, 3)"))
    assert " 0.316228 " in trellis("summary", results.path).stdout
    (row,) = ask(trellis, "export", results, "--where", "optimizer.lr=0.316228")
    assert row["optimizer.lr"] == 0.316227766017


def test_run_ends_with_the_best_settings_in_100_columns(trellis):
    grid = xor_grid(2, "type = sgd, adam\nlr = 0.0123456789, 0.1\nmomentum = 0, 0.9", epochs=5)
    trellis.write("wide.ini", grid)
    more = ["model.activation=relu,tanh", "model.hidden=2,16x16", "model.init=xavier,he"]
    text = trellis("run", "wide.ini", *(f"--set={axis}" for axis in more)).stdout
    table = text[text.index("train_loss over") : text.index("These are 10 of 48")]
    assert max(map(len, table.splitlines())) <= 100
    best = trellis("summary", "results/wide.h5", "--top", "1").stdout.splitlines()[3].split()
    assert " ".join(best[1:7]) in " ".join(table.splitlines()[4].split())
    assert {"median", "q1", "q3", "diverged"} <= set(table.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "train_los"], "did you mean 'train_loss'"),
        (["--by", "lr"], "did you mean 'optimizer.lr'"),
        (["--where", "optimizer.lr=0.7"], "it takes 0.1, 0.2"),
        (["--where", "optimizer.lr > 7"], "no run is left"),
        (["--where", "optimizer.lr >"], "cannot read the formula"),
        (["--where", 'optimizer.type != "sdg"'], "no run has the value 'sdg'"),
        (["--format", "xml"], "text, csv, json"),
        (["--top", "0"], "a whole number from 1"),
        (["-o", "grid1.h5"], "would be overwritten"),
        (["-o", "no/such/folder.csv"], "cannot write no/such/folder.csv"),
    ],
)
def test_bad_options_name_their_cause(trellis, options, message):
    results = trellis.run(xor_grid(1, "type = sgd\nlr = 0.1, 0.2"))
    assert message in trellis("summary", results.path, *options, status=2).stderr


def test_a_refusal_leaves_the_output_as_it_was(trellis):
    results = trellis.run(xor_grid(1, "type = sgd"))
    table = trellis.write("table.tex", "precious")
    trellis("summary", results.path, "--metric", "nothing", "-o", table, status=2)
    assert table.read_text() == "precious"
    assert not list(trellis.folder.glob("*.tmp"))


COMMANDS = [["summary"], ["compare", "--by", "optimizer.lr"], ["report"], ["export"]]


@pytest.mark.parametrize("command", [*COMMANDS, ["predict", "--input", "rows.csv"]])
def test_files_that_are_not_whole_results_are_refused(trellis, command):
    results = trellis.run(xor_grid(1, "type = sgd"))
    (trellis.folder / "cut.h5").write_bytes(results.path.read_bytes()[:5000])
    h5py.File(trellis.folder / "other.h5", "w").close()
    with h5py.File(results.path, "r+") as file:
        file.attrs["format_version"] = 3
    for name, message in [
        ("absent.h5", "No such file"),
        ("grid1.ini", "trains it into results/grid1.h5"),
        ("other.h5", "not a Trellis results file"),
        ("cut.h5", "damaged"),
        (results.path.name, "newer"),
    ]:
        complaint = trellis(*command, name, status=2).stderr
        assert name in complaint and message in complaint


@pytest.mark.parametrize("command", COMMANDS)
def test_partial_results_say_so(trellis, command):
    shard = trellis.run(xor_grid(200, "type = sgd\nlr = 0.1, 0.2"), "--shard", "0/4")
    done = trellis(*command, shard.path)
    assert f"partial: {len(shard['run'])} of the grid's 400 runs" in done.stdout + done.stderr


def test_a_metric_named_rank_does_not_replace_the_place(trellis):
    results = trellis.run("""
        [dataset]
        type = runge
        [model]
        type = rbf
        centers = kmeans
        units = 3, 5
        [optimizer]
        type = least_squares
        """)
    rows = json.loads(trellis("summary", results.path, "--format", "json").stdout)
    assert [row["rank"] for row in rows] == [1, 2]
    assert sorted(row["metric.rank"] for row in rows) == sorted(results["metrics/rank"])
