"""The jobs on which plugin_costs.py times a monitor or a metric.

A unit is one full-batch step and one record. The peer takes the step in JAX, and measures with
what a user would reach for: JAX over all runs at once, or SciPy and scikit-learn run by run.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import plugin_peers as peers
from harness import Keys, ini, least_seconds, under
from jax.flatten_util import ravel_pytree
from mlp_workloads import Shape
from plugin_probes import Probe, Probes
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn import calibration, metrics

KINDS = ("monitor", "metric")
OF_NUMBERS = {
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
}
OF_SCORES = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "calibration_error": calibration.calibration_curve,
}
OF_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "error_rate": metrics.zero_one_loss,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
}


class RecordingProbe(Probe):
    def experiment(self, count: int) -> str:
        epochs = under("train", epochs=count, record_every=1)
        return ini(self.keys | epochs | {"experiment.seeds": f"1..{self.runs}"})


@dataclasses.dataclass(frozen=True)
class Measurement:
    """Its methods give the CPU seconds of measuring one run."""

    shape: Shape
    runs: int
    precision: str

    def metric(self, function: Callable[..., Any], takes_scores: bool) -> float:
        targets = self.shape.data()[1].ravel()
        scores = peers.RANDOM.random(len(targets))
        given = scores if takes_scores else scores.round().astype(int)
        return least_seconds(lambda: function(targets, given), peers.BUDGET)

    def monitor(self, name: str) -> float:
        inputs, targets = (jnp.asarray(each, self.precision) for each in self.shape.data())
        draw = partial(peers.RANDOM.uniform, -0.3, 0.3)
        layers = [(draw(size), draw(size[1])) for size in self.shape.layers]
        weights, unravel = ravel_pytree(
            jax.tree.map(partial(jnp.asarray, dtype=self.precision), layers)
        )

        def loss(flat: Any) -> Any:
            return jnp.mean(jnp.square(peers.mlp(jnp.tanh, unravel(flat), inputs) - targets))

        def hidden(flat: Any) -> Any:
            return jnp.tanh(peers.mlp(jnp.tanh, unravel(flat)[:-1], inputs))

        def effective_rank(flat: Any) -> Any:
            values = jnp.linalg.svd(hidden(flat), compute_uv=False)
            return jnp.exp(jax.scipy.special.entr(values / values.sum()).sum())

        if name == "sharpness":
            product = jax.jit(lambda vector: jax.jvp(jax.grad(loss), (weights,), (vector,))[1])
            hessian = LinearOperator(
                2 * weights.shape, lambda vector: np.array(product(vector)), dtype=self.precision
            )
            return least_seconds(lambda: eigsh(hessian, 1, which="LA", tol=1e-4), peers.BUDGET)
        of_run: dict[str, Callable[[Any], Any]] = {
            "gradient_norm": lambda flat: jnp.linalg.norm(jax.grad(loss)(flat)),
            "dead_units": lambda flat: jnp.mean(jnp.all(hidden(flat) == 0, axis=0)),
            "effective_rank": effective_rank,
            "layer_norms": lambda flat: jax.tree.map(jnp.linalg.norm, unravel(flat)),
            "values": lambda flat: unravel(flat)[-1][0],
            "weights": jnp.copy,
        }
        measure = of_run.get(name, jnp.linalg.norm)
        # Trellis measures the loss at every record too.
        of_all = jax.jit(jax.vmap(lambda flat: (loss(flat), measure(flat))))
        stacked = jnp.tile(weights, (self.runs, 1))
        return least_seconds(lambda: jax.device_get(of_all(stacked)), peers.BUDGET) / self.runs


def for_instrument(probes: Probes, kind: str, name: str) -> list[Probe]:
    """The first that Trellis accepts is the plugin's."""
    found: list[Probe] = []
    for outputs in [1] if kind == "monitor" or name in OF_NUMBERS else [2, 1]:
        shapes = Shape((2, 16, outputs), 64, 64), Shape((16, 128, outputs), 1024, 1024)
        step = probes.descent(*shapes, {}, activation="tanh")
        measurement = Measurement(probes.sized(*shapes), step.runs, probes.precision)
        keys: Keys = step.keys | {"experiment.precision": probes.precision}
        if kind == "monitor":
            keys["train.record"] = "values(2.dense.weight)" if name == "values" else name
            measure = partial(measurement.monitor, name)
            peer_name = "JAX and SciPy's `eigsh`" if name == "sharpness" else "JAX"
        else:
            keys["train.metrics"] = name
            keys["train.loss"] = "mse" if outputs == 1 else "cross_entropy"
            function = (OF_NUMBERS | OF_SCORES | OF_CLASSES).get(name, metrics.roc_auc_score)
            measure = partial(measurement.metric, function, name not in OF_CLASSES)
            peer_name = f"JAX and scikit-learn's `{function.__name__}`"
        peer = partial(added, step.peer, measure)
        found.append(RecordingProbe(keys, "epoch", peer_name, peer, step.runs))
    return found


def added(*parts: Callable[[], float]) -> float:
    return sum(part() for part in parts)
