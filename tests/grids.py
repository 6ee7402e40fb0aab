"""Writes small experiments from keys and arrays."""

import numpy as np


def spaced(values):
    return " ".join(repr(float(value)) for value in np.ravel(values))


def ini(**sections):
    """INI text from a dict for each section. Arrays become lists, and tuples axes."""

    def text(value):
        if isinstance(value, tuple):
            return ", ".join(map(text, value))
        if isinstance(value, np.ndarray):
            return " | ".join(map(spaced, np.atleast_2d(value)))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {text(value)}\n" for key, value in keys.items())
        for name, keys in sections.items()
    )


def pairs(inputs, targets):
    rows = len(inputs)
    return {
        "type": "pairs",
        "inputs": np.reshape(inputs, (rows, -1)),
        "targets": np.reshape(targets, (rows, -1)),
    }


def given(weights):
    return {"init": "given", "init.values": spaced(weights)}


def predict(trellis, results, inputs, run=0):
    """A run's outputs for rows of the inputs x, or x1, x2 ..., through `trellis predict`."""
    inputs = np.atleast_2d(inputs)
    names = [f"x{index + 1}" for index in range(inputs.shape[1])] if inputs.shape[1] > 1 else ["x"]
    path = trellis.folder / "inputs.csv"
    np.savetxt(path, inputs, delimiter=",", header=",".join(names), comments="")
    table = trellis("predict", results.path, "--input", path, "--run", results["id"][run]).stdout
    return np.loadtxt(table.splitlines(), delimiter=",", skiprows=1, ndmin=2)
