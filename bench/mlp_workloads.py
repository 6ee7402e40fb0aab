"""The networks that mlp_peers.py trains, and how Trellis is asked to train them."""

import dataclasses
import random
from pathlib import Path

import numpy as np
from harness import Keys, ini, under

RATES = {"adam": 0.003, "sgd": 0.01, "rmsprop": 0.001}


@dataclasses.dataclass(frozen=True)
class Shape:
    """A float32 network and its data. One output is regression; more are classes."""

    sizes: tuple[int, ...]
    rows: int
    batch: int
    activation: str = "tanh"
    rule: str = "adam"

    def __str__(self) -> str:
        layers = "-".join(map(str, self.sizes))
        return f"{layers} {self.activation} {self.rule}, {self.batch} of {self.rows} rows"

    @property
    def layers(self) -> list[tuple[int, int]]:
        return list(zip(self.sizes, self.sizes[1:], strict=False))

    @property
    def hidden(self) -> str:
        return "x".join(map(str, self.sizes[1:-1])) or "none"

    @property
    def weights(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.layers)

    @property
    def has_classes(self) -> bool:
        return self.sizes[-1] > 1

    @property
    def batches(self) -> int:
        return self.rows // self.batch

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Normal inputs, and what a random smooth function makes of them."""
        generator = np.random.default_rng(0)
        inputs = generator.normal(size=(self.rows, self.sizes[0])).round(3)
        mixing = generator.normal(size=(self.sizes[0], self.sizes[-1])) / self.sizes[0] ** 0.5
        scores = np.sin(2 * inputs @ mixing)
        if not self.has_classes:
            return inputs.astype(np.float32), scores.astype(np.float32)
        labels = scores.argmax(1)
        labels[: self.sizes[-1]] = np.arange(self.sizes[-1])  # every class has its output
        return inputs.astype(np.float32), labels

    def write_data(self, path: Path) -> None:
        np.savetxt(path, np.column_stack(self.data()), "%.7g", ",")

    def dataset_keys(self, path: Path) -> Keys:
        """With which Trellis trains on all of that file, as it is."""
        task = "classification" if self.has_classes else "regression"
        return under(
            "dataset", type="csv", path=path, task=task, validation=0, test=0, scale="none"
        )

    def budget(self) -> tuple[int, int]:
        """Runs and epochs that take Trellis about a second on one core."""
        work = self.rows * (self.weights + 20 * sum(self.sizes)) + 5 * self.batches * self.weights
        runs = 256 if work < 1e6 else 64 if work < 1e7 else 16 if work < 1e8 else 4
        return runs, max(10, round(1.2e10 / (runs * work)))


TABLE = (
    Shape((2, 4, 1), 4, 1, "sigmoid", "sgd"),
    Shape((1, 16, 1), 21, 21),
    Shape((8, 32, 32, 1), 1024, 64, "relu"),
    Shape((64, 32, 10), 1792, 32, "relu"),
    Shape((784, 128, 10), 1280, 128, "relu"),
)


def random_shape(generator: random.Random) -> Shape:
    def between(low: int, high: int) -> int:
        return round(low * (high / low) ** generator.random())

    while True:
        hidden = [between(3, 90) for _ in range(generator.choice([1, 1, 2, 2, 3]))]
        outputs = generator.choice([1, 1, between(2, 12)])
        rows = max(between(5, 2000), outputs)
        batch = generator.choice([rows, between(1, rows), between(1, rows)])
        shape = Shape(
            (between(1, 64), *hidden, outputs),
            max(rows - rows % batch, batch * -(-outputs // batch)),
            batch,
            generator.choice(["tanh", "relu", "sigmoid", "silu", "gelu", "softplus", "elu"]),
            generator.choice(list(RATES)),
        )
        if shape.weights <= 10_000:
            return shape


def experiment_text(shape: Shape, folder: Path, runs: int, epochs: int) -> str:
    """Writes the data to `folder`, and returns the experiment that trains on it."""
    shape.write_data(folder / "data.csv")
    return ini(
        under("experiment", seeds=f"1..{runs}", precision="float32")
        | shape.dataset_keys(folder / "data.csv")
        | under("model", type="mlp", hidden=shape.hidden, activation=shape.activation)
        | under("optimizer", type=shape.rule, lr=RATES[shape.rule])
        | (under("optimizer", momentum=0.9) if shape.rule == "sgd" else {})
        | under("train", epochs=epochs, batch=shape.batch, record_every=epochs)
    )
