"""Runs that count steps, and runs that go on from the middle of an epoch."""

import signal

import h5py
import numpy as np
import pytest
from grids import given, ini, pairs
from store.store_support import assert_same_results, sets, start, wait_for

RANDOM = np.random.default_rng(0)
X, Y, W = RANDOM.normal(size=(7, 2)), RANDOM.normal(size=7), np.array([0.5, -1.0])

# Seven rows in batches of three: an epoch has three steps, and the last has one row.
LINE = ini(
    dataset=pairs(X, Y),
    model={"type": "mlp", "hidden": "none", "output_bias": False} | given(W),
    optimizer={"type": "sgd", "lr": 0.1},
    train={"batch": 3, "shuffle": False, "loss": "mse"},
)

# 30 training rows, so four steps an epoch.
NOISE = ini(
    experiment={"seeds": "1..9"},
    dataset={"type": "csv", "path": "noise.csv", "validation": 0.5, "test": 0},
    model={"type": "mlp"},
    optimizer={"type": "adam", "lr": 0.02},
    train={"batch": 8},
)


@pytest.fixture
def noise(trellis):
    rows = np.random.default_rng(1).normal(size=(60, 9))
    np.savetxt(trellis.folder / "noise.csv", rows, delimiter=",")
    return lambda **keys: trellis.run(NOISE, *sets(**keys))


def descend(rates):
    """The weights before and after each step of minibatch descent on the line."""
    path = [W]
    for step, rate in enumerate(rates):
        x, y = (values[step % 3 * 3 :][:3] for values in (X, Y))
        path.append(path[-1] - rate * 2 * x.T @ (x @ path[-1] - y) / len(y))
    return np.array(path)


def losses(path):
    return ((path @ X.T - Y) ** 2).mean(1)


def unit_of(results):
    with h5py.File(results.path) as file:
        return file["trajectories/epoch"].attrs["unit"]


def test_schedules_and_records_count_steps(trellis):
    options = sets(train__steps="11, 4", train__record_every=2, optimizer__schedule="cosine")
    results = trellis.run(LINE, *options)
    assert unit_of(results) == "steps"
    assert list(results["trajectories/epoch"]) == [0, 2, 4, 6, 8, 10, 11]
    for run, steps in enumerate([11, 4]):
        path = descend(0.05 * (1 + np.cos(np.pi * np.arange(steps) / steps)))
        recorded = [*range(0, steps, 2), steps]
        assert results.weights(run) == pytest.approx(path[-1], rel=1e-12)
        curve = results["trajectories/train_loss"][run, : len(recorded)]
        assert curve == pytest.approx(losses(path[recorded]), rel=1e-12)
    assert list(results["metrics/steps"]) == [11, 4]
    assert results["metrics/epochs"] == pytest.approx([11 / 3, 4 / 3])
    assert results["metrics/evaluations"] == pytest.approx([3 + 6 / 7, 1 + 3 / 7])


@pytest.mark.parametrize(
    ("rule", "model"), [("adam", "mlp"), ("bold_driver", "mlp"), ("adam", "gaussian_bar")]
)
def test_whole_epochs_of_steps_give_the_bits_of_those_epochs(noise, rule, model):
    keys = {"optimizer__type": rule, "model__type": model}
    steps, epochs = noise(train__steps=480, **keys), noise(train__epochs=120, **keys)
    assert unit_of(epochs) == "epochs"
    for name in ["weights/values", "metrics/validation_loss", "metrics/evaluations"]:
        assert list(steps[name]) == list(epochs[name])


def test_a_solvers_step_is_its_epoch(trellis):
    grid = "[dataset]\ntype = runge\n[model]\ntype = mlp\n[optimizer]\ntype = lbfgs, adam\n"
    steps, epochs = (trellis.run(grid, f"--set=train.{unit}=7") for unit in ("steps", "epochs"))
    assert list(steps["weights/values"]) == list(epochs["weights/values"])
    with h5py.File(steps.path) as file:
        assert "train.epochs" not in file["parameters"]


@pytest.mark.parametrize("steps", [3, 402])
def test_patience_counts_steps_and_is_checked_after_each_pass_and_the_last_step(noise, steps):
    curves = noise(train__steps=steps, train__record_every=1)["trajectories/validation_loss"]
    results = noise(train__steps=steps, train__patience=10)
    for run, curve in enumerate(curves):
        best = 0
        for step in [*range(4, steps, 4), steps]:
            best = step if curve[step] < curve[best] else best
            if step - best >= 10:
                break
        assert results["metrics/steps"][run] == step
        assert results["metrics/validation_loss"][run] == curve[best]


def test_target_loss_is_checked_once_a_pass(trellis):
    loss = losses(descend([0.1] * 6))
    assert loss[1] < loss[0] and loss[3] < loss[1]
    options = sets(train__steps=6, train__target_loss=loss[1] * 1.001, train__record_every=1)
    results = trellis.run(LINE, *options)
    assert (results["status"][0], results["metrics/steps"][0]) == ("converged", 3)


def test_a_run_ends_at_the_tick_in_which_it_diverges(trellis):
    # The first step takes the weights to about 1e200, and the second one's loss overflows.
    for unit, end in [("steps", 2), ("epochs", 1)]:
        results = trellis.run(LINE, f"--set=train.{unit}=100", *sets(optimizer__lr=1e200))
        assert (results["status"][0], results[f"metrics/{unit}"][0]) == ("diverged", end)


def test_the_commands_speak_of_steps(trellis):
    results = trellis.run(LINE, *sets(train__steps=8, optimizer__lr="0.1, 0.01"))
    curves = trellis("export", results.path, "--table=curves").stdout.splitlines()
    column = curves[0].split(",").index("step")
    assert [int(line.split(",")[column]) for line in curves[1:10]] == list(range(9))
    target = losses(descend([0.1]))[1] * 1.001
    said = trellis("compare", results.path, "--by=optimizer.lr", f"--target={target}").stdout
    assert "compared by the steps until" in said
    # The rate, its runs, its success rate, and the median steps.
    assert ["0.1", "1", "1", "1"] in [line.split()[:4] for line in said.splitlines()]
    trellis("verify", results.path, "--all")
    trellis("replay", results.path, results["id"][0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[train]\nsteps = 5\nepochs = 5", "only where `train.steps` is not set"),
        ("[train.a]\nsteps = 5\n[train.b]\nepochs = 5", "a grid uses one unit"),
        ("[train]\nbatch = 2", "set `epochs`"),
    ],
)
def test_a_grid_has_one_unit(trellis, text, words):
    grid = "[dataset]\ntype = xor\n[model]\ntype = mlp\n[optimizer]\ntype = sgd\n"
    assert words in trellis.refusal(grid + text)


def test_an_interrupted_epoch_goes_on_from_its_middle(trellis):
    grid = ini(
        dataset={"type": "runge", "points": 40_000},
        model={"type": "mlp", "hidden": "64x64"},
        optimizer={"type": "adam"},
        train={"batch": 1, "epochs": 1},
    )
    words = ["run", trellis.write("g.ini", grid), "-o", "g.h5"]
    with start(trellis, *words, "--checkpoint-every=0.001") as process:
        # No epoch ends before the run does, so any checkpoint is from the middle of one.
        wait_for(lambda: any(trellis.folder.glob("g.h5.parts/*.checkpoint")))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    trellis(*words)
    assert_same_results(trellis.folder / "g.h5", trellis.run(grid).path)
