#!/usr/bin/env python3
"""Times what the Python package adds to the program, and GridClassifier beside GridSearchCV.

Times are wall seconds, the least of several tries, so the machine should be quiet. The CPU seconds
beside them include those of the program, but not those of scikit-learn's worker processes.
"""

import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import Timed, argument_parser, childrens_seconds, print_header, print_row, timed
from sklearn import datasets, model_selection, neural_network, pipeline, preprocessing

PACKAGE = Path(__file__).resolve().parent.parent / "framework/python"
sys.path.insert(0, str(PACKAGE))

import trellis  # noqa: E402
from trellis.sklearn import GridClassifier  # noqa: E402

MLP: dict[str, Any] = {"model.mlp": {}, "optimizer.adam": {}}
OUTPUTS = (f"{number}.h5" for number in itertools.count())


def best(work: Callable[[], Any], tries: int = 5) -> Timed:
    def cpu() -> float:
        return time.process_time() + childrens_seconds()

    return min((timed(work, cpu) for _ in range(tries)), key=lambda each: each.wall)


def print_time(name: str, goal: str, own: Timed, less: Timed | None = None) -> None:
    less = less or Timed(None, 0, 0)
    print_row(name, f"{own.wall - less.wall:.3f}", f"{own.cpu - less.cpu:.3f}", goal)


def train(grid: dict[str, Any], data: Any = None) -> trellis.Results:
    return trellis.run(grid, data, out=next(OUTPUTS), progress=False)


def train_by_command(experiment: str) -> None:
    Path("grid.ini").write_text(experiment)
    words = [os.environ["TRELLIS_PROGRAM"], "run", "grid.ini", "-o", next(OUTPUTS)]
    subprocess.run(words, capture_output=True, check=True)


def time_package(runs: int, megabytes: int) -> None:
    print_header("What", "Seconds", "CPU seconds", "Goal")
    python = functools.partial(subprocess.run, check=True, cwd=PACKAGE)
    print_time(
        "`import trellis`",
        "0.3",
        best(lambda: python([sys.executable, "-c", "import trellis"])),
        best(lambda: python([sys.executable, "-c", ""])),
    )

    small = MLP | {"dataset.runge": {}, "train.epochs": 1, "experiment.seeds": range(100)}
    large = train(small | {"optimizer.lr": f"logspace(1e-4, 1, {runs // 100})"})
    print_time(f"`load` and `runs`, {runs:,} runs", "1", best(lambda: trellis.load(large).runs, 3))

    text = train(small).experiment
    ours, own = best(lambda: train(small)), best(lambda: train_by_command(text))
    print_time("`run`, above the program's time", "0.1", ours, own)

    x = np.random.default_rng(0).random((megabytes * 1250, 100))
    y = x.sum(axis=1)
    with h5py.File("arrays.h5", "w") as file:
        file["x"], file["y"] = x, y
    once = MLP | {"model.hidden": 1, "train.epochs": 1}
    text = train(once | {"dataset.hdf5": {"path": "arrays.h5"}}).experiment
    ours, own = best(lambda: train(once, (x, y)), 3), best(lambda: train_by_command(text), 3)
    print_time(
        f"`run` on an array of {megabytes} MB, above the program's time on HDF5", "1", ours, own
    )


def time_search(name: str, batch: int, epochs: int, cores: int) -> None:
    """Both train every setting in float32 for equal epochs on five folds, and refit the best."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x, x_test, y, y_test = model_selection.train_test_split(
        x.astype(np.float32), y, stratify=y, random_state=0
    )
    widths, rates = [8, 16, 32], [0.001, 0.003, 0.01, 0.03]
    ours = GridClassifier(
        {
            "model": {"hidden": widths, "activation": "relu"},
            "optimizer.lr": rates,
            "train": {"epochs": epochs, "batch": batch},
        },
        threads=cores,
    )
    network = neural_network.MLPClassifier(
        alpha=0, batch_size=batch, max_iter=epochs, n_iter_no_change=epochs, random_state=0
    )
    theirs = model_selection.GridSearchCV(
        pipeline.Pipeline([("scale", preprocessing.StandardScaler()), ("mlp", network)]),
        {"mlp__hidden_layer_sizes": widths, "mlp__learning_rate_init": rates},
        scoring="neg_log_loss",
        n_jobs=cores,
    )
    # The first search starts scikit-learn's workers, which is left out of its time.
    model_selection.cross_val_score(network, x[: batch * 2], y[: batch * 2], cv=2, n_jobs=cores)
    own, peer = best(lambda: ours.fit(x, y), 3), best(lambda: theirs.fit(x, y), 1)
    print_row(
        name,
        batch,
        f"{own.wall:.3f} ({own.cpu:.3f} CPU)",
        f"{peer.wall:.2f} ({peer.cpu:.2f} CPU)",
        f"{peer.wall / own.wall:.0f}",
        *(f"{np.mean(model.predict(x_test) == y_test):.3f}" for model in (ours, theirs)),
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("part", nargs="?", choices=["package", "search"], help="by default, both")
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    given = parser.parse_args()
    os.environ["TRELLIS_PROGRAM"] = str(given.trellis.resolve())
    # scikit-learn warns of every network that trains for all of its epochs.
    os.environ["PYTHONWARNINGS"] = "ignore"
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if given.part != "search":
            time_package(given.runs, given.megabytes)
            print()
        if given.part != "package":
            print_header(
                "Data",
                "Batch",
                "`GridClassifier`, s",
                "`GridSearchCV`, s",
                "Ratio",
                "Its accuracy",
                "Theirs",
            )
            for name, batch in itertools.product(["wine", "breast_cancer", "digits"], [32, 200]):
                time_search(name, batch, given.epochs, given.cores)
        os.chdir(PACKAGE)


if __name__ == "__main__":
    main()
