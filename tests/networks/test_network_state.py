"""Dropout's masks and batch_norm's running statistics, in stop rules and in every command."""

import io
import signal

import h5py
import numpy as np
import pytest
from conftest import Results
from networks.stacks import INPUTS, OUTPUTS, SEQUENCE, experiment, write_data
from networks.test_against_pytorch import torch, twin_of
from store.store_support import start, wait_for

LAYERS = "dense(9) batch_norm tanh dropout(0.2) dense(4, lr_scale=0.5) batch_norm dense"
STATISTICS = [f"{at}.batch_norm.running_{name}" for at in (1, 5) for name in ("mean", "var")]
VALIDATED = ["--set=dataset.validation=0.25", "--set=train.batch=6"]


def kept(results, run):
    arrays = [results.weights(run), *(results.ragged(f"outputs/{n}", run) for n in STATISTICS)]
    return np.concatenate(arrays).tobytes()


def all_kept(results):
    return [kept(results, run) for run in range(len(results["status"]))]


@pytest.fixture(autouse=True)
def data(trellis):
    return write_data(trellis.folder, "")


def test_patience_restores_the_statistics_with_the_best_weights(trellis):
    grid = experiment(LAYERS, seeds="1..16", epochs=200)
    patient = trellis.run(grid, *VALIDATED, "--set=train.patience=4", "--set=train.record_every=1")
    curves = patient["trajectories/validation_loss"]
    best = np.nanargmin(curves, axis=1)
    assert set(patient["status"]) == {"stopped"} and len(set(best)) > 2
    np.testing.assert_array_equal(patient["metrics/validation_loss"], np.nanmin(curves, axis=1))
    for run in np.unique(best, return_index=True)[1]:
        short = trellis.run(experiment(LAYERS, seeds=run + 1, epochs=best[run]), *VALIDATED)
        assert kept(patient, run) == kept(short, 0)


@pytest.mark.parametrize("batch", ["10", "full"])
@pytest.mark.parametrize("rule", ["sgd", "bold_driver"])
def test_measuring_changes_neither_weights_nor_statistics(trellis, batch, rule):
    grid = experiment(LAYERS, "1..9", 6, f"type = {rule}", f"batch = {batch}")
    seldom = trellis.run(grid, "--set=train.record_every=100")
    watching = ["record_every=1", "record=gradient_norm weights", "target_loss=0"]
    often = trellis.run(grid, *(f"--set=train.{key}" for key in watching))
    assert all_kept(often) == all_kept(seldom)


def test_a_stored_network_predicts_as_its_twin_in_eval_mode(trellis, data):
    layers = f"{SEQUENCE} batch_norm fourier(3, sigma=0.2) dropout(0.5) batch_norm flatten dense"
    results = trellis.run(experiment(layers, epochs=4))
    twin = twin_of(results, layers, torch.tensor(data[0])).eval()
    norms = [each for each in twin.modules() if isinstance(each, torch.nn.BatchNorm1d)]
    for position, norm in zip((1, 4), norms, strict=True):
        for name in ("running_mean", "running_var"):
            stored = torch.tensor(results.ragged(f"outputs/{position}.batch_norm.{name}"))
            assert not torch.equal(stored, getattr(norm, name))
            getattr(norm, name).copy_(stored)
    rows = np.random.default_rng(2).normal(size=(5, INPUTS))
    with h5py.File(trellis.folder / "new.h5", "w") as file:
        file["x"] = rows
    printed = trellis("predict", results.path, "--input", "new.h5", "--format", "csv").stdout
    predicted = np.loadtxt(io.StringIO(printed), delimiter=",", skiprows=1)
    assert predicted.shape == (5, OUTPUTS)
    np.testing.assert_allclose(predicted, twin(torch.tensor(rows)).detach(), atol=1e-9)


def test_shards_verify_replay_and_report(trellis):
    grid = trellis.write("g.ini", experiment(LAYERS, seeds="1..12"))
    whole = trellis.run(grid)
    shards = [trellis.run(grid, "--shard", f"{shard}/2").path for shard in range(2)]
    trellis("merge", "-o", "merged.h5", *shards)
    assert all_kept(Results(trellis.folder / "merged.h5")) == all_kept(whole)
    trellis("verify", "merged.h5", "--all")
    trellis("replay", "merged.h5", whole["id"][4], "-o", "again.h5")
    assert kept(Results(trellis.folder / "again.h5"), 0) == kept(whole, 4)
    assert trellis("report", "merged.h5", "-o", "page.html").stderr == ""


def test_the_report_draws_a_network_with_state(trellis):
    grid = f"""
        [dataset.runge]
        [model]
        type = network
        layers = fourier(3) {LAYERS}
        [optimizer.adam]
        [train]
        epochs = 5
    """
    results = trellis.run(grid)
    assert trellis("report", results.path, "-o", "page.html").stderr == ""


def test_an_interrupted_run_goes_on_to_the_same_bits(trellis):
    grid = trellis.write("g.ini", experiment(LAYERS, seeds="1..3", epochs=8000))
    options = [*VALIDATED, "--set=train.patience=8000"]
    words = ["run", grid, "-o", "g.h5", *options, "--checkpoint-every=0.001"]
    with start(trellis, *words) as process:
        wait_for(lambda: any(trellis.folder.glob("g.h5.parts/*.checkpoint")))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    trellis(*words)
    assert all_kept(Results(trellis.folder / "g.h5")) == all_kept(trellis.run(grid, *options))
