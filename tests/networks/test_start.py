"""`model.start`: continuing from the weights in a results file."""

import shutil

import h5py
import numpy as np
import pytest
from conftest import Results
from grids import ini
from store.store_support import FORMAT_1, old_results, sets

MLP = {"type": "mlp", "hidden": 4}
NORMED = {"type": "network", "layers": "dense(4) batch_norm tanh dense"}
KEPT = ["input_offset", "input_scale", "input_fill"]


def write_table(trellis, name="a.csv", shift=0, header="u,v,y"):
    rng = np.random.default_rng(shift)
    inputs = rng.normal(shift, 1 + shift, (40, 2))
    rows = [[*map(repr, map(float, [u, v, np.sin(u) + v]))] for u, v in inputs]
    rows[3][0] = rows[7][1] = ""
    trellis.write(name, "\n".join([header, *map(",".join, rows)]) + "\n")


@pytest.fixture(autouse=True)
def table(trellis):
    write_table(trellis)


def grid(model=MLP, start=None, seeds="1..3", epochs=5, lr=0.05, precision="float64", **dataset):
    return ini(
        experiment={"seeds": seeds, "precision": precision},
        dataset={"type": "csv", "path": "a.csv", "missing": "mean", "scale": "standard"} | dataset,
        model=model | ({"start": getattr(start, "path", start)} if start else {}),
        optimizer={"type": "sgd", "lr": lr},
        train={"epochs": epochs},
    )


def assert_same_network(one, run, other, other_run=None, outputs=KEPT):
    other_run = run if other_run is None else other_run
    for group in ["weights", *(f"outputs/{name}" for name in outputs)]:
        assert len(one.ragged(group, run)) > 0
        np.testing.assert_array_equal(one.ragged(group, run), other.ragged(group, other_run))


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("model", [MLP, NORMED])
def test_plain_descent_in_two_parts_has_the_bits_of_one(trellis, model, precision):
    common = {"seeds": "1..19", "precision": precision}
    first = trellis.run(grid(model, epochs=3, **common))
    second = trellis.run(grid(model, first, epochs=4, **common))
    whole = trellis.run(grid(model, epochs=7, **common))
    state = ["1.batch_norm.running_mean", "1.batch_norm.running_var"] if model is NORMED else []
    for run in range(19):
        assert_same_network(second, run, whole, outputs=KEPT + state)
    np.testing.assert_array_equal(second["metrics/test_loss"], whole["metrics/test_loss"])


def test_it_takes_the_best_settings_run_with_the_same_seed(trellis):
    first = trellis.run(grid(lr=(1e-5, 0.05, 1e-4), seeds="1..5"))
    losses = first["metrics/validation_loss"].reshape(3, 5)
    assert np.median(losses, axis=1).argmin() == 1
    second = trellis.run(grid(start=first, seeds="4, 2", epochs=0))
    for run, seed in enumerate(second["parameters/seed"]):
        assert_same_network(second, run, first, 5 + seed - 1)


def test_folds_continue_from_their_own_fold(trellis):
    first = trellis.run(grid(folds=3))
    second = trellis.run(grid(start=first, folds=3, epochs=0))
    for run in range(9):
        assert_same_network(second, run, first)
    assert "has no dataset.fold to choose by" in trellis.refusal(grid(start=first))
    assert "no run with seed 1 and dataset.fold = 4" in trellis.refusal(grid(start=first, folds=4))


def test_all_folds_continue_from_a_run_without_folds(trellis):
    first = trellis.run(grid(seeds=2))
    second = trellis.run(grid(start=first, seeds=2, folds=3, epochs=0))
    for run in range(3):
        assert_same_network(second, run, first, 0)


def test_other_tensors_start_fresh_and_are_listed(trellis):
    first = trellis.run(grid())
    deeper = {"type": "network", "layers": "dense(4) relu dense(3) batch_norm dense"}
    fresh = trellis.run(grid(deeper, epochs=0))
    said = trellis(
        "run", trellis.write("b.ini", grid(deeper, first, epochs=0)), "-o", "b.h5"
    ).stderr
    second = Results(trellis.folder / "b.h5")
    for run in range(3):
        np.testing.assert_array_equal(second.weights(run)[:12], first.weights(run)[:12])
        np.testing.assert_array_equal(second.weights(run)[12:], fresh.weights(run)[12:])
    assert "Taking 2 tensors from grid1.h5; starting fresh: 2.dense.weight, 2.dense.bias, " in said
    assert "4.dense.bias, 3.batch_norm.running_mean, 3.batch_norm.running_var\n" in said


def test_new_data_gets_the_old_input_scaling(trellis):
    first = trellis.run(grid())
    write_table(trellis, "b.csv", shift=3)
    second = trellis.run(grid(start=first, path="b.csv", epochs=0, validation=0, test=0))
    rows = np.genfromtxt(trellis.folder / "b.csv", delimiter=",", skip_header=1)
    inputs, targets = rows[:, :2], rows[:, 2]
    for run in range(3):
        assert_same_network(second, run, first)
        offset, scale, fill = (first.ragged(f"outputs/{name}", run) for name in KEPT)
        scaled = (np.where(np.isnan(inputs), fill, inputs) - offset) / scale
        w = first.weights(run)
        outputs = np.tanh(scaled @ w[:8].reshape(4, 2).T + w[8:12]) @ w[12:16] + w[16]
        errors = outputs - (targets - targets.mean()) / targets.std()
        assert second["metrics/train_loss"][run] == pytest.approx(np.mean(errors**2), rel=1e-12)


