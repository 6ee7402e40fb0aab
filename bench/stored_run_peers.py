"""Runs that hardly train, by NumPy and h5py. Each function gives the CPU seconds of a run.

The job is that of Trellis: a run draws from a stream that only its seed decides, and is measured.
Its weights, metrics, trajectories, id and checksum are on the disk at the end. The peer keeps no
second copy against a crash, and pays nothing for making the file and its datasets.
"""

import os
import tempfile
from collections.abc import Callable

import h5py
import numpy as np
from harness import least_seconds
from mlp_workloads import Shape

BUDGET = 0.03
NUMBERS_A_FILE = 1_000_000
LAWS = {"normal": "standard_normal", "he": "standard_normal"}
Arrays = dict[str, np.ndarray]  # each with a row for each run

BITS = np.random.PCG64()
GENERATOR = np.random.Generator(BITS)
STATE = BITS.state


def stream_of(seed: int) -> np.random.Generator:
    """Several times quicker than `default_rng(seed)`."""
    STATE["state"]["state"] = (seed + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128
    BITS.state = STATE
    return GENERATOR


def store(arrays: Arrays) -> None:
    weights = arrays["weights"]
    seeds = np.arange(len(weights), dtype=np.uint64)
    hashes = seeds[:, None] * np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
    own = {
        "seed": seeds,
        "id": np.frombuffer(hashes.tobytes().hex().encode(), "S32"),
        "checksum": weights.reshape(len(weights), -1).view(np.uint32).sum(1, np.uint32),
    }
    with tempfile.NamedTemporaryFile() as file:
        with h5py.File(file.name, "w") as results:
            for name, values in (arrays | own).items():
                results[name] = values
        os.fsync(file.fileno())


def seconds_a_run(make: Callable[[int], Arrays], weights: int) -> float:
    runs = max(2, NUMBERS_A_FILE // weights)
    nothing = {name: np.zeros((1, 1), values.dtype) for name, values in make(1).items()}
    empty = least_seconds(lambda: store(nothing), BUDGET / 3)
    return (least_seconds(lambda: store(make(runs)), BUDGET) - empty) / runs


def initialise(law: str, shape: Shape, precision: str) -> float:
    """A network with one hidden layer, measured as it starts."""
    inputs, targets = (each.astype(precision) for each in shape.data())
    size, units, _ = shape.sizes
    draw = getattr(GENERATOR, law)

    def make(runs: int) -> Arrays:
        weights = np.empty((runs, shape.weights), precision)
        for seed, row in enumerate(weights):
            stream_of(seed)
            draw(dtype=precision, out=row)
        weights *= 0.5
        if law == "random":
            weights -= 0.25
        matrix, bias, last, constant = np.split(weights, np.cumsum([size * units, units, units]), 1)
        hidden = np.tanh(matrix.reshape(runs, units, size) @ inputs.T + bias[:, :, None])
        loss = np.square((last[:, None] @ hidden)[:, 0] + constant - targets.T).mean(1)
        curves = np.c_[loss, np.sqrt(loss)]
        return {"weights": weights, "trajectories": curves, "metrics": curves.astype(float)}

    return seconds_a_run(make, shape.weights)


def storkey(patterns: np.ndarray) -> np.ndarray:
    units = patterns.shape[1]
    matrix = np.zeros((units, units), patterns.dtype)
    for pattern in patterns:
        fields = matrix @ pattern
        matrix *= 1 + 2 / units
        matrix += np.c_[pattern - fields, -pattern] / units @ np.array([pattern, fields])
        np.fill_diagonal(matrix, 0)
    return matrix


STORAGE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hebb": lambda patterns: (scaled := patterns / patterns.shape[1] ** 0.5).T @ scaled,
    "projection": lambda patterns: (basis := np.linalg.qr(patterns.T)[0]) @ basis.T,
    "storkey": storkey,
}


def store_and_recall(rule: str, units: int, count: int, precision: str) -> float:
    """Synchronous sweeps from noisy copies, each measured, until nothing moves or five are done."""
    signs = np.array([-1, 1], precision)
    sweeps = 5

    def make(runs: int) -> Arrays:
        weights = np.empty((runs, units, units), precision)
        recalled = np.empty((runs, count, units))
        curves = np.full((runs, sweeps + 1, 3), np.nan, precision)
        finals = np.empty((runs, 3))
        for seed in range(runs):
            random = stream_of(seed)
            patterns = signs[random.integers(2, size=(count, units))]
            matrix = weights[seed]
            matrix[:] = STORAGE[rule](patterns)
            np.fill_diagonal(matrix, 0)
            state = np.where(random.random(patterns.shape) < 0.1, -patterns, patterns)
            for point in curves[seed]:
                fields = state @ matrix
                overlaps = np.einsum("ij,ij->i", state, patterns)
                point[:] = finals[seed] = (
                    -0.5 * np.vdot(state, fields) / state.size,
                    overlaps.sum() / state.size,
                    np.count_nonzero(overlaps == units) / count,
                )
                before, state = state, np.sign(fields)
                if np.array_equal(before, state):
                    break
            recalled[seed] = before
        return {"weights": weights, "recalled": recalled, "trajectories": curves, "metrics": finals}

    return seconds_a_run(make, units**2)
