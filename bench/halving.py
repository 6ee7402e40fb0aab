#!/usr/bin/env python3
"""Searches 256 sampled settings on each of ten small tasks, in full and with `halving = 4`.

The table has the share of the full grid's epochs and of its CPU time that halving takes, and the
rank that its winner has in the full grid. The best 5% are the ranks 1 to 12. Two more rows
repeat a task with early stopping.
"""

import statistics
from collections import defaultdict
from typing import Any

from harness import Keys, argument_parser, ini, print_header, print_row, run_trellis, under

SETTINGS = 256
SEARCH: Keys = (
    under("experiment", samples=SETTINGS, seeds="1..4", precision="float32")
    | under("optimizer", lr="loguniform(1e-4, 1)", weight_decay="loguniform(1e-5, 0.1)")
    | under("train", epochs=320, batch=32)
    | {"dataset.validation": 0.3}
)
ADAM: Keys = under("optimizer", type="adamw", beta1="uniform(0.5, 0.99)")
SGD: Keys = under("optimizer", type="sgd", momentum="uniform(0, 0.99)")


def task(dataset: Keys, layers: str, rule: Keys) -> Keys:
    return SEARCH | dataset | under("model", type="network", layers=layers) | rule


def deep(activation: str) -> str:
    return f"repeat(2, dense(16) {activation}) dense"


RUNGE = under("dataset", type="runge", points=200)
SPIRALS = under("dataset", type="spirals", points=200)
TEACHER = under("dataset", type="teacher_student", inputs=8, points=200, noise=0.1)
WAVE = under("dataset", type="function", formula="sin(6 * x) * x", points=200, noise=0.05)
DIGITS = under("dataset", type="mnist1d", points=300)
TASKS = {
    f"{name}, {rule['optimizer.type']}": task(dataset, layers, rule)
    for name, dataset, layers in (
        ("runge", RUNGE, "dense(16) tanh dense"),
        ("spirals", SPIRALS, deep("tanh")),
        ("teacher", TEACHER, "dense(16) relu dense"),
        ("wave", WAVE, deep("relu")),
        ("mnist1d", DIGITS, "dense(16) relu dense"),
    )
    for rule in (ADAM, SGD)
}


# Halving does worst on these, whose networks have more weights than they have training rows.
REMEDIES = {
    f"{name}, with `patience = 40`": keys | {"train.patience": 40}
    for name, keys in TASKS.items()
    if name.startswith("mnist1d")
}


def ranking(results: Any) -> list[float]:
    """The settings that were not pruned, by their sampled rates, best first."""
    losses, pruned = defaultdict(list), set()
    columns = ("parameters/optimizer.lr", "metrics/validation_loss", "status")
    for rate, loss, letters in zip(*(results[name][()] for name in columns), strict=True):
        status = letters.tobytes().rstrip(b"\0")
        losses[rate].append(float("inf") if status in (b"diverged", b"failed") else loss)
        pruned |= {rate} if status == b"pruned" else set()
    return sorted(losses.keys() - pruned, key=lambda rate: statistics.median(losses[rate]))


def main() -> None:
    program = argument_parser(__doc__).parse_args().trellis
    print_header("Task", "Epochs", "CPU time", "Rank of the winner")
    ranks = []
    for name, keys in (TASKS | REMEDIES).items():
        full, halved = (
            run_trellis(program, ini(keys | by)) for by in ({}, {"experiment.halving": 4})
        )
        ranks.append(1 + ranking(full.result).index(ranking(halved.result)[0]))
        epochs = [each.result["metrics/epochs"][()].sum() for each in (halved, full)]
        print_row(name, f"{epochs[0] / epochs[1]:.1%}", f"{halved.cpu / full.cpu:.1%}", ranks[-1])
    hits = sum(rank <= 0.05 * SETTINGS for rank in ranks[: len(TASKS)])
    print(f"\nThe winner is among the best 5% on {hits} of the first {len(TASKS)} tasks.")


if __name__ == "__main__":
    main()
