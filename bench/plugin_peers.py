"""The jobs of plugin_probes.py, done by other tools. Each gives its CPU seconds a unit.

Nothing is paid for starting or compiling. JAX trains many runs by `vmap`.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from harness import least_seconds, timed
from mlp_in_jax import ACTIVATIONS
from mlp_workloads import Shape
from scipy import linalg
from sklearn.linear_model import Perceptron
from soap_in_jax import soap

BUDGET = 0.015
RATE = 1e-5
GAMMA = 0.999999
RANDOM = np.random.default_rng(0)


def mlp(activation: Any, weights: Any, x: Any) -> Any:
    for index, (matrix, *bias) in enumerate(weights):
        x = sum(bias, (activation(x) if index else x) @ matrix)
    return x


def rbf(_: Any, weights: Any, x: Any) -> Any:
    (centres, widths), (heights, constant) = weights
    squares = jnp.square(x[:, :, None] - centres).sum(1)
    return jnp.exp(squares * (-0.5 / widths**2)) @ heights + constant


def gaussian_bar(_: Any, weights: Any, x: Any) -> Any:
    heights, centres, widths = weights
    bells = jnp.exp(jnp.square(x[:, :, None] - centres) * (-0.5 / widths**2))
    return (heights * bells).sum((1, 2))[:, None]


# For each part of a job, what has that plugin's name here. The first stands in for all others.
KNOWN: dict[str, dict[str, Any]] = {
    "model": {
        "mlp": mlp,
        "rbf": rbf,
        "gaussian_bar": gaussian_bar,
        "linear_associator": lambda _, weights, x: x @ weights,
    },
    "activation": ACTIVATIONS | {"formula": lambda x: x * jnp.tanh(jax.nn.softplus(x))},
    "loss": {
        "mse": optax.squared_error,
        "sse": optax.l2_loss,
        "mae": lambda outputs, targets: jnp.abs(outputs - targets),
        "huber": optax.huber_loss,
        "cross_entropy": optax.softmax_cross_entropy,
        "binary_cross_entropy": optax.sigmoid_binary_cross_entropy,
    },
    "rule": {
        rule.__name__: rule
        for rule in (
            *(optax.adam, optax.adamw, optax.radam, optax.adamax, optax.adagrad, optax.adadelta),
            *(optax.sgd, optax.rmsprop, optax.rprop, optax.lion),
            *(optax.contrib.muon, optax.contrib.schedule_free_adamw),
        )
    }
    | {"nadam": optax.nadam, "soap": soap},
    "schedule": {
        "cosine": optax.cosine_decay_schedule(RATE, 10**6),
        "exponential": optax.exponential_decay(RATE, 1, GAMMA),
        "step": optax.exponential_decay(RATE, 10, GAMMA, staircase=True),
        "linear": optax.linear_schedule(RATE / 3, RATE, 5),
        "formula": lambda count: RATE / jnp.sqrt(1.0 + count),
        "none": RATE,
    },
}


def loop_seconds(step: Any, first: Any, runs: int, begin: Any = lambda first: first) -> float:
    """Of one run's `step`, in a compiled loop from `begin(first)`."""

    def loop(count: int, start: Any) -> Any:
        return jax.lax.fori_loop(0, count, lambda _, state: step(state), begin(start))

    if runs > 1:
        first = jax.tree.map(lambda each: np.stack([each] * runs), first)
    compiled = jax.jit(jax.vmap(loop, (None, 0)) if runs > 1 else loop)

    def seconds_of(count: int) -> float:
        return timed(lambda: jax.block_until_ready(compiled(count, first))).cpu

    seconds_of(1)
    count = 2
    while (seconds := seconds_of(count)) < BUDGET:
        count = round(count * min(10, 1 + 1.2 * BUDGET / seconds))
    return min(seconds, seconds_of(count)) / count / runs


