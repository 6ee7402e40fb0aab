import numpy as np
import pytest
from field import cases

RUNGE = {"experiment.seeds": "1..8", "dataset.type": "runge", "model.type": "mlp"}


def loss_and_gradient(w):
    """Of the base case: a 3-5-2 tanh network under `mse`."""
    hidden = np.tanh(cases.INPUTS @ w[:15].reshape(5, 3).T + w[15:20])
    errors = hidden @ w[20:30].reshape(2, 5).T + w[30:] - cases.NUMBERS
    above = 2 * errors / errors.size
    below = above @ w[20:30].reshape(2, 5) * (1 - hidden**2)
    parts = [below.T @ cases.INPUTS, below.sum(0), above.T @ hidden, above.sum(0)]
    return np.mean(errors**2), np.concatenate([part.ravel() for part in parts])


def lbfgs_direction(steps, gradients):
    """By the dense BFGS update, over the last three steps."""
    pairs = list(zip(steps, np.diff(gradients, axis=0), strict=True))[-3:]
    unit = np.eye(len(gradients[0]))
    inverse = unit * (np.dot(*pairs[-1]) / np.sum(pairs[-1][1] ** 2) if pairs else 1)
    for s, y in pairs:
        turn = unit - np.outer(s, y) / (s @ y)
        inverse = turn @ inverse @ turn.T + np.outer(s, s) / (s @ y)
    return -inverse @ gradients[-1]


def conjugate_direction(beta):
    def direction(_, gradients):
        d = -gradients[0]
        for p, g in zip(gradients, gradients[1:], strict=False):
            d = -g + beta(g, p) * d
        return d

    return direction


@pytest.mark.parametrize(
    ("solver", "c2", "direction"),
    [
        (cases.optimizer("lbfgs", history_size=3), 0.9, lbfgs_direction),
        (cases.optimizer("lbfgs", history_size=3, c2=0.01), 0.01, lbfgs_direction),
        (
            cases.optimizer("conjugate_gradient"),
            0.1,
            conjugate_direction(lambda g, p: max(0, g @ (g - p) / (p @ p))),
        ),
        (
            cases.optimizer("conjugate_gradient", update="fletcher_reeves"),
            0.1,
            conjugate_direction(lambda g, p: g @ g / (p @ p)),
        ),
    ],
)
def test_steps_follow_the_textbook_direction_to_a_strong_wolfe_point(
    trellis, solver, c2, direction
):
    record = {"train.epochs": 30, "train.record": "weights"}
    results = cases.train(trellis, cases.BASE | solver | record)
    history = results.ragged("outputs/weight_history").reshape(31, -1)
    losses, gradients = zip(*map(loss_and_gradient, history), strict=True)
    steps = np.diff(history, axis=0)
    for epoch, step in enumerate(steps):
        wanted = direction(steps[:epoch], gradients[: epoch + 1])
        assert step / np.linalg.norm(step) == pytest.approx(
            wanted / np.linalg.norm(wanted), abs=1e-9
        )
        assert losses[epoch + 1] <= losses[epoch] + 1e-4 * gradients[epoch] @ step
        assert abs(gradients[epoch + 1] @ step) <= c2 * abs(gradients[epoch] @ step)


@pytest.mark.parametrize("solver", cases.SOLVERS)
def test_a_start_at_the_minimum_has_converged(trellis, solver):
    results = trellis.run(cases.experiment(cases.line("1", "0", "0") | cases.optimizer(solver)))
    assert results["status"][0] == "converged"
    assert list(results.weights()) == [0]
    assert results["metrics/evaluations"][0] == 1


@pytest.mark.parametrize("solver", cases.SOLVERS)
def test_a_start_that_overflows_has_diverged(trellis, solver):
    results = trellis.run(
        cases.experiment(cases.line("1e200", "0", "1e200") | cases.optimizer(solver))
    )
    assert results["status"][0] == "diverged"


