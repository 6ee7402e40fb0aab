"""Runs that share one large table get the bits that they get from a copy of their own."""

import h5py
import numpy as np
import pytest
from grids import ini

ROWS = 50_000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """More than a million inputs, from which on they are shared."""
    random = np.random.default_rng(0)
    x = random.normal(3, 2, (ROWS, 21))
    y = x[:, 0] - x[:, 20]
    x[random.integers(ROWS, size=500), random.integers(21, size=500)] = np.nan
    path = tmp_path_factory.mktemp("table") / "table.h5"
    with h5py.File(path, "w") as file:
        file["x"], file["y"], file["filled"] = x, y, np.nan_to_num(x)
    return path


def grid(
    table, seeds, precision="float32", dataset=None, model=None, optimizer=None, batch=512, **train
):
    return ini(
        experiment={"seeds": seeds, "precision": precision},
        dataset={"type": "hdf5", "path": table, "missing": "mean"} | (dataset or {}),
        model=model or {"type": "mlp", "hidden": 2},
        optimizer=optimizer or {"type": "adam"},
        train={"epochs": 3} | train | ({"batch": batch} if batch else {}),
    )


def assert_same_run(together, run, alone):
    assert together["id"][run] == alone["id"][0]
    assert np.array_equal(together.weights(run), alone.weights())
    assert np.array_equal(
        together["trajectories/test_loss"][run], alone["trajectories/test_loss"][0]
    )
    for metric in ("train_loss", "validation_loss", "test_rmse"):
        assert together[f"metrics/{metric}"][run] == alone[f"metrics/{metric}"][0]


@pytest.mark.parametrize(
    ("seeds", "keys"),
    [
        (16, {}),
        (16, {"precision": "float64", "batch": None}),
        (16, {"dataset": {"missing": "drop"}}),
        (16, {"measure_rows": 100, "record": "gradient_norm"}),
        (2, {"dataset": {"inputs": "filled", "scale": "none"}}),
        (2, {"model": {"type": "linear_associator"}, "batch": None}),
    ],
    ids=[
        "pack",
        "full batch",
        "scaled side by side",
        "monitored",
        "alone and unscaled",
        "a model that reads the rows itself",
    ],
)
def test_a_seed_has_the_same_bits_with_others_as_alone(trellis, table, seeds, keys):
    together = trellis.run(grid(table, f"1..{seeds}", **keys), "--threads", 1)
    assert_same_run(together, seeds - 1, trellis.run(grid(table, seeds, **keys)))


def test_so_has_a_fold(trellis, table):
    together = trellis.run(grid(table, 1, dataset={"cv": 3}), "--threads", 1)
    assert_same_run(together, 2, trellis.run(grid(table, 1, dataset={"cv": 3, "cv_fold": 3})))


def test_a_long_history_trains_as_its_samples_written_out_do(trellis):
    series = np.random.default_rng(1).normal(size=(3000, 3))
    windows = np.lib.stride_tricks.sliding_window_view(series[:-1], (150, 3))
    with h5py.File(trellis.folder / "series.h5", "w") as file:
        file["x"], file["y"] = series, series[:, 0]
        file["windows"], file["next"] = windows.reshape(-1, 450), series[150:, 0]
    whole = {"scale": "none", "validation": 0, "test": 0}
    shared, written = (
        trellis.run(grid("series.h5", "1..2", dataset=whole | keys, batch=64))
        for keys in ({"history": 150}, {"inputs": "windows", "targets": "next"})
    )
    assert np.array_equal(shared["weights/values"], written["weights/values"])
