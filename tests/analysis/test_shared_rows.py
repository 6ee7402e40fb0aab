"""What `compare` and `summary` do where replicates split the same rows."""

import numpy as np
import pytest
from analysis.cases import FLOWERS, ask, mark_diverged, overwrite, write_flowers
from pytest import approx
from scipy import stats

BY_TYPE = ("--by", "optimizer.type")


def flowers(trellis, seeds, rates="0.1", **dataset):
    """Runs lie by optimizer (sgd, adam), by rate, by fold and by seed, once put in `order`."""
    write_flowers(trellis)
    keys = [f"experiment.seeds=1..{seeds}", f"optimizer.lr={rates}", "train.epochs=0"]
    keys += [f"dataset.{key}={value}" for key, value in dataset.items()]
    grid = FLOWERS.replace("path = flowers.csv", "") if "type" in dataset else FLOWERS
    return trellis.run(grid, *(f"--set={key}" for key in keys))


def fill(results, metric, values, replicate="seed"):
    """`values` is [optimizer][rate][fold or window][seed]."""
    keys = ["seed", replicate, "optimizer.lr"]
    columns = [results[f"parameters/{key}"] for key in keys]
    order = np.lexsort([*columns, results["parameters/optimizer.type"] == "adam"])
    stored = np.empty(order.size)
    stored[order] = np.ravel(values)
    overwrite(results, f"metrics/{metric}", stored)
    return order


def losses(*shape):
    """The first optimizer's are lower."""
    values = np.random.default_rng(1).normal(9, 1, (2, *shape))
    values[1] += 2
    return values


def assert_corrected_t(pair, differences, test_to_train, tries=1):
    """Nadeau and Bengio (2003), section 3."""
    count = differences.size
    error = stats.t(count - 1, 0, np.sqrt((1 / count + test_to_train) * differences.var(ddof=1)))
    mean = differences.mean()
    assert (pair["first"], pair["difference"]) == ("sgd", approx(mean))
    assert pair["p_holm"] == approx(tries * 2 * error.sf(abs(mean)))
    interval = mean + np.array(error.interval(1 - 0.05 / tries))
    assert [pair["difference_low"], pair["difference_high"]] == approx(interval)


def only_pair(trellis, results, *options):
    (pair,) = ask(trellis, "compare", results, *BY_TYPE, *options)["pairs"]
    return pair


@pytest.mark.parametrize("seeds", [3, 64])
def test_random_splits_get_the_corrected_test(trellis, seeds):
    results = flowers(trellis, seeds, test=0.2, validation=0.1)
    values = losses(seeds)
    fill(results, "test_loss", values)
    assert_corrected_t(only_pair(trellis, results), values[0] - values[1], 2 / 7)
    fill(results, "validation_loss", values)
    pair = only_pair(trellis, results, "--metric=validation_loss")
    assert_corrected_t(pair, values[0] - values[1], 1 / 7)


def test_folds_count_once_where_all_seeds_share_them(trellis):
    values = losses(5, 4)
    differences = values[0] - values[1]
    for fixed, units in [({}, differences), ({"seed": 1}, differences.mean(axis=1))]:
        results = flowers(trellis, 4, folds=5, validation=0.2, **fixed)
        fill(results, "test_loss", values, "dataset.fold")
        assert_corrected_t(only_pair(trellis, results), units, 1 / 3)


def test_generated_data_counts_once_a_seed(trellis):
    results = flowers(trellis, 9, type="random_labels", folds=3)
    values = losses(3, 9) - [[[0]], [[1.5]]]
    fill(results, "test_loss", values, "dataset.fold")
    expected = stats.wilcoxon((values[0] - values[1]).mean(axis=0))
    answer = ask(trellis, "compare", results, *BY_TYPE)
    assert answer["pairs"][0]["p_holm"] == approx(expected.pvalue)
    assert not any("only" in note for note in answer["notes"])


def test_windows_count_as_far_as_their_test_days_differ(trellis):
    for stride in (25, 5):
        results = flowers(trellis, 2, type="prices", stride=stride, validation=0.1)
        windows = int(results["parameters/dataset.window"].max())
        values = losses(windows, 2) - [[[0]], [[1.5]]]
        fill(results, "test_loss", values, "dataset.window")
        pair = only_pair(trellis, results)
        plain = stats.ttest_rel(*values.mean(axis=2))
        width = pair["difference_high"] - pair["difference_low"]
        widening = width / np.ptp(plain.confidence_interval())
        assert widening == approx(np.sqrt(25 / stride), rel=1e-9 if stride == 25 else 0.1)


@pytest.mark.parametrize(
    "dataset", [{"seed": 3}, {"test_path": "flowers.csv"}, {"type": "spirals", "noise": 0.1}]
)
def test_a_fixed_test_set_is_named_in_the_verdict(trellis, dataset):
    results = flowers(trellis, 12, **dataset)
    values = losses(12)
    fill(results, "test_loss", values)
    answer = ask(trellis, "compare", results, *BY_TYPE, "--metric=test_loss")
    assert answer["pairs"][0]["p_holm"] == approx(stats.wilcoxon(*values).pvalue)
    (verdict,) = [note for note in answer["notes"] if note.startswith("Winner")]
    assert "one fixed test set" in verdict and "those rows" in verdict


