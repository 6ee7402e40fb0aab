"""The peer to beat: the whole training loop compiled by JAX, many runs at a time.

Run as a script, it trains the mixed grid of mlp_peers.py, to be timed as a whole process.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from harness import timed
from mlp_workloads import RATES, Shape

IN_JAX = ("tanh", "relu", "sigmoid", "silu", "softplus", "elu", "selu", "mish")
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {name: getattr(jax.nn, name) for name in IN_JAX} | {
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
    "identity": jax.nn.identity,
    "leaky_relu": jax.nn.leaky_relu,
    "softsign": jax.nn.soft_sign,
    "sin": jnp.sin,
    "gaussian": lambda x: jnp.exp(-x * x),
}

RULES: dict[str, Callable[[Any], Any]] = {
    "adam": optax.adam,
    "sgd": functools.partial(optax.sgd, momentum=0.9),
    "rmsprop": functools.partial(optax.rmsprop, decay=0.99, eps_in_sqrt=False),
}


def trainer(shape: Shape, data: Any, epochs: int, lanes: tuple[int, ...] = ()) -> Any:
    """A function from a key and a rate to the final loss. With `lanes`, runs are the last axis of
    every array, which suits tiny networks better than vmap; they then share their batches."""
    inputs, targets = (jnp.asarray(each) for each in data)
    targets = jax.nn.one_hot(targets, shape.sizes[-1]) if shape.has_classes else targets
    if lanes:
        inputs, targets = inputs[..., None], targets[..., None]

    def losses(layers: Any, values: Any, wanted: Any) -> Any:
        for index, (matrix, bias) in enumerate(layers):
            values = ACTIVATIONS[shape.activation](values) if index else values
            if not lanes:
                values = values @ matrix + bias
            elif len(matrix) <= 8:
                values = sum((values[:, [k]] * row for k, row in enumerate(matrix)), bias)
            else:
                values = bias + jnp.sum(values[:, :, None] * matrix, axis=1)
        if shape.has_classes:
            return -jnp.sum(wanted * jax.nn.log_softmax(values, axis=1), axis=1).mean(0)
        return jnp.square(values - wanted).mean((0, 1))

    def train(key: Any, rate: Any) -> Any:
        rule = RULES[shape.rule](rate)

        def update(carried: Any, x: Any, y: Any) -> Any:
            gradient = jax.grad(lambda layers: losses(layers, x, y).sum())(carried[0])
            changes, state = rule.update(gradient, carried[1])
            return optax.apply_updates(carried[0], changes), state

        def epoch(index: Any, carried: Any) -> Any:
            if shape.batches == 1:
                return update(carried, inputs, targets)
            order = jax.random.permutation(jax.random.fold_in(key, index), shape.rows)
            batches = order.reshape(shape.batches, shape.batch)
            return jax.lax.scan(
                lambda state, rows: (update(state, inputs[rows], targets[rows]), None),
                carried,
                batches,
            )[0]

        layers = []
        for (before, after), own in zip(
            shape.layers, jax.random.split(key, len(shape.layers)), strict=True
        ):
            limit = before**-0.5
            drawn = jax.random.uniform(
                own, (before + 1, after, *lanes), minval=-limit, maxval=limit
            )
            layers.append((drawn[:-1], drawn[-1]))
        trained = jax.lax.fori_loop(0, epochs, epoch, (layers, rule.init(layers)))[0]
        return losses(trained, inputs, targets)

    return train


def best_time(shape: Shape, runs: int, epochs: int) -> tuple[float, float]:
    """Seconds a run in the fastest layout, compiling aside, and the median final loss."""
    data, rate = shape.data(), RATES[shape.rule]

    def mapped(count: int) -> Any:
        one = trainer(shape, data, epochs)
        return lambda key: jax.vmap(one, (0, None))(jax.random.split(key, count), rate)

    def in_lanes(count: int) -> Any:
        return lambda key: trainer(shape, data, epochs, (count,))(key, rate)

    layouts = [lambda key: trainer(shape, data, epochs)(key, rate), mapped(max(4, runs // 8))]
    if shape.weights < 1000 and runs >= 64:
        layouts += [in_lanes(8), in_lanes(64)]
    best = np.inf
    found: list[float] = []
    for layout in layouts:
        compiled = jax.jit(layout).lower(jax.random.key(0)).compile()
        for attempt in range(2):
            key = jax.random.key(len(found))
            run = timed(lambda: np.ravel(compiled(key)))  # noqa: B023
            seconds = run.wall / len(run.result)
            best = min(best, seconds)
            found += list(run.result)
            if attempt == 0 and seconds > 1.5 * best:
                break
    return best, float(np.nanmedian(found))


def train_mixed_grid() -> None:
    x = np.linspace(-1, 1, 21, dtype=np.float32)[:, None]
    keys = jnp.tile(jax.random.split(jax.random.key(0), 8), 4)
    rates = jnp.repeat(jnp.array([0.001, 0.003, 0.01, 0.03]), 8)
    found = []
    for units, activation, rule in itertools.product(
        (4, 8, 16, 32, 64), ("tanh", "relu", "sigmoid"), RULES
    ):
        train = trainer(
            Shape((1, units, 1), 21, 21, activation, rule), (x, 1 / (1 + 25 * x**2)), 2000
        )
        found.append(jax.jit(jax.vmap(train))(keys, rates))
    print(np.nanmedian(found))


if __name__ == "__main__":
    train_mixed_grid()
