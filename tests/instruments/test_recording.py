"""Monitors and metrics change no run, and their values depend on nothing but the run."""

import numpy as np
import pytest
from author import build_plugins
from conftest import ROOT, Results
from instruments.instrument_support import GRID, table, write_tables
from store.store_support import assert_same_results, contents, sets

MONITORS = (
    "sharpness gradient_norm weight_norm update_norm batch_loss(9) dead_units effective_rank "
    "layer_norms values(*.bias) weights"
)
NETWORK = """
[experiment]
seeds = 1..17
[dataset]
type = spirals
points = 30
validation = 0.3
[model]
type = network
layers = dense(6) batch_norm relu dropout(0.1) dense
[optimizer]
type = adam
lr = 0.1
[train]
loss = cross_entropy
epochs = 12
batch = 8
"""
ALL = sets(train__record=MONITORS, train__metrics="auc f1 error_rate")
STOPS = {
    "epochs": NETWORK,
    "patience": NETWORK + "patience = 3",
    "steps": NETWORK.replace("epochs = 12", "steps = 40\ntarget_loss = 0.66"),
    "full batch": NETWORK.replace("batch = 8", "")
    .replace(" batch_norm", "")
    .replace(" dropout(0.1)", ""),
}


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("grid", STOPS.values(), ids=STOPS)
def test_they_change_no_run(trellis, grid, precision):
    plain = trellis.run(grid, *sets(experiment__precision=precision))
    options = sets(experiment__precision=precision, train__record_every=1, train__measure_rows=10)
    watched = trellis.run(grid, *ALL, *options)
    assert "failed" not in watched["status"]
    before, after = contents(plain.path), contents(watched.path)
    kept = [n for n in before if n.startswith(("id", "metrics", "weights", "outputs", "digest"))]
    assert [name for name in kept if before[name] != after[name]] == []


@pytest.mark.parametrize("rows", [10, 1000])
@pytest.mark.parametrize("grid", STOPS.values(), ids=STOPS)
def test_a_value_depends_on_no_other_record_and_no_other_run(trellis, grid, rows):
    options = [*ALL, *sets(experiment__precision="float32", train__measure_rows=rows)]
    every = trellis.run(grid, *options, *sets(train__record_every=1), "--threads=1")
    alone = trellis.run(grid, *options, *sets(train__record_every=5, experiment__seeds=7))
    columns = np.searchsorted(every["trajectories/epoch"], alone["trajectories/epoch"])
    for name in contents(alone.path):
        if name.startswith("metrics/"):
            np.testing.assert_array_equal(alone[name][0], every[name][6], name)
        elif name.startswith("trajectories/") and name != "trajectories/epoch":
            np.testing.assert_array_equal(alone[name][0], every[name][6, columns], name)


def test_they_are_verified_and_replayed(trellis):
    results = trellis.run(STOPS["patience"], *ALL, *sets(experiment__seeds="1..2"))
    assert "the same bits" in trellis("verify", results.path, "--all").stdout
    trellis("replay", results.path, results["id"][1])


def test_curves_take_a_fixed_sample_and_final_metrics_all_rows(trellis):
    """The outputs stay 0, so a sample's loss tells which of the targets 1, 2, 4 ... it has."""
    grid = f"""
    [experiment]
    seeds = 1..9
    [dataset.pairs]
    inputs = {" | ".join("1" * 12)}
    targets = {" | ".join(str(2**power) for power in range(12))}
    [model.mlp]
    init = zeros
    [optimizer.sgd]
    lr = 0
    [train]
    loss = mae
    epochs = 4
    measure_rows = 5
    record = gradient_norm
    """
    results = trellis.run(grid)
    (loss,) = set(results["trajectories/train_loss"].flat)
    assert round(5 * loss).bit_count() == 5 and round(5 * loss) != 31
    assert set(results["metrics/train_loss"]) == {4095 / 12}

    summed = trellis.run(grid, *sets(train__loss="sse"))
    chosen = np.array([2**power for power in range(12) if round(5 * loss) >> power & 1])
    share = summed["trajectories/train_loss"][0, 0] / summed["metrics/train_loss"][0]
    assert share == pytest.approx(np.mean(chosen**2) / np.mean(4.0 ** np.arange(12)))
    share = summed["trajectories/gradient_norm"][0, 0] / summed["metrics/gradient_norm"][0]
    assert share == pytest.approx(chosen.mean() / (4095 / 12))


def test_a_finished_grid_gets_new_records_and_keeps_its_digest(trellis):
    grid = trellis.write("g.ini", NETWORK.replace("1..17", "1..3"))

    def rerun(**keys):
        said = trellis("run", "g.ini", "-o", "g.h5", *sets(**keys))
        return said.stdout + said.stderr

    results = Results(trellis.folder / "g.h5")
    rerun()
    digest = results.attribute("digest")
    asked = {"train__record": "batch_loss(4)", "train__metrics": "recall"}
    assert "more is now recorded" in rerun(**asked)
    assert "Trained 0 runs" in rerun(**asked)
    for change in [
        {"train__record": "batch_loss(5)"},
        {"dataset__positive": 0},
        {"train__measure_rows": 5},
        {"train__measure_rows": 6},
    ]:
        asked |= change
        assert "3 stored runs: stale, as a monitor or metric" in rerun(**asked)
        assert_same_results(results.path, trellis.run(grid, *sets(**asked)).path)
        assert results.attribute("digest") == digest