@pytest.mark.parametrize("solver", cases.SOLVERS)
def test_the_loss_never_rises_and_a_stuck_run_ends(trellis, solver):
    grid = RUNGE | cases.optimizer(solver, tolerance_grad=0)
    rough = {"experiment.precision": "float32", "model.activation": "relu", "model.hidden": 4}
    results = trellis.run(
        cases.experiment(grid | rough | {"train.epochs": 5000, "train.record_at": "0..300"})
    )
    assert not (np.diff(results["trajectories/train_loss"]) > 0).any()
    assert "stopped" in results["status"]
    assert set(results["status"]) <= {"stopped", "converged"}


@pytest.mark.parametrize("solver", cases.SOLVERS)
def test_solvers_fit_runges_function_and_obey_the_stop_rules(trellis, solver):
    grid = RUNGE | cases.optimizer(solver) | {"train.epochs": 5000}
    results = trellis.run(cases.experiment(grid | {"train.target_loss": 1e-4}))
    assert (results["metrics/train_loss"] <= 1e-4).all()
    assert (results["metrics/evaluations"] > results["metrics/epochs"]).all()
    hasty = trellis.run(cases.experiment(grid | {"optimizer.tolerance_change": 1}))
    assert set(hasty["status"]) == {"converged"}
    assert (hasty["metrics/train_loss"] > 1e-2).all()


def test_levenberg_marquardts_first_step(trellis):
    grid = cases.line("1 1 | 2 2", "2 | 4", "0 0") | cases.optimizer("levenberg_marquardt")
    results = trellis.run(cases.experiment(grid | {"train.epochs": 1}))
    assert results.weights() == pytest.approx([0.99990001] * 2, abs=1e-9)
    counts = [results[f"metrics/{name}"][0] for name in ["evaluations", "jacobians", "damping"]]
    assert counts == pytest.approx([2, 1, 1e-4])


def test_a_failed_solve_raises_the_damping(trellis):
    # JᵀJ is 16 in all four places, so it stays exactly singular while 16 + μ rounds to 16.
    grid = cases.line("4 4 | 0 0", "8 | 0", "0 0") | cases.optimizer(
        "levenberg_marquardt", mu=1e-18
    )
    results = trellis.run(cases.experiment(grid | {"train.epochs": 1}))
    assert results.weights().sum() == pytest.approx(2)
    assert results["metrics/damping"][0] > 1e-17
    assert results["metrics/evaluations"][0] == 2


def test_levenberg_marquardt_refuses_what_it_cannot_do(trellis):
    solver = cases.optimizer("levenberg_marquardt")
    wide = {"dataset.type": "pairs", "dataset.inputs": "1 " * 45120, "dataset.targets": "1 2 3"}
    huge = wide | {"model.type": "mlp", "model.hidden": 300}
    assert "13537203" in trellis.refusal(cases.experiment(huge | solver))
    absolute = RUNGE | solver | {"train.loss": "mae"}
    assert "sum of squares" in trellis.refusal(cases.experiment(absolute))


@pytest.mark.parametrize("points", [205, 301])
def test_a_large_system_gives_numpys_step_on_any_threads(trellis, points):
    large = {"experiment.seeds": 1, "dataset.points": points, "model.hidden": 75}
    one_step = cases.optimizer("levenberg_marquardt", mu=10) | {"train.epochs": 1}
    grid = cases.experiment(RUNGE | large | one_step | {"train.record": "weights"})
    results = trellis.run(grid, "--threads", 1)
    before, after = results.ragged("outputs/weight_history").reshape(2, -1)

    x = np.linspace(-1, 1, points)[:, None]
    w, b, c, bias = np.split(before, [75, 150, 225])
    hidden = np.tanh(x * w + b)
    errors = hidden @ c + bias - 1 / (1 + 25 * x[:, 0] ** 2)
    j = np.hstack([(1 - hidden**2) * c * x, (1 - hidden**2) * c, hidden, np.ones_like(x)])
    step = np.linalg.solve(j.T @ j + 10 * np.eye(226), j.T @ errors)
    assert after == pytest.approx(before - step, rel=0, abs=1e-12)
    assert trellis.run(grid, "--threads", 2).attribute("digest") == results.attribute("digest")
