"""Results of the first release open in every command, and their runs keep their ids and bits."""

import csv
import io

import numpy as np
import pytest
from store.store_support import FORMAT_1, old_results

# Each file, and the table in inputs/ on which it predicts.
INPUTS = {
    "activations": "x",
    "folds": "plants",
    "formulas": "xy",
    "gaussian_bar": "xy",
    "hopfield": "probes",
    "hopfield_tsp": None,
    "linear_associator": "four",
    "networks": "xy",
    "patience": "plants",
    "patience_unspent": "plants",
    "perceptron": "bits",
    "rbf": "xy",
    "rules": "x",
    "shards.0": "bits",
    "solvers": "x",
    "table": "plants",
}
# That release kept the last weights of a run whose patience never ran out. Now it keeps the best.
CHANGED = {"patience_unspent"}


def columns(text):
    rows = list(csv.DictReader(io.StringIO(text)))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.parametrize("name", INPUTS)
def test_it_is_summarised_and_exported(trellis, name):
    old = old_results(trellis, name)
    assert old["ranking"][0] in trellis("summary", old.path, "--metric", old["ranking"][0]).stdout
    trellis("summary", old.path)
    runs = columns(trellis("export", old.path, "--format=csv").stdout)
    assert runs["id"] == list(old["id"])
    assert runs["status"] == list(old["status"])
    for metric in {*old["ranking"], "epochs", "seconds"}:
        exported = [float(cell or "nan") for cell in runs[metric]]
        np.testing.assert_array_equal(exported, old[f"metrics/{metric}"])


@pytest.mark.parametrize("name", [name for name, table in INPUTS.items() if table])
def test_it_predicts_as_it_did(trellis, name):
    old = old_results(trellis, name)
    table = FORMAT_1 / f"inputs/{INPUTS[name]}.csv"
    said = trellis("predict", old.path, "--input", table, "--run", old["id"][0], "--format=csv")
    then = columns((FORMAT_1 / f"predictions/{name}.csv").read_text())
    assert then.items() <= columns(said.stdout).items()


@pytest.mark.parametrize("name", INPUTS)
def test_it_is_verified(trellis, name):
    old = old_results(trellis, name)
    done = trellis("verify", old.path, "--all", "--data-dir", FORMAT_1, status=int(name in CHANGED))
    assert ("gave different results" if name in CHANGED else "the same bits") in done.stdout


@pytest.mark.parametrize("name", INPUTS)
def test_its_experiment_keeps_its_ids_and_digest(trellis, name):
    old = old_results(trellis, name)
    experiment, _, shard = name.partition(".")
    new = trellis.run(FORMAT_1 / f"{experiment}.ini", *([f"--shard={shard}/2"] if shard else []))
    assert list(new["id"]) == list(old["id"])
    assert (new.attribute("digest") == old.attribute("digest")) == (name not in CHANGED)


def test_its_shards_are_merged(trellis):
    shards = [old_results(trellis, f"shards.{index}").path for index in range(2)]
    assert "digest ed62eaf59b07b537" in trellis("merge", "-o", "all.h5", *shards).stdout
    assert "8 of 8 runs again: the same bits" in trellis("verify", "all.h5").stdout


def test_it_is_compared_reported_and_replayed(trellis):
    old = old_results(trellis, "solvers")
    assert "lbfgs" in trellis("compare", old.path, "--by=optimizer.type").stdout
    trellis("report", old.path, "-o", "page.html")
    assert "lbfgs" in (trellis.folder / "page.html").read_text()
    assert "same bits" in trellis("replay", old.path, old["id"][0]).stdout
