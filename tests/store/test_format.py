"""The results file, read by programs that are not ours."""

import shlex
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from store.store_support import GRID, TABLE_GRID, sets, write_table


def test_columns_are_in_grid_order_with_every_resolved_parameter(trellis):
    results = trellis.run(GRID, *sets(optimizer__type="sgd, adam"))
    assert results.attribute("format") == "trellis"
    assert results.attribute("format_version") == 2
    assert results.attribute("experiment") == GRID
    assert shlex.split(results.attribute("overrides")) == ["optimizer.type=sgd, adam"]
    assert "model/mlp=" in results.attribute("fingerprints")
    assert list(results["run"]) == list(range(48))
    assert list(results["parameters/seed"]) == [1, 2, 3, 4, 5, 6] * 8
    assert len(set(results["id"])) == 48
    assert set(results["status"]) == {"finished"}
    is_adam = results["parameters/optimizer.type"] == "adam"
    assert is_adam.sum() == 24
    np.testing.assert_array_equal(
        results["parameters/optimizer.beta1"], np.where(is_adam, 0.9, np.nan)
    )
    with h5py.File(results.path) as file:
        assert file["metrics/train_loss"].attrs["better"] == "lower"
        assert file["status"].attrs["_Encoding"] == "utf-8"
        assert file["status"].compression == "gzip"


def test_each_row_holds_the_weights_that_give_its_loss(trellis):
    # Enough runs and weights for several chunks of every column.
    results = trellis.run(GRID, *sets(experiment__seeds="1..1300", train__epochs=12))
    x = np.linspace(-1, 1, 21)
    offsets, values = results["weights/offset"], results["weights/values"]
    widths = results["parameters/model.hidden"].astype(int)
    np.testing.assert_array_equal(results["weights/count"], 3 * widths + 1)
    assert len(values) == (3 * widths + 1).sum()
    with h5py.File(results.path) as file:  # a reader pays for each chunk, even of a bare dimension
        assert file["weights/total"].chunks[0] > 10_000
    losses = []
    for offset, width in zip(offsets, widths, strict=True):
        w, b, c = values[offset : offset + 3 * width].reshape(3, width)
        y = np.tanh(np.outer(x, w) + b) @ c + values[offset + 3 * width]
        losses.append(0.5 * ((y - 1 / (1 + 25 * x**2)) ** 2).sum())
    np.testing.assert_allclose(results["metrics/train_loss"], losses, rtol=1e-10)
    np.testing.assert_allclose(results["trajectories/train_loss"][:, -1], losses, rtol=1e-10)


def test_float32_runs_are_stored_as_float32(trellis):
    single = trellis.run(GRID, *sets(experiment__precision="float32"))
    mixed = trellis.run(GRID, *sets(experiment__precision="float32, float64"))
    rows = mixed["parameters/experiment.precision"] == "float32"
    assert single["weights/values"].dtype == single["trajectories/train_loss"].dtype == np.float32
    assert mixed["weights/values"].dtype == np.float64
    np.testing.assert_array_equal(
        single["trajectories/train_loss"], mixed["trajectories/train_loss"][rows]
    )


def test_very_different_recordings_share_a_small_file(trellis):
    grid = GRID.replace("epochs = 40", "epochs = 20000") + (
        "[train.dense]\nrecord_every = 1\nmodel.hidden = 1\noptimizer.lr = 0.001\n"
        "[train.sparse]\nrecord_every = 4000\nmodel.hidden = 1\n"
        "optimizer.lr = linspace(0.001, 0.002, 200)\noptimizer.momentum = 0.5\n"
    )
    results = trellis.run(grid, *sets(experiment__seeds=1, dataset__points=3))
    losses, epochs = results["trajectories/train_loss"], results["trajectories/epoch"]
    is_dense = results["parameters/train.label"] == "dense"
    assert list(epochs) == list(range(20001))
    assert np.isfinite(losses[is_dense]).all()
    assert (np.isfinite(losses[~is_dense]) == (epochs % 4000 == 0)).all()
    assert results.path.stat().st_size < losses.nbytes / 10


def test_equal_cells_train_once_and_appear_under_each_label(trellis):
    trellis.write("g.ini", GRID + "[optimizer.one]\n[optimizer.two]\n")
    done = trellis("run", "g.ini", "-o", "labelled.h5")
    assert "Trained 24 runs" in done.stderr
    plain = trellis.run(GRID)
    with h5py.File(trellis.folder / "labelled.h5") as file:
        assert sorted(file["metrics/train_loss"]) == sorted(list(plain["metrics/train_loss"]) * 2)
        assert file.attrs["digest"] == plain.attribute("digest")


def test_the_digest_follows_results_and_nothing_else(trellis):
    def digest(*options, **keys):
        return trellis.run(GRID, *options, *sets(**keys)).attribute("digest")

    plain = digest()
    assert digest("--threads=1", model__hidden="5, 3") == plain
    assert digest(train__record_every=7, train__record="gradient_norm weights") == plain
    assert digest(train__epochs=41) != plain


def test_datasets_name_their_columns_and_classes(trellis):
    write_table(trellis)
    results = trellis.run(TABLE_GRID)
    assert list(results["provenance/dataset"]) == [0, 0, 0]
    assert list(results["datasets/task"]) == ["classification"]
    assert shlex.split(results["datasets/features"][0]) == ["x", "colour"]
    categories = [
        shlex.split(each) for each in shlex.split(results["datasets/feature_categories"][0])
    ]
    assert categories == [[], ["dark blue", "red"]]
    assert set(results["ranking"]) == {"validation_loss"}


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_xarray_opens_it(trellis, engine):
    xarray = pytest.importorskip("xarray", minversion="2024.10")
    pytest.importorskip({"netcdf4": "netCDF4"}.get(engine, engine))
    results = trellis.run(GRID, *sets(train__record="weights"))
    with xarray.open_datatree(results.path, engine=engine) as tree:
        assert tree.attrs["digest"] == results.attribute("digest")
        assert tree["trajectories"]["train_loss"].dims == ("run", "epoch")
        assert list(tree["parameters"]["model.hidden"].values) == list(
            results["parameters/model.hidden"]
        )
        assert tree["metrics"].to_dataset().to_dataframe().shape[0] == 24
        np.testing.assert_array_equal(tree["weights"]["values"], results["weights/values"])


@pytest.mark.parametrize("tool", ["h5dump", "ncdump"])
def test_the_dump_tools_read_all_of_it(trellis, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    results = trellis.run(GRID, *sets(train__epochs=2))
    dump = subprocess.run([tool, results.path], capture_output=True, text=True, check=True).stdout
    assert results.attribute("digest") in dump
    assert "phony" not in dump
