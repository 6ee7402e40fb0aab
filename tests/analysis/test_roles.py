"""A plugin from outside the tree declares what its metrics and keys mean, and that is enough."""

import h5py
import numpy as np
import pytest
from analysis.browser import FIGURES, RANKING
from analysis.cases import ask, write_flowers
from author import build_plugins
from conftest import ROOT, Trellis
from pytest import approx
from scipy import stats

# The names would mislead whoever went by them: `gain_after_loss` is no loss, and `test_drive` is
# measured on the validation rows. `train_echo` and `test_echo` declare nothing.
METRICS = """
    plan.metrics = {
        {.name = "practice", .better = Better::higher, .quantity = "gain", .split = Split::train},
        {.name = "test_drive", .better = Better::higher, .quantity = "gain",
         .split = Split::validation},
        {.name = "gain_after_loss", .better = Better::higher, .quantity = "gain",
         .split = Split::test},
        {"train_echo"},
        {"test_echo"}};
    plan.ranking = "test_drive";
    return plan;
"""
MEASURE = """
  void measure(const State<T>& state, double* metrics) override {
    const std::size_t width = this->width_;
    const auto draws = this->pack_.settings.count("draw");
    std::vector<T> losses(width);
    for (const Split split : splits) {
      this->loss(state.weights, split, losses.data());
      for (const T loss : losses) {
        *metrics++ = 0.001 * draws - loss;
      }
    }
    std::fill_n(metrics, 2 * width, 1.0);
  }

 private:
"""
DRAW = 'Integer{"draw", 1, "Repeats the run"}.as(Role::replicate),'
GRID = """
    [experiment]
    seeds = 1..8
    [dataset]
    type = csv
    path = flowers.csv
    [model]
    type = gainer
    units = 4
    draw = 1..3
    [optimizer]
    type = sgd, adam
    lr = 0.001, 0.05
    [train]
    epochs = 20
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The program and its results. The plugin is gone by the time that they are read."""
    trellis = Trellis(tmp_path_factory.mktemp("roles"))
    source = (ROOT / "tests/plugins/released/my_model.cpp.in").read_text()
    source = source.replace("return plan;", METRICS).replace(" private:", MEASURE)
    source = source.replace('Integer{"units"', DRAW + 'Integer{"units"')
    plugins = build_plugins(trellis.folder, {"gainer": source})
    write_flowers(trellis)
    return trellis, trellis.run(GRID, *plugins)


def by_setting(results, metric):
    """[optimizer][rate][draw][seed], with sgd first."""
    keys = [results[f"parameters/{key}"] for key in ("seed", "model.draw", "optimizer.lr")]
    order = np.lexsort([*keys, results["parameters/optimizer.type"] == "adam"])
    return results[f"metrics/{metric}"][order].reshape(2, 2, 3, 8)


def test_the_roles_are_stored(trained):
    with h5py.File(trained[1].path) as file:

        def stored(path, *names):
            return [np.bytes_(file[path].attrs.get(name, b"")).decode() for name in names]

        for name, meaning in {
            "test_drive": ["gain", "validation", "score"],
            "gain_after_loss": ["gain", "test", "score"],
            "test_echo": ["echo", "test", "score"],
            "seconds": ["seconds", "", "time"],
        }.items():
            assert stored(f"metrics/{name}", "quantity", "split", "role") == meaning
        assert stored("parameters", "replicate") == ["seed model.draw"]


def test_its_metric_ranks_and_its_replicates_are_pooled(trained):
    trellis, results = trained
    rows = ask(trellis, "summary", results)
    medians = np.median(by_setting(results, "test_drive"), axis=(2, 3))
    assert [row["median"] for row in rows] == approx(sorted(medians.ravel(), reverse=True))
    assert {row["runs"] for row in rows} == {24} and "model.draw" not in rows[0]
    table = trellis("summary", results.path).stdout
    assert "gain_after_loss" in table and "optimistic" not in table
    assert "optimistic" in trellis("summary", results.path, "--metric=test_echo").stdout


def test_its_validation_metric_tunes_and_its_replicates_are_paired(trained):
    trellis, results = trained
    answer = ask(trellis, "compare", results, "--by=optimizer.type")
    choices = by_setting(results, "test_drive").argmax(axis=1, keepdims=True)
    sgd, adam = np.take_along_axis(by_setting(results, "gain_after_loss"), choices, axis=1)[:, 0]
    best = answer["variants"][0]
    assert (best["optimizer.type"], best["metric"]) == ("adam", "gain_after_loss")
    assert (best["settings_tried"], best["median"]) == (2, approx(np.median(adam)))
    # The draws of a seed share its split, so they count once.
    differences = (adam - sgd).mean(axis=0)
    statistic = differences.mean() / np.sqrt((1 / 8 + 15 / 70) * differences.var(ddof=1))
    (pair,) = answer["pairs"]
    assert (pair["pairs"], pair["p_holm"]) == (24, approx(2 * stats.t.sf(statistic, 7)))
    assert "replicates" in trellis("compare", results.path, "--by=model.draw", status=2).stderr


def test_its_metric_is_plotted(trained, browser):
    trellis, results = trained
    trellis("report", results.path)
    browser.open(results.path.with_suffix(".html"))
    figures = dict(browser.value(FIGURES))
    assert {"Learning curves", "test_drive by optimizer.lr", "Heat map"} <= set(figures)
    assert "gain_after_loss by optimizer.type" in figures and min(figures.values()) > 100
    assert not any("draw" in title for title in figures)
    assert browser.value(RANKING)[0][1:3] == ["adam", "0.05"]
    assert browser.complaints() == []
