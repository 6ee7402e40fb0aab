"""A `Stack` in JAX, with the whole training loop compiled."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from harness import least_seconds
from mlp_in_jax import ACTIVATIONS
from network_stacks import Call, Stack


@dataclasses.dataclass
class Network:
    """One pass over a batch. Weights that are missing are drawn, so the first pass makes them."""

    weights: dict[int, Any]
    key: Any
    is_training: bool = False
    # Whether a convolution is a product with copies of its windows, which XLA often prefers.
    unrolls: bool = False
    used: int = 0
    products: list[int] = dataclasses.field(default_factory=list)  # their multiply-adds

    def tensor(self, shape: tuple[int, ...], low: float, high: float) -> Any:
        self.used += 1
        if self.used not in self.weights:
            key = jax.random.fold_in(self.key, self.used)
            self.weights[self.used] = jax.random.uniform(key, shape, float, low, high)
        return self.weights[self.used]

    def affine(self, inputs: int, outputs: int, fan_in: int) -> tuple[Any, Any]:
        bound = fan_in**-0.5
        return self.tensor((inputs, outputs), -bound, bound), self.tensor((outputs,), -bound, bound)

    def apply(self, calls: tuple[Call, ...], x: Any) -> Any:
        for name, arguments in calls:
            x = ACTIVATIONS[name](x) if name in ACTIVATIONS else LAYERS[name](self, x, *arguments)
        return x


def dense(network: Network, x: Any, units: int, fan_in: int = 0) -> Any:
    matrix, bias = network.affine(x.shape[-1], units, fan_in or x.shape[-1])
    network.products.append(x.size * units)
    return jnp.dot(x, matrix) + bias


def convolve(network: Network, x: Any, channels: int, kernel: int, stride: int, zeros: int) -> Any:
    axes = x.ndim - 2
    if network.unrolls:
        for axis in range(1, axes + 1):
            x = jnp.pad(x, [(zeros * (each == axis),) * 2 for each in range(x.ndim)])
            span = x.shape[axis] - kernel + 1
            shifted = [jax.lax.slice_in_dim(x, at, at + span, stride, axis) for at in range(kernel)]
            x = jnp.concatenate(shifted, axis=-1)
        return dense(network, x, channels)
    depth = kernel**axes * x.shape[-1]
    matrix, bias = network.affine(depth, channels, depth)
    space = "XY"[:axes]
    y = jax.lax.conv_general_dilated(
        x,
        matrix.reshape((kernel,) * axes + (-1, channels)),
        (stride,) * axes,
        ((zeros, zeros),) * axes,
        dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"),
    )
    network.products.append(y.size * depth)
    return y + bias


def pool(reduce: Any, _: Network, x: Any, size: int) -> Any:
    for axis in range(1, x.ndim - 1):
        x = reduce(x.reshape((*x.shape[:axis], -1, size, *x.shape[axis + 1 :])), axis + 1)
    return x


def rms_norm(network: Network, x: Any, axes: Any = -1) -> Any:
    scale = jax.lax.rsqrt(jnp.square(x).mean(axes, keepdims=True) + 1e-5)
    return x * scale * network.tensor(x.shape[-1:], 1, 1)


def layer_norm(network: Network, x: Any, axes: Any = -1) -> Any:
    scaled = rms_norm(network, x - x.mean(axes, keepdims=True), axes)
    return scaled + network.tensor(x.shape[-1:], 0, 0)


def fourier(network: Network, x: Any, units: int) -> Any:
    frequencies = jax.lax.stop_gradient(network.tensor((x.shape[-1], units), -1.7, 1.7))
    angles = 2 * math.pi * x @ frequencies
    return jnp.concatenate([jnp.cos(angles), jnp.sin(angles)], axis=-1)


def kan(network: Network, x: Any, units: int, grid: int = 5, order: int = 3) -> Any:
    past = (x[..., None] + 1) * grid / 2 + order - np.arange(grid + 2 * order)
    basis = ((past >= 0) & (past < 1)).astype(x.dtype)
    for degree in range(1, order + 1):
        past = past[..., :-1]
        basis = (past * basis[..., :-1] + (degree + 1 - past) * basis[..., 1:]) / degree
    splines = dense(network, jax.lax.collapse(basis, x.ndim - 1), units)
    return dense(network, jax.nn.silu(x), units) + splines


def dropout(network: Network, x: Any, share: float) -> Any:
    if not network.is_training:
        return x
    drawn = jax.random.uniform(jax.random.fold_in(network.key, network.used), x.shape, jnp.float32)
    return x * (drawn >= share) / (1 - share)


def attention(network: Network, x: Any, heads: int, is_causal: bool) -> Any:
    samples, steps, width = x.shape
    parts = dense(network, x, 3 * width).reshape(samples, steps, 3, heads, -1)
    query, key, value = parts.transpose(2, 0, 3, 1, 4)
    logits = query @ key.mT * math.sqrt(heads / width)
    logits = jnp.where(np.tri(steps, dtype=bool), logits, -jnp.inf) if is_causal else logits
    network.products.append(2 * x.size * steps)
    return dense(network, (jax.nn.softmax(logits) @ value).swapaxes(1, 2).reshape(x.shape), width)


def gru_step(state: Any, fed: Any, own: Any) -> Any:
    (x_r, x_z, x_n), (h_r, h_z, h_n) = jnp.split(fed, 3, -1), jnp.split(own, 3, -1)
    new = jnp.tanh(x_n + jax.nn.sigmoid(x_r + h_r) * h_n)
    return [new + jax.nn.sigmoid(x_z + h_z) * (state[0] - new)]


def lstm_step(state: Any, fed: Any, own: Any) -> Any:
    enter, keep, new, show = jnp.split(fed + own, 4, -1)
    memory = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(enter) * jnp.tanh(new)
    return [jax.nn.sigmoid(show) * jnp.tanh(memory), memory]


def recurrent(step: Any, gates: int, network: Network, x: Any, units: int, both_ways: bool) -> Any:
    def one_way(backwards: bool) -> Any:
        fed = dense(network, x.swapaxes(0, 1), gates * units, units)
        matrix, bias = network.affine(units, gates * units, units)
        network.products.append(fed.size * units)

        def advance(state: Any, now: Any) -> Any:
            state = step(state, now, jnp.dot(state[0], matrix) + bias)
            return state, state[0]

        zeros = [jnp.zeros((len(x), units))] * (2 if step is lstm_step else 1)
        return jax.lax.scan(advance, zeros, fed, reverse=backwards)[1].swapaxes(0, 1)

    return jnp.concatenate([one_way(way == 1) for way in range(1 + both_ways)], axis=-1)


LAYERS: dict[str, Callable[..., Any]] = {
    "attention": attention,
    "avg_pool": functools.partial(pool, jnp.mean),
    "batch_norm": lambda network, x: layer_norm(network, x, tuple(range(x.ndim - 1))),
    "conv1d": convolve,
    "conv2d": convolve,
    "dense": dense,
    "dropout": dropout,
    "embedding": lambda net, x, width, count: net.tensor((count, width), -1.7, 1.7)[x.astype(int)],
    "flatten": lambda _, x: jax.lax.collapse(x, 1),
    "fourier": fourier,
    "kan": kan,
    "gru": functools.partial(recurrent, gru_step, 3),
    "last": lambda _, x: x[:, -1],
    "layer_norm": layer_norm,
    "lstm": functools.partial(recurrent, lstm_step, 4),
    "max_pool": functools.partial(pool, jnp.max),
    "mean": lambda _, x: x.reshape(len(x), -1, x.shape[-1]).mean(1),
    "positions": lambda network, x: x + network.tensor(x.shape[1:], -0.03, 0.03),
    "prelu": lambda network, x: jnp.where(x > 0, x, x * network.tensor((1,), 0.25, 0.25)),
    "reshape": lambda _, x, *shape: x.reshape(-1, *shape),
    "residual": lambda network, x, *calls: x + network.apply(calls, x),
    "rms_norm": rms_norm,
    "rnn": functools.partial(recurrent, lambda _, fed, own: [jnp.tanh(fed + own)], 1),
    "swiglu": lambda net, x, units: jax.nn.silu(dense(net, x, units)) * dense(net, x, units),
}


def logits(stack: Stack, network: Network, x: Any) -> Any:
    return dense(network, network.apply(stack.calls, x), stack.classes)


def multiply_adds(stack: Stack) -> tuple[int, int]:
    """Of one sample's products: forwards, and forwards and back."""
    network = Network({}, jax.random.key(0))
    jax.eval_shape(functools.partial(logits, stack, network), jnp.zeros((1, stack.inputs)))
    forwards = sum(network.products)
    return forwards, 3 * forwards - (0 if stack.tokens else network.products[0])


