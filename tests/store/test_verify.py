"""`verify` and `replay`."""

import re

import h5py
import numpy as np
import pytest
from conftest import Results
from store.store_support import GRID, TABLE_GRID, sets, with_plugin, write_table


def test_the_results_alone_are_enough(trellis):
    results = trellis.run(GRID, *sets(optimizer__lr="0.01, 1e6", train__record="weights"))
    assert "diverged" in results["status"]
    (trellis.folder / "grid1.ini").unlink()
    assert "24 of 24 runs again: the same bits" in trellis("verify", results.path, "--all").stdout
    assert "5 of 24 runs" in trellis("verify", results.path, "--sample=5").stdout


def test_moved_data_is_found_and_changed_data_is_named(trellis):
    table = write_table(trellis)
    results = trellis.run(TABLE_GRID)
    (trellis.folder / "moved").mkdir()
    table.rename(trellis.folder / "moved/table.csv")
    assert "--data-dir" in trellis("verify", results.path, status=2).stderr
    trellis("verify", results.path, "--data-dir=moved")
    write_table(trellis, first=0.25)
    for command in [("verify", results.path), ("replay", results.path, results["id"][0])]:
        assert re.search("data has changed .*table.csv", trellis(*command, status=1).stderr)


def test_a_changed_plugin_is_named(trellis):
    results = trellis.run(GRID, *with_plugin("first"))
    assert "--plugin-path" in trellis("verify", results.path, status=2).stderr
    edited = with_plugin("edited")[0]
    said = trellis("verify", results.path, "--all", edited, status=1).stdout
    assert "Of 48 runs trained again, 24 gave different results" in said
    assert "plugin: initialiser/fickle was" in said
    fickle = results["id"][results["parameters/model.init"] == "fickle"][0]
    assert "initialiser/fickle" in trellis("replay", results.path, fickle, edited, status=1).stdout


@pytest.mark.parametrize(
    ("name", "place", "finding"),
    [
        ("weights/values", 100, "altered or damaged"),
        ("metrics/train_loss", 3, "altered or damaged"),
        ("trajectories/train_loss", (7, 12), "train_loss at epoch 12"),
    ],
)
def test_one_changed_bit_is_found(trellis, name, place, finding):
    results = trellis.run(GRID)
    with h5py.File(results.path, "r+") as file:
        file[name][place] = np.nextafter(file[name][place], 9)
    done = trellis("verify", results.path, "--all", status=1)
    assert finding in done.stdout + done.stderr


def test_a_replay_records_every_epoch_and_its_weights(trellis):
    results = trellis.run(GRID, *sets(train__record_at="0 10 40"))
    run = 15
    name = results["id"][run]
    assert "same bits" in trellis("replay", results.path, name[:6]).stdout
    replay = Results(trellis.folder / f"grid1.replay-{name[:8]}.h5")
    assert list(replay["id"]) == [name]
    assert list(replay["trajectories/epoch"]) == list(range(41))
    np.testing.assert_array_equal(
        replay["trajectories/train_loss"][0, [0, 10, 40]], results["trajectories/train_loss"][run]
    )
    history = replay.ragged("outputs/weight_history").reshape(41, -1)
    np.testing.assert_array_equal(history[-1], results.weights(run))
    np.testing.assert_array_equal(
        history[10], trellis.run(GRID, *sets(train__epochs=10)).weights(run)
    )

    trellis("verify", replay.path)
    trellis("replay", replay.path, name, "--every=20", "-o", "coarse.h5")
    assert list(Results(trellis.folder / "coarse.h5")["trajectories/epoch"]) == [0, 20, 40]


def test_a_replay_needs_one_run_and_a_file_of_its_own(trellis):
    results = trellis.run(GRID)
    digits = [name[0] for name in results["id"]]
    assert (
        "several" in trellis("replay", results.path, max(digits, key=digits.count), status=2).stderr
    )
    assert "no run" in trellis("replay", results.path, "xyz", status=2).stderr
    trellis("replay", results.path, results["id"][0], "-o", results.path, status=2)
