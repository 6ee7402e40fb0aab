"""Shows the data that runs get, from a `[dataset]` section as a user writes it."""

import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

SPLITS = ("train", "validation", "test")


class Datasets:
    def __init__(self, trellis):
        self.folder = trellis.folder
        self.program = trellis.program.with_name("show_data")

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def show(self, status, kind, *files, seeds=1, loss=None, **keys):
        lines = [f"[experiment]\nseeds = {seeds}", "[dataset]", f"type = {kind}"]
        lines += [f"{key} = {value}" for key, value in keys.items()]
        lines += ["[model.mlp]", "[optimizer.sgd]", "lr = 0.1", "[train]", "epochs = 0"]
        lines += [f"loss = {loss}"] if loss else []
        ini = self.write("data.ini", "\n".join(lines))
        done = subprocess.run(
            [self.program, ini, *files], cwd=self.folder, capture_output=True, check=False
        )
        assert done.returncode == status, done.stderr.decode()
        return done

    def runs(self, kind, *files, **keys):
        """Per run: its facts, and `x` and `y` of each split, and of the start of a `stream`."""
        runs = []
        for line in self.show(0, kind, *files, **keys).stdout.splitlines():
            run = SimpleNamespace(**json.loads(line))
            parts = dict(zip(SPLITS, run.sizes, strict=True))
            for split, rows in (parts | ({"stream": -1} if hasattr(run, "stream") else {})).items():
                x, y = (
                    np.array(values, float).reshape(rows, width)
                    for values, width in zip(getattr(run, split), run.widths, strict=True)
                )
                setattr(run, split, SimpleNamespace(x=x, y=y))
            run.names = [name for name, _ in run.features + run.targets]
            runs.append(run)
        return runs

    def __call__(self, kind, *files, **keys):
        return self.runs(kind, *files, **keys)[0]

    def refusal(self, kind, *files, **keys):
        return self.show(2, kind, *files, **keys).stderr.decode()

    def whole(self, content, keys):
        plain = {"validation": 0, "test": 0, "scale": "none", "loss": "mse"}
        return plain | {"path": self.write("table.csv", content)} | keys

    def table(self, content, *files, **keys):
        """A table with all its rows in `train`, unscaled."""
        return self("csv", *files, **self.whole(content, keys))

    def refused_table(self, content, *files, **keys):
        return self.refusal("csv", *files, **self.whole(content, keys))


@pytest.fixture
def datasets(trellis):
    return Datasets(trellis)
