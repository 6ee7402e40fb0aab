import numpy as np
import pytest
from analysis.cases import (
    FLOWERS,
    MIXED,
    ask,
    mark_diverged,
    overwrite,
    quantile,
    read_csv,
    scores,
    write_flowers,
    xor_grid,
)
from pytest import approx
from scipy import stats

BY_TYPE = ("--by", "optimizer.type")
BY_RATE = ("--by", "optimizer.lr")


def two_variants(trellis, first, second):
    results = trellis.run(xor_grid(len(first), "type = sgd\nlr = 0.1, 0.2"))
    overwrite(results, "metrics/train_loss", np.concatenate([first, second]))
    return results


def set_by(results, name, keys, value_of):
    """Sets a metric from each run's parameters."""
    columns = [results[f"parameters/{key}"] for key in keys]
    overwrite(results, f"metrics/{name}", [value_of(*run) for run in zip(*columns, strict=True)])


@pytest.mark.parametrize("seeds", [6, 20, 50, 300])
def test_pairs_match_scipy(trellis, seeds):
    random = np.random.default_rng(seeds)
    luck = random.normal(10, 1, seeds)
    first, second = luck + random.normal(0, 1, (2, seeds))
    second += 0.3
    (pair,) = ask(trellis, "compare", two_variants(trellis, first, second), *BY_RATE)["pairs"]
    if np.median(second) < np.median(first):
        first, second = second, first
    expected = stats.wilcoxon(first, second, method="exact" if seeds <= 50 else "approx")
    assert pair["p_holm"] == approx(expected.pvalue)
    assert pair["difference"] == approx(np.median(first - second))
    assert pair["difference_low"] < pair["difference"] < pair["difference_high"]
    assert pair["probability_better"] == approx(np.mean(first < second))


@pytest.mark.parametrize("seeds", [12, 200])
def test_ties_and_failures(trellis, seeds):
    first, second = np.random.default_rng(2).integers(1, [[5], [8]], (2, seeds)).astype(float)
    results = two_variants(trellis, first, second)
    mark_diverged(results, [0, 1, seeds, seeds + 2, seeds + 3])
    first[[0, 1]] = second[[0, 2, 3]] = np.inf
    differences = np.array([0 if a == b else a - b for a, b in zip(first, second, strict=True)])
    signed = np.clip(differences[differences != 0], -99, 99)
    if seeds > 50:
        expected = stats.wilcoxon(signed, method="approx")
    else:
        ranks = np.sign(signed) * stats.rankdata(abs(signed))
        expected = stats.permutation_test([ranks], np.sum, permutation_type="samples")
    (pair,) = ask(trellis, "compare", results, *BY_RATE)["pairs"]
    assert (pair["first"], pair["p_holm"]) == (0.1, approx(expected.pvalue))
    assert pair["probability_better"] == approx(np.mean((1 - np.sign(differences)) / 2))


def test_holm_corrects_over_all_pairs(trellis):
    results = trellis.run(xor_grid(15, "type = sgd\nlr = 0.1, 0.2, 0.3, 0.4"))
    losses = np.random.default_rng(3).normal([[5], [5.5], [6], [9]], 1, (4, 15))
    overwrite(results, "metrics/train_loss", losses.ravel())
    pairs = ask(trellis, "compare", results, *BY_RATE)["pairs"]
    of_rate = dict(zip([0.1, 0.2, 0.3, 0.4], losses, strict=True))
    raw = [stats.wilcoxon(of_rate[it["first"]], of_rate[it["second"]]).pvalue for it in pairs]
    expected = np.minimum(np.maximum.accumulate(np.sort(raw) * [6, 5, 4, 3, 2, 1]), 1)
    assert [pair["p_uncorrected"] for pair in pairs] == approx(raw)
    assert sorted(pair["p_holm"] for pair in pairs) == approx(expected)
    assert {(it["p_holm"] < 0.05, it["first_wins"]) for it in pairs} == {(1, "yes"), (0, "no")}
    # 6 tests times 2 / 2^7 is above 0.05, and times 2 / 2^8 below.
    assert (
        "at least 8 pairs" in trellis("compare", results.path, *BY_RATE, "--where", "seed<8").stdout
    )


