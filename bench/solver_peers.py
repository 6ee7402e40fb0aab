#!/usr/bin/env python3
"""Times L-BFGS and Levenberg-Marquardt beside SciPy and batched JAX, at equal quality.

All fit a 1-16-1 tanh network to Runge's function in float64, from the same first weights, on one
core. Each gets just the iterations that it needs to bring the median `sse` over the seeds down to
the goal. Times are CPU seconds: for Trellis the whole process, for the peers the training alone,
with JAX's fastest batch size and nothing for compiling.
"""

# ruff: noqa: E402
import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library starts its threads

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from harness import Timed, argument_parser, print_header, print_row, run_trellis, timed
from scipy import optimize

UNITS = 16
POINTS = 61  # SciPy's Levenberg-Marquardt needs at least as many points as weights
X = np.linspace(-1, 1, POINTS)
Y = 1 / (1 + 25 * X**2)
JAX_BATCHES = (1, 8, 64)


@dataclasses.dataclass(frozen=True)
class Race:
    solver: str
    goal: float
    most_iterations: int


RACES = (Race("lbfgs", 1e-4, 500), Race("levenberg_marquardt", 1e-6, 160))


# From a number of iterations to the losses, as [run, iteration].
Contender = Callable[[int], Timed]


def experiment(solver: str, seeds: int, epochs: int, every: int) -> str:
    return f"""[experiment]
seeds = 1..{seeds}
[dataset.runge]
points = {POINTS}
test_points = 0
[model.mlp]
hidden = {UNITS}
[optimizer.{solver}]
tolerance_grad = 0
[train]
loss = sse
epochs = {epochs}
record_every = {every}
"""


def with_trellis(program: Path, race: Race, seeds: int, iterations: int) -> Timed:
    every = 1 if iterations == race.most_iterations else iterations
    run = run_trellis(program, experiment(race.solver, seeds, iterations, every))
    losses = np.fmin.accumulate(run.result["trajectories/train_loss"][()], axis=1)
    return dataclasses.replace(run, result=losses)


def hidden_and_errors(maths: Any, w: Any) -> tuple[Any, Any]:
    hidden = maths.tanh(X[:, None] * w[:UNITS] + w[UNITS : 2 * UNITS])
    return hidden, hidden @ w[2 * UNITS : -1] + w[-1] - Y


def jacobian(maths: Any, w: Any, hidden: Any) -> Any:
    slopes = (1 - hidden**2) * w[2 * UNITS : -1]
    return maths.concatenate([slopes * X[:, None], slopes, hidden, maths.ones((POINTS, 1))], axis=1)


