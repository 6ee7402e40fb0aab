"""The [report] sections of an experiment, and the figures that they ask for."""

import numpy as np
import pytest
from analysis.browser import RANKING
from analysis.cases import FLOWERS, ask, write_flowers
from conftest import ROOT

GRID = """
[experiment]
seeds = 1..5
[variables]
width = 2, 4, 8
[dataset]
type = runge
[model]
type = mlp
hidden = ${width}
[optimizer]
type = sgd
lr = 0.05, 0.2
[train]
epochs = 30
record_every = 10
"""
TITLES = "[...document.querySelectorAll('#findings b')].map((it) => it.textContent)"
LINES = "Object.fromEntries(chart.data.datasets.map((it) => [it.label, it.data.map(({y}) => y)]))"


def test_the_sections_change_no_run(trellis):
    experiment = trellis.write("grid.ini", GRID)
    trellis("run", experiment, "-o", "grid.h5")
    before = trellis("export", "grid.h5").stdout
    trellis.write("grid.ini", GRID + "[report]\ntitle = Widths, at last\n[report.curves]")
    assert "Trained 0 runs" in trellis("run", experiment, "-o", "grid.h5").stderr
    assert trellis("export", "grid.h5").stdout == before
    trellis("report", "grid.h5")
    assert "Widths, at last" in (trellis.folder / "grid.html").read_text()


@pytest.mark.parametrize(
    "section, message",
    [
        ("[report]\nmetric = test_los", "did you mean 'test_loss'"),
        ("[report]\nmetric = train_loss, test_loss", "the page has one metric"),
        ("[report]\ncolor = width", "did you mean 'colour'"),
        ("[report]\ncolour = lr", "did you mean 'optimizer.lr'"),
        ("[report]\nstatistic = mode", "there are median, mean"),
        ("[report]\nagainst = train_loss", "is not counted along this grid's curves"),
        ("[report]\nwidth = 2, 3", "'3' is not among its values"),
        ("[report]\nlines = 1", "put it in a section [report.NAME]"),
        ("[report]\ntitle =", "the value is missing"),
        ("[report.a]\nlog = x\nlog = y", "the key is repeated"),
        ("[report.a]\ndown = width", "another key in `across`"),
        ("[report.a]\nmetric = weight_count", "weight_count has no curve"),
        ("[report.a]\nlines = edge: 2 / optimizer.rl", "is not a key of this grid"),
        ("[report.a]\nlines = 2 /", "cannot read the formula"),
        ("[report.a]\nrange = 1 0", "the lower one first"),
        ("[report.a]\ntensor = 0.dense.weights", "did you mean '0.dense.weight'"),
        ("[report.a]\ntensor = 0.dense.weight\nlog = y", "does not take this key"),
    ],
)
def test_a_mistake_is_refused_before_the_first_run(trellis, section, message):
    text = GRID + section
    refusal = trellis.refusal(text)
    assert message in refusal and f"refused.ini:{len(text.splitlines())}:" in refusal
    assert not (trellis.folder / "results").exists()


def test_the_page_opens_as_the_file_says_and_the_address_can_take_that_back(trellis, browser):
    view = """[report]
title = "<b>Rates; compared</b>"
note = The smaller rate is slower.
metric = test_loss
statistic = mean
colour = optimizer.lr
width = 4, 8.0"""
    results = trellis.run(GRID + view, "--set", "report.against=evaluations")
    browser.open_report(trellis, results)
    assert browser.text("h1") == "<b>Rates; compared</b>"
    assert browser.text("#remark") == "The smaller rate is slower."
    menus = [browser.chosen(it) for it in ("Metric", "Statistic", "Colour by", "Curves against")]
    assert menus == ["test_loss", "mean", "optimizer.lr", "evaluations"]
    assert {row[1] for row in browser.value(RANKING)} == {"4", "8"}
    browser.click("Clear all filters")
    browser.open(results.path.with_suffix(".html"), address=browser.value("location.hash"))
    assert {row[1] for row in browser.value(RANKING)} == {"2", "4", "8"}


