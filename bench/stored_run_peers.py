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
from harness import timed
from mlp_workloads import Shape

NUMBERS_A_BATCH = 1_000_000
BATCHES = 12  # about as much as Trellis stores, since a larger file needs fresh pages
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


def with_identity(arrays: Arrays, seeds: range) -> Arrays:
    column = np.arange(seeds.start, seeds.stop, dtype=np.uint64)
    hashes = column[:, None] * np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
    return arrays | {
        "seed": column,
        "id": np.frombuffer(hashes.tobytes().hex().encode(), "S32"),
        "checksum": arrays["weights"].reshape(len(seeds), -1).view(np.uint32).sum(1, np.uint32),
    }


def stored_seconds(make: Callable[[range], Arrays], runs: int, batches: int) -> float:
    def store(path: str) -> None:
        with h5py.File(path, "w") as results:
            tables = {}
            for first in range(0, runs * batches, runs):
                seeds = range(first, first + runs)
                for name, values in with_identity(make(seeds), seeds).items():
                    if name not in tables:
                        shape = runs * batches, *values.shape[1:]
                        tables[name] = results.create_dataset(name, shape, values.dtype)
                    tables[name][first : first + runs] = values
        os.fsync(file.fileno())

    with tempfile.NamedTemporaryFile() as file:
        return timed(lambda: store(file.name)).cpu


def seconds_a_run(make: Callable[[range], Arrays], weights: int) -> float:
    """From the difference between a short and a long file."""
    runs = max(1, NUMBERS_A_BATCH // weights)
    short, long = (
        min(stored_seconds(make, runs, batches) for _ in range(2)) for batches in (1, 1 + BATCHES)
    )
    return (long - short) / (runs * BATCHES)


def initialise(law: str, shape: Shape, precision: str) -> float:
    """A network with one hidden layer, measured as it starts."""
    inputs, targets = (each.astype(precision) for each in shape.data())
    size, units, _ = shape.sizes
    draw = getattr(GENERATOR, law)

    def make(seeds: range) -> Arrays:
        runs = len(seeds)
        weights = np.empty((runs, shape.weights), precision)
        for seed, row in zip(seeds, weights, strict=True):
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

    def make(seeds: range) -> Arrays:
        runs = len(seeds)
        weights = np.empty((runs, units, units), precision)
        recalled = np.empty((runs, count, units))
        curves = np.full((runs, sweeps + 1, 3), np.nan, precision)
        finals = np.empty((runs, 3))
        for run, seed in enumerate(seeds):
            random = stream_of(seed)
            patterns = signs[random.integers(2, size=(count, units))]
            matrix = weights[run]
            matrix[:] = STORAGE[rule](patterns)
            np.fill_diagonal(matrix, 0)
            state = np.where(random.random(patterns.shape) < 0.1, -patterns, patterns)
            for point in curves[run]:
                fields = state @ matrix
                overlaps = np.einsum("ij,ij->i", state, patterns)
                point[:] = finals[run] = (
                    -0.5 * np.vdot(state, fields) / state.size,
                    overlaps.sum() / state.size,
                    np.count_nonzero(overlaps == units) / count,
                )
                before, state = state, np.sign(fields)
                if np.array_equal(before, state):
                    break
            recalled[run] = before
        return {"weights": weights, "recalled": recalled, "trajectories": curves, "metrics": finals}

    return seconds_a_run(make, units**2)