@dataclasses.dataclass(frozen=True)
class Descent:
    shape: Shape
    runs: int
    precision: str
    has_biases: bool = True
    model: str = "mlp"
    activation: str = "relu"
    loss: str = "mse"
    rule: str = "sgd"
    schedule: str = "none"

    def with_known(self, **parts: str) -> "Descent":
        known: Any = {
            part: name if name in KNOWN[part] else next(iter(KNOWN[part]))
            for part, name in parts.items()
        }
        return dataclasses.replace(self, **known)

    def first_weights(self) -> Any:
        def drawn(*size: int) -> Any:
            return (RANDOM.uniform(0.5, 1, size) / size[0] ** 0.5).astype(self.precision)

        if self.model == "gaussian_bar":
            return [drawn(*self.shape.layers[0]) for _ in range(3)]
        if self.model == "linear_associator":
            return drawn(self.shape.sizes[0], 1)
        if not self.has_biases:
            return [(drawn(*layer),) for layer in self.shape.layers]
        return [(drawn(*layer), drawn(1, layer[1])[0]) for layer in self.shape.layers]

    @functools.cache  # noqa: B019
    def step_seconds(self) -> float:
        model, activation, loss, rule, rate = (KNOWN[part][getattr(self, part)] for part in KNOWN)
        inputs, targets = self.shape.data()
        targets = np.eye(self.shape.sizes[-1])[targets] if self.shape.has_classes else targets
        x, y = inputs.astype(self.precision), targets.astype(self.precision)
        optimizer = rule(rate)

        def step(carried: Any) -> Any:
            weights, state = carried
            gradient = jax.grad(lambda at: loss(model(activation, at, x), y).mean())(weights)
            changes, state = optimizer.update(gradient, state, weights)
            return optax.apply_updates(weights, changes), state

        return loop_seconds(step, self.first_weights(), self.runs, lambda w: (w, optimizer.init(w)))


@functools.cache
def threshold_outputs(rows: int, units: int, precision: str) -> float:
    x = np.linspace(-1, 1, rows, dtype=precision)[:, None]
    weights = Descent(Shape((1, units, 1), rows, rows), 1, precision).first_weights()
    loss = jax.jit(lambda w, x: jnp.square(mlp(jnp.sign, w, x)).mean())
    return least_seconds(lambda: loss(weights, x).block_until_ready(), 3 * BUDGET)


@functools.cache
def tour_steps(steps: int, sweeps: int, cities: int, runs: int, precision: str) -> float:
    """Penalty dynamics; or with `sweeps` of normalising, softassign's without its noise."""
    distances = RANDOM.random((cities, cities)).astype(precision)

    def step(u: Any) -> Any:
        v = u if sweeps else jax.nn.sigmoid(u)
        costs = distances @ (jnp.roll(v, 1, 1) + jnp.roll(v, -1, 1))
        if not sweeps:
            return u - 1e-5 * (u + costs + v.sum(0) + v.sum(1)[:, None] - 2 * v + v.sum())
        kernel, a = jnp.exp(0.1 * v - costs), jnp.ones(cities, precision)
        for _ in range(sweeps):
            b = 1 / (a @ kernel)
            a = 1 / (kernel @ b)
        return v + 0.3 * (a[:, None] * kernel * b - v)

    return steps * loop_seconds(step, np.full((cities, cities), 1 / cities, precision), runs)


def perceptron_epoch(rows: int, inputs: int, precision: str) -> float:
    x, labels = (
        RANDOM.standard_normal((rows, inputs)).astype(precision),
        RANDOM.integers(2, size=rows),
    )
    epochs = 300_000 // rows
    fit = Perceptron(max_iter=epochs, tol=None).fit
    return least_seconds(lambda: fit(x, labels), BUDGET) / epochs


def least_squares(rows: int, units: int) -> float:
    x, y = RANDOM.standard_normal((rows, 2)), RANDOM.standard_normal(rows)

    def run() -> None:
        design = np.sin(x @ RANDOM.normal(0, 10, (2, units)) + RANDOM.normal(0, 10, units))
        linalg.lstsq(design, y, check_finite=False, lapack_driver="gelsy")

    return least_seconds(run, BUDGET)


def damped_solve(rows: int, weights: int, precision: str) -> float:
    sizes = (rows, weights), (rows,)
    jacobian, errors = (RANDOM.standard_normal(size).astype(precision) for size in sizes)

    def step() -> None:
        gram = jacobian.T @ jacobian + np.eye(weights, dtype=precision)
        factor = linalg.cho_factor(gram, check_finite=False)
        linalg.cho_solve(factor, errors @ jacobian, check_finite=False)

    return least_seconds(step, BUDGET)
