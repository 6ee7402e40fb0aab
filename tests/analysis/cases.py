"""Stored cases: real results files, some of whose numbers a test then sets."""

import csv
import io
import json

import h5py
import numpy as np


def overwrite(results, name, values):
    with h5py.File(results.path, "r+") as file:
        file[name][...] = values


def mark_diverged(results, runs):
    with h5py.File(results.path, "r+") as file:
        statuses = file["status"][...]
        statuses[runs, :8] = np.frombuffer(b"diverged", "S1")
        # In the file's own type, or HDF5 would make each character a terminator.
        column = file["status"].id
        column.write(h5py.h5s.ALL, h5py.h5s.ALL, statuses, mtype=column.get_type())


def ask(trellis, command, results, *options):
    return json.loads(trellis(command, results.path, "--format", "json", *options).stdout)


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def quantile(values, share):
    """NumPy's, which is NaN wherever it meets an infinite loss, and there the higher neighbour."""
    with np.errstate(invalid="ignore"):
        found = np.quantile(values, share)
    return np.where(np.isnan(found), np.quantile(values, share, method="higher"), found)


def scores(results, metric, worst=np.inf):
    values = results[f"metrics/{metric}"]
    return np.where((results["status"] == "diverged") | np.isnan(values), worst, values)


def xor_grid(seeds, optimizer, epochs=0):
    return f"""
        [experiment]
        seeds = 1..{seeds}
        [dataset]
        type = xor
        [model]
        type = mlp
        hidden = 3
        [train]
        epochs = {epochs}
        [optimizer]
        {optimizer}
    """.replace("        ", "")


def write_flowers(trellis, header="length,width,kind", kinds=("rose", "tulip", "iris")):
    """Three classes that lie far apart, in units far from 1."""
    random = np.random.default_rng(5)
    with open(trellis.folder / "flowers.csv", "w", newline="") as file:
        file.write(header + "\n")
        for row in range(90):
            length, width = random.normal([100 * (row % 3), 0.01 * (row % 3 == 1)], [9, 0.001])
            csv.writer(file).writerow([length, width, kinds[row % 3]])


FLOWERS = """
    [experiment]
    seeds = 1..8
    [dataset]
    type = csv
    path = flowers.csv
    [model]
    type = mlp
    hidden = 4
    [optimizer]
    type = sgd, adam
    lr = 0.001, 0.03, 0.1
    [train]
    epochs = 40
"""

# Some of its runs diverge, some reach the target early, and some do neither.
MIXED = """
    ; Which rate suits the curve?
    [experiment]
    seeds = 1..20
    [dataset]
    type = runge
    [model]
    type = mlp
    hidden = 8
    init = normal
    activation = relu, tanh
    [optimizer]
    type = sgd
    lr = 0.003, 0.015, 0.03, 3
    [train]
    loss = sse
    epochs = 300
    record_every = 20
    target_loss = 0.15
"""
