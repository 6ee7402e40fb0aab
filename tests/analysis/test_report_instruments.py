"""Monitors, clocks, undefined metrics, baselines and races on the page."""

import json

import numpy as np
import pytest
from analysis.browser import FIGURES, RANKING
from analysis.cases import xor_grid

LINES = "Object.fromEntries(chart.data.datasets.map((it) => [it.label, it.data.map(({y}) => y)]))"


def test_each_monitor_has_a_plot_with_a_line_for_each_of_its_numbers(trellis, browser):
    record = '--set=train.record=weight_norm layer_norms values("0.dense.weight")'
    grid = xor_grid(3, "type = sgd\nlr = 0.5", epochs=20).replace("hidden = 3", "hidden = 30")
    results = trellis.run(grid, record)
    browser.open_report(trellis, results)
    assert {"weight_norm", "layer_norms", "values"} < set(dict(browser.value(FIGURES)))
    drawn = browser.chart("layer_norms", LINES)
    assert list(drawn) == ["0.dense.weight", "0.dense.bias", "2.dense.weight", "2.dense.bias"]
    for tensor, line in drawn.items():
        medians = np.median(results[f"trajectories/layer_norms.{tensor}"], axis=0)
        assert line == pytest.approx(medians[: len(line)], rel=1e-3) and len(line) > 10
    assert "48 of its 60 numbers" in browser.text("#figures")
    assert "layer_norms.0" not in browser.value("document.querySelector('select').textContent")
    assert browser.complaints() == []


def test_curves_can_be_drawn_against_seconds(trellis, browser):
    grid = xor_grid(3, "type = sgd\nlr = 0.5", epochs=200) + "[report]\nagainst = seconds"
    results = trellis.run(grid)
    browser.open_report(trellis, results)
    assert browser.chosen("Curves against") == "training_seconds"
    seconds = np.median(results["trajectories/training_seconds"], axis=0)
    drawn = browser.chart("Learning curves", "chart.data.datasets[0].data.map(({ x }) => x)")
    assert drawn == pytest.approx(seconds[: len(drawn)], rel=1e-3) and drawn[-1] > 0


def test_a_forecast_is_drawn_beside_the_last_value(trellis, browser):
    series = np.sin(np.arange(200) / 3).round(4)
    trellis.write("wave.csv", "level\n" + "\n".join(map(str, series)))
    grid = """
        [dataset.csv]
        path = wave.csv
        target = level
        history = 4
        validation = 0.2
        test = 0.2
        [model.mlp]
        hidden = 2, 4
        [optimizer.adam]
        lr = 0.03
        [train]
        epochs = 30
        [report.error]
        metric = test_rmse
    """
    browser.open_report(trellis, trellis.run(grid))
    baseline = np.sqrt(np.mean(np.diff(series)[-39:] ** 2))
    height = browser.chart("test_rmse", f"chart.scales.y.getPixelForValue({baseline})")
    assert browser.written_in("test_rmse")["the last value"][1] == pytest.approx(height, abs=12)
    assert "Repeating the last value has test_rmse" in browser.text("#ranking")


def test_an_undefined_metric_is_called_so_and_is_no_failure(trellis, browser):
    rows = "".join(f"{row},{'ab'[row % 2 and row < 30]}\n" for row in range(50))
    trellis.write("rare.csv", "x,kind\n" + rows)
    grid = """
        [dataset.csv]
        path = rare.csv
        split = time
        [model.mlp]
        hidden = 2, 4
        [optimizer.adam]
        [train]
        epochs = 5
        metrics = auc
    """
    browser.open_report(trellis, trellis.run(grid))
    browser.choose("Metric", "test_auc")
    for row in browser.value(RANKING):
        assert "undefined" in row and "failed" not in row and row[-1] == "0 / 1"
    assert "test_auc is undefined for these settings" in browser.text("#figures")
    assert browser.complaints() == []


def test_curves_of_epochs_can_be_drawn_against_steps(trellis, browser):
    results = trellis.run(xor_grid(1, "type = sgd\nlr = 0.5", epochs=30), "--set=train.batch=1,2")
    browser.open_report(trellis, results)
    browser.choose("Curves against", "steps")
    ends = "Object.fromEntries(chart.data.datasets.map((it) => [it.label, it.data.at(-1).x]))"
    assert browser.chart("Learning curves", ends) == {"batch = 1": 120, "batch = 2": 60}


def test_a_race_opens_with_its_verdict_table_and_profile(trellis, browser):
    (trellis.folder / "suite").mkdir()
    for points in (40, 50, 60):
        task = f"[dataset.runge]\npoints = {points}\n[model.mlp]\n[optimizer.sgd]\n"
        trellis.write(f"suite/runge{points}.ini", task + "[train]\nepochs = 40\n")
    words = ("race", "adam", "--against", "sgd", "--suite", "suite", "-o", "race.h5")
    answer = json.loads(trellis(*words, "--format", "json").stdout)
    trellis("report", "race.h5")
    browser.open(trellis.folder / "race.html")
    assert browser.text(".verdict") == answer["notes"][-1]
    rows = browser.value(RANKING.replace("#ranking", "#race"))
    assert [row[0] for row in rows] == [row["method"] for row in answer["tasks"]]
    for row, expected in zip(rows, answer["tasks"], strict=True):
        names = ("mean_rank", "seconds", "runge40", "runge50", "runge60")
        assert np.array(row[1:], float) == pytest.approx([expected[it] for it in names], rel=6e-3)
    steps = "Object.fromEntries(chart.data.datasets.map((it) => [it.label, it.data.slice(0, -1)]))"
    for method, points in browser.chart("Performance profile", steps).items():
        own = [step for step in answer["profile"] if step["method"] == method]
        assert points == [{"x": step["factor"], "y": step["share"]} for step in own]
    assert browser.complaints() == []

    assert "no verdict" in trellis("report", "race.h5", "--where", "optimizer.label=adam").stderr


def test_pruned_runs_are_counted_and_are_neither_ranked_nor_failures(trellis, browser):
    grid = xor_grid(2, "type = sgd\nlr = logspace(0.01, 0.5, 16)", epochs=64)
    results = trellis.run(grid, "--set=experiment.halving=4")
    is_pruned = results["status"] == "pruned"
    survivors = np.unique(results["parameters/optimizer.lr"][~is_pruned])
    assert 0 < len(survivors) < 16
    browser.open_report(trellis, results)
    assert f"{is_pruned.sum()} more runs pruned" in browser.text("#facts")
    rows = browser.value(RANKING)
    assert len(rows) == len(survivors) and {row[-1] for row in rows} == {"0 / 2"}
    assert "✕" not in browser.text() and browser.complaints() == []