def test_figures_show_several_metrics_and_reference_lines(trellis, browser):
    figures = """[report.both]
title = Both losses
metric = train_loss, test_loss
width = 4
optimizer.lr = 0.2
lines = a fifth of lr: optimizer.lr / 5
log = x
range = 0 0.5
[report.size]
title = By width
metric = test_loss
across = width
colour = optimizer.lr
statistic = mean"""
    results = trellis.run(GRID + figures)
    browser.open_report(trellis, results)
    assert browser.value(TITLES) == ["Both losses", "By width"]
    assert browser.value("document.querySelector('canvas').getBoundingClientRect().top") < 300
    widths = results["parameters/variables.width"].astype(float)
    is_fast = results["parameters/optimizer.lr"] == 0.2

    drawn = browser.chart("Both", LINES)
    for metric in ("train_loss", "test_loss"):
        medians = np.median(results[f"trajectories/{metric}"][is_fast & (widths == 4)], axis=0)
        assert drawn[metric] == pytest.approx(medians[1:], rel=1e-3)
    scales = "[chart.scales.x.type, chart.scales.y.min, chart.scales.y.max]"
    assert browser.chart("Both", scales) == ["logarithmic", 0, 0.5]
    height = browser.chart("Both", "chart.scales.y.getPixelForValue(0.04)")
    assert browser.written_in("Both")["a fifth of lr"][1] == pytest.approx(height, abs=9.5)

    means = [results["metrics/test_loss"][is_fast & (widths == it)].mean() for it in (2, 4, 8)]
    assert browser.chart("By width", LINES)["lr = 0.2"] == pytest.approx(means, rel=1e-4)
    assert browser.complaints() == []

    browser.open_report(trellis, results, "--where", "width=2")
    assert "nothing to show in the figure “By width”" in browser.text("#findings")
    assert browser.complaints() == []


def test_a_matrix_of_two_rows_is_drawn_as_its_columns(trellis, browser):
    write_flowers(trellis)
    figures = "[report.a]\ntensor = 2.dense.weight\n[report.b]\ntensor = 0.dense.bias"
    options = ["experiment.seeds=1", "optimizer.type=adam", "optimizer.lr=0.1"]
    grid = FLOWERS.replace("    ", "").replace("hidden = 4", "hidden = 2") + figures
    results = trellis.run(grid, *(f"--set={option}" for option in options))
    browser.open_report(trellis, results)
    assert browser.value(TITLES) == ["2.dense.weight", "0.dense.bias"]
    points = "chart.data.datasets[0].data.map(({ x, y }) => [x, y])"
    rows = results.weights()[6:12].reshape(3, 2)
    assert np.array(browser.chart("2.dense", points)) == pytest.approx(rows, rel=1e-3)
    unit = "['x', 'y'].map((id) => (it => it._length / (it.max - it.min))(chart.scales[id]))"
    across, down = browser.chart("2.dense", unit)
    assert across == pytest.approx(down, rel=0.02)

    rows = "".join(f"{row},1,{row % 2},3,{row % 3},{row / 7}\n" for row in range(20))
    trellis.write("five.csv", "a,b,c,d,e,y\n" + rows)
    grid = "[dataset.csv]\npath = five.csv\n[model.mlp]\nhidden = 2\n[optimizer.sgd]\n[train]\n"
    results = trellis.run(grid + "epochs = 1\n[report.a]\ntensor = 0.dense.weight")
    browser.open_report(trellis, results)
    columns = results.weights()[:10].reshape(2, 5).T
    assert np.array(browser.chart("0.dense", points)) == pytest.approx(columns, rel=1e-3)


PLANE = """
[experiment]
precision = float32
[dataset.runge]
[model.mlp]
hidden = 2
activation = relu, tanh
[optimizer.sgd]
lr = logspace(1e-2, 1e4, 130)
momentum = linspace(0, 0.99, 100)
[train]
epochs = 12
record_at = 12
[report.map]
title = Every run
across = optimizer.lr
down = optimizer.momentum
model.activation = tanh
lines = the start: 0.3
"""


def test_a_fine_grid_has_a_cell_for_every_run(trellis, browser):
    results = trellis.run(PLANE)
    browser.open_report(trellis, results)
    assert results.path.with_suffix(".html").stat().st_size < 5e6
    losses = np.where(results["status"] == "diverged", np.inf, results["metrics/train_loss"])
    both = losses.reshape(2, 130, 100)
    colours = """Array.from({ length: 130 }, (_, x) => Array.from({ length: 100 }, (_, y) =>
      [...chart.ctx.getImageData(chart.scales.x.getPixelForValue(x),
        chart.scales.y.getPixelForValue(y), 1, 1).data]))"""
    red, green, blue, _ = np.moveaxis(np.array(browser.chart("Every run", colours)), -1, 0)
    is_failed, is_warm = (red > 2 * green) & (green < 50), (red > blue + 50) & (green > 100)
    assert (is_failed == np.isinf(both[1])).all() and 100 < is_failed.sum() < 10_000
    assert (is_warm == ((both[1] > 0.3) & ~is_failed)).all() and is_warm.sum() > 100
    for x, y in ((3, 7), (31, 98)):
        assert float(browser.point_at("Every run", x, y)[0]) == pytest.approx(both[1, x, y], 5e-3)
        best = both[:, x, y].min()
        assert float(browser.point_at("Heat map", x, y)[0]) == pytest.approx(best, 5e-3)

    browser.value("document.querySelector('fieldset:last-child button').click()")
    assert "130 × 9 cells" in browser.text("#sensitivity")
    assert browser.heard("Runtime.exceptionThrown") == []


