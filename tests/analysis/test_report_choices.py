"""What the page does when its reader chooses, filters, shares and saves."""

import numpy as np
import pytest
from analysis.browser import FIGURES, RANKING, canvas
from analysis.cases import (
    FLOWERS,
    MIXED,
    mark_diverged,
    overwrite,
    scores,
    write_flowers,
    xor_grid,
)

CURVES = "Learning curves"
RATES = "type = sgd\nlr = 0.1, 0.2, 0.4"
PRESSED = "[...document.querySelectorAll('[aria-pressed=true]')].map((it) => it.textContent)"
# The setting of each line, as the values of its axes.
DRAWN = "chart.data.datasets.map(({ data }) => axes.map((axis) => axis.text(data[0].setting)))"


def column(browser, place):
    return [row[place] for row in browser.value(RANKING)]


def median_runs(results, metric, seeds):
    """The run of each setting that has a picture, for which its checksum must hold."""
    values = results[f"metrics/{metric}"].reshape(-1, seeds)
    return seeds * np.arange(len(values)) + np.argsort(values, kind="stable")[:, (seeds - 1) // 2]


def flowers_with(trellis, **medians):
    """Six settings of eight runs, with these medians."""
    write_flowers(trellis)
    results = trellis.run(FLOWERS)
    pictured = median_runs(results, "validation_loss", 8)
    for metric, of_settings in medians.items():
        values = np.repeat(of_settings, 8)
        values[pictured] = results[f"metrics/{metric}"][pictured]
        overwrite(results, f"metrics/{metric}", values)
    kinds, rates = results["parameters/optimizer.type"], results["parameters/optimizer.lr"]
    return results, [[kinds[run], str(rates[run])] for run in pictured]


def test_the_ranking_and_the_curves_follow_the_metric(trellis, browser):
    accuracies = np.array([0.5, 0.6, 0.4, 0.9, 0.45, 0.7])
    results, settings = flowers_with(trellis, validation_accuracy=accuracies)
    browser.open_report(trellis, results)
    losses = np.median(results["metrics/validation_loss"].reshape(6, 8), axis=1)
    assert [row[1:3] for row in browser.value(RANKING)] == [settings[it] for it in losses.argsort()]
    first_lines = browser.chart(CURVES, DRAWN)

    browser.choose("Metric", "validation_accuracy")
    best_first = [settings[place] for place in np.argsort(-accuracies)]
    assert [row[1:3] for row in browser.value(RANKING)] == best_first
    assert column(browser, 0) == list("123456")
    assert column(browser, 3) == ["0.9", "0.7", "0.6", "0.5", "0.45", "0.4"]
    best_of_each = {kind: [kind, rate] for kind, rate in reversed(best_first)}
    assert (
        sorted(browser.chart(CURVES, DRAWN)) == sorted(best_of_each.values()) != sorted(first_lines)
    )
    assert browser.chart(CURVES, "chart.scales.y.options.title.text") == "validation_accuracy"


def test_test_data_is_shown_and_never_chooses(trellis, browser):
    results, settings = flowers_with(
        trellis, validation_accuracy=np.linspace(0.9, 0.4, 6), test_accuracy=np.linspace(0.5, 1, 6)
    )
    browser.open_report(trellis, results)
    browser.choose("Metric", "test_accuracy")
    assert [row[1:3] for row in browser.value(RANKING)] == settings
    assert column(browser, 6) == ["0.5", "0.6", "0.7", "0.8", "0.9", "1"]
    assert "Test data never chooses: validation_accuracy ranks" in browser.text("#ranking")
    assert browser.chart(CURVES, DRAWN)[0] == settings[0]


def test_the_ranking_and_the_curves_follow_the_statistic(trellis, browser):
    results = trellis.run(xor_grid(3, RATES, epochs=20))
    losses = results["metrics/train_loss"].reshape(3, 3)
    best = np.median(losses, axis=1).argmin()
    losses[best, losses[best].argmax()] = 10
    overwrite(results, "metrics/train_loss", losses.ravel())
    rates = np.array(["0.1", "0.2", "0.4"])
    browser.open_report(trellis, results)
    assert column(browser, 1)[0] == rates[best]
    browser.choose("Statistic", "mean")
    order = losses.mean(axis=1).argsort()
    assert column(browser, 1) == list(rates[order]) and order[-1] == best
    assert np.array(column(browser, 2), float) == pytest.approx(losses.mean(axis=1)[order], 1e-3)
    means = results["trajectories/train_loss"].reshape(3, 3, -1)[order[0]].mean(axis=0)
    drawn = browser.chart(CURVES, "chart.data.datasets[0].data.map(({ y }) => y)")
    assert drawn == pytest.approx(means, rel=1e-3)


def test_a_large_grid_holds_the_best_settings_by_every_metric(trellis, browser):
    grid = xor_grid(
        1, "type = sgd\nlr = logspace(0.02, 0.2, 400)\nmomentum = 0..0.5 step 0.02", "1, 9"
    )
    results = trellis.run(grid)
    browser.open_report(trellis, results)
    assert "of the 20800 settings" in browser.text("#ranking")
    browser.choose("Metric", "epochs")
    browser.click("Show more")
    losses, rates = results["metrics/train_loss"], results["parameters/optimizer.lr"]
    expected = np.lexsort((losses, results["metrics/epochs"]))[:20]
    assert (losses < losses[expected[0]]).sum() > browser.value("settings.length")
    assert np.array(column(browser, 1)[:20], float) == pytest.approx(rates[expected], rel=5e-4)
    assert column(browser, 0)[:21] == [*map(str, range(1, 21)), "> 20"]


def seen(browser):
    scale = browser.chart(CURVES, "chart.scales.x.type")
    menus = [browser.chosen(label) for label in ("Metric", "Statistic", "Colour by")]
    return menus, scale, browser.value(PRESSED), browser.value(RANKING), browser.value(FIGURES)


def test_the_address_holds_the_view_and_back_undoes_each_step(trellis, browser):
    results = trellis.run(MIXED)
    browser.open_report(trellis, results)
    steps = [
        lambda: browser.click("relu"),
        lambda: browser.choose("Metric", "test_loss"),
        lambda: browser.choose("Statistic", "mean"),
        lambda: browser.choose("Colour by", "optimizer.lr"),
        lambda: browser.click("0.003"),
        lambda: browser.click("0.03"),
        lambda: browser.click("log x"),
    ]
    views = [seen(browser)]
    for step in steps:
        step()
        assert seen(browser) not in views
        views.append(seen(browser))
    address = browser.value("location.hash")
    for view in reversed(views[:-1]):
        browser.back()
        assert seen(browser) == view

    browser.open(results.path.with_suffix(".html"), address=address)
    assert seen(browser) == views[-1]
    assert "model.activation = relu; optimizer.lr = 0.003 or 0.03" in browser.text("#filtered")
    browser.click("Clear all filters")
    assert len(browser.value(RANKING)) == 8 and browser.chosen("Metric") == "test_loss"
    assert "Clear all filters" not in browser.text()
    assert browser.complaints() == []


def test_a_mistyped_address_shows_the_first_view(trellis, browser):
    results = trellis.run(MIXED)
    browser.open_report(trellis, results)
    first = seen(browser)
    wrong = "#metric=<b>&statistic=mode&colour=x&optimizer.lr=7&against=%&across=a&__proto__=1"
    browser.open(results.path.with_suffix(".html"), address=wrong)
    assert seen(browser) == first and browser.complaints() == []


def test_the_page_and_a_saved_figure_name_what_was_left_out(trellis, browser):
    browser.open_report(trellis, trellis.run(MIXED), "--where", "optimizer.lr < 1")
    assert "--where optimizer.lr < 1, and shows 120 of the file's 160 runs" in browser.text()
    browser.click("tanh")
    assert "quartiles" in browser.point_at(CURVES, 100, 0.5)[0]
    browser.call("Browser.setDownloadBehavior", behavior="deny")
    button = f"{canvas(CURVES)}.closest('figure').querySelector('[title^=Save]')"
    saved = " ".join(text for text, _, _ in browser.written_during(f"{button}.click()"))
    assert "Only optimizer.lr < 1; model.activation = tanh." in saved
    assert "epochs" in saved and "(quartiles" not in saved


def test_a_metric_without_a_curve_says_so(trellis, browser):
    browser.open_report(trellis, trellis.run(MIXED))
    assert "has no curve" not in browser.text()
    browser.choose("Metric", "weight_count")
    said = browser.text("#figures")
    assert "weight_count has no curve" in said and "The curves show train_loss" in said


@pytest.mark.parametrize("target", [1e-4, 1, 70])
def test_numbers_that_differ_are_written_differently(trellis, browser, target):
    """Tiny weights and rates leave every loss near the square of the target."""
    trellis.write("level.csv", f"x,y\n0,{target}\n1,{1.1 * target}\n2,{1.2 * target}\n")
    results = trellis.run(f"""
        [experiment]
        seeds = 1..5
        [dataset.csv]
        path = level.csv
        task = regression
        scale = none
        validation = 0
        test = 0
        [model.mlp]
        init = normal
        init.std = {target * 1e-7}
        [optimizer.sgd]
        lr = 1e-9, 2e-9, 4e-9
        [train]
        epochs = 20
    """)
    losses = np.sort(results["metrics/train_loss"][-5:])
    assert 0 < np.ptp(losses) < 1e-5 * losses[0]
    browser.open_report(trellis, results)

    def numbers(texts):
        return [float(text.strip("()").replace(",", "")) for text in texts]

    expected = pytest.approx(
        np.quantile(losses, [0.5, 0.25, 0.75]), abs=(losses[3] - losses[1]) / 10
    )
    for title, x in (("train_loss by", 4e-9), (CURVES, 19.99)):
        words = browser.point_at(title, x, losses[2])[0].split()
        assert numbers(words[0:1] + words[2::2]) == expected
        ticks = browser.chart(title, "chart.scales.y.ticks.map(({ label }) => label)")
        assert len(set(ticks)) == len(ticks) > 1
    low, high = numbers(browser.value(RANKING)[0][3].split(" … "))
    assert losses[0] * (1 - 1e-8) < low < high < losses[4] * (1 + 1e-8)


def test_failed_settings_are_marked_in_every_plot(trellis, browser):
    results = trellis.run(MIXED)
    rates, kinds = results["parameters/optimizer.lr"], results["parameters/model.activation"]
    assert np.isinf(scores(results, "train_loss")[(rates == 3) & (kinds == "tanh")]).all()
    # Without its best and its worst run, a setting keeps the run that has its picture.
    slow = np.flatnonzero((rates == 0.003) & (kinds == "tanh"))
    mark_diverged(results, np.sort(slow[results["metrics/train_loss"][slow].argsort()[[0, -1]]]))
    trellis("report", results.path)
    browser.open(results.path.with_suffix(".html"), address="#colour=optimizer.lr")
    crosses = """{
      const [places, original] = [[], drawCross];
      drawCross = (context, x, y, ink, reach = 4) =>
        places.push([chart.scales.x.getValueForPixel(x), reach]);
      chart.draw();
      drawCross = original;
      return places;
    }"""
    assert "2 of 20 failed" in browser.point_at("Heat map", 0.3, 0.8)
    assert len(browser.chart("Heat map", crosses)) >= 1 and "failed" in browser.written_in("Heat")
    browser.click("tanh")
    assert "lr = 3 (20 of 20 failed)" in browser.written_in(CURVES)
    assert len(browser.chart(CURVES, crosses)) == 2
    (near, small), _, (at, large) = browser.chart("train_loss by optimizer.lr", crosses)
    assert 0.003 < near < 0.005 and at == pytest.approx(3) and small < large


def test_the_colour_bar_has_the_colours_of_the_cells(trellis, browser):
    results = trellis.run(xor_grid(1, "type = sgd\nlr = 0.1, 0.2\nmomentum = 0, 0.5", epochs=2))
    browser.open_report(trellis, results)
    right = browser.chart("Heat", "chart.chartArea.right")
    script = f"Chart.getChart({canvas('Heat')}).draw()"
    ticks = sorted((float(text), y) for text, x, y in browser.written_during(script) if x > right)
    losses = results["metrics/train_loss"]
    assert [ticks[0][0], ticks[-1][0]] == pytest.approx([losses.min(), losses.max()], rel=2e-3)
    cells = "chart.data.datasets[0].data.map((it) => [it.x, it.y, it.spread.y])"
    for x, y, value in browser.chart("Heat", cells)[1:3]:
        height = np.interp(value, *np.transpose(ticks))
        bar = f"[...chart.ctx.getImageData({right + 15}, {height}, 1, 1).data]"
        in_cell = browser.colour_at("Heat", x + 0.3, y + 0.3)
        assert browser.chart("Heat", bar)[:3] == pytest.approx(in_cell, abs=8)


def test_on_a_phone_nothing_is_wider_than_the_screen(trellis, browser):
    long_name = "a_variable_whose_name_and_values_go_on_and_on_without_a_break"
    results = trellis.run(f"{MIXED}\n    [variables]\n    {long_name} = {long_name}, b")
    trellis("report", results.path, "--where", f"{long_name}={long_name},b")
    browser.open(results.path.with_suffix(".html"), width=360, height=740)
    assert browser.value("document.querySelector('h1').getBoundingClientRect().top") < 100
    browser.value("document.querySelector('summary').click()")
    browser.click("relu")
    assert browser.value("[innerWidth, document.documentElement.scrollWidth]") == [360, 360]
    boxes = browser.value("""[...document.querySelectorAll("canvas, select, .chip, dd")]
      .map((it) => it.getBoundingClientRect().right)""")
    assert len(boxes) > 20 and max(boxes) <= 360
    widths = browser.value("Object.values(Chart.instances).map((it) => it.chartArea.width)")
    assert min(widths) > 110