def scipy_losses(solver: str, start: np.ndarray, evaluations: int) -> np.ndarray:
    """The lowest loss after each evaluation, which is how SciPy's budgets count."""
    losses: list[float] = []

    def observe(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden, errors = hidden_and_errors(np, w)
        losses.append(errors @ errors / 2)
        return hidden, errors

    def loss_and_gradient(w: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, errors = observe(w)
        return losses[-1], errors @ jacobian(np, w, hidden)

    if solver == "lbfgs":
        options = {"maxfun": evaluations, "ftol": 0, "gtol": 0}
        optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    else:
        optimize.leastsq(
            lambda w: observe(w)[1],
            start,
            Dfun=lambda w: jacobian(np, w, hidden_and_errors(np, w)[0]),
            maxfev=evaluations,
            diag=np.ones(len(start)),  # its own scaling of the weights needs more iterations here
            full_output=True,
        )
    return np.minimum.accumulate((losses + losses[-1:] * evaluations)[: evaluations + 1])


def with_scipy(race: Race, starts: np.ndarray, iterations: int) -> Timed:
    return timed(lambda: np.array([scipy_losses(race.solver, w, iterations) for w in starts]))


def jax_loss(w: Any) -> Any:
    return jnp.sum(hidden_and_errors(jnp, w)[1] ** 2) / 2


def jax_lbfgs(iterations: int, start: Any) -> Any:
    solver = optax.lbfgs()

    def iterate(carry: Any, _: None) -> Any:
        w, state = carry
        loss, gradient = optax.value_and_grad_from_state(jax_loss)(w, state=state)
        change, state = solver.update(
            gradient, state, w, value=loss, grad=gradient, value_fn=jax_loss
        )
        return (w + change, state), loss

    (last, _), losses = jax.lax.scan(iterate, (start, solver.init(start)), length=iterations)
    return jnp.append(losses, jax_loss(last))


def jax_levenberg_marquardt(iterations: int, start: Any) -> Any:
    def iterate(carry: Any, _: None) -> Any:
        w, loss, mu = carry
        hidden, errors = hidden_and_errors(jnp, w)
        j = jacobian(jnp, w, hidden)
        gram, gradient = j.T @ j, errors @ j

        def attempt(last: Any) -> Any:
            factor = jax.scipy.linalg.cho_factor(gram + last[2] * jnp.eye(len(w)))
            trial = w - jax.scipy.linalg.cho_solve(factor, gradient)
            trial_loss = jax_loss(trial)
            moved, refused = (trial, trial_loss, last[2] / 10), (w, loss, last[2] * 10)
            return optax.tree.where(trial_loss < loss, moved, refused)

        return jax.lax.while_loop(
            lambda now: (now[1] >= loss) & (now[2] <= 1e10), attempt, carry
        ), loss

    (_, last, _), losses = jax.lax.scan(iterate, (start, jax_loss(start), 1e-3), length=iterations)
    return jnp.append(losses, last)


def with_jax(race: Race, starts: np.ndarray, iterations: int) -> Timed:
    train = functools.partial(
        jax_lbfgs if race.solver == "lbfgs" else jax_levenberg_marquardt, iterations
    )

    def in_batches(size: int) -> Timed:
        batches = starts if size == 1 else starts.reshape(-1, size, starts.shape[1])
        compiled = jax.jit(train if size == 1 else jax.vmap(train)).lower(batches[0]).compile()
        compiled(batches[0]).block_until_ready()
        return timed(lambda: np.vstack([np.asarray(compiled(batch)) for batch in batches]))

    sizes = JAX_BATCHES[:1] if iterations == race.most_iterations else JAX_BATCHES
    return min(map(in_batches, sizes), key=lambda outcome: outcome.cpu)


def to_goal(race: Race, contender: Contender) -> tuple[float, float]:
    """The seconds that the goal takes, and the median loss reached."""
    has_arrived = np.median(contender(race.most_iterations).result, axis=0) <= race.goal
    if not has_arrived.any():
        raise SystemExit(f"{race.solver}: a contender misses the goal, so no time is comparable")
    outcome = contender(int(has_arrived.argmax()))
    return outcome.cpu, float(np.median(outcome.result[:, -1]))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=128, help=f"a multiple of {JAX_BATCHES[-1]}")
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    program, seeds = arguments.trellis, arguments.seeds
    untrained = run_trellis(program, experiment("lbfgs", seeds, 0, 1)).result
    starts = untrained["weights/values"][()].reshape(seeds, -1)

    titles = (f"{name} {what}" for what in ("s", "loss") for name in ("Trellis", "SciPy", "JAX"))
    print_header("Solver", *titles, "Ratio")
    for race in RACES:
        contenders: list[Contender] = [
            functools.partial(with_trellis, program, race, seeds),
            functools.partial(with_scipy, race, starts),
            functools.partial(with_jax, race, starts),
        ]
        times, losses = zip(*(to_goal(race, each) for each in contenders), strict=True)
        cells = [f"{each:.2f}" for each in times] + [f"{each:.2e}" for each in losses]
        print_row(race.solver, *cells, f"{min(times[1:]) / times[0]:.1f}")


if __name__ == "__main__":
    main()