def test_the_layers_are_listed_with_their_shapes(trellis, browser):
    layers = "reshape(40, 1) conv1d(3, 5) relu flatten dense"
    grid = f"[dataset.mnist1d]\n[model.network]\nlayers = {layers}\n[optimizer.sgd]\n"
    browser.open_report(trellis, trellis.run(grid + "[train]\nepochs = 0"))
    rows = browser.value(RANKING.replace("#ranking", "#networks"))
    assert [row[2:] for row in rows if row[0].isdigit()][-5:] == [
        ["[40, 1]", "0"],
        ["[36, 3]", "18"],
        ["[36, 3]", "0"],
        ["[108]", "0"],
        ["[10]", "1,090"],
    ]
    assert "1,108 weights" in browser.text("#networks")


def test_a_tour_names_its_cities(trellis, browser):
    trellis.write("towns.csv", "x,town,y\n0,Aston,0\n4,<i>Bray,0\n4,Cork,3\n0,Diss,3\n")
    grid = "[dataset.cities]\npath = towns.csv\n[model.hopfield_tsp]\n[optimizer.softassign]"
    browser.open_report(trellis, trellis.run(grid))
    written = browser.written_in("The tour")
    for name, (x, y) in {"Aston": (0, 0), "<i>Bray": (4, 0), "Cork": (4, 3)}.items():
        place = f"[chart.scales.x.getPixelForValue({x}), chart.scales.y.getPixelForValue({y})]"
        assert written[name] == pytest.approx(browser.chart("The tour", place), abs=60)


def test_generated_prices_are_called_so_and_accuracy_has_its_chance_level(trellis, browser):
    options = ("--set=train.epochs=20", "--set=experiment.seeds=1")
    browser.open_report(trellis, trellis.run(ROOT / "experiments/index_direction.ini", *options))
    assert "this is a generated random walk" in browser.text("#datasets")
    height = browser.chart("test_accuracy by", "chart.scales.y.getPixelForValue(0.5)")
    assert browser.written_in("test_accuracy by")["chance"][1] == pytest.approx(height, abs=9.5)


def test_the_numbers_of_a_sensitivity_plot_and_a_heat_map_can_be_exported(trellis):
    write_flowers(trellis)
    results = trellis.run(FLOWERS)
    kinds, rates = results["parameters/optimizer.type"], results["parameters/optimizer.lr"]

    def of(metric, kind, rate):
        return results[f"metrics/{metric}"][(kinds == kind) & (rates == rate)]

    best = ask(
        trellis, "export", results, "--table=best", "--by=optimizer.lr", "--metric=test_loss"
    )
    assert [row["optimizer.lr"] for row in best] == [0.001, 0.03, 0.1]
    for row in best:
        rate = row["optimizer.lr"]
        kind = min(("sgd", "adam"), key=lambda it: np.median(of("validation_loss", it, rate)))
        assert (row["optimizer.type"], row["chosen_by"]) == (kind, "validation_loss")
        losses = of("test_loss", kind, rate)
        expected = [*np.quantile(losses, [0.25, 0.5, 0.75]), losses.mean()]
        assert [row[name] for name in ("q1", "median", "q3", "mean")] == pytest.approx(expected)
    assert (
        len(ask(trellis, "export", results, "--table=best", "--by=optimizer.lr,optimizer.type"))
        == 6
    )

    curves = ask(trellis, "export", results, "--table=curves", "--by=optimizer.lr")
    settings = {(row["optimizer.type"], row["optimizer.lr"]) for row in curves}
    assert settings == {(row["optimizer.type"], row["optimizer.lr"]) for row in best}
    last = [row for row in curves if row["metric"] == "test_loss"][-1]
    assert last["mean"] == pytest.approx(best[-1]["mean"], rel=1e-6)
    assert (
        "do not differ"
        in trellis("export", results.path, "--table=best", "--by=model.hidden", status=2).stderr
    )