@pytest.mark.parametrize("metric", ["train_loss", "train_accuracy"])
def test_a_clear_winner_is_named_in_the_metrics_direction(trellis, metric):
    results = trellis.run(xor_grid(6, "type = sgd, adam"))
    set_by(results, metric, ["optimizer.type", "seed"], lambda kind, seed: seed + (kind == "adam"))
    text = trellis("compare", results.path, *BY_TYPE, "--metric", metric).stdout
    assert ("sgd beats adam" if metric == "train_loss" else "adam beats sgd") in text
    text = trellis(
        "compare", results.path, *BY_TYPE, "--metric", metric, "--where", "seed<6"
    ).stdout
    assert "No winner" in text and "at least 6 pairs" in text


def test_without_validation_one_half_tunes_and_the_other_is_reported(trellis):
    results = trellis.run(xor_grid(8, "type = sgd, adam\nlr = 0.1, 0.2, 0.3"))

    def loss(kind, rate, seed):
        if seed <= 4:
            return 1 if rate == {"sgd": 0.2, "adam": 0.3}[kind] else 2
        return seed + 10 * rate

    set_by(results, "train_loss", ["optimizer.type", "optimizer.lr", "seed"], loss)
    answer = ask(trellis, "compare", results, *BY_TYPE)
    columns = ("optimizer.type", "optimizer.lr", "median", "runs", "settings_tried", "tuning_runs")
    assert [tuple(row[name] for name in columns) for row in answer["variants"]] == [
        ("sgd", 0.2, 8.5, 4, 3, 12),
        ("adam", 0.3, 9.5, 4, 3, 12),
    ]
    (edge,) = [note for note in answer["notes"] if "edge" in note]
    assert "adam" in edge and "optimizer.lr = 0.3 is the highest" in edge


def test_validation_tunes_and_test_data_is_reported(trellis):
    write_flowers(trellis)
    results = trellis.run(FLOWERS, "--set=dataset.seed=1")
    # Were test data to choose, it would take the rate that learns nothing.
    set_by(results, "test_loss", ["optimizer.lr", "seed"], lambda rate, seed: rate * seed)
    for row in ask(trellis, "compare", results, *BY_TYPE)["variants"]:
        runs = results["parameters/optimizer.type"] == row["optimizer.type"]
        rates, losses = results["parameters/optimizer.lr"], results["metrics/validation_loss"]
        best = min(set(rates), key=lambda rate: np.median(losses[runs & (rates == rate)]))  # noqa: B023
        assert (row["optimizer.lr"], row["metric"], row["runs"]) == (best, "test_loss", 8)
        assert best > 0.001 and row["median"] == approx(4.5 * best)
    uneven = 'optimizer.type == "sgd" || optimizer.lr == 0.1'
    for options in (["--where", uneven], ["--metric", "validation_loss"]):
        assert ask(trellis, "compare", results, *BY_TYPE, *options)["variants"][0]["runs"] == 4


def test_chance_alone_wins_about_one_trial_in_twenty(trellis):
    """One variant has eight tries to the other's one, which would win if luck were reported."""
    grid = xor_grid(24, "[optimizer.sgd]\nlr = linspace(0.1, 0.8, 8)\n[optimizer.adam]")
    results = trellis.run(grid)
    random = np.random.default_rng(0)
    winners = 0
    for _ in range(200):
        overwrite(results, "metrics/train_loss", random.lognormal(size=9 * 24))
        text = trellis("compare", results.path, *BY_TYPE).stdout
        winners += "Winner" in text
    assert "budgets differ" in text
    # 15 is the 95th percentile of the count if the rate is exactly 5%.
    assert 0 < winners <= 15


