"""Trains grids of small neural networks, fast and repeatably.

>>> results = trellis.run({"model": {"type": "mlp", "hidden": [8, 16]},
...                        "optimizer": {"type": "adam", "lr": [0.01, 0.03]},
...                        "train": {"epochs": 200}}, data=frame, target="species")
>>> results.summary()

The program `trellis` does all training and statistics, in a process of its own, so the numbers are
those of the command line. NumPy, pandas and matplotlib are imported when they are first needed.
"""

import importlib
from types import ModuleType

from .errors import InputError, RunsFailed, TrellisError, TrellisWarning
from .results import Results, load
from .training import race, run

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Results",
    "RunsFailed",
    "TrellisError",
    "TrellisWarning",
    "load",
    "race",
    "run",
]


def __getattr__(name: str) -> ModuleType:
    if name == "sklearn":
        return importlib.import_module(".sklearn", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
