"""The jobs on which plugin_costs.py times a plugin of each kind."""

import dataclasses
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import network_in_jax
import numpy as np
import plugin_peers as peers
import stored_run_peers
import transform_peers
from harness import Keys, ini, under
from layer_jobs import stack_with
from mlp_workloads import Shape

# The keys that have no default.
REQUIRED: dict[tuple[str, str], Keys] = {
    ("activation", "formula"): {"expression": "x * tanh(softplus(x))"},
    ("schedule", "exponential"): {"gamma": peers.GAMMA},
    ("schedule", "formula"): {"expression": "lr / sqrt(1 + epoch)"},
    ("schedule", "warm_restarts"): {"t_0": 100},
    ("schedule", "step"): {"gamma": peers.GAMMA, "step_size": 10},
}


@dataclasses.dataclass(frozen=True)
class Probe:
    """`unit` is a `run`, of which there can be any number; else the epochs can."""

    keys: Keys
    unit: str
    peer_name: str
    peer: Callable[[], float]  # seconds a unit
    runs: int = 1

    @property
    def least_count(self) -> int:
        return self.runs if self.unit == "run" else 2

    def experiment(self, count: int) -> str:
        if self.unit == "run":
            return ini(self.keys | {"experiment.seeds": f"1..{count}"})
        epochs = under("train", epochs=count, record_every=count)
        return ini(self.keys | epochs | {"experiment.seeds": f"1..{self.runs}"})

    def units(self, results: Any) -> float:
        if self.unit == "run":
            return len(results["run"])
        return results[f"metrics/{self.unit}s"][()].sum()


