"""Writes expected.json: every case trained by PyTorch, optax or papers.py, without Trellis.

cd tests && python -m field.make_expected
"""

import json
from pathlib import Path

import jax
import numpy as np
import optax
import torch
from field import cases, papers
from torch import nn, optim
from torch.nn import functional
from torch.optim import lr_scheduler

ACTIVATIONS = {
    "identity": lambda x: x,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "sin": lambda x, omega=1: torch.sin(omega * x),
    "gaussian": lambda x: torch.exp(-(x**2)),
}
LOSSES = {
    "sse": lambda outputs, targets: functional.mse_loss(outputs, targets, reduction="sum") / 2,
    "mse": functional.mse_loss,
    "mae": functional.l1_loss,
    "huber": functional.huber_loss,
    "cross_entropy": functional.cross_entropy,
    "binary_cross_entropy": functional.binary_cross_entropy_with_logits,
}
PAIRS = {
    "betas": ("beta1", "beta2"),
    "etas": ("eta_minus", "eta_plus"),
    "step_sizes": ("step_size_min", "step_size_max"),
}


def keys_under(case, key):
    return {name[len(key) + 1 :]: case[name] for name in case if name.startswith(f"{key}.")}


class Problem:
    def __init__(self, case):
        self.case = case
        is_classes = case["dataset.target"] == "class"
        self.inputs = torch.tensor(cases.INPUTS)
        self.targets = torch.eye(3)[cases.CLASSES] if is_classes else torch.tensor(cases.NUMBERS)
        rows = torch.arange(cases.ROWS).split(case.get("train.batch", cases.ROWS))
        self.epochs = [rows] * case["train.epochs"]
        self.shapes = [shape for matrix in cases.shapes(case) for shape in (matrix, matrix[:1])]

    def split(self, w):
        parts = torch.as_tensor(w).split([torch.Size(shape).numel() for shape in self.shapes])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def outputs(self, parts, rows=slice(None)):
        name = self.case["model.activation"]
        activation = ACTIVATIONS.get(name) or getattr(functional, name)
        values = functional.linear(self.inputs[rows], *parts[:2])
        for layer in range(2, len(parts), 2):
            values = activation(values, **keys_under(self.case, "model.activation"))
            values = functional.linear(values, *parts[layer : layer + 2])
        return values

    def batch_loss(self, parts, rows=slice(None)):
        keys = keys_under(self.case, "train.loss")
        loss = LOSSES[self.case["train.loss"]]
        return loss(self.outputs(parts, rows), self.targets[rows], **keys)

    def backward(self, parts, rows=slice(None)):
        for part in parts:
            part.grad = None
        loss = self.batch_loss(parts, rows)
        loss.backward()
        if "optimizer.clip_norm" in self.case:
            nn.utils.clip_grad_norm_(parts, self.case["optimizer.clip_norm"])
        return loss

    def parameters(self, w):
        return [nn.Parameter(part.clone()) for part in self.split(w)]

    def loss(self, w):
        return self.batch_loss(self.split(w)).item()

    def gradient(self, w, rows=slice(None)):
        parts = self.parameters(w)
        self.backward(parts, rows)
        return nn.utils.parameters_to_vector(part.grad for part in parts).numpy()

    def errors(self, w):
        return (self.outputs(self.split(w)) - self.targets).flatten().numpy()

    def jacobian(self, w):
        flat = torch.func.jacrev(lambda w: self.outputs(self.split(w)).flatten())
        return flat(torch.tensor(w)).numpy()


def scheduler(case, rule):
    keys = keys_under(case, "optimizer.schedule")
    warmup = keys.pop("warmup", 0)
    name = case["optimizer.schedule"]
    epochs = case["train.epochs"] - warmup
    if name == "cosine":
        main = lr_scheduler.CosineAnnealingLR(rule, keys.pop("t_max", epochs), **keys)
    elif name == "one_cycle":
        main = lr_scheduler.OneCycleLR(
            rule, case["optimizer.lr"], epochs, cycle_momentum=False, **keys
        )
    elif name == "warm_restarts":
        main = lr_scheduler.CosineAnnealingWarmRestarts(
            rule, keys.pop("t_0"), keys.pop("t_mult", 1), **keys
        )
    elif name == "trapezoid":
        falling = round(keys.get("decay", 0.2) * epochs)
        factor = optax.linear_schedule(1, keys.get("end_factor", 0), falling, epochs - falling)
        main = lr_scheduler.LambdaLR(rule, lambda epoch: float(factor(np.float64(epoch))))
    else:
        main = getattr(lr_scheduler, f"{name.title()}LR")(rule, **keys)
    if warmup == 0:
        return main
    climb = lr_scheduler.LinearLR(rule, 1 / (warmup + 1), total_iters=warmup)
    return lr_scheduler.SequentialLR(rule, [climb, main], [warmup])


def with_pytorch(problem, parts, name, keys):
    for pair, (first, second) in PAIRS.items():
        if first in keys:
            keys[pair] = keys.pop(first), keys.pop(second)
    added_decay = keys.pop("weight_decay", 0) if name == "rprop" else 0  # its Rprop has none
    method = next(
        getattr(optim, each) for each in optim.__all__ if each.lower() == name and each != name
    )
    if name == "muon":
        rules = [method(parts[::2], **keys), optim.Adam(parts[1::2], keys.get("lr", 0.001))]
    else:
        rules = [method(parts, **keys)]
    schedule = scheduler(problem.case, rules[0]) if "optimizer.schedule" in problem.case else None
    for epoch in problem.epochs:
        for rows in epoch:
            problem.backward(parts, rows)
            for part in parts:
                part.grad += added_decay * part.detach()
            for rule in rules:
                rule.step()
        if schedule:
            schedule.step()


def trained(case):
    problem, w = Problem(case), cases.first_weights(case)
    keys = keys_under(case, "optimizer")
    name = keys["type"]
    keys = {key: keys[key] for key in keys if not key.startswith(("type", "schedule", "clip_"))}
    if hasattr(papers, name):
        w = getattr(papers, name)(problem, w, **keys)
    else:
        parts = problem.parameters(w)
        if name == "lbfgs":
            solver = optim.LBFGS(parts, 1, 1000, tolerance_change=0, line_search_fn="strong_wolfe")
            solver.step(lambda: problem.backward(parts))
        else:
            with_pytorch(problem, parts, name, keys)
        w = nn.utils.parameters_to_vector(parts).detach().numpy()
    return cases.summary(w, problem.loss(w))


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    torch.Tensor.bfloat16 = torch.Tensor.clone  # or Muon would keep only three digits
    lines = [f"  {json.dumps(name)}: {trained(case)}" for name, case in cases.CASES.items()]
    Path(__file__).with_name("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
