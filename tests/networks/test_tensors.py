"""What the results and `--dry-run` say of a network: its tensors, its layers and its size."""

import csv
import io
import math
import re
import shutil

import h5py
import numpy as np
import pytest
from conftest import Results
from grids import ini, pairs
from store.store_support import FORMAT_1, old_results, sets

DATA = pairs(np.random.default_rng(0).normal(size=(8, 12)), np.arange(8) / 8)
CONVOLUTION = "reshape(6, 2) conv1d(3, 4) batch_norm relu flatten dense"
# As in PyTorch: Conv1d(2, 3, 4), BatchNorm1d(3) and Linear(9, 1).
TENSORS = [
    ("1.conv1d.weight", (3, 2, 4), 0),
    ("1.conv1d.bias", (3,), 24),
    ("2.batch_norm.weight", (3,), 27),
    ("2.batch_norm.bias", (3,), 30),
    ("5.dense.weight", (1, 9), 33),
    ("5.dense.bias", (1,), 42),
]


def grid(seeds="1..2", **model):
    return ini(
        experiment={"seeds": seeds},
        dataset=DATA,
        model=model,
        optimizer={"type": "sgd", "lr": (0.01, 0.02)},
        train={"epochs": 2},
    )


def table_rows(results, first, count):
    rows = slice(first, first + count)
    shapes = [tuple(map(int, shape.split())) for shape in results["tensors/shape"][rows]]
    names, offsets = results["tensors/name"][rows], results["tensors/offset"][rows]
    return list(zip(names, shapes, offsets, strict=True))


def tensors(results, run):
    return table_rows(results, results["tensors/first"][run], results["tensors/count"][run])


def mlp_tensors(hidden):
    return [
        ("0.dense.weight", (hidden, 12), 0),
        ("0.dense.bias", (hidden,), 12 * hidden),
        ("2.dense.weight", (1, hidden), 13 * hidden),
        ("2.dense.bias", (1,), 14 * hidden),
    ]


def assert_describes_mlps(results):
    for run, hidden in enumerate(results["parameters/model.hidden"].astype(int)):
        assert tensors(results, run) == mlp_tensors(hidden)
        assert results["metrics/weight_count"][run] == 14 * hidden + 1


def test_every_run_has_its_tensors_and_its_state(trellis):
    results = trellis.run(grid(type="network", layers=CONVOLUTION))
    for run in range(4):
        assert tensors(results, run) == TENSORS
    assert list(results["metrics/weight_count"]) == [43] * 4
    state = table_rows(results, len(TENSORS), results["tensors/state_count"][0])
    assert [row[:2] for row in state] == [
        ("2.batch_norm.running_mean", (3,)),
        ("2.batch_norm.running_var", (3,)),
    ]
    assert all(len(results.ragged(f"outputs/{name}")) == 3 for name, *_ in state)


def test_each_different_network_is_stored_once(trellis):
    text = grid("1..5", type="mlp", hidden=(2, 3, 4), init=("fan_in", "he"))
    results = trellis.run(text)
    assert_describes_mlps(results)
    assert len(results["tensors/name"]) == 3 * 4


def test_tensors_survive_reuse_and_merge(trellis):
    first = trellis.run(grid(type="mlp", hidden=(5, 3)))
    wider = trellis.write("wider.ini", grid(type="mlp", hidden=(2, 3, 4, 5)))
    assert "8 runs reused" in trellis("run", wider, "-o", first.path).stderr
    assert_describes_mlps(first)
    shards = [trellis.run(wider, f"--shard={index}/3", "--reuse", first.path) for index in range(3)]
    trellis("merge", "-o", "all.h5", *(shard.path for shard in reversed(shards)))
    assert_describes_mlps(Results(trellis.folder / "all.h5"))
    assert "the same bits" in trellis("verify", "all.h5").stdout


@pytest.mark.parametrize(
    "name", ["tensors/offset", "tensors/first", "tensors/count", "metrics/weight_count"]
)
def test_a_changed_description_is_damage(trellis, name):
    results = trellis.run(grid(type="mlp", hidden=(2, 3)))
    with h5py.File(results.path, "r+") as file:
        file[name][1] += 1
    assert "damaged run" in trellis("verify", results.path, status=1).stdout


def exported(trellis, results, *options):
    said = trellis("export", results.path, "--format=csv", *options).stdout
    return list(csv.DictReader(io.StringIO(said)))


def test_export_names_the_tensor_of_each_weight(trellis):
    results = trellis.run(grid(type="network", layers=CONVOLUTION))
    names = [name for name, shape, _ in TENSORS for _ in range(math.prod(shape))]
    assert [row["tensor"] for row in exported(trellis, results, "--table=weights")] == names * 4


def test_weight_count_is_a_metric_of_every_command(trellis):
    results = trellis.run(grid(type="mlp", hidden=(9, 2)))
    assert {row["weight_count"] for row in exported(trellis, results)} == {"127", "29"}
    said = trellis("summary", results.path, "--metric=weight_count", "--format=csv").stdout
    assert next(csv.DictReader(io.StringIO(said)))["model.hidden"] == "2"
    assert "weight_count" not in trellis("summary", results.path).stdout


def test_format_1_has_a_weight_count_and_no_names(trellis):
    old = old_results(trellis, "folds")
    counts = [int(row["weight_count"]) for row in exported(trellis, old)]
    assert counts == list(old["weights/count"])
    assert {row["tensor"] for row in exported(trellis, old, "--table=weights")} == {""}


def test_a_grid_of_format_1_gains_its_tensors_when_it_is_run_again(trellis):
    old = old_results(trellis, "folds")
    copy = Results(shutil.copy(old.path, trellis.folder / "copy.h5"))
    said = trellis("run", FORMAT_1 / "folds.ini", "-o", copy.path).stderr
    assert "The earlier results are kept as copy.1.h5" in said
    assert copy.attribute("digest") == old.attribute("digest")
    assert list(copy["metrics/weight_count"]) == list(old["weights/count"])
    assert tensors(copy, 0)[0][0] == "0.dense.weight"


def dry_run(trellis, text, *options):
    said = trellis("run", trellis.write("dry.ini", text), "--dry-run", *options).stdout
    return [re.split(r"\s{2,}", line.strip()) for line in said.splitlines()]


def holds(lines, expected):
    return any(lines[at : at + len(expected)] == expected for at in range(len(lines)))


def test_a_dry_run_prints_the_layers(trellis):
    lines = dry_run(trellis, grid(type="network", layers=CONVOLUTION))
    first = lines.index(["A network of 43 weights:"])
    assert lines.count(lines[first]) == 1
    rows = lines[first + 2 : first + 8]
    assert [[position, call.split("(")[0], *rest] for position, call, *rest in rows] == [
        ["0", "reshape", "[6, 2]", "0"],
        ["1", "conv1d", "[3, 3]", "27"],
        ["2", "batch_norm", "[3, 3]", "6"],
        ["3", "relu", "[3, 3]", "0"],
        ["4", "flatten", "[9]", "0"],
        ["5", "dense", "[1]", "10"],
    ]


def test_a_dry_run_prints_the_first_few_networks_and_counts_the_others(trellis):
    text = grid(type="mlp", hidden="2, 3, 4, 5, 6, 7, 8")
    lines = dry_run(trellis, text, *sets(optimizer__type="sgd, adam"))
    layers = [["0", "dense", "[2]", "26"], ["1", "tanh", "[2]", "0"], ["2", "dense", "[1]", "3"]]
    assert holds(lines, layers)
    assert sum(line[0].startswith("A network of") for line in lines) == 4
    assert ["and 3 more networks"] in lines
