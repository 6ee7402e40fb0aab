"""Stop rules, divergence, recording and limits."""

import signal

import numpy as np
import pytest
from conftest import Results
from store.store_support import sets, start, wait_for

# One weight and one sample, so the loss is w²/2 and a step multiplies w by 1 - lr.
BOWL = """
    [dataset]
    type = csv
    path = bowl.csv
    task = regression
    scale = none
    validation = 0
    test = 0
    [model]
    type = mlp
    hidden = none
    output_bias = false
    init = given
    init.values = 1
    [optimizer]
    type = sgd
    [train]
    loss = sse
"""


@pytest.fixture
def bowl(trellis):
    trellis.write("bowl.csv", "x,y\n1,0\n0,0\n")
    return lambda *settings: trellis.run(BOWL, *(f"--set={each}" for each in settings))


def test_descent_lands_oscillates_or_diverges(bowl):
    results = bowl("optimizer.lr=1, 2, 3", "train.epochs=2001")
    assert list(results["status"]) == ["finished", "finished", "diverged"]
    assert [results.weights(run)[0] for run in (0, 1)] == [0, -1]
    # w² overflows at epoch 512, which the next step sees.
    assert results["metrics/epochs"][2] == 513
    assert results["trajectories/train_loss"][2, 1] == 2.0**39


@pytest.mark.parametrize("batch", ["full", 1])
def test_target_loss_is_checked_every_epoch(bowl, batch):
    results = bowl(
        "optimizer.lr=0.5",
        "train.epochs=1000",
        "train.target_loss=0.5, 0.002, -1",
        f"train.batch={batch}",
    )
    assert list(results["status"]) == ["converged", "converged", "finished"]
    assert list(results["metrics/epochs"]) == [0, 4, 1000]
    assert results["metrics/train_loss"][1] == 0.5 / 4**4


@pytest.mark.parametrize(
    ("settings", "epochs"),
    [
        (["train.epochs=0"], [0]),
        (["train.epochs=200"], range(201)),
        (["train.epochs=201"], [*range(0, 201, 2), 201]),
        (["train.epochs=2001"], [*range(0, 2001, 20), 2001]),
        (["train.epochs=7", "train.record_every=3"], [0, 3, 6, 7]),
        (["train.epochs=500", "train.record_at=logspace(1, 1e4, 5)"], [0, 1, 10, 100, 500]),
    ],
)
def test_recorded_epochs(bowl, settings, epochs):
    results = bowl("optimizer.lr=0.01", *settings)
    assert list(results["trajectories/epoch"]) == list(epochs)
    assert results["trajectories/train_loss"][0] == pytest.approx(
        0.5 * 0.99 ** (2 * np.array(epochs))
    )


NOISE = """
    [experiment]
    seeds = 1..20
    [dataset]
    type = csv
    path = noise.csv
    [model]
    type = mlp
    [optimizer]
    type = adam
    lr = 0.01
    [train]
    epochs = 200
    patience = 3, 10
"""


@pytest.fixture
def _noise(trellis):
    np.savetxt(
        trellis.folder / "noise.csv", np.random.default_rng(0).normal(size=(60, 9)), delimiter=","
    )


@pytest.mark.usefixtures("_noise")
@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ([], "finished"),
        (["train.target_loss=0.05"], "converged"),
        (["optimizer.type=sgd", "optimizer.lr=50"], "diverged"),
    ],
)
def test_patience_restores_the_best_weights_however_a_run_ends(trellis, settings, status):
    options = [f"--set={each}" for each in ["experiment.seeds=3", *settings]]
    results = trellis.run(NOISE, "--set=train.patience=1000", *options)
    curve = results["trajectories/validation_loss"][0]
    best = np.nanargmin(curve)
    assert results["status"][0] == status
    assert best < results["metrics/epochs"][0]
    assert results["metrics/validation_loss"][0] == curve[best]
    cut = trellis.run(NOISE.replace("patience = 3, 10", ""), f"--set=train.epochs={best}", *options)
    assert list(results.weights()) == list(cut.weights())


@pytest.mark.usefixtures("_noise")
def test_a_resumed_run_restores_the_best_weights_from_before_its_checkpoint(trellis):
    words = ["run", trellis.write("g.ini", NOISE), "-o", "g.h5", "--checkpoint-every=0.001"]
    words += sets(experiment__seeds=3, train__epochs="1e5", train__patience="1e6")
    with start(trellis, *words) as process:
        wait_for(lambda: any((trellis.folder / "g.h5.parts").glob("*.checkpoint")))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    trellis(*words)
    early = trellis.run(NOISE, *sets(experiment__seeds=3, train__patience=100))
    assert list(Results(trellis.folder / "g.h5").weights()) == list(early.weights())


@pytest.mark.usefixtures("_noise")
def test_patience_ends_a_run_with_its_best_weights(trellis):
    results = trellis.run(NOISE)
    curves = results["trajectories/validation_loss"]
    assert set(results["status"]) == {"stopped"}
    assert list(results["metrics/validation_loss"]) == list(np.nanmin(curves, 1))
    waited = results["metrics/epochs"] - np.nanargmin(curves, 1)
    assert list(waited) == list(results["parameters/train.patience"])


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("train.patience=5", "no validation rows"),
        ("train.record=weight_nrom", "did you mean 'weight_norm'"),
        ("train.loss=cross_entropy", "needs classes"),
        ("model.hidden=1000000x1000000", "the limit is 100000000"),
        ("model.init=given", "init.values or init.path"),
        ("train.record_every=1", "the limit is 10000000"),
    ],
)
def test_what_cannot_run_is_refused(trellis, setting, words):
    runge = "[dataset]\ntype = runge\n[model]\ntype = mlp\n[optimizer]\ntype = sgd"
    assert words in trellis.refusal(runge, "--set=train.epochs=1e9", f"--set={setting}")
