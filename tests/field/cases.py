"""The small problems that Trellis and its references both train, as settings."""

import numpy as np
from grids import ini, spaced

ROWS = 14
INPUTS = np.round(1.5 * np.sin(np.arange(3 * ROWS) ** 2).reshape(ROWS, 3), 3)
NUMBERS = np.round(np.cos(np.arange(2 * ROWS) ** 2).reshape(ROWS, 2), 3)
CLASSES = np.arange(ROWS) % 3

BASE = {
    "dataset.target": "y1 y2",
    "model.hidden": "5",
    "model.activation": "tanh",
    "optimizer.type": "sgd",
    "train.loss": "mse",
    "train.epochs": 100,
}
# Four steps an epoch, the last of them on two rows.
BATCHES = {"train.batch": 4, "train.shuffle": False, "train.epochs": 25}
CLASSIFY = {"dataset.target": "class", "train.loss": "cross_entropy"}


def optimizer(name, **keys):
    return {f"optimizer.{key}": value for key, value in (keys | {"type": name}).items()}


def chosen(key, name, keys):
    others = {f"{key}.{each}": value for each, value in keys.items()}
    return optimizer("sgd", lr=0.05, momentum=0.5) | {key: name} | others


def activation(name, **keys):
    return chosen("model.activation", name, keys)


def loss(name, **keys):
    return chosen("train.loss", name, keys)


def schedule(name, **keys):
    return chosen("optimizer.schedule", name, keys)


def line(inputs, targets, start):
    """A linear unit with no bias, under `sse`."""
    return {
        "dataset.type": "pairs",
        "dataset.inputs": inputs,
        "dataset.targets": targets,
        "model.type": "mlp",
        "model.hidden": "none",
        "model.bias": False,
        "model.init": "given",
        "model.init.values": start,
        "train.loss": "sse",
    }


RULES = {
    "sgd": {"lr": 0.05, "momentum": 0.8, "dampening": 0.1},
    "adam": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3, "amsgrad": True},
    "adamw": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3, "amsgrad": True},
    "nadam": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3, "momentum_decay": 0.1},
    "radam": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3},
    "adamax": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3},
    "adagrad": {"lr": 0.1, "lr_decay": 0.01, "initial_accumulator_value": 0.1, "eps": 1e-3},
    "adadelta": {"lr": 0.5, "rho": 0.8, "eps": 1e-4},
    "rmsprop": {"lr": 0.003, "alpha": 0.9, "eps": 1e-3, "momentum": 0.5, "centered": True},
    "rprop": {
        "lr": 0.02,
        "eta_minus": 0.4,
        "eta_plus": 1.3,
        "step_size_min": 0.001,
        "step_size_max": 0.03,
    },
    "quickprop": {"lr": 0.002, "max_growth": 0.9},
    "lion": {"lr": 0.003, "beta1": 0.8, "beta2": 0.9},
    "adabelief": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3, "eps_root": 1e-5},
    "ademamix": {"lr": 0.003, "beta1": 0.8, "beta2": 0.9, "beta3": 0.97, "alpha": 2, "eps": 1e-3},
    "lamb": {"lr": 0.01, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3},
    "prodigy": {
        "lr": 0.5,
        "beta1": 0.8,
        "beta2": 0.9,
        "beta3": 0.7,
        "eps": 1e-3,
        "estim_lr0": 1e-3,
        "estim_lr_coef": 0.8,
        "safeguard_warmup": True,
    },
    "muon": {
        "lr": 0.01,
        "momentum": 0.8,
        "nesterov": False,
        "ns_steps": 3,
        "adjust_lr_fn": "match_rms_adamw",
    },
    "schedule_free_adamw": {"lr": 0.02, "beta1": 0.8, "beta2": 0.9, "eps": 1e-3},
    "bold_driver": {"lr": 0.1, "increase": 0.05, "decrease": 0.3, "momentum": 0.5},
}
SOLVERS = ["lbfgs", "conjugate_gradient", "scaled_conjugate_gradient", "levenberg_marquardt"]
ACTIVATIONS = [
    *["identity", "relu", "sigmoid", "tanh", "leaky_relu", "elu", "selu", "gelu", "silu"],
    *["mish", "softplus", "softsign", "sin", "gaussian"],
]
EXTRAS = {"optimizer.weight_decay": 0.05, "optimizer.clip_norm": 0.6}
DECOUPLED = {"lr": 0.01, "weight_decay": 0.1, "decoupled_weight_decay": True}
LINEAR = CLASSIFY | {"model.hidden": "none", "train.epochs": 1000}

