"""CPU time and size of the report of a million runs: report_costs.py PROGRAM"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

GRID = """
[experiment]
seeds = 1..{seeds}
[dataset.xor]
[model.mlp]
hidden = 2
[optimizer.sgd]
lr = logspace(1e-3, 1, {rates})
momentum = linspace(0, 0.9, {momenta})
[train]
epochs = 10
"""


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(program: str) -> None:
    for rates, momenta, seeds in ((125, 128, 64), (1000, 1000, 1)):
        with tempfile.TemporaryDirectory() as folder:
            grid, results = Path(folder, "grid.ini"), Path(folder, "grid.h5")
            grid.write_text(GRID.format(seeds=seeds, rates=rates, momenta=momenta))
            cpu_seconds(program, "run", grid, "-o", results)
            seconds = min(cpu_seconds(program, "report", results) for _ in range(2))
            size = results.with_suffix(".html").stat().st_size
        print(f"{rates * momenta:,} settings x {seeds} seeds: {seconds:.2f} s, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(sys.argv[1])
