#!/usr/bin/env python3
"""Times `mse` with many outputs beside JAX, as plugin_costs.py does: full batches, on one core."""

import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library starts its threads

# ruff: noqa: E402
import tempfile
from pathlib import Path

import jax
from harness import argument_parser, print_header, print_row
from mlp_workloads import Shape
from plugin_costs import CASES, unit_seconds
from plugin_probes import Probes

SIZES_AND_ROWS = [
    ((8, 3, 8), 8),
    ((20, 5, 20), 256),
    ((64, 16, 64), 256),
    ((100, 10, 100), 1024),
    ((200, 50, 12, 50, 200), 1000),
    ((400, 32, 400), 2000),
]


def cell(program: Path, folder: Path, shape: Shape, size: str, precision: str) -> str:
    """JAX takes many runs together or one by one, whichever is faster."""
    probes = {
        each: Probes(folder, each == "large", precision).descent(
            shape, shape, {"experiment.precision": precision}, activation="tanh"
        )
        for each in (size, "large")
    }
    seconds = unit_seconds(program, probes[size])
    with jax.enable_x64(precision == "float64"):
        peer_seconds = min(probe.peer() for probe in probes.values())
    return f"{peer_seconds / seconds:.1f}"


def main() -> None:
    program = argument_parser(__doc__).parse_args().trellis
    runs = {"small": "64 runs", "large": "One run"}
    print_header("Network", "Rows", *(f"{runs[size]}, {precision}" for size, precision in CASES))
    with tempfile.TemporaryDirectory() as folder:
        for sizes, rows in SIZES_AND_ROWS:
            cells = (cell(program, Path(folder), Shape(sizes, rows, rows), *case) for case in CASES)
            print_row("-".join(map(str, sizes)), rows, *cells)


if __name__ == "__main__":
    main()
