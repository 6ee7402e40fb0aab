"""Monitors, clocks, undefined metrics and baselines on the page."""

import numpy as np
import pytest
from analysis.browser import FIGURES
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
    assert browser.written_in("test_rmse")["the last value"][1] == pytest.approx(height - 8, abs=3)
    assert "Repeating the last value has test_rmse" in browser.text("#ranking")
