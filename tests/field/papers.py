"""Plain versions of the methods that PyTorch lacks, for make_expected.py.

`problem` has `loss(w)`, `errors(w)`, `jacobian(w)`, `gradient(w, rows)` and `epochs`, a list of
each epoch's batches. Gradients are already clipped; `weight_decay` is each method's own business.
"""

import numpy as np
import optax


def batches(problem):
    return [rows for epoch in problem.epochs for rows in epoch]


def with_optax(problem, w, rule):
    state = rule.init(w)
    for rows in batches(problem):
        change, state = rule.update(problem.gradient(w, rows), state, w)
        w = np.array(w + change)
    return w, state


def lion(problem, w, lr=1e-4, beta1=0.9, beta2=0.99, weight_decay=0):
    return with_optax(problem, w, optax.lion(lr, beta1, beta2, weight_decay=weight_decay))[0]


def adabelief(
    problem, w, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-16, eps_root=1e-16, weight_decay=0
):
    rule = optax.adabelief(lr, beta1, beta2, eps, eps_root)
    return with_optax(problem, w, optax.chain(optax.add_decayed_weights(weight_decay), rule))[0]


def ademamix(problem, w, lr=1e-3, beta1=0.9, beta2=0.999, beta3=0.9999, **keys):
    return with_optax(problem, w, optax.contrib.ademamix(lr, beta1, beta2, beta3, **keys))[0]


def prodigy(problem, w, lr=1, beta1=0.9, beta2=0.999, **keys):
    return with_optax(problem, w, optax.contrib.prodigy(lr, (beta1, beta2), **keys))[0]


def lamb(problem, w, lr=1e-3, beta1=0.9, beta2=0.999, **keys):
    def tensors(flat):
        return [part.numpy() for part in problem.split(flat)]

    rule = optax.lamb(lr, beta1, beta2, **keys)
    state = rule.init(tensors(w))
    for rows in batches(problem):
        change, state = rule.update(tensors(problem.gradient(w, rows)), state, tensors(w))
        w = w + np.concatenate([np.ravel(part) for part in change])
    return w


def schedule_free_adamw(
    problem, w, lr=0.0025, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, warmup_steps=0
):
    if warmup_steps == 0:
        rule = optax.contrib.schedule_free_adamw(lr, None, beta1, beta2, eps, weight_decay)
        y, state = with_optax(problem, w, rule)
        return np.array(optax.contrib.schedule_free_eval_params(state, y))
    x, z, v, squares = w, w, 0, 0
    for t, rows in enumerate(batches(problem), 1):
        y = (1 - beta1) * z + beta1 * x
        g = problem.gradient(y, rows)
        v = beta2 * v + (1 - beta2) * g**2
        rate = lr * min(1, t / warmup_steps)
        z = z - rate * g / (np.sqrt(v / (1 - beta2**t)) + eps) - rate * weight_decay * y
        squares += rate**2
        x = (1 - rate**2 / squares) * x + rate**2 / squares * z
    return x


def quickprop(problem, w, lr=0.01, max_growth=1.75, weight_decay=0):
    def next_step(step, slope, last):
        if step == 0:
            return -lr * slope
        downhill = -np.sign(step)
        is_steep = downhill * slope >= downhill * last * max_growth / (1 + max_growth)
        jump = max_growth * step if is_steep else step * slope / (last - slope)
        return jump - lr * slope if downhill * slope > 0 else jump

    steps = last = np.zeros_like(w)
    for rows in batches(problem):
        slopes = problem.gradient(w, rows) + weight_decay * w
        steps = np.array(list(map(next_step, steps, slopes, last)))
        w, last = w + steps, slopes
    return w


def bold_driver(problem, w, lr=0.01, increase=0.001, decrease=0.5, momentum=0, weight_decay=0):
    step = 0
    for epoch in problem.epochs:
        before = problem.loss(w)
        for rows in epoch:
            step = -lr * (problem.gradient(w, rows) + weight_decay * w) + momentum * step
            w = w + step
        lr += increase if problem.loss(w) < before else -decrease * lr
    return w


def scaled_conjugate_gradient(problem, w, sigma=5e-5):
    damping, applied, success = 5e-7, 0, True
    p = r = -problem.gradient(w)
    for k in range(1, len(problem.epochs) + 1):
        length = p @ p
        if success:
            near = sigma / np.sqrt(length)
            delta = p @ (problem.gradient(w + near * p) + r) / near
        delta += (damping - applied) * length
        if delta <= 0:
            applied = 2 * (damping - delta / length)
            delta, damping = -delta + damping * length, applied
        mu = p @ r
        trial = w + mu / delta * p
        comparison = 2 * delta * (problem.loss(w) - problem.loss(trial)) / mu**2
        success = comparison >= 0
        applied = 0 if success else damping
        if success:
            w, r, last = trial, -problem.gradient(trial), r
            p = r if k % len(w) == 0 else r + (r @ r - r @ last) / mu * p
        if comparison >= 0.75:
            damping /= 4
        if comparison < 0.25:
            damping += delta * (1 - comparison) / length
    return w


def levenberg_marquardt(problem, w, mu=0.001, mu_decrease=0.1):
    for _ in problem.epochs:
        j, e = problem.jacobian(w), problem.errors(w)
        while True:
            trial = w - np.linalg.solve(j.T @ j + mu * np.eye(len(w)), j.T @ e)
            if problem.loss(trial) < problem.loss(w):
                break
            mu *= 10
        w, mu = trial, mu * mu_decrease
    return w
