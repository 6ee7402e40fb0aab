#!/usr/bin/env python3
"""Times Trellis's multilayer perceptron beside its peers.

table    five networks on one core, against JAX, PyTorch, scikit-learn and FANN
random   networks drawn at random, on one core, against JAX
grids    a mixed grid against JAX, whole process against whole process, and the use of cores

In the first two Trellis is timed as a whole process, and the peers' training alone.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import argument_parser, run_trellis, timed
from mlp_workloads import TABLE, Shape, experiment_text, random_shape

RUNGE = """
[experiment]
seeds = 1..{seeds}
precision = float32
[dataset]
type = runge
[model]
type = mlp
{model}
[optimizer]
{optimizer}
[train]
{train}
"""


def best_of_three(program: Path, text: str, threads: int) -> tuple[float, float, float]:
    """The whole process's wall seconds, the median loss, and the sum of epochs."""
    best = min((run_trellis(program, text, threads) for _ in range(3)), key=lambda run: run.wall)
    metrics = best.result["metrics"]
    return best.wall, float(np.nanmedian(metrics["train_loss"])), float(np.sum(metrics["epochs"]))


def compare(program: Path, shapes: list[Shape], with_others: bool) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before a library starts its threads
    from mlp_in_jax import best_time

    for shape in shapes:
        runs, epochs = shape.budget()
        with tempfile.TemporaryDirectory() as folder:
            text = experiment_text(shape, Path(folder), runs, epochs)
            seconds, loss, all_epochs = best_of_three(program, text, threads=1)
        epoch = seconds / all_epochs
        jax_seconds, jax_loss = best_time(shape, runs, epochs)
        row = f"{shape!s:48} {epoch / shape.batches * 1e9:10.1f} ns a step"
        row += f"  JAX {jax_seconds / epochs / epoch:.2f}x (losses {loss:.2g}, {jax_loss:.2g})"
        if with_others:
            from mlp_in_others import PEERS

            row += "".join(f"  {name} {peer(shape) / epoch:.1f}x" for name, peer in PEERS.items())
        print(row, flush=True)


def whole_grids(program: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    mixed = RUNGE.format(
        seeds=8,
        model="hidden = 4, 8, 16, 32, 64\nactivation = tanh, relu, sigmoid",
        optimizer="lr = 0.001, 0.003, 0.01, 0.03\n[optimizer.adam]\n[optimizer.rmsprop]\n"
        "[optimizer.sgd]\nmomentum = 0.9",
        train="epochs = 2000",
    )
    seconds, loss, _ = best_of_three(program, mixed, cores)
    script = Path(__file__).with_name("mlp_in_jax.py")
    jax = timed(lambda: subprocess.check_output([sys.executable, script]))
    print(
        f"mixed grid: {seconds:.2f} s, JAX {jax.wall:.1f} s, {jax.wall / seconds:.0f}x "
        f"(losses {loss:.2g}, {float(jax.result):.2g})"
    )

    def step_cost(threads: int, seeds: int, hidden: str, rates: str, train: str) -> float:
        text = RUNGE.format(
            seeds=seeds,
            model=f"hidden = {hidden}",
            optimizer=f"type = adam\nlr = {rates}",
            train=f"{train}\nrecord_every = 1000",
        )
        seconds, _, epochs = best_of_three(program, text, threads)
        return seconds / epochs

    uniform = (1024, "16", "0.01", "epochs = 10000")
    cost = step_cost(cores, *uniform)
    print(f"{cores} threads against 1: {step_cost(1, *uniform) / cost:.2f}x")
    uneven = {
        "runs that stop at very different epochs": (
            256,
            "16",
            "logspace(0.001, 0.1, 8)",
            "epochs = 100000\ntarget_loss = 0.0001",
        ),
        "2 seeds, 3 rates and 17 widths (mean 16)": (
            2,
            "8..24",
            "0.003, 0.01, 0.03",
            "epochs = 60000",
        ),
        "1 seed, 1 rate and 17 widths (mean 16)": (1, "8..24", "0.01", "epochs = 100000"),
    }
    for name, grid in uneven.items():
        print(f"{name}: {step_cost(cores, *grid) / cost:.2f} times a uniform grid's cost a step")

    with tempfile.TemporaryDirectory() as folder:
        large = experiment_text(Shape((784, 512, 10), 1280, 256, "relu"), Path(folder), 1, 80)
        alone, shared = (best_of_three(program, large, threads)[0] for threads in (1, cores))
    print(f"one large run, {cores} threads against 1: {alone / shared:.2f}x")
    tiny = RUNGE.format(seeds=1, model="", optimizer="type = adam", train="epochs = 100")
    print(f"one small run, whole process: {best_of_three(program, tiny, cores)[0] * 1000:.0f} ms")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("part", choices=["table", "random", "grids"])
    parser.add_argument("--seed", type=int, default=1, help="of the random networks")
    parser.add_argument("--count", type=int, default=16, help="of the random networks")
    arguments = parser.parse_args()
    if arguments.part == "grids":
        whole_grids(arguments.trellis)
    elif arguments.part == "table":
        compare(arguments.trellis, list(TABLE), with_others=True)
    else:
        generator = random.Random(arguments.seed)
        shapes = [random_shape(generator) for _ in range(arguments.count)]
        compare(arguments.trellis, shapes, with_others=False)


if __name__ == "__main__":
    main()
