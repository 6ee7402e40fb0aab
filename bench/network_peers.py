#!/usr/bin/env python3
"""Times networks of layers, drawn at random, beside JAX on one core.

Trellis is timed as a whole process that trains 16 seeds, and JAX's training alone. Both are CPU
times. `--peak` is the core's float32 GFLOP/s, which `./dev bench` prints as `peak`.
"""

import os
import random
import tempfile
from pathlib import Path

import numpy as np
from harness import argument_parser, ini, print_header, print_row, run_trellis, under
from network_stacks import Stack, random_stack


def epochs_for(stack: Stack, multiply_adds: int) -> int:
    """As many as take Trellis about a second."""
    return max(4, round(4e10 / (stack.runs * stack.rows * (multiply_adds + 20_000))))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--peak", type=float, required=True)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX starts its threads
    import jax
    from network_in_jax import best_time, multiply_adds

    generator = random.Random(arguments.seed)
    print_header("Network", "Ratio", "Share of peak", "Losses")
    for family in range(arguments.count):
        stack = random_stack(generator, family)
        forwards, both_ways = multiply_adds(stack)
        epochs = epochs_for(stack, both_ways)
        with tempfile.TemporaryDirectory() as folder:
            text = ini(
                stack.keys(Path(folder)) | under("train", epochs=epochs, record_every=epochs)
            )
            runs = [run_trellis(arguments.trellis, text) for _ in range(2)]
        seconds = min(run.cpu for run in runs) / stack.runs
        loss = np.median(runs[0].result["metrics/train_loss"])
        with jax.enable_x64(stack.precision == "float64"):
            peer_seconds, peer_loss = best_time(stack, epochs)
        operations = 2 * stack.rows * (epochs * both_ways + 2 * forwards)
        peak = 1e9 * arguments.peak * 4 / np.dtype(stack.precision).itemsize
        print_row(
            stack,
            f"{peer_seconds / seconds:.1f}",
            f"{operations / seconds / peak:.0%}",
            f"{loss:.2g}, {peer_loss:.2g}",
        )


if __name__ == "__main__":
    main()
