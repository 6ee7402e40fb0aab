"""SOAP takes the steps of its paper's code, written out here with PyTorch's linear algebra."""

import math

import numpy as np
import pytest
from networks.stacks import experiment, write_data

torch = pytest.importorskip("torch")
from networks.test_against_pytorch import assert_trains_alike  # noqa: E402

DEFAULTS = {
    "lr": 0.003,
    "beta1": 0.95,
    "beta2": 0.95,
    "shampoo_beta": -1,
    "eps": 1e-8,
    "weight_decay": 0.01,
    "precondition_frequency": 10,
    "max_precond_dim": 10000,
    "merge_dims": False,
    "precondition_1d": False,
    "normalize_grads": False,
    "correct_bias": True,
}


def merged(shape, longest):
    sizes = [1]
    for size in shape:
        if sizes[-1] * size > longest:
            sizes.append(1)
        sizes[-1] *= size
    return sizes


def rotated(x, bases, back=False):
    for axis, basis in bases.items():
        x = (x.movedim(axis, -1) @ (basis.T if back else basis)).movedim(-1, axis)
    return x


class Soap(torch.optim.Optimizer):
    def step(self):
        for group in self.param_groups:
            for tensor in group["params"]:
                self.step_of(tensor.data, tensor.grad, self.state[tensor], group)

    @staticmethod
    def step_of(w, g, state, keys):
        longest = keys["max_precond_dim"]
        is_preconditioned = g.dim() > 1 or keys["precondition_1d"]
        g = g.reshape(merged(g.shape, longest)) if keys["merge_dims"] else g
        if not state:
            axes = [axis for axis, size in enumerate(g.shape) if size <= longest]
            state.update(t=-1, m=0 * g, v=0 * g, q={}, l=dict.fromkeys(axes * is_preconditioned, 0))
        t = state["t"] = state["t"] + 1
        beta1, beta2, bases = keys["beta1"], keys["beta2"], state["q"]
        if t > 0:
            state["m"] = beta1 * state["m"] + (1 - beta1) * rotated(g, bases)
            state["v"] = beta2 * state["v"] + (1 - beta2) * rotated(g, bases) ** 2
            u = rotated(state["m"] / (state["v"].sqrt() + keys["eps"]), bases, back=True)
            if keys["normalize_grads"]:
                u = u / (1e-30 + u.square().mean().sqrt())
            correction = math.sqrt(1 - beta2**t) / (1 - beta1**t) if keys["correct_bias"] else 1
            w -= keys["lr"] * correction * u.reshape(w.shape)
            w *= 1 - keys["lr"] * keys["weight_decay"]
        momentum = rotated(state["m"], bases, back=True)
        memory = beta2 if keys["shampoo_beta"] < 0 else keys["shampoo_beta"]
        for axis, old in state["l"].items():
            rows = g.movedim(axis, 0).reshape(g.shape[axis], -1)
            new = state["l"][axis] = memory * old + (1 - memory) * rows @ rows.T
            if t == 0:
                bases[axis] = torch.linalg.eigh(new).eigenvectors.flip(1)
            elif t % keys["precondition_frequency"] == 0:
                order = (bases[axis].T @ new @ bases[axis]).diag().argsort(descending=True)
                state["v"] = state["v"].index_select(axis, order)
                bases[axis] = torch.linalg.qr(new @ bases[axis][:, order]).Q
        state["m"] = rotated(momentum, bases)


def rule_text(keys):
    return "\n".join(["type = soap", *(f"{key} = {value}".lower() for key, value in keys.items())])


# Where a preconditioner's eigenvalues repeat, any basis of their space is right, and rounding picks
# one. So here the first gradient leaves each axis at most one direction short, and axes that are
# longer than that get no preconditioner.
DENSE = "dense(4) tanh dense(3) tanh dense"
CONVOLUTIONS = "reshape(7, 6, 1) conv2d(3, 2) tanh conv2d(4, 3) tanh mean dense(3) tanh dense"
OFTEN = {"precondition_frequency": 2, "max_precond_dim": 20, "lr": 0.01}
CASES = {
    "defaults": (CONVOLUTIONS, {}),
    "convolutions": (CONVOLUTIONS, OFTEN),
    "a long axis": (DENSE, OFTEN),
    "rates": (DENSE, OFTEN | {"beta1": 0.8, "beta2": 0.9, "shampoo_beta": 0.6, "eps": 1e-4}),
    "decay": (DENSE, OFTEN | {"weight_decay": 2, "normalize_grads": True, "correct_bias": False}),
    "vectors": (
        "dense(2) tanh dense(2) tanh dense",
        OFTEN | {"precondition_1d": True, "max_precond_dim": 2},
    ),
    "tensors that are no matrices": (
        "reshape(7, 6) positions tanh mean dense(5) tanh dense(4) tanh dense",
        OFTEN,
    ),
    "recurrence": ("reshape(14, 3) rnn(4) last dense(3) tanh dense", OFTEN),
    "merged axes": (
        "reshape(7, 3, 2) conv2d(2, 2) tanh flatten dense(6) tanh dense",
        OFTEN | {"merge_dims": True, "max_precond_dim": 4},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_steps(trellis, name):
    layers, keys = CASES[name]
    assert_trains_alike(
        trellis, layers, rule_text(keys), lambda twin: Soap(twin.parameters(), DEFAULTS | keys)
    )


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ("dense(19) relu dense(2) dense(33) relu dense", {"precondition_1d": True}),
        (CONVOLUTIONS, {}),
        (CONVOLUTIONS, {"merge_dims": True, "max_precond_dim": 12}),
        ("dense(5, lr_scale=0) tanh dense(7, lr_scale=2) tanh dense", {}),
    ],
)
def test_deficient_ranks_train_alike_alone_and_in_a_pack(trellis, layers, keys, precision):
    write_data(trellis.folder, layers)
    rule = rule_text(keys | {"precondition_frequency": 3, "lr": 0.01})
    options = ("--set", f"experiment.precision={precision}", "--threads", "1")
    alone, packed = (
        trellis.run(experiment(layers, seeds, 10, optimizer=rule), *options)
        for seeds in ("3", "1..32")
    )
    assert alone.weights().tobytes() == packed.weights(2).tobytes()
    losses = packed["trajectories/train_loss"]
    assert np.all(losses[:, -1] < losses[:, 0])
