"""The job on which plugin_costs.py times a transform: gradient descent, wrapped in JAX."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from mlp_workloads import Shape
from plugin_peers import RATE, Descent, loop_seconds, mlp

tree_map = jax.tree.map
# From the gradient's function, the weights, a state of their shape and the step, to the new
# weights and state.
Step = Callable[[Any, Any, Any, Any], tuple[Any, Any]]


def descend(weights: Any, gradient: Any) -> Any:
    return tree_map(lambda w, g: w - RATE * g, weights, gradient)


def with_noise(values: Any, std: float, number: Any) -> Any:
    noise = optax.tree.random_like(jax.random.fold_in(jax.random.key(0), number), values)
    return tree_map(lambda value, drawn: value + std * drawn, values, noise)


def cautious(gradient_at: Any, weights: Any, state: Any, _: Any) -> Any:
    def masked(g: Any) -> Any:
        mask = (RATE * g * g > 0).astype(g.dtype)
        return g * mask / jnp.maximum(mask.mean(), 1e-3)

    return descend(weights, tree_map(masked, gradient_at(weights))), state


def ema(gradient_at: Any, weights: Any, average: Any, _: Any) -> Any:
    weights = descend(weights, gradient_at(weights))
    return weights, optax.incremental_update(weights, average, 0.001)


def gradient_noise(gradient_at: Any, weights: Any, state: Any, number: Any) -> Any:
    return descend(weights, with_noise(gradient_at(weights), 0.01, number)), state


def grokfast(gradient_at: Any, weights: Any, mean: Any, _: Any) -> Any:
    gradient = gradient_at(weights)
    mean = optax.incremental_update(gradient, mean, 0.02)
    return descend(weights, tree_map(lambda g, m: g + 2 * m, gradient, mean)), mean


def l1(gradient_at: Any, weights: Any, state: Any, _: Any) -> Any:
    gradient = tree_map(lambda g, w: g + 1e-4 * jnp.sign(w), gradient_at(weights), weights)
    return descend(weights, gradient), state


def lookahead(gradient_at: Any, weights: Any, slow: Any, number: Any) -> Any:
    fast = descend(weights, gradient_at(weights))
    halfway = optax.incremental_update(fast, slow, 0.5)
    return jax.lax.cond(number % 5 == 0, lambda: (halfway, halfway), lambda: (fast, slow))


def sam(gradient_at: Any, weights: Any, state: Any, _: Any) -> Any:
    gradient = gradient_at(weights)
    scale = 0.05 / (optax.tree.norm(gradient) + 1e-12)
    uphill = tree_map(lambda w, g: w + scale * g, weights, gradient)
    return descend(weights, gradient_at(uphill)), state


def shrink_perturb(gradient_at: Any, weights: Any, state: Any, number: Any) -> Any:
    shrunk = tree_map(lambda w: 0.9999 * w, descend(weights, gradient_at(weights)))
    return with_noise(shrunk, 1e-4, number), state


# The first stands in for a transform of your own.
STEPS: dict[str, Step] = {
    step.__name__: step
    for step in (grokfast, cautious, ema, gradient_noise, l1, lookahead, sam, shrink_perturb)
}


def known_name(name: str) -> str:
    return name if name in STEPS else next(iter(STEPS))


@functools.cache
def step_seconds(name: str, shape: Shape, runs: int, precision: str) -> float:
    x, y = (each.astype(precision) for each in shape.data())
    gradient_at = jax.grad(lambda at: optax.squared_error(mlp(jax.nn.relu, at, x), y).mean())

    def step(carried: Any) -> Any:
        weights, state, number = carried
        return *STEPS[name](gradient_at, weights, state, number), number + 1

    first = Descent(shape, runs, precision, has_biases=False).first_weights()
    # Each run counts from its own first weight, so that it draws its own noise.
    counted = lambda w: (w, w, (1e6 * w[0][0][0, 0]).astype(jnp.uint32))  # noqa: E731
    return loop_seconds(step, first, runs, counted)