@dataclasses.dataclass(frozen=True)
class Probes:
    folder: Path
    is_large: bool
    precision: str

    def for_plugin(self, kind: str, name: str) -> list[Probe]:
        """The first that Trellis accepts is the plugin's."""
        if kind == "layer":
            return [self.layer(name)]
        key, probes = {
            "activation": ("model.activation", self.activation),
            "initialiser": ("model.init", self.initialiser),
            "loss": ("train.loss", self.loss),
            "model": ("model.type", self.model),
            "optimizer": ("optimizer.type", self.optimizer),
            "schedule": ("optimizer.schedule", self.schedule),
            "transform": ("optimizer.transforms", self.transform),
        }[kind]
        chosen: Keys = {"experiment.precision": self.precision, key: name}
        chosen |= under(key, **REQUIRED.get((kind, name), {}))
        return [dataclasses.replace(each, keys=each.keys | chosen) for each in probes(name)]

    def sized(self, small: Any, large: Any) -> Any:
        return large if self.is_large else small

    def table(self, shape: Shape) -> Keys:
        path = self.folder / f"{shape.sizes[0]}-{shape.sizes[-1]}-{shape.rows}.csv"
        if not path.exists():
            shape.write_data(path)
        return shape.dataset_keys(path)

    def network(self, shape: Shape) -> Keys:
        return self.table(shape) | under("model", type="mlp", hidden=shape.hidden)

    def descent(self, small: Shape, large: Shape, keys: Keys, **method: str) -> Probe:
        """Full-batch steps of 64 small runs or of one large one, under `mse`."""
        shape, runs = self.sized((small, 64), (large, 1))
        has_biases = "activation" in method or "model" in method  # else they only cost compiling
        job = peers.Descent(shape, runs, self.precision, has_biases).with_known(**method)
        base = self.table(shape) | {"optimizer.type": "sgd", "train.loss": "mse"}
        if method.get("model", "mlp") == "mlp":
            base |= self.network(shape) | under("model", activation=job.activation)
            base |= under(
                "model", bias=str(has_biases).lower(), output_bias=str(has_biases).lower()
            )
        named = ", ".join(f"`{getattr(job, part)}`" for part in method)
        return Probe(base | keys, "epoch", f"JAX, {named}", job.step_seconds, runs)

    def activation(self, name: str) -> list[Probe]:
        shapes = Shape((1, 16, 1), 21, 21), Shape((1, 256, 1), 512, 512)
        shape = self.sized(*shapes)
        # Without a gradient there are only outputs to work out.
        outputs = under("dataset", type="runge", points=64 * shape.rows, test_points=0)
        outputs |= under("model", type="mlp", hidden=shape.hidden)
        outputs |= {"optimizer.type": "least_squares", "train.epochs": 0}
        peer = partial(peers.threshold_outputs, 64 * shape.rows, shape.sizes[1], self.precision)
        return [
            self.descent(*shapes, {}, activation=name),
            Probe(outputs, "run", "JAX, a threshold's outputs", peer, 8),
        ]

    def layer(self, name: str) -> Probe:
        stack = stack_with(name, self.is_large, self.precision)
        known = (
            stack
            if name in network_in_jax.LAYERS
            else stack_with("dense", self.is_large, self.precision)
        )
        peer = partial(network_in_jax.epoch_seconds, known)
        return Probe(stack.keys(self.folder), "epoch", f"JAX, `{known.layers}`", peer, stack.runs)

    def loss(self, name: str) -> list[Probe]:
        return [self.descent(Shape((1, 3), 64, 64), Shape((1, 100), 1024, 1024), {}, loss=name)]

    def schedule(self, name: str) -> list[Probe]:
        return [self.descent(Shape((1, 1), 2, 2), Shape((64, 64, 1), 2, 2), {}, schedule=name)]

    def transform(self, name: str) -> list[Probe]:
        shapes = Shape((8, 16, 1), 2, 2), Shape((128, 128, 1), 2, 2)
        plain = self.descent(*shapes, {"optimizer.lr": peers.RATE}, rule="sgd")
        known = transform_peers.known_name(name)
        job = (known, self.sized(*shapes), plain.runs, self.precision)
        peer = partial(transform_peers.step_seconds, *job)
        return [dataclasses.replace(plain, peer_name=f"JAX, `sgd` with `{known}`", peer=peer)]

    def initialiser(self, name: str) -> list[Probe]:
        shape = self.sized(Shape((8, 16, 1), 2, 2), Shape((256, 256, 1), 2, 2))
        keys = self.network(shape) | {"optimizer.type": "sgd", "train.epochs": 0}
        path = self.folder / "weights.txt"
        np.savetxt(path, np.zeros(shape.weights), "%g")
        law = stored_run_peers.LAWS.get(name, "random")
        peer = partial(stored_run_peers.initialise, law, shape, self.precision)
        probe = Probe(keys, "run", f"NumPy's `{law}` and h5py", peer, self.sized(64, 1))
        return [probe, dataclasses.replace(probe, keys=keys | {"model.init.path": path})]

    def model(self, name: str) -> list[Probe]:
        shapes = Shape((2, 8, 1), 64, 64), Shape((16, 128, 1), 1024, 1024)
        units = self.sized(*shapes).sizes[1]
        sizes: dict[str, Keys] = {
            "network": under("model", layers=f"dense({units}) relu dense"),
            "rbf": under("model", centers="random", units=units, learn="all"),
            "gaussian_bar": under("model", units=units, prune=0),
        }
        keys = sizes.get(name, {}) | {"optimizer.lr": 1e-5}
        return [self.descent(*shapes, keys, model=name), *self.classical("")]

    def optimizer(self, name: str) -> list[Probe]:
        # With two rows, a rule's update is most of a step.
        shapes = Shape((8, 16, 1), 2, 2), Shape((128, 128, 1), 2, 2)
        rule = self.descent(*shapes, {"optimizer.lr": 1e-3, "train.batch": "full"}, rule=name)
        shapes = Shape((2, 16, 1), 64, 64), Shape((16, 32, 1), 1024, 1024)
        endless = under("optimizer", tolerance_grad=0)
        solver = self.descent(*shapes, endless, activation="tanh")
        shape = self.sized(*shapes)
        damped = partial(peers.damped_solve, shape.rows, shape.weights, self.precision)
        return [
            rule,
            Probe(
                solver.keys | {"optimizer.mu": 1e-3},
                "epoch",
                "SciPy, JᵀJ and one solve",
                damped,
                solver.runs,
            ),
            dataclasses.replace(solver, unit="evaluation", peer_name="JAX, a gradient alone"),
            *self.classical(name),
        ]

    def classical(self, optimizer: str) -> list[Probe]:
        """Each family with its usual optimizer, or the peer of the one that is named."""
        rows, inputs, runs = self.sized((100, 10, 64), (1000, 100, 1))
        labels = under("dataset", type="random_labels", points=rows, inputs=inputs)
        perceptron = Probe(
            labels | {"model.type": "perceptron", "optimizer.type": "perceptron_rule"},
            "epoch",
            "scikit-learn",
            partial(peers.perceptron_epoch, rows, inputs, self.precision),
            runs,
        )

        shape = self.sized(Shape((2, 32, 1), 200, 200), Shape((2, 400, 1), 4000, 4000))
        random_units = under("model", activation="sin", init="normal") | {"model.init.std": 10}
        least_squares = Probe(
            self.network(shape)
            | random_units
            | {"optimizer.type": "least_squares", "optimizer.ridge": 0},
            "run",
            "SciPy's `gelsy`",
            partial(peers.least_squares, shape.rows, shape.sizes[1]),
        )

        units, patterns = self.sized((100, 10), (1000, 100))
        stored = under("dataset", type="random_patterns", units=units, patterns=patterns, noise=0.1)
        stored |= under("model", type="hopfield", update="sync")
        rule = optimizer if optimizer in stored_run_peers.STORAGE else "hebb"
        memory = Probe(
            stored | {"optimizer.type": "hebb", "train.epochs": 5},
            "run",
            f"NumPy and h5py, `{rule}`",
            partial(stored_run_peers.store_and_recall, rule, units, patterns, self.precision),
        )

        cities, runs = self.sized((10, 16), (100, 1))
        path = self.folder / f"{cities} cities.csv"
        np.savetxt(path, np.random.default_rng(0).random((cities, 2)), delimiter=",")
        sweeps = 8 if optimizer == "softassign" else 0
        tour = Probe(
            under("dataset", type="cities", path=path)
            | {"model.type": "hopfield_tsp", "optimizer.type": "hopfield_tank"}
            | {"optimizer.steps": 10},
            "epoch",
            "JAX",
            partial(peers.tour_steps, 10, sweeps, cities, runs, self.precision),
            runs,
        )
        return [perceptron, least_squares, memory, tour]
