#!/usr/bin/env python3
"""Times training on streams beside the same steps on fixed rows, and gives the peak memory.

Each grid has 32 seeds of a network with 5 hidden units, trained by SGD on one thread. The last
row's single run takes 10^8 samples, so its memory can be set against that of the row before.
"""

import re
import subprocess
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

from harness import Keys, argument_parser, childrens_seconds, ini, print_header, print_row

# The dataset, its seeds, the batch size and the steps.
CASES = [
    ("drifting", 32, 1, 300_000),
    ("sparse_features", 32, 256, 1000),
    ("teacher_student", 32, 16, 5000),
    ("random_labels", 32, 16, 5000),
    ("drifting", 1, 100, 10**4),
    ("drifting", 1, 100, 10**6),
]


def usage(program: Path, keys: Keys) -> tuple[float, float]:
    """The CPU seconds of the whole process, and its peak megabytes."""
    before, kilobytes = childrens_seconds(), 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.ini").write_text(ini(keys))
        words = [str(program.resolve()), "run", "grid.ini", "--threads=1"]
        process = subprocess.Popen(words, cwd=folder, stdout=DEVNULL, stderr=DEVNULL)
        # The peak that `wait4` gives would include this script's own.
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            kilobytes = max([kilobytes, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.01)
    if process.returncode != 0:
        raise RuntimeError(f"this grid has failed:\n{ini(keys)}")
    return childrens_seconds() - before, kilobytes / 1000


def main() -> None:
    program = argument_parser(__doc__).parse_args().trellis
    print_header("Dataset", "Runs", "Batch", "Steps", "Streamed", "Fixed rows", "Peak memory")
    for dataset, seeds, batch, steps in CASES:
        keys: Keys = {
            "experiment.seeds": f"1..{seeds}",
            "dataset.type": dataset,
            "model.type": "mlp",
            "model.hidden": 5,
            "model.activation": "relu",
            "optimizer.type": "sgd",
            "train.batch": batch,
            "train.steps": steps,
            "train.record_every": steps,
        }
        (streamed, megabytes), (fixed, _) = (
            usage(program, keys | {"dataset.stream": flag}) for flag in ("true", "false")
        )
        times = (f"{seconds:.2f} s" for seconds in (streamed, fixed))
        print_row(dataset, seeds, batch, f"{steps:,}", *times, f"{megabytes:.0f} MB")


if __name__ == "__main__":
    main()
