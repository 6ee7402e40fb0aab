#!/usr/bin/env python3
"""Times generating, reading and splitting data, on one core and in CPU time.

A dataset is timed as `trellis run --dry-run`, which makes it, checks every number and hashes it,
less the time of the same command on a tiny dataset. Its peer makes or reads the same arrays.
"""

# ruff: noqa: E402
import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library starts its threads

import functools
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from harness import Keys, argument_parser, ini, least_seconds, print_header, print_row, under
from scipy import ndimage

RANDOM = np.random.default_rng(0)
TINY: Keys = {"dataset.type": "random_labels"}


def cost(program: Path, folder: Path, keys: Keys, *options: str) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one `trellis run`."""
    usual = {"model.type": "mlp", "optimizer.type": "adam", "train.epochs": 0}
    with tempfile.TemporaryDirectory(dir=folder) as own:
        grid = Path(own, "grid.ini")
        grid.write_text(ini(usual | keys))
        command = [str(program), "run", str(grid), "-o", f"{own}/grid.h5", "--threads=1", *options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"Trellis failed on\n{ini(keys)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def teacher_student() -> object:
    x = RANDOM.standard_normal((250_000, 20))
    y = np.tanh(x @ RANDOM.standard_normal((20, 4))) @ RANDOM.standard_normal(4)
    return x, y + 0.1 * RANDOM.standard_normal(len(x))


def random_pairs() -> object:
    x = RANDOM.standard_normal((20_000, 200))
    return x / np.linalg.norm(x, axis=1)[:, None], RANDOM.choice([-1.0, 1.0], (len(x), 50))


def adding() -> object:
    x, rows = np.zeros((50_000, 50, 2)), np.arange(50_000)
    x[:, :, 0] = RANDOM.random((50_000, 50))
    early, late = RANDOM.integers(25, size=50_000), RANDOM.integers(25, 50, size=50_000)
    x[rows, early, 1] = x[rows, late, 1] = 1
    return x, x[rows, early, 0] + x[rows, late, 0]


def mnist1d() -> object:
    """Only its noise, smoothing, resampling and standardising, for all rows at once."""
    background, noise = RANDOM.standard_normal((2, 50_000, 72))
    signal = 0.25 * ndimage.gaussian_filter1d(background, 2) + 0.02 * noise
    left, rest = np.divmod(np.arange(40) * 71, 39)
    x = signal[:, left] + rest / 39 * (signal[:, np.minimum(left + 1, 71)] - signal[:, left])
    return (x - x.mean()) / x.std()


def function() -> object:
    x = RANDOM.uniform(-1, 1, (1_000_000, 2))
    return x, np.exp(-4 * (x[:, 0] ** 2 + x[:, 1] ** 2)) + 0.1 * RANDOM.standard_normal(len(x))


def spirals() -> object:
    share = np.linspace(0, 1, 1_000_000)
    angle, radius = 6 * np.pi * share, 6.5 - 6 * share
    points = np.c_[radius * np.sin(angle), radius * np.cos(angle)]
    return np.stack([points, -points], 1).reshape(-1, 2), np.tile([1.0, 0.0], len(points))


def parity() -> object:
    x = (np.arange(2**18)[:, None] >> np.arange(18) & 1).astype(float)
    return x, x.sum(1) % 2


def read_arrays(path: Path) -> object:
    with h5py.File(path) as file:
        return file["x"][()].astype(float, copy=False), file["y"][()]


def datasets(folder: Path) -> dict[str, tuple[Keys, Callable[[], object]]]:
    files: dict[str, tuple[Keys, Callable[[], object]]] = {}
    for name, kind, rows in (
        ("float64", np.float64, 1_000_000),
        ("float32", np.float32, 1_000_000),
        ("float32, 5,000 rows", np.float32, 5000),
    ):
        path = folder / f"{len(files)}.h5"
        with h5py.File(path, "w") as file:
            file["x"] = RANDOM.standard_normal((rows, 20), kind)
            file["y"] = RANDOM.standard_normal(rows)
        files[f"hdf5, {name}"] = ({"path": path}, functools.partial(read_arrays, path))
    return {
        "teacher_student": ({"points": 249_000, "inputs": 20, "noise": 0.1}, teacher_student),
        "random_labels": (
            {"points": 250_000, "inputs": 20},
            lambda: (RANDOM.standard_normal((250_000, 20)), RANDOM.choice([-1.0, 1.0], 250_000)),
        ),
        "random_pairs": ({"pairs": 20_000, "inputs": 200, "outputs": 50}, random_pairs),
        "sparse_features": (
            {"points": 249_000, "inputs": 20},
            lambda: RANDOM.random((250_000, 20)) * (RANDOM.random((250_000, 20)) < 0.05),
        ),
        "adding": ({"points": 49_000}, adding),
        "mnist1d": ({"points": 49_000}, mnist1d),
        "function": (
            {"formula": "exp(-4 * (x^2 + y^2))", "nodes": "random", "points": 10**6, "noise": 0.1},
            function,
        ),
        "runge": (
            {"points": 2_500_000},
            lambda: (x := np.linspace(-1, 1, 2_500_000), 1 / (1 + 25 * x * x)),
        ),
        "spirals": ({"points": 500_000}, spirals),
        "parity": ({"bits": 18}, parity),
        **files,
    }


def time_datasets(program: Path, folder: Path) -> None:
    def seconds(keys: Keys) -> float:
        return min(cost(program, folder, keys, "--dry-run")[0] for _ in range(7))

    start = seconds(TINY)
    print_header("Dataset", "Trellis", "NumPy or h5py", "Ratio")
    for name, (keys, peer) in datasets(folder).items():
        ours = seconds(under("dataset", type=name.split(",")[0], **keys)) - start
        theirs = least_seconds(peer, 0.15)
        print_row(name, f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{theirs / ours:.2f}")


def time_splits(program: Path, folder: Path) -> None:
    """With no hidden layer and no epoch, a run only prepares its data and measures itself once."""
    x = RANDOM.standard_normal((250_000, 20))
    for name, y in (("values", x.sum(1)), ("classes", (x[:, 0] > 0.3) * 1.0)):
        np.savetxt(folder / f"{name}.csv", np.c_[x, y], "%.6f", ",")
    untrained: Keys = {"model.hidden": "none", "experiment.seeds": "1..256"}
    trained: Keys = {"experiment.seeds": "1..16", "train.epochs": 10, "train.record_every": 10}
    cases: dict[str, Keys] = {
        "256 seeds, untrained": untrained,
        "256 seeds, two classes, untrained": untrained | {"dataset.path": folder / "classes.csv"},
        "16 seeds, 10 epochs in batches of 32": trained | {"train.batch": 32},
        "16 seeds, 10 full-batch epochs": trained,
    }
    print_header("250,000 rows of 20 columns", "float32", "float64")
    for name, keys in cases.items():
        table: Keys = {"dataset.type": "csv", "dataset.path": folder / "values.csv"}
        costs = [
            cost(program, folder, table | keys | {"experiment.precision": precision})
            for precision in ("float32", "float64")
        ]
        print_row(name, *(f"{seconds:.2f} s, {size:.0f} MB" for seconds, size in costs))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("part", choices=["datasets", "splits"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = time_datasets if arguments.part == "datasets" else time_splits
        work(arguments.trellis.resolve(), Path(folder))


if __name__ == "__main__":
    main()
