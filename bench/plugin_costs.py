#!/usr/bin/env python3
"""Times every plugin that `trellis plugins` lists, but for datasets, beside a peer.

Each is given a small and a large job that is mostly its own work, in both precisions and on one
core. The table has Trellis's CPU time for a unit of that job, and in brackets the peer's time over
it. The plugins that do worst come first. A plugin of your own, in TRELLIS_PLUGIN_PATH, is timed
against the usual one of its kind. Each figure rests on a tenth of a second, so name a surprising
plugin to time it again.
"""

# ruff: noqa: E402
import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library starts its threads

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import instrument_probes
import jax
from harness import Refusal, argument_parser, print_header, print_row, run_trellis
from plugin_probes import Probe, Probes

CASES = list(itertools.product(("small", "large"), ("float32", "float64")))
LEAST_SECONDS = 0.04  # well above the scatter of a process's start


def listed_plugins(program: Path) -> list[tuple[str, str]]:
    """Kinds and names. A kind's line is followed by an indented one for each name."""
    listing = subprocess.check_output([program, "plugins"], text=True)
    blocks = (block.splitlines() for block in listing.split("\n\n"))
    return [(kind, line.split()[0]) for kind, *lines in blocks for line in lines]


def unit_seconds(program: Path, probe: Probe) -> float:
    """From the difference between a short and a long grid, so that setting up cancels."""

    def run(count: int) -> tuple[float, float, float]:
        """The process's seconds, the units done, and roughly the seconds of training alone."""
        done = run_trellis(program, probe.experiment(count))
        training = done.result["metrics/seconds"][()].sum() * done.cpu / done.wall
        return done.cpu, probe.units(done.result), training

    count = probe.least_count
    short_seconds, short_units, training = run(count)
    for _ in range(4):
        count = round(count * min(max(2, 2 * LEAST_SECONDS / training), 10_000))
        seconds, units, training = run(count)
        if min(training, seconds - short_seconds) >= LEAST_SECONDS:
            break
    return (seconds - short_seconds) / (units - short_units)


def first_that_fits(program: Path, probes: list[Probe]) -> tuple[Probe, float]:
    for probe in probes[:-1]:
        try:
            return probe, unit_seconds(program, probe)
        except Refusal:
            continue
    return probes[-1], unit_seconds(program, probes[-1])


def duration(seconds: float) -> str:
    units = ((1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1, "s"))
    size, name = next((each for each in units if seconds < 999.5 * each[0]), units[-1])
    return f"{seconds / size:.3g} {name}"


def time_plugin(program: Path, folder: Path, kind: str, name: str) -> tuple[float, list[str]]:
    """Its lowest ratio, and its row."""
    ratios, cells = [], []
    for size, precision in CASES:
        jobs = Probes(folder, size == "large", precision)
        if kind in instrument_probes.KINDS:
            probes = instrument_probes.for_instrument(jobs, kind, name)
        else:
            probes = jobs.for_plugin(kind, name)
        probe, seconds = first_that_fits(program, probes)
        with jax.enable_x64(precision == "float64"):
            ratios.append(probe.peer() / seconds)
        cells.append(f"{duration(seconds)} ({ratios[-1]:.1f})")
    return min(ratios), [f"{kind} `{name}`", probe.unit, *cells, probe.peer_name]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help="time only these plugins, or these kinds")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, name in listed_plugins(arguments.trellis):
            if kind == "dataset" or (arguments.names and not {kind, name} & {*arguments.names}):
                continue
            print(kind, name, file=sys.stderr)
            try:
                rows.append(time_plugin(arguments.trellis, Path(folder), kind, name))
            except (Refusal, RuntimeError) as error:
                print(f"  is not timed: {error}", file=sys.stderr)
    print_header("Plugin", "Unit", *(", ".join(case) for case in CASES), "Peer")
    for _, cells in sorted(rows):
        print_row(*cells)


if __name__ == "__main__":
    main()
