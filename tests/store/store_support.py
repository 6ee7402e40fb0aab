"""What the tests of the store share."""

import gzip
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
from conftest import BUILD, Results

FORMAT_1 = Path(__file__).parent / "format-1"
TIMED = {
    "metrics/seconds",
    "metrics/training_seconds",
    "trajectories/training_seconds",
    "provenance/checksum",
}

# Cells of several shapes, so that a grid is many packs.
GRID = """
[experiment]
seeds = 1..6
[dataset]
type = runge
[model]
type = mlp
hidden = 3, 5
[optimizer]
type = sgd
lr = 0.01, 0.001
[train]
loss = sse
epochs = 40
"""

TABLE_GRID = """
[experiment]
seeds = 1..3
[dataset]
type = csv
path = table.csv
[model]
type = mlp
hidden = 3
[optimizer]
type = adam
[train]
epochs = 20
"""


def write_table(trellis, first=0.5, name="table.csv"):
    rows = [f"{first + i / 7},{['red', 'dark blue'][i % 2]},{'ab'[i % 3 > 0]}" for i in range(40)]
    return trellis.write(name, "x,colour,kind\n" + "\n".join(rows) + "\n")


def old_results(trellis, name):
    """A copy of results that the first release made."""
    path = trellis.folder / f"{name}.h5"
    path.write_bytes(gzip.decompress((FORMAT_1 / f"{name}.h5.gz").read_bytes()))
    return Results(path)


def sets(**keys):
    """`train__epochs=5` gives `--set train.epochs=5`."""
    return [f"--set={key.replace('__', '.')}={value}" for key, value in keys.items()]


def with_plugin(variant):
    """The options that give the grid the test initialiser beside a built-in one."""
    return [f"--plugin-path={BUILD}/test_plugins/{variant}", *sets(model__init="fan_in, fickle")]


def contents(path):
    """Every array of a results file but those that follow the times, as bytes, and its digest."""
    found = {}

    def visit(name, item):
        if isinstance(item, h5py.Dataset) and name not in TIMED:
            values = item[()]
            if values.dtype.kind == "f":
                values = np.where(np.isnan(values), np.nan, values)
            found[name] = (values.shape, values.dtype.str, values.tobytes())

    with h5py.File(path) as file:
        file.visititems(visit)
        found["digest"] = file.attrs["digest"]
    return found


def assert_same_results(one, other):
    one, other = contents(one), contents(other)
    assert [name for name in one | other if one.get(name) != other.get(name)] == []


def start(trellis, *words, **options):
    return subprocess.Popen(
        [trellis.program, *map(str, words)],
        cwd=trellis.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def wait_for(condition, seconds=60, pause=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
