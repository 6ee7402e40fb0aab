"""How every script here runs Trellis, and times it and its peers."""

import argparse
import dataclasses
import functools
import gc
import io
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py

Keys = dict[str, object]  # by SECTION.KEY


def argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    built = Path(__file__).resolve().parent.parent / "build/bin/trellis"
    parser.add_argument("--trellis", type=Path, default=built, help="the program to time")
    return parser


@dataclasses.dataclass(frozen=True)
class Timed:
    result: Any
    cpu: float
    wall: float


def childrens_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(work: Callable[[], Any], cpu: Callable[[], float] = time.process_time) -> Timed:
    gc.disable()  # with JAX loaded, a collection takes longer than much of what is timed
    try:
        cpu_before, wall_before = cpu(), time.perf_counter()
        result = work()
        return Timed(result, cpu() - cpu_before, time.perf_counter() - wall_before)
    finally:
        gc.enable()


def least_seconds(work: Callable[[], Any], budget: float = 0.3) -> float:
    """The least CPU time of two calls, or of as many as the budget allows."""
    times = [timed(work).cpu, timed(work).cpu]
    while sum(times) < budget:
        times.append(timed(work).cpu)
    return min(times)


def under(prefix: str, **keys: object) -> Keys:
    return {f"{prefix}.{name}": value for name, value in keys.items()}


def ini(keys: Keys) -> str:
    sections: dict[str, str] = {}
    for key, value in keys.items():
        section, name = key.split(".", 1)
        sections[section] = f"{sections.get(section, '')}{name} = {value}\n"
    return "".join(f"[{section}]\n{lines}" for section, lines in sections.items())


class Refusal(Exception):
    """Trellis does not accept the experiment."""


def run_trellis(program: Path, experiment: str, threads: int = 1) -> Timed:
    """Times the whole process on INI text. The result is its results file, open in memory."""
    with tempfile.TemporaryDirectory() as folder:
        grid, results = Path(folder, "grid.ini"), Path(folder, "grid.h5")
        grid.write_text(experiment)
        command = [str(program), "run", str(grid), "-o", str(results), f"--threads={threads}"]
        train = functools.partial(subprocess.run, command, capture_output=True, text=True)
        run = timed(train, childrens_seconds)
        if run.result.returncode != 0:
            raise (Refusal if run.result.returncode == 2 else RuntimeError)(run.result.stderr)
        return dataclasses.replace(run, result=h5py.File(io.BytesIO(results.read_bytes())))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    """Of a Markdown table."""
    print_row(*titles)
    print("|---" * len(titles) + "|")
