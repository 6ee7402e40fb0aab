"""A small table with a test set of its own, and a linear model whose outputs NumPy can repeat."""

import csv
import io

import numpy as np

GRID = """
[experiment]
seeds = 1..3
[dataset]
type = csv
path = train.csv
test_path = test.csv
validation = 0
scale = none
[model]
type = mlp
hidden = none
[optimizer]
type = adam
lr = 0.05
[train]
epochs = 15
"""


def write_rows(trellis, name, inputs, targets):
    lines = [f"{a!r},{b!r},{y}" for (a, b), y in zip(inputs.tolist(), targets, strict=True)]
    trellis.write(name, "a,b,y\n" + "\n".join(lines) + "\n")


def write_tables(trellis, labels=None, shares=None, rows=120):
    """Per split, its inputs and targets. Inputs are rounded, so that many outputs tie."""
    draw = np.random.default_rng(3)
    tables = {}
    for split in ("train", "test"):
        if labels:
            classes = draw.choice(len(labels), rows, p=shares)
            inputs = np.round(draw.normal(size=(rows, 2)) + np.c_[classes, classes % 2])
            targets = np.array(labels)[classes]
        else:
            inputs = draw.normal(size=(rows, 2))
            targets = 500 + 30 * inputs[:, 0] + 10 * draw.normal(size=rows)
        write_rows(trellis, f"{split}.csv", inputs, targets.tolist())
        tables[split] = inputs, targets
    return tables


def linear_outputs(weights, inputs):
    outputs = len(weights) // 3
    return inputs @ weights[:-outputs].reshape(outputs, 2).T + weights[-outputs:]


def table(trellis, *words):
    """What a command prints as CSV."""
    return list(csv.DictReader(io.StringIO(trellis(*words, "--format=csv").stdout)))
