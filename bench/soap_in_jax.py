"""SOAP with its default settings as an optax rule for matrices, since optax has none."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

BETA, EPS, DECAY, FREQUENCY = 0.95, 1e-8, 0.01, 10


def renewed(m: Any, v: Any, grams: Any, bases: Any) -> Any:
    m = bases[0] @ m @ bases[1].T
    new = []
    for axis, (gram, basis) in enumerate(zip(grams, bases, strict=True)):
        power = gram @ basis
        order = jnp.argsort(-(basis * power).sum(0))
        v = jnp.take(v, order, axis)
        new.append(jnp.linalg.qr(power[:, order])[0])
    return new[0].T @ m @ new[1], v, new


def soap(rate: float) -> optax.GradientTransformation:
    """The bases start as identities, which spares it the first step's eigenvectors."""

    def init(weights: Any) -> Any:
        def of(w: Any) -> Any:
            identities = [jnp.eye(size, dtype=w.dtype) for size in w.shape]
            return 0 * w, 0 * w, [0 * each for each in identities], identities

        return jnp.zeros((), int), [of(w) for w in jax.tree.leaves(weights)]

    def update(gradients: Any, state: Any, weights: Any = None) -> Any:
        count = state[0] + 1
        leaves, tree = jax.tree.flatten(gradients)
        steps, kept = [], []
        for g, w, own in zip(leaves, jax.tree.leaves(weights), state[1], strict=True):
            m, v, (left, right), bases = own
            rotated = bases[0].T @ g @ bases[1]
            m, v = BETA * m + (1 - BETA) * rotated, BETA * v + (1 - BETA) * rotated**2
            u = bases[0] @ (m / (jnp.sqrt(v) + EPS)) @ bases[1].T
            steps.append(-rate * (u / jnp.sqrt(1 - BETA**count).astype(u.dtype) + DECAY * w))
            grams = [BETA * left + (1 - BETA) * g @ g.T, BETA * right + (1 - BETA) * g.T @ g]
            m, v, bases = jax.lax.cond(
                count % FREQUENCY == 0, renewed, lambda m, v, _, q: (m, v, q), m, v, grams, bases
            )
            kept.append((m, v, grams, bases))
        return tree.unflatten(steps), (count, kept)

    return optax.GradientTransformation(init, update)