def best_time(stack: Stack, epochs: int, together: tuple[int, ...] = (1, 4)) -> tuple[float, float]:
    """The CPU seconds of one run in the fastest layout, compiling aside, and the median loss.

    JAX must be set to the stack's precision.
    """
    inputs, labels = map(jnp.asarray, stack.data())
    rule = optax.adam(stack.lr)

    def train(unrolls: bool, key: Any) -> Any:
        def loss(weights: Any, rows: Any, key: Any, is_training: bool = True) -> Any:
            found = logits(stack, Network(weights, key, is_training, unrolls), inputs[rows])
            return optax.softmax_cross_entropy_with_integer_labels(found, labels[rows]).mean()

        def step(carried: Any, batch: Any) -> Any:
            changes, state = rule.update(jax.grad(loss)(carried[0], *batch), carried[1])
            return (optax.apply_updates(carried[0], changes), state), None

        weights: dict[int, Any] = {}
        loss(weights, np.arange(1), key)
        keys = jax.random.split(key, epochs * stack.batches)
        orders = jax.vmap(lambda each: jax.random.permutation(each, stack.rows))(keys[:epochs])
        batches = (orders.reshape(-1, stack.batch), keys)
        trained = jax.lax.scan(step, (weights, rule.init(weights)), batches)[0][0]
        return loss(trained, np.arange(stack.rows), key, False)

    best = math.inf
    losses: list[float] = []
    for unrolls in {False, "conv" in stack.layers}:
        one = functools.partial(train, unrolls)
        for runs in together:
            keys = jax.random.split(jax.random.key(1), runs) if runs > 1 else jax.random.key(0)
            compiled = jax.jit(one if runs == 1 else jax.vmap(one)).lower(keys).compile()
            work = functools.partial(lambda f, k: losses.extend(np.ravel(f(k))), compiled, keys)
            best = min(best, least_seconds(work, budget=0) / runs)
    return best, float(np.median(losses))


def epoch_seconds(stack: Stack, epochs: int = 20) -> float:
    return best_time(stack, epochs, together=(min(stack.runs, 4),))[0] / epochs