def test_chance_alone_seldom_wins_after_tuning_on_validation_data(trellis):
    write_flowers(trellis)
    trials = ["dataset.seed=1..200", "train.epochs=0", "experiment.seeds=1..16"]
    results = trellis.run(FLOWERS, *(f"--set={setting}" for setting in trials))
    luck, *noise = np.random.default_rng(0).normal(size=(3, 200 * 6 * 16))
    overwrite(results, "metrics/validation_loss", 9 + luck + noise[0] / 2)
    overwrite(results, "metrics/test_loss", 9 + luck + noise[1] / 2)
    pairs = ask(trellis, "compare", results, *BY_TYPE)["pairs"]
    assert len(pairs) == 200
    assert 0 < sum(pair["p_uncorrected"] < 0.05 for pair in pairs) <= 15


def test_misses_are_infinite_in_the_time_to_a_target(trellis):
    grid = xor_grid(3, "type = sgd\nlr = 0.1, 0.2", epochs=20)
    results = trellis.run(grid, "--set", "train.record_every=10")
    losses = np.array([[9, 1, 1], [9, 9, 1], [9, 9, 9], [9, 1, 1], [9, 9, 9], [9, 9, 9]])
    overwrite(results, "trajectories/train_loss", losses)
    overwrite(results, "metrics/train_loss", losses[:, -1])
    rows = ask(trellis, "compare", results, *BY_RATE, "--target", "1")["variants"]
    assert [row["epochs_to_target"] for row in rows] == [20, np.inf]
    assert [row["success_rate"] for row in rows] == approx([2 / 3, 1 / 3])
    assert [row["evaluations_to_target"] for row in rows] == [
        results["metrics/evaluations"][1],
        np.inf,
    ]


def test_a_run_that_stops_at_the_target_is_timed_to_the_epoch(trellis):
    results = trellis.run(MIXED, "--set", "model.activation=tanh")
    times = np.where(results["status"] == "converged", scores(results, "epochs"), np.inf)
    assert (times[np.isfinite(times)] % 20 != 0).any()
    for row in ask(trellis, "compare", results, *BY_RATE, "--target", "0.15")["variants"]:
        own = times[results["parameters/optimizer.lr"] == row["optimizer.lr"]]
        assert (row["median"], row["success_rate"]) == (quantile(own, 0.5), np.isfinite(own).mean())


def test_several_datasets_get_their_own_tables_and_mean_ranks(trellis):
    grid = xor_grid(2, "type = sgd\nlr = 0.1, 0.2, 0.3")
    results = trellis.run(grid, "--set", "dataset.type=runge", "--set", "dataset.points=5,6")
    losses = {5: {0.1: 1, 0.2: 2, 0.3: 3}, 6: {0.1: 7, 0.2: 4, 0.3: 7}}
    set_by(results, "train_loss", ["dataset.points", "optimizer.lr"], lambda n, lr: losses[n][lr])
    text = trellis("compare", results.path, *BY_RATE, "--table", "ranks", "--format", "csv").stdout
    assert [(row["optimizer.lr"], row["mean_rank"]) for row in read_csv(text)] == [
        ("0.2", "1.5"),
        ("0.1", "1.75"),
        ("0.3", "2.75"),
    ]
    text = trellis("compare", results.path, *BY_RATE).stdout
    assert "dataset.points = 5" in text and "dataset.points = 6" in text and "Mean ranks" in text
    assert len(ask(trellis, "compare", results, "--by", "dataset.points")["variants"]) == 2


def test_what_cannot_be_compared_is_refused(trellis):
    results = trellis.run(xor_grid(2, "type = sgd\nlr = 0.1, 0.2"), "--set", "train.loss=sse,mse")
    for key, message in [
        ("train.loss", "--metric"),
        ("model.hidden", "these vary: optimizer.lr"),
        ("seed", "replicates"),
    ]:
        assert message in trellis("compare", results.path, "--by", key, status=2).stderr
    assert "these vary: optimizer.lr" in trellis("compare", results.path, status=2).stderr
    answer = ask(trellis, "compare", results, "--by", "train.loss", "--metric", "train_accuracy")
    assert {row["train.loss"] for row in answer["variants"]} == {"sse", "mse"}
