#!/usr/bin/env python3
"""Shows how CPU time and peak memory grow when a job is ten times as large in one respect.

Each job is trained from an INI file, answers for its rows with `predict`, and does both from Python
on arrays. All figures are of whole processes on one thread, so they include the cost of starting.
It needs GNU time (Debian's `time`).
"""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import Keys, argument_parser, ini, print_header, print_row, under

PACKAGE = Path(__file__).resolve().parent.parent / "framework/python"
FROM_PYTHON = """
import json, numpy, trellis
rows = numpy.load("rows.npy")
results = trellis.run(json.load(open("grid.json")), rows, out="own.h5", threads=1, progress=False)
results.summary(), results.runs, results.predict(rows[:, :-1])
"""


@dataclasses.dataclass(frozen=True)
class Job:
    layers: str = "dense(32) relu dense"
    rows: int = 200
    columns: int = 10
    epochs: int = 5
    seeds: int = 1
    rates: int = 1

    def keys(self) -> Keys:
        rates = f"logspace(1e-4, 1e-2, {self.rates})" if self.rates > 1 else 0.001
        return (
            under("experiment", seeds=f"1..{self.seeds}", precision="float32")
            | under("model", type="network", layers=self.layers)
            | under("optimizer", type="adam", lr=rates)
            | under("train", epochs=self.epochs, batch=32)
        )


def sequence(length: int, layers: str, rows: int = 1000, epochs: int = 5) -> Job:
    return Job(f"reshape({length}, 1) {layers} dense", rows, length, epochs)


# For each, the factor by which its arithmetic grows, and the job at a scale of 1 or 10.
JOBS: dict[str, tuple[int, Callable[[int], Job]]] = {
    "samples": (10, lambda scale: Job(rows=50_000 * scale)),
    "length, `conv1d`": (
        10,
        lambda scale: sequence(200 * scale, "conv1d(16, 5) relu conv1d(16, 5) relu mean"),
    ),
    "length, `gru`": (10, lambda scale: sequence(200 * scale, "gru(16) last")),
    "length, `attention`": (
        100,
        lambda scale: sequence(50 * scale, "dense(16) attention(2) mean", rows=200, epochs=2),
    ),
    "depth": (
        10,
        lambda scale: Job(f"dense(16) repeat({300 * scale}, residual(layer_norm dense(16))) dense"),
    ),
    "seeds": (10, lambda scale: Job(seeds=1000 * scale)),
    "settings": (10, lambda scale: Job(rates=1000 * scale)),
}


def usage(command: list[str], folder: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes, with those of the command's children."""
    # Through `time`, since a child of this process would start from its peak.
    timed = ["/usr/bin/time", "--format=%U %S %M", "--output=usage.txt", *command]
    done = subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode())
    user, system, kilobytes = map(float, Path(folder, "usage.txt").read_text().split())
    return user + system, kilobytes / 1000


def measure(job: Job, program: str) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        rows = np.random.default_rng(0).normal(size=(job.rows, job.columns + 1)).round(3)
        np.save(Path(folder, "rows.npy"), rows)
        header = ",".join(f"x{column}" for column in range(job.columns + 1))
        np.savetxt(Path(folder, "rows.csv"), rows, "%g", ",", header=header, comments="")
        data = under("dataset", type="csv", path="rows.csv")
        Path(folder, "grid.ini").write_text(ini(job.keys() | data))
        Path(folder, "grid.json").write_text(json.dumps(job.keys()))
        commands = {
            "INI file": [program, "run", "grid.ini", "-o", "grid.h5", "--threads=1"],
            "`predict`": [program, "predict", "grid.h5", "--input", "rows.csv"],
            "Python": [sys.executable, "-c", FROM_PYTHON],
        }
        return {name: usage(command, folder) for name, command in commands.items()}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("words", nargs="*", help="only the jobs whose names hold one of these")
    given = parser.parse_args()
    program = str(given.trellis.resolve())
    os.environ |= {"TRELLIS_PROGRAM": program, "PYTHONPATH": str(PACKAGE), "OMP_NUM_THREADS": "1"}
    print_header("Ten times the", "Arithmetic", "Through", "CPU time", "Peak memory")
    for name, (factor, job) in JOBS.items():
        if given.words and not any(word in name for word in given.words):
            continue
        small, large = measure(job(1), program), measure(job(10), program)
        for interface, (seconds, megabytes) in small.items():
            more_seconds, more_megabytes = large[interface]
            print_row(
                name,
                f"×{factor}",
                interface,
                f"{seconds:.2f} to {more_seconds:.2f} s",
                f"{megabytes:.0f} to {more_megabytes:.0f} MB",
            )


if __name__ == "__main__":
    main()