def test_each_replicate_is_tuned_on_its_own_validation_rows(trellis):
    results = flowers(trellis, 16, rates="0.1, 0.2, 0.3")
    validation, test = np.random.default_rng(2).normal(9, 1, (2, 3, 16)), losses(3, 16)
    fill(results, "validation_loss", validation)
    fill(results, "test_loss", test)
    choices = validation.argmin(axis=1)
    chosen = np.take_along_axis(test, choices[:, None], axis=1)[:, 0]
    answer = ask(trellis, "compare", results, *BY_TYPE)
    assert_corrected_t(answer["pairs"][0], chosen[0] - chosen[1], 15 / 70)
    for row, own, figures in zip(answer["variants"], choices, chosen, strict=True):
        mode = stats.mode(own)
        assert (row["optimizer.lr"], row["times_chosen"]) == ([0.1, 0.2, 0.3][mode[0]], mode[1])
        assert (row["runs"], row["median"]) == (16, approx(np.median(figures)))


def test_the_held_out_fold_ranks_where_there_is_no_validation_data(trellis):
    results = flowers(trellis, 4, rates="0.1, 0.2, 0.3", folds=5, validation=0)
    values = losses(3, 5, 4)
    values[:, 1] -= 2
    fill(results, "test_loss", values, "dataset.fold")
    fill(results, "train_loss", 20 - values, "dataset.fold")
    best = ask(trellis, "summary", results)[0]
    assert (best["metric"], best["optimizer.type"], best["optimizer.lr"]) == (
        "test_loss",
        "sgd",
        0.2,
    )
    assert "choose the winner and measure it" in trellis("summary", results.path).stdout
    assert_corrected_t(only_pair(trellis, results), values[0, 1] - values[1, 1], 1 / 4, tries=3)


def test_a_median_gets_no_surer_than_the_rows_allow(trellis):
    results = flowers(trellis, 2000)
    values = losses(2000)
    fill(results, "validation_loss", values)
    fill(results, "test_loss", values)
    margin = stats.t.ppf(0.975, 1999) * np.sqrt(1 / 2000 + 15 / 70)
    variants = ask(trellis, "compare", results, *BY_TYPE)["variants"]
    for row in (variants[0], ask(trellis, "summary", results)[0]):
        assert [row["ci_low"], row["ci_high"]] == approx([9 - margin, 9 + margin], abs=0.1)


def test_failures_are_tested_by_their_signs(trellis):
    results = flowers(trellis, 32)
    values = losses(32)
    mark_diverged(results, sorted(fill(results, "test_loss", values)[-3:]))
    values[1, -3:] = np.inf
    signs = np.sign(values[0] - values[1])
    statistic = signs.mean() / np.sqrt((1 / 32 + 15 / 70) * signs.var(ddof=1))
    pair = only_pair(trellis, results)
    assert pair["p_holm"] == approx(2 * stats.t.sf(abs(statistic), 31))
    assert (pair["difference"], pair["difference_low"]) == (-np.inf, None)


@pytest.mark.parametrize("seeds", [2, 8])
def test_equal_differences_are_no_certainty(trellis, seeds):
    results = flowers(trellis, seeds)
    fill(results, "test_loss", np.arange(seeds) / 7 + [[0], [0.1]])
    assert only_pair(trellis, results)["p_holm"] == approx(stats.binomtest(0, seeds).pvalue)


def test_labels_from_coin_tosses_have_no_winner_and_xor_has(trellis):
    random = np.random.default_rng(4)
    for table in range(13):
        x = random.normal(size=(120, 3))
        labels = x[:, 0] * x[:, 1] > 0 if table == 12 else random.random(120) < 0.5
        rows = [f"{a},{b},{c},{'ht'[int(y)]}\n" for (a, b, c), y in zip(x, labels, strict=True)]
        trellis.write(f"{table}.csv", "a,b,c,y\n" + "".join(rows))
    results = trellis.run(f"""
        [experiment]
        seeds = 1..64
        [dataset]
        type = csv
        path = {", ".join(f"{table}.csv" for table in range(13))}
        [model]
        type = mlp
        hidden = none, 16
        [optimizer]
        type = adam
        lr = 0.05
        [train]
        epochs = 100
    """)
    pairs = ask(trellis, "compare", results, "--by=model.hidden", "--metric=test_accuracy")["pairs"]
    assert [pair["p_uncorrected"] < 0.05 for pair in pairs] == [False] * 12 + [True]


def test_a_metric_that_does_not_apply_is_no_failure(trellis):
    results = trellis.run("""
        [experiment]
        seeds = 1..3
        [dataset]
        type = runge, spirals
        [model]
        type = mlp
        [optimizer]
        type = sgd, adam, levenberg_marquardt
        [train]
        epochs = 1
    """)
    answer = ask(trellis, "compare", results, *BY_TYPE, "--metric=test_accuracy")
    assert {row["dataset.type"] for row in answer["variants"]} == {"spirals"}
    assert {row["datasets"] for row in answer["ranks"]} == {1}
    assert "test_accuracy does not apply to dataset.type = runge" in answer["notes"][0]
    answer = ask(trellis, "compare", results, *BY_TYPE, "--metric=jacobians")
    assert {row["optimizer.type"] for row in answer["variants"]} == {"levenberg_marquardt"}
    options = ("--metric=test_accuracy", "--where=dataset.type=runge")
    assert "does not apply" in trellis("compare", results.path, *BY_TYPE, *options, status=2).stderr


def test_a_few_groups_limit_what_seeds_can_show(trellis):
    results = flowers(trellis, 64, group="kind", ignore="kind", target="length")
    values = losses(64)
    fill(results, "test_loss", values)
    differences = values[0] - values[1]
    # Each split is one of the three groups.
    statistic = differences.mean() / np.sqrt((1 / 64 + 1) * differences.var(ddof=1))
    assert only_pair(trellis, results)["p_holm"] == approx(2 * stats.t.sf(abs(statistic), 2))
