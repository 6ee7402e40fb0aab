"""A run that is not as it was written is trained again or refused, by name."""

import shutil

import h5py
import numpy as np
import pytest
from conftest import Results
from store.store_support import FORMAT_1, GRID, assert_same_results, names_in, old_results, sets

SCALED = GRID.replace("type = runge", "type = runge\nscale = standard") + "record = weights\n"


def change(results, name, row):
    """Changes the last bit of one number of a run."""
    group, _, member = name.rpartition("/")
    with h5py.File(results.path, "r+") as file:
        place = file[f"{group}/offset"][row] if member == "values" else row
        place = (row, 3) if group == "trajectories" else place
        value = file[name][place]
        file[name][place] = np.nextafter(value, np.inf) if value.dtype.kind == "f" else value + 1


def delete(results, name):
    with h5py.File(results.path, "r+") as file:
        del file[name]


NUMBERS = [
    "weights/values",
    "metrics/train_loss",
    "metrics/seconds",
    "trajectories/train_loss",
    "outputs/target_scale/values",
    "outputs/weight_history/values",
    "parameters/optimizer.lr",
    "parameters/seed",
]


@pytest.fixture
def damaged(trellis, request):
    """Results whose row 7 is damaged, in the number that the test's parameter names."""
    results = trellis.run(trellis.write("g.ini", SCALED))
    change(results, request.param, 7)
    return results


@pytest.mark.parametrize("damaged", NUMBERS, indirect=True)
@pytest.mark.parametrize("seeds", ["1..6", "1..7"])
def test_running_again_trains_the_damaged_run_and_keeps_the_file(trellis, damaged, seeds):
    before, name, options = (
        damaged.path.read_bytes(),
        damaged["id"][7],
        sets(experiment__seeds=seeds),
    )
    said = trellis("run", "g.ini", "-o", damaged.path, *options).stderr
    assert "1 stored run: damaged" in said
    assert name in said
    assert "23 runs reused" in said
    assert (trellis.folder / "grid1.1.h5").read_bytes() == before
    assert_same_results(damaged.path, trellis.run(SCALED, *options).path)


@pytest.mark.parametrize("damaged", NUMBERS, indirect=True)
def test_nothing_else_uses_the_damaged_run(trellis, damaged):
    name, sound = damaged["id"][7], damaged["id"][8]
    predict = ["predict", damaged.path, "--input", FORMAT_1 / "inputs/x.csv", "--run"]
    assert name in trellis(*predict, name, status=2).stderr
    trellis(*predict, sound)
    assert name in trellis("replay", damaged.path, name, status=2).stderr
    said = trellis("verify", damaged.path, "--sample=1", status=1).stdout
    assert f"1 damaged run:\n  run {name}" in said
    said = trellis("run", "g.ini", "--reuse", damaged.path).stderr
    assert name in said
    assert "23 runs reused, 1 run to train" in said


@pytest.mark.parametrize("number", NUMBERS)
def test_a_damaged_shard_is_refused_until_it_is_run_again(trellis, number):
    trellis.write("g.ini", SCALED)
    for index in range(2):
        trellis("run", "g.ini", f"--shard={index}/2", "-o", f"{index}.h5")
    shard = Results(trellis.folder / "1.h5")
    change(shard, number, 2)
    said = trellis("merge", "-o", "all.h5", "0.h5", "1.h5", status=2).stderr
    assert f"run {shard['id'][2]} of 1.h5" in said
    assert names_in(trellis.folder) == ["0.h5", "1.h5", "g.ini"]
    assert "Trained 1 run " in trellis("run", "g.ini", "--shard=1/2", "-o", "1.h5").stderr
    trellis("merge", "-o", "all.h5", "0.h5", "1.h5")
    assert_same_results(trellis.folder / "all.h5", trellis.run(SCALED).path)


def test_values_after_the_end_of_a_run_are_damage(trellis):
    results = trellis.run(GRID, *sets(optimizer__lr=1e9))
    assert np.isnan(results["trajectories/train_loss"][0, -1])
    with h5py.File(results.path, "r+") as file:
        file["trajectories/train_loss"][0, -1] = 0
    assert "1 damaged run" in trellis("verify", results.path, status=1).stdout


def test_a_changed_class_name_is_damage(trellis):
    results = trellis.run(FORMAT_1 / "folds.ini")
    with h5py.File(results.path, "r+") as file:
        file["datasets/target_categories"][0, 1] = b"e"
    predict = ["predict", results.path, "--input", FORMAT_1 / "inputs/plants.csv"]
    assert "altered or damaged" in trellis(*predict, status=2).stderr


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("lost", [["target_scale"], ["input_offset", "input_scale"]])
def test_a_deleted_output_is_reported(trellis, is_old, lost):
    results = old_results(trellis, "networks") if is_old else trellis.run(FORMAT_1 / "networks.ini")
    for name in lost:
        delete(results, f"outputs/{name}")
    loss = f"has lost outputs/{lost[0]}"
    assert loss in trellis("verify", results.path, "--all", status=1).stdout
    table = FORMAT_1 / "inputs/xy.csv"
    assert loss in trellis("predict", results.path, "--input", table, status=2).stderr


def test_verify_misses_no_output_that_format_1_has_lost(trellis):
    old = old_results(trellis, "gaussian_bar")
    delete(old, "outputs/live_bars")
    assert "length of live_bars was 0" in trellis("verify", old.path, status=1).stdout


@pytest.mark.parametrize("number", ["weights/values", "metrics/train_loss"])
def test_format_1_is_checked_against_its_digest(trellis, number):
    first, second = (old_results(trellis, f"shards.{index}") for index in range(2))
    change(second, number, 1)
    said = trellis("merge", "-o", "all.h5", first.path, second.path, status=2).stderr
    assert "shards.1.h5 was altered or damaged: the file's runs do not give its digest" in said
    assert second["id"][1] + ": " in trellis("verify", second.path, status=1).stdout
    table = FORMAT_1 / "inputs/bits.csv"
    assert "digest" in trellis("predict", second.path, "--input", table, status=2).stderr


def test_a_table_that_cannot_be_read_is_trained_again(trellis):
    results = trellis.run(GRID)
    shutil.copy(results.path, trellis.folder / "sound.h5")
    delete(results, "trajectories/train_loss")
    assert "24 stored runs: damaged" in trellis("run", "grid1.ini", "-o", results.path).stderr
    assert_same_results(results.path, trellis.folder / "sound.h5")