def test_a_changed_monitor_makes_only_its_own_records_stale(trellis):
    source = (ROOT / "share/templates/monitor.cpp.in").read_text()
    versions = []
    for text in (source, source.replace("return dot", "return 2 * dot")):
        (folder := trellis.folder / f"version{len(versions)}").mkdir()
        versions.append(build_plugins(folder, {"mine": text}))
    grid = "[dataset.runge]\n[model.mlp]\n[optimizer.sgd]\n[train.a]\nepochs = 3\nrecord = mine\n"
    trellis.write("g.ini", grid + "[train.b]\nepochs = 4\nrecord = weight_norm\n")
    results = Results(trellis.folder / "g.h5")
    trellis("run", "g.ini", "-o", "g.h5", *versions[0])
    before, digest = results["metrics/mine"][0], results.attribute("digest")
    done = trellis("run", "g.ini", "-o", "g.h5", *versions[1])
    said = done.stdout + done.stderr
    assert "1 stored run: stale, as code changed (monitor/mine)" in said
    assert "1 run reused, 1 run to train" in said
    assert (results["metrics/mine"][0], results.attribute("digest")) == (2 * before, digest)
    trellis.write("new.csv", "x\n0\n")
    trellis("predict", "g.h5", "--input", "new.csv", "--run", results["id"][0])


def test_the_same_runs_record_all_that_their_variants_ask_for(trellis):
    grid = NETWORK + "[train.a]\nrecord = dead_units\n[train.b]\nmetrics = auc\n"
    results = trellis.run(grid, *sets(experiment__seeds=1))
    assert len(set(results["id"])) == 1
    assert np.isfinite([results["metrics/dead_units"], results["metrics/train_auc"]]).all()
    assert "two values" in trellis.refusal(grid + "measure_rows = 5\n")


def test_they_apply_where_they_can(trellis):
    results = trellis.run(
        "[dataset]\ntype = runge, xor\n[model.mlp]\n[optimizer]\ntype = adam, lbfgs\n"
        "[train]\nepochs = 3\nmetrics = auc\nrecord = batch_loss\n"
    )
    assert list(np.isfinite(results["metrics/train_auc"])) == list(
        results["parameters/dataset.type"] == "xor"
    )
    assert list(np.isfinite(results["metrics/batch_loss"])) == list(
        results["parameters/optimizer.type"] == "adam"
    )


RUNGE = "[dataset.runge]\n[model.mlp]\n[optimizer.adam]\n[train]\nepochs = 3\n"


@pytest.mark.parametrize(
    ("grid", "reason"),
    [
        (RUNGE + "metrics = auc", "it needs classes, but the dataset is a regression"),
        (RUNGE + "metrics = accuracy", "it needs classes"),
        (RUNGE + "metrics = r2, mae", "one list, not an axis"),
        (RUNGE + "metrics = sharpness", "there is no metric 'sharpness'"),
        (RUNGE + "record = sharpnes", "did you mean 'sharpness'"),
        (RUNGE + "record = batch_loss(0)", "at least 1"),
        (RUNGE + "record = batch_loss(2) batch_loss(3)", "another metric is named batch_loss"),
        (RUNGE + "record = values(weight)", "the model has 0.dense.weight 0.dense.bias"),
        (RUNGE + "record = effective_rank(9)", "no layer 9"),
        (RUNGE + "record = values\n[model]\nhidden = 500", "record `weights`"),
        (RUNGE + "record = dead_units\n[model]\nhidden = none", "no activation before"),
        (RUNGE.replace("adam", "lbfgs") + "record = batch_loss", "is a solver"),
        (RUNGE.replace("mlp", "rbf") + "record = dead_units(0)", "has no layer 0"),
        (RUNGE + "[dataset]\npositive = 1", "the dataset has none"),
        (RUNGE.replace("runge", "xor") + "[dataset]\npositive = 2", "the two are '0' and '1'"),
        (RUNGE.replace("runge", "xor") + "metrics = calibration_error", "needs probabilities"),
        (RUNGE.replace("runge", "modular") + "metrics = r2", "it is for regression"),
        (
            "[dataset.xor]\n[model.perceptron]\n[optimizer.perceptron_rule]\n"
            "[train]\nrecord = sharpness",
            "a threshold has no gradient",
        ),
        (
            "[dataset.random_patterns]\n[model.hopfield]\n[optimizer.hebb]\n[train]\nmetrics = mae",
            "which this model does not make",
        ),
    ],
)
def test_refusals(trellis, grid, reason):
    assert reason in trellis.refusal(grid)


def test_run_says_which_class_is_positive(trellis):
    write_tables(trellis, ["ill", "well"], [0.3, 0.7])
    trellis.write("g.ini", GRID + "metrics = f1")
    assert "positive class: 'ill' (the rarer" in trellis("run", "g.ini", "--dry-run").stdout
    said = trellis("run", "g.ini", "--dry-run", *sets(dataset__positive="well")).stdout
    assert "positive class: 'well'\n" in said


def test_the_history_of_the_weights_is_exported_with_names(trellis):
    results = trellis.run(RUNGE + "record = weights\nrecord_every = 2")
    rows = table(trellis, "export", results.path, "--table=weight_history")
    assert [float(row["weight"]) for row in rows] == list(results.ragged("outputs/weight_history"))
    assert [row["epoch"] for row in rows[::49]] == ["0", "2", "3"]
    assert (rows[49 + 16]["index"], rows[49 + 16]["tensor"]) == ("16", "0.dense.bias")
    refused = trellis("export", trellis.run(RUNGE).path, "--table=weight_history", status=2)
    assert "train.record = weights" in refused.stderr
