"""The schedules `plateau` and `formula`, beside PyTorch's."""

import math

import numpy as np
import pytest
from grids import given, ini, pairs
from store.store_support import sets

RANDOM = np.random.default_rng(3)
X, Y, W = RANDOM.normal(size=(12, 2)), RANDOM.normal(size=12), np.array([2.0, -1.5])
LINE = ini(
    dataset=pairs(X, Y),
    model={"type": "mlp", "hidden": "none", "output_bias": False} | given(W),
    optimizer={"type": "sgd", "lr": 0.2, "momentum": 0.9},
    train={"batch": 4, "shuffle": False, "loss": "mse"},
)
NOISY = ini(
    experiment={"seeds": "1..9"},
    dataset={"type": "teacher_student", "points": 40, "noise": 0.5, "validation": 0.25},
    model={"type": "network", "layers": "dense(8, lr_scale=2) tanh dense"},
    optimizer={"type": "adam", "lr": 0.05, "schedule": "plateau", "schedule.patience": 2},
    train={"batch": 8, "epochs": 60},
)


def scheduled(name, **keys):
    own = {f"optimizer__schedule__{key}": value for key, value in keys.items()}
    return sets(optimizer__schedule=name, **own)


def in_pytorch(make_schedule, epochs=60, batch=4, each_step=False):
    """The last weights of the line, and its last rate."""
    torch = pytest.importorskip("torch")
    x, y, weights = torch.tensor(X), torch.tensor(Y), torch.tensor(W, requires_grad=True)
    rule = torch.optim.SGD([weights], lr=0.2, momentum=0.9)
    schedule = make_schedule(torch.optim.lr_scheduler, rule)
    watches = isinstance(schedule, torch.optim.lr_scheduler.ReduceLROnPlateau)
    for _ in range(epochs):
        for inputs, targets in zip(x.split(batch), y.split(batch), strict=True):
            rule.zero_grad()
            ((inputs @ weights - targets) ** 2).mean().backward()
            rule.step()
            if each_step:
                schedule.step()
        if not each_step:
            schedule.step(*[((x @ weights - y) ** 2).mean().item()] * watches)
    return weights.detach().numpy(), rule.param_groups[0]["lr"]


@pytest.mark.parametrize("batch", [4, 12])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"patience": 1, "factor": 0.7, "cooldown": 3},
        {"patience": 0, "factor": 0.5, "min_lr": 0.03},
        {"patience": 2, "factor": 0.8, "threshold": 0.3, "threshold_mode": "abs"},
        {"patience": 2, "factor": 0.5, "threshold": 0.3, "eps": 0.02},
    ],
)
def test_plateau_is_pytorchs(trellis, keys, batch):
    weights, rate = in_pytorch(lambda own, rule: own.ReduceLROnPlateau(rule, **keys), batch=batch)
    options = sets(train__epochs=60, train__batch=batch)
    results = trellis.run(LINE, *options, *scheduled("plateau", **keys))
    assert rate < 0.2
    assert results.weights() == pytest.approx(weights, rel=1e-9)


def test_plateau_counts_steps_where_the_run_does(trellis):
    weights, _ = in_pytorch(lambda own, rule: own.ReduceLROnPlateau(rule, patience=2, cooldown=1))
    keys = scheduled("plateau", patience=6, cooldown=3)
    assert trellis.run(LINE, *sets(train__steps=180), *keys).weights() == pytest.approx(weights)


def test_plateau_follows_the_validation_loss_and_never_the_test_loss(trellis):
    # With a factor of 0, the weights stand still from the first epoch that is no better.
    keys = scheduled("plateau", patience=0, factor=0, threshold=0)
    for validation, watched in [(0.25, "validation"), (0, "train")]:
        results = trellis.run(NOISY, *keys, *sets(dataset__validation=validation))
        for curve in results[f"trajectories/{watched}_loss"][:, 1:]:
            changes = np.diff(curve)
            first_rise = np.argmax(changes > 0)
            assert changes[first_rise] > 0 and np.all(changes[:first_rise] < 0)
            assert not changes[first_rise + 1 :].any()


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_plateau_moves_with_its_run(trellis, precision):
    # The neighbours end early, so that the rest are repacked.
    keys = sets(experiment__precision=precision, train__patience=25, train__epochs=400)
    pack = trellis.run(NOISY, *keys, *sets(experiment__seeds="1..40"), "--threads=1")
    longest = np.argmax(pack["metrics/epochs"])
    alone = trellis.run(NOISY, *keys, *sets(experiment__seeds=longest + 1))
    assert pack["metrics/epochs"].min() < pack["metrics/epochs"][longest]
    assert pack.weights(longest).tobytes() == alone.weights().tobytes()


@pytest.mark.parametrize(
    ("expression", "factor"),
    [
        ("lr / sqrt(1 + epoch)", lambda e: (1 + e) ** -0.5),
        ("lr * min(1, a * (1 - epoch / epochs))^2", lambda e: min(1, 3 * (1 - e / 60)) ** 2),
        ("epoch < 20 ? lr : lr * exp(-epoch / 30)", lambda e: 1 if e < 20 else math.exp(-e / 30)),
    ],
)
def test_a_formula_is_pytorchs_lambda(trellis, expression, factor):
    weights, _ = in_pytorch(lambda own, rule: own.LambdaLR(rule, factor))
    keys = scheduled("formula", expression=expression, a="3, 1")
    results = trellis.run(LINE, *sets(train__epochs=60, experiment__seeds="1..8"), *keys)
    assert results.weights(7) == pytest.approx(weights, rel=1e-9)
    assert list(results.weights(8) == results.weights(7)) == ["a *" not in expression] * 2


def test_a_formula_of_steps_starts_after_the_warm_up(trellis):
    def factor(step):
        return (step + 1) / 11 if step < 10 else 1 - (step - 10) / 20

    weights, _ = in_pytorch(lambda own, rule: own.LambdaLR(rule, factor), 10, each_step=True)
    keys = scheduled("formula", expression="lr * (1 - step / steps)", warmup=10)
    results = trellis.run(LINE, *sets(train__steps=30), *keys)
    assert results.weights() == pytest.approx(weights, rel=1e-9)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("lr / epoch", "the rate inf at epoch 0"),
        ("lr * (1 - epoch / 5)", "at epoch 9"),
        ("lr * t", "'t' is unknown"),
        ("lr / (1 + step)", "the run counts epochs"),
    ],
)
def test_a_formula_that_gives_no_rate_is_refused(trellis, expression, words):
    keys = scheduled("formula", expression=expression)
    assert words in trellis.refusal(LINE, *sets(train__epochs=10), *keys)
