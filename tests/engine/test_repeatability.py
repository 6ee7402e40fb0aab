"""A run's bits depend on nothing but its parameters, its seed and its data."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT

GRID = """
    [experiment]
    seeds = 1..19
    precision = float32, float64
    [dataset.runge]
    train.batch = full, 1
    [dataset.csv]
    path = t.csv
    task = classification
    train.batch = full, 17
    [model]
    type = mlp
    hidden = 3, 21x10
    activation = relu, tanh
    [optimizer.sgd]
    lr = 0.01, 1e30
    momentum = 0, 0.9
    weight_decay = 0, 0.01
    [optimizer.adam]
    lr = 0.01
    clip_norm = 0.5
    [train]
    epochs = 6
"""


@pytest.fixture
def grid(trellis):
    random = np.random.default_rng(0)
    table = np.column_stack([random.normal(size=(260, 9)), random.integers(3, size=260)])
    np.savetxt(trellis.folder / "t.csv", table, "%g", ",")
    return trellis.write("grid.ini", GRID)


def assert_same_runs(few, many):
    rows = {run_id: row for row, run_id in enumerate(many["id"])}
    shared = [rows[run_id] for run_id in few["id"]]
    assert list(few["status"]) == list(many["status"][shared])
    for name in ("train_loss", "test_loss", "epochs"):
        np.testing.assert_array_equal(few[f"metrics/{name}"], many[f"metrics/{name}"][shared])
    offsets, counts, values = (many[f"weights/{part}"] for part in ("offset", "count", "values"))
    weights = np.concatenate([values[offsets[row] : offsets[row] + counts[row]] for row in shared])
    np.testing.assert_array_equal(few["weights/values"], weights)


def test_threads_change_nothing(trellis, grid):
    digests = {trellis.run(grid, "--threads", count).attribute("digest") for count in (1, 2, 5)}
    assert len(digests) == 1


def test_a_run_alone_has_the_bits_that_it_has_in_a_pack_beside_diverging_runs(trellis, grid):
    packed = trellis.run(grid)
    assert {"finished", "diverged"} == set(packed["status"])
    alone = [
        "experiment.seeds=7",
        "optimizer.sgd.lr=0.01",
        "optimizer.sgd.momentum=0",
        "optimizer.sgd.weight_decay=0",
    ]
    assert_same_runs(trellis.run(grid, *(f"--set={each}" for each in alone)), packed)
    assert_same_runs(trellis.run(grid, "--set=experiment.seeds=3"), packed)


@pytest.mark.parametrize("inputs", [1, 3, 5, 9])
def test_one_output_has_the_same_bits_in_packs_of_every_width(trellis, inputs):
    """The last two layers of such networks are taken together, in another way for each width."""
    table = np.random.default_rng(inputs).normal(size=(500, inputs + 1))
    np.savetxt(trellis.folder / "t.csv", table, "%g", ",")
    shapes = """
        [experiment]
        precision = float32, float64
        [dataset]
        type = csv
        path = t.csv
        train_size = 2, 31, 350
        seed = 1
        [model]
        type = mlp
        hidden = 1, 19, 5x11
        activation = relu, tanh, silu
        bias = true, false
        [optimizer]
        type = adam
        [train]
        batch = 1, full
        epochs = 3
    """
    wide = trellis.run(shapes, "--threads=1", "--set=experiment.seeds=1..72")
    for seeds in ("1", "1..8", "72"):
        assert_same_runs(trellis.run(shapes, f"--set=experiment.seeds={seeds}"), wide)


def test_a_default_parameter_has_the_same_bits_beside_other_values(trellis):
    steepness = """
        [experiment]
        seeds = 1..4
        precision = float64
        [dataset]
        type = runge
        [model]
        type = mlp
        activation = tanh, sigmoid
        [optimizer]
        type = sgd
        [train]
        epochs = 5
    """
    mixed = trellis.run(
        steepness, "--set=model.activation.beta=0.5,1", "--set=experiment.seeds=1..5"
    )
    assert_same_runs(trellis.run(steepness), mixed)


def test_recording_changes_nothing(trellis, grid):
    rich = trellis.run(grid, "--set=train.record=gradient_norm weights")
    assert_same_runs(trellis.run(grid, "--set=train.record_every=100"), rich)


def test_a_large_run_has_the_same_bits_on_several_cores(trellis, grid):
    large = [
        "experiment.seeds=1",
        "experiment.precision=float32",
        "model.hidden=300x200",
        "model.activation=tanh",
    ]
    one_run = """
        [dataset]
        type = csv
        path = t.csv
        task = classification
        [model]
        type = mlp
        [optimizer]
        type = adam
        [train]
        epochs = 5
    """
    options = [f"--set={each}" for each in large]
    runs = [trellis.run(one_run, "--threads", count, *options) for count in (1, 3)]
    assert runs[0].attribute("digest") == runs[1].attribute("digest")


PLUGINS = BUILD / "lib/trellis/plugins"
REGISTERS = {"avx512": "zmm", "avx2": "ymm", "fma128": "xmm"}
BUILT = [level for level in REGISTERS if (PLUGINS / level).is_dir()]
HAS_AVX512 = "avx512bw" in Path("/proc/cpuinfo").read_text()
RUNNABLE = [level for level in BUILT if level != "avx512" or HAS_AVX512]

needs_two_levels = pytest.mark.skipif(len(RUNNABLE) < 2, reason="only one CPU level is built")


@pytest.mark.parametrize("library", ["libtrellis_kernels.so", "optimizer/sgd.so"])
@pytest.mark.parametrize("level", BUILT)
def test_multiply_adds_are_fused_in_both_precisions(level, library):
    """From the machine code, so that a level is tested also where the CPU cannot run it."""
    code = subprocess.check_output(["objdump", "-d", PLUGINS / level / library], text=True)
    fused = re.findall(rf"\svfn?m(?:add|sub)\d+(p[sd]) .*%{REGISTERS[level]}", code)
    assert set(fused) == {"ps", "pd"}


def digests_of_levels(trellis, *arguments):
    results = [trellis.run(*arguments, env={"TRELLIS_CPU_LEVEL": level}) for level in RUNNABLE]
    return {each.attribute("digest") for each in results}


@needs_two_levels
def test_vector_width_changes_nothing(trellis, grid):
    assert len(digests_of_levels(trellis, grid)) == 1


@needs_two_levels
@pytest.mark.parametrize("path", sorted(ROOT.glob("bench/grids/*.ini")), ids=lambda path: path.stem)
def test_vector_width_changes_nothing_in_any_family(trellis, path):
    options = ("--set=experiment.seeds=1..9", "--set=experiment.precision=float32,float64")
    assert len(digests_of_levels(trellis, path, *options)) == 1


def test_repacked_runs_have_the_bits_of_lone_ones(trellis):
    stopping = """
        [dataset]
        type = runge
        [model]
        type = mlp
        hidden = 6
        [optimizer]
        type = adam
        lr = 0.05
        schedule = cosine
        [train]
        epochs = 3000
        target_loss = 0.0005
    """
    packed = trellis.run(stopping, "--set=experiment.seeds=1..150", "--threads=1")
    epochs = packed["metrics/epochs"]
    assert epochs.max() > 4 * epochs.min()
    for seed in np.argsort(epochs)[[0, 75, -1]] + 1:
        assert_same_runs(trellis.run(stopping, f"--set=experiment.seeds={seed}"), packed)


def test_seeds_are_paired_across_optimizers(trellis, grid):
    results = trellis.run(grid, "--set=train.epochs=0", "--set=model.hidden=3")
    chosen = (results["parameters/dataset.type"] == "runge") & (
        results["parameters/experiment.precision"] == "float64"
    )
    starts = {
        (results["parameters/seed"][run], results.weights(run).tobytes())
        for run in np.flatnonzero(chosen & (results["parameters/seed"] <= 2))
    }
    assert len(starts) == len({weights for _, weights in starts}) == 2
