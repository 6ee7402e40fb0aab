"""The package is imported from the sources, and drives the built program."""

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(trellis):
    """The command line, under a name that leaves `trellis` to the package."""
    return trellis


@pytest.fixture
def grid():
    return {
        "experiment": {"seeds": range(1, 5)},
        "model": {"type": "mlp", "hidden": [4, 8]},
        "optimizer": {"type": "adam", "lr": [0.01, 0.03]},
        "train": {"epochs": 20},
    }


@pytest.fixture
def plants():
    """Three kinds, which numbers and text tell apart."""
    pd = pytest.importorskip("pandas")
    random = np.random.default_rng(1)
    kind = np.arange(90) % 3
    return pd.DataFrame(
        {
            "height": kind + random.normal(0, 0.2, 90),
            "kind": np.array(["ash", "oak", "yew"])[kind],
            "soil": np.array(["clay", "loam"])[(kind + (random.random(90) < 0.2)) % 2],
            "rain (mm)": random.integers(500, 1500, 90),
        }
    )
