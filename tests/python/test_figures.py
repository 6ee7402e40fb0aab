"""The figures show the numbers that NumPy and pandas compute from the runs."""

from pathlib import Path

import numpy as np
import pytest
import trellis

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")

RATES = [0.001, 0.01, 0.1, 1e200]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def results():
    return trellis.run(
        {
            "experiment.seeds": range(1, 6),
            "dataset.runge": {"points": [11, 21], "validation": 0.3},
            "model.mlp": {"hidden": [16, 4]},
            "optimizer": {"type": ["sgd", "adam"], "lr": RATES},
            "train": {"epochs": 40, "record_every": 10},
        }
    )


ONE = {"dataset.points": 21}


def medians(results, metric="validation_loss"):
    runs = results.runs.query("`dataset.points` == 21").copy()
    runs.loc[runs["status"] == "diverged", metric] = np.inf
    return runs.groupby(["optimizer.type", "optimizer.lr", "model.hidden"])[metric].median()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_curves_are_the_quartiles_of_each_values_best_setting(results):
    ax = results.plot_curves("optimizer.type", where=ONE, metric="train_loss")
    assert legend(ax) == ["sgd", "adam"] and (ax.get_xlabel(), ax.get_ylabel()) == (
        "epoch",
        "train_loss",
    )
    for name, line, band in zip(legend(ax), ax.lines, ax.collections, strict=True):
        rate, hidden = medians(results)[name].idxmin()
        chosen = ONE | {"optimizer.type": name, "optimizer.lr": rate, "model.hidden": hidden}
        losses = results.trajectories(where=chosen).pivot(
            index="run", columns="epoch", values="train_loss"
        )
        low, middle, high = np.quantile(losses, [0.25, 0.5, 0.75], axis=0)
        assert list(line.get_xdata()) == [0, 10, 20, 30, 40]
        np.testing.assert_allclose(line.get_ydata(), middle)
        np.testing.assert_allclose(
            np.unique(band.get_paths()[0].vertices[:, 1]), np.unique([low, high])
        )


def test_every_curve_gets_a_label_that_tells_it_apart(results):
    assert legend(results.plot_curves("model.hidden")) == ["4, 11", "4, 21", "16, 11", "16, 21"]
    assert legend(results.plot_curves()) == ["11", "21"]
    few = ONE | {"optimizer.type": "sgd", "model.hidden": 4}
    assert legend(results.plot_curves(where=few)) == ["0.001", "0.01", "0.1", "1e+200"]
    ax = results.plot_curves("model.hidden", where=ONE, metric=["train_loss", "test_loss"])
    assert legend(ax)[:2] == ["4, train_loss", "4, test_loss"]
    assert ax.lines[0].get_color() == ax.lines[1].get_color() != ax.lines[2].get_color()
    with pytest.raises(trellis.InputError, match="no curve of speed, only of .*train_loss"):
        results.plot_curves(metric="speed")


def test_sensitivity_is_chosen_by_validation_and_marks_failures(results):
    ax = results.plot_sensitivity("optimizer.lr", "optimizer.type", where=ONE, metric="test_loss")
    line, crosses = ax.lines[:2]
    assert legend(ax) == ["sgd", "adam"] and list(line.get_xdata()) == RATES
    chosen = medians(results)["sgd"].groupby("optimizer.lr").idxmin()[:3]
    np.testing.assert_allclose(
        line.get_ydata(), [*medians(results, "test_loss")["sgd"][list(chosen)], np.nan]
    )
    assert list(crosses.get_xdata()) == [1e200] and ax.get_xscale() == "log"


def test_sensitivity_to_words_widths_and_datasets(results):
    ax = results.plot_sensitivity("optimizer.type")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["sgd", "adam"]
    assert legend(ax) == ["11", "21"]
    assert list(results.plot_sensitivity("model.hidden", where=ONE).lines[0].get_xdata()) == [4, 16]
    (line,) = results.plot_sensitivity("dataset.points").lines
    assert list(line.get_xdata()) == [11, 21] and line.get_ydata()[1] == medians(results).min()
    assert legend(results.plot_sensitivity("dataset.points", "optimizer.type")) == ["sgd", "adam"]


def test_a_heat_map_has_the_best_median_of_each_cell(results):
    ax = results.plot_heat_map("optimizer.lr", "model.hidden", where=ONE)
    expected = medians(results).groupby(["model.hidden", "optimizer.lr"]).min().unstack()
    drawn = ax.collections[0].get_array().reshape(2, 4).filled(np.inf)
    np.testing.assert_allclose(drawn, expected.loc[["4", "16"]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["4", "16"]
    with pytest.raises(trellis.InputError, match="choose one with `where`"):
        results.plot_heat_map("optimizer.lr", "model.hidden")


def test_figures_follow_the_style_and_save_as_vectors(results):
    style = {"axes.prop_cycle": matplotlib.cycler(color=["#123456"]), "lines.linewidth": 7}
    with matplotlib.rc_context(style | {"image.cmap": "gray", "svg.fonttype": "none"}):
        before = dict(matplotlib.rcParams)
        figure, (left, middle, right) = pyplot.subplots(1, 3)
        assert results.plot_curves("model.hidden", ax=left, ls=":") is left
        assert results.plot_sensitivity("optimizer.lr", ax=middle) is middle
        assert results.plot_heat_map("optimizer.lr", "dataset.points", ax=right) is right
        figure.savefig("a.pdf")
        figure.savefig("a.svg")
        assert dict(matplotlib.rcParams) == before
    for line in left.lines[0], middle.lines[0]:
        assert (line.get_color(), line.get_linewidth()) == ("#123456", 7)
    assert left.lines[0].get_linestyle() == ":" and right.collections[0].cmap.name == "gray"
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert ">optimizer.lr<" in Path("a.svg").read_text()


def test_labels_stay_text():
    names = ["$x^$", "_a"]
    grid = {"dataset.runge": {}, "model.mlp": {}, "optimizer.adam": {}, "train.epochs": 2}
    ax = trellis.run(grid | {"variables.name": names}).plot_curves("variables.name")
    ax.figure.savefig("a.png")
    assert [label.strip().replace("\\", "") for label in legend(ax)] == names
