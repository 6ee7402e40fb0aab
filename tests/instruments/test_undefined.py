"""A metric that a split leaves undefined is no failure, in any command."""

import numpy as np
import pytest
from instruments.instrument_support import GRID, table, write_rows, write_tables

GROUPED = """
[experiment]
seeds = 1..12
[dataset.csv]
path = groups.csv
group = ward
validation = 0
test = 0.1
[model.mlp]
hidden = 2, 4
[optimizer.adam]
[train]
epochs = 5
metrics = auc
"""


@pytest.fixture
def never(trellis):
    """Its test rows have one class."""
    inputs, targets = write_tables(trellis, ["ill", "well"], [0.3, 0.7])["test"]
    write_rows(trellis, "test.csv", inputs[targets == "well"], targets[targets == "well"])
    return trellis.run(GRID.replace("lr = 0.05", "lr = 0.05, 0.1") + "metrics = auc")


@pytest.fixture
def sometimes(trellis):
    rows = [
        f"{row % 7},{row % 3},{row // 4},{'ill' if row % 8 == 0 else 'well'}" for row in range(40)
    ]
    trellis.write("groups.csv", "a,b,ward,y\n" + "\n".join(rows))
    results = trellis.run(GROUPED)
    assert 0 < np.isnan(results["metrics/test_auc"]).sum() < 24
    return results


def test_every_command_says_that_it_is_undefined(trellis, never):
    note = "test_auc is undefined on the test rows of 6 of 6 runs"
    assert set(never["status"]) == {"finished"}
    for options in ([], ["--metric=test_auc"]):
        said = trellis("summary", never.path, *options).stdout
        assert note in said and said.count("undefined") == 3 and "inf" not in said
    rows = table(trellis, "summary", never.path, "--metric=test_auc")
    assert [(row["failures"], row["median"]) for row in rows] == 2 * [("0", "")]

    assert note in trellis("compare", never.path, "--by=optimizer.lr").stdout
    refused = trellis("compare", never.path, "--by=optimizer.lr", "--metric=test_auc", status=2)
    assert "test_auc is undefined for these runs" in refused.stderr

    assert note in trellis("export", never.path).stderr
    assert {row["test_auc"] for row in table(trellis, "export", never.path)} == {""}
    assert trellis("export", never.path, "--format=markdown").stdout.count("| undefined |") == 6
    curves = table(trellis, "export", never.path, "--table=curves")
    assert {"train_auc", "test_auc"} & {row["metric"] for row in curves} == {"train_auc"}

    trellis("report", never.path, "-o", "page.html")
    assert note in (trellis.folder / "page.html").read_text()


def test_statistics_are_of_the_runs_that_have_a_value(trellis, sometimes):
    values, hidden = sometimes["metrics/test_auc"], sometimes["parameters/model.hidden"]
    for row in table(trellis, "summary", sometimes.path, "--metric=test_auc"):
        own = values[hidden == row["model.hidden"]]
        assert row["failures"] == "0"
        assert float(row["median"]) == pytest.approx(np.nanmedian(own))
        assert float(row["mean"]) == pytest.approx(np.nanmean(own))

    options = ["--by=model.hidden", "--metric=test_auc"]
    for row in table(trellis, "compare", sometimes.path, *options):
        own = values[hidden == row["model.hidden"]]
        assert (int(row["runs"]), row["failures"]) == (np.isfinite(own).sum(), "0")
        assert float(row["median"]) == pytest.approx(np.nanmedian(own))

    for row in table(trellis, "export", sometimes.path, "--table=curves"):
        if row["metric"] == "test_auc":
            own = sometimes["trajectories/test_auc"][hidden == row["model.hidden"]]
            assert float(row["mean"]) == pytest.approx(np.nanmean(own[:, int(row["epoch"])]))


def test_a_run_that_diverges_is_still_the_worst(trellis):
    write_tables(trellis)
    grid = GRID.replace("adam", "sgd").replace("0.05", "0.05, 1e30") + "metrics = r2"
    best, worst = table(trellis, "summary", trellis.run(grid).path, "--metric=test_r2")
    assert (best["failures"], worst["failures"], worst["median"]) == ("0", "3", "-inf")