def test_unscaled_inputs_stay_unscaled(trellis):
    second = trellis.run(grid(start=trellis.run(grid(scale="none"))))
    with h5py.File(second.path) as file:
        assert "input_scale" not in file["outputs"]


def test_the_id_holds_the_weights_and_not_the_file(trellis):
    def ids(start, seeds="1..3"):
        return list(trellis.run(grid(start=start, seeds=seeds, epochs=1))["id"])

    first = trellis.run(grid())
    expected = ids(first)
    assert ids(trellis.run(grid(seeds="1..4", lr=(0.05, 1e-5)))) == expected
    assert ids(first, seeds=2) == expected[1:2]
    other = trellis.run(grid(epochs=6))
    assert len({*expected, *ids(other), *ids(None)}) == 9
    assert ids(f"none, {first.path}, {other.path}") == ids(None) + expected + ids(other)


def test_runs_with_different_starts_have_the_bits_that_they_have_alone(trellis):
    starts = ["none", *(trellis.run(grid(epochs=epochs)).path for epochs in (2, 4))]
    together = trellis.run(grid(start=tuple(starts)))
    for index, start in enumerate(starts):
        alone = trellis.run(grid(start=start, seeds=3))
        assert_same_network(together, 3 * index + 2, alone, 0)


def test_it_continues_from_format_1(trellis):
    old = old_results(trellis, "folds")
    losses = old["metrics/test_loss"].reshape(2, -1)
    best = np.median(losses, axis=1).argmin()
    options = sets(model__start=old.path, model__hidden=["none", 4][best], train__epochs=0)
    new = trellis.run(FORMAT_1 / "folds.ini", *options)
    np.testing.assert_array_equal(new["metrics/test_loss"], losses[best])
    for run in range(losses.shape[1]):
        assert_same_network(new, run, old, best * losses.shape[1] + run)


def test_verify_and_replay_read_the_start_again(trellis):
    first = trellis.run(grid(NORMED))
    second = trellis.run(grid(NORMED, first))
    assert "3 of 3 runs again: the same bits" in trellis("verify", second.path).stdout
    assert "same bits" in trellis("replay", second.path, second["id"][2]).stdout
    (trellis.folder / "moved").mkdir()
    shutil.move(first.path, trellis.folder / "moved")
    assert first.path.name in trellis("verify", second.path, status=2).stderr
    trellis("verify", second.path, "--data-dir=moved")
    trellis("predict", second.path, "--input", "a.csv")
    shutil.move(trellis.run(grid(NORMED, epochs=6)).path, first.path)
    assert "the weights in model.start" in trellis("verify", second.path, status=1).stdout


def test_no_output_replaces_the_start(trellis):
    first = trellis.run(grid())
    before = first.path.read_bytes()
    assert "which the experiment reads" in trellis.refusal(grid(start=first), "-o", first.path)
    second = trellis.run(grid(start=first))
    trellis("replay", second.path, second["id"][0], "-o", first.path, status=2)
    shard = trellis.run(grid(start=first), "--shard=0/1")
    trellis("merge", shard.path, "-o", first.path, status=2)
    assert first.path.read_bytes() == before


def assert_refused(trellis, experiment, *phrases):
    said = trellis.refusal(experiment)
    assert all(phrase in said for phrase in ["refused.ini:", "start", *phrases]), said
    assert not (trellis.folder / "results").exists()


def test_what_does_not_fit_is_refused(trellis):
    first = trellis.run(grid())
    assert_refused(trellis, grid(start=first, seeds="1..4"), "no run with seed 4")
    narrow = {"type": "network", "layers": "dense(3) dense"}
    assert_refused(trellis, grid(narrow, first), "no tensor matches", "[4, 2]", "[3, 2]")
    write_table(trellis, "b.csv", header="v,u,y")
    assert_refused(trellis, grid(start=first, path="b.csv"), "other input columns", "was 'u'")
    assert_refused(trellis, grid(start=first, ignore="v"), "they had 2 columns")
    assert_refused(trellis, grid(start="missing.h5"), "missing.h5")
    assert_refused(trellis, grid(start="a.csv"), "not a Trellis results file")


def test_a_file_without_one_sound_run_to_take_is_refused(trellis):
    several = trellis.run(grid(train_size=(10, 20)))
    assert_refused(trellis, grid(start=several), "2 datasets")
    diverged = trellis.run(grid(lr=1e30, epochs=20))
    assert_refused(trellis, grid(start=diverged), "seed 1: that run diverged")
    damaged = trellis.run(grid())
    with h5py.File(damaged.path, "r+") as file:
        file["weights/values"][-1] += 1
    assert_refused(trellis, grid(start=damaged), "altered or damaged", damaged["id"][2])