CASES = {
    **{name: optimizer(name) for name in RULES if name != "quickprop"},
    **{f"{name} in full": optimizer(name, **RULES[name]) | EXTRAS | BATCHES for name in RULES},
    "nesterov": optimizer("sgd", lr=0.05, momentum=0.9, nesterov=True),
    "nadam decoupled": optimizer("nadam", **DECOUPLED),
    "radam decoupled": optimizer("radam", **DECOUPLED),
    "muon on rows and columns": optimizer("muon", lr=0.01) | {"model.hidden": "9x1"},
    "schedule-free warm-up": optimizer("schedule_free_adamw", lr=0.02, warmup_steps=10),
    "bold_driver cuts": optimizer("bold_driver", lr=1.5),
    **{name: activation(name) for name in ACTIVATIONS},
    "leaky_relu slope": activation("leaky_relu", negative_slope=0.2),
    "elu alpha": activation("elu", alpha=0.5),
    "gelu tanh": activation("gelu", approximate="tanh"),
    "softplus sharp": activation("softplus", beta=3, threshold=2),
    "sin omega": activation("sin", omega=2),
    "sse": loss("sse") | BATCHES,
    "mae": loss("mae") | BATCHES,
    "huber": loss("huber"),
    "huber delta": loss("huber", delta=0.3) | BATCHES,
    "cross_entropy": loss("cross_entropy") | CLASSIFY | BATCHES,
    "binary_cross_entropy": CLASSIFY | loss("binary_cross_entropy") | BATCHES,
    "step": schedule("step", step_size=30),
    "step warm-up": schedule("step", step_size=4, gamma=0.7, warmup=5) | BATCHES,
    "exponential": schedule("exponential", gamma=0.97),
    "cosine": schedule("cosine"),
    "cosine warm-up": schedule("cosine", warmup=10),
    "cosine floor": schedule("cosine", t_max=40, eta_min=0.01),
    "linear": schedule("linear"),
    "linear decay": schedule("linear", start_factor=1, end_factor=0.1, total_iters=80),
    "one_cycle": schedule("one_cycle"),
    "one_cycle straight": schedule(
        "one_cycle", pct_start=0.25, anneal_strategy="linear", div_factor=4, final_div_factor=2
    )
    | BATCHES,
    "warm_restarts": schedule("warm_restarts", t_0=7),
    "warm_restarts growing": schedule("warm_restarts", t_0=3, t_mult=2, eta_min=0.01),
    "trapezoid": schedule("trapezoid", warmup=10),
    "trapezoid floor": schedule("trapezoid", decay=0.5, end_factor=0.1),
    "adamw scheduled": optimizer("adamw", lr=0.02, schedule="cosine") | BATCHES,
    "rprop scheduled": optimizer("rprop", schedule="linear"),
    "levenberg_marquardt wide": optimizer("levenberg_marquardt", mu=100, mu_decrease=0.9),
    "levenberg_marquardt tall": optimizer("levenberg_marquardt", mu=100, mu_decrease=0.9)
    | {"model.hidden": "2"},
    # Within 100 steps these magnify a change of the last bit past 1e-9, so they take fewer.
    "levenberg_marquardt": optimizer("levenberg_marquardt") | {"train.epochs": 15},
    "scaled_conjugate_gradient": optimizer("scaled_conjugate_gradient") | {"train.epochs": 15},
    "quickprop": optimizer("quickprop") | {"train.epochs": 20},
    "lbfgs minimum": optimizer("lbfgs") | LINEAR,
}
CASES = {name: BASE | case for name, case in CASES.items()}


def shapes(case):
    """Each layer's (outputs, inputs)."""
    hidden = [int(units) for units in case["model.hidden"].split("x") if units != "none"]
    sizes = [3, *hidden, 3 if case["dataset.target"] == "class" else 2]
    return list(zip(sizes[1:], sizes, strict=False))


def first_weights(case):
    count = sum(outputs * (inputs + 1) for outputs, inputs in shapes(case))
    return np.round(0.7 * np.cos(1 + np.arange(count) ** 2), 3)


def summary(weights, final_loss):
    """The loss, and two mixtures of the weights that any wrong weight would change."""
    places = np.arange(len(weights))
    return [float(final_loss), float(weights @ np.cos(places)), float(weights @ np.sin(places))]


def experiment(settings):
    """INI text for settings that are named SECTION.KEY."""
    sections = {}
    for key, value in settings.items():
        section, name = key.split(".", 1)
        sections.setdefault(section, {})[name] = value
    return ini(**sections)


def train(trellis, case):
    rows = [
        ",".join(map(str, [*x, *y, "abc"[label]]))
        for x, y, label in zip(INPUTS, NUMBERS, CLASSES, strict=True)
    ]
    trellis.write("table.csv", "\n".join(["x1,x2,x3,y1,y2,class", *rows]))
    table = {"type": "csv", "path": "table.csv", "features": "x1 x2 x3"}
    whole = {"validation": 0, "test": 0, "scale": "none"}
    given = {"type": "mlp", "init": "given", "init.values": spaced(first_weights(case))}
    return trellis.run(
        experiment(
            {f"dataset.{key}": value for key, value in (table | whole).items()}
            | {f"model.{key}": value for key, value in given.items()}
            | case
        )
    )
