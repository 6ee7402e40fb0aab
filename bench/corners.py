#!/usr/bin/env python3
"""Times what lies around the training: checking a large grid, and the work that has one thread."""

import subprocess
import tempfile
import time
from pathlib import Path

from harness import argument_parser, childrens_seconds, ini, print_header, print_row, timed, under

XOR = under("dataset", type="xor") | under("optimizer", type="adam") | under("train", epochs=10)
WIDTHS = under("variables", a="1..400", b="1..250")
CONVOLUTIONS = "reshape(40, 1) conv1d(${a}, 3) relu max_pool(2) conv1d(${b}, 3) relu flatten dense"
WITH_DROPOUT = (
    "dense(${a}) layer_norm relu dropout(0.1) dense(${b}) gelu "
    "residual(dense(8) relu dense(${b})) dense"
)
CHECKED = {
    "100,000 widths of `mlp`": XOR | WIDTHS | under("model", type="mlp", hidden="${a}x${b}"),
    "100,000 lists of 5 layers": XOR
    | WIDTHS
    | under("model", type="network", layers="dense(${a}) relu dense(${b}) relu dense"),
    "100,000 convolutional networks of 8 layers": XOR
    | WIDTHS
    | under("dataset", type="mnist1d")
    | under("model", type="network", layers=CONVOLUTIONS),
    "100,000 lists of 11 layers, with dropout": XOR
    | WIDTHS
    | under("model", type="network", layers=WITH_DROPOUT),
    "1,000 rates × 1,000 momenta": XOR
    | under("model", type="mlp")
    | under("optimizer", type="sgd", lr="logspace(1e-4, 1, 1000)", momentum="linspace(0, 1, 1000)"),
}

FLOAT32_ADAM = under("experiment", precision="float32") | under("optimizer", type="adam")
RUNGE = FLOAT32_ADAM | under("dataset", type="runge") | under("model", type="mlp", hidden=16)
TRAINED = {
    "1,024 convolutional networks on MNIST-1D": FLOAT32_ADAM
    | under("experiment", seeds="1..1024")
    | under("dataset", type="mnist1d", seed=0)
    | under("model", type="network", layers="reshape(40, 1) conv1d(8, 5, 2) relu flatten dense")
    | under("train", epochs=20, batch=100),
    "8,192 runs of 1-16-1 for 20,000 epochs": RUNGE
    | under("experiment", seeds="1..8192")
    | under("train", epochs=20_000),
    "65,536 runs of 1-16-1 for 2,000 epochs": RUNGE
    | under("experiment", seeds="1..65536")
    | under("train", epochs=2000),
}


def thread_seconds(process: int) -> dict[int, float]:
    """The CPU time of each thread that is still there."""
    seconds = {}
    try:
        for thread in Path(f"/proc/{process}/task").iterdir():
            seconds[int(thread.name)] = int((thread / "schedstat").read_text().split()[0]) / 1e9
    except (FileNotFoundError, ProcessLookupError):
        pass
    return seconds


def serial_work(command: list[str], threads: int) -> tuple[float, float, float, float]:
    """CPU seconds: in all, before the training, of the threads that write, and after the training.

    The busiest threads are those that train. The first line of output ends the planning.
    Those threads also write the records, and take turns for HDF5; only a profile shows that part.
    """
    spent = childrens_seconds()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        process.stderr.readline()
        seen = thread_seconds(process.pid)
        before = seen[process.pid]
        main_at_end = before
        while process.poll() is None:
            time.sleep(0.005)
            now = thread_seconds(process.pid)
            if len(now) > threads + 1:  # the writers are still there
                main_at_end = now.get(process.pid, main_at_end)
            seen |= now
    writing = sum(sorted(seen.values())[:-threads])
    return childrens_seconds() - spent, before, writing, seen[process.pid] - main_at_end


def main() -> None:
    program = argument_parser(__doc__).parse_args().trellis
    with tempfile.TemporaryDirectory() as folder:
        grid, results = Path(folder, "grid.ini"), Path(folder, "grid.h5")
        command = [str(program), "run", str(grid), "-o", str(results), "--threads=2"]
        print_header("Grid", "`--dry-run`", "CPU time")
        for name, keys in CHECKED.items():
            grid.write_text(ini(keys))
            check = timed(
                lambda: subprocess.check_output([*command, "--dry-run"]), childrens_seconds
            )
            print_row(name, f"{check.wall:.2f} s", f"{check.cpu:.2f} s")
        print()
        print_header("Grid", "CPU time", "Results", "Planning", "Writing", "Afterwards")
        for name, keys in TRAINED.items():
            grid.write_text(ini(keys))
            total, *parts = serial_work(command, 2)
            size = f"{results.stat().st_size / 1e6:.0f} MB"
            print_row(name, f"{total:.1f} s", size, *(f"{part / total:.2%}" for part in parts))
            results.unlink()


if __name__ == "__main__":
    main()
