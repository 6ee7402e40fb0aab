"""Networks of layers drawn at random, with odd sizes, and how Trellis is asked to train them."""

import dataclasses
import random
from pathlib import Path

import h5py
import numpy as np
from harness import Keys, under

Call = tuple[str, tuple]  # a layer and its arguments; those of `residual` are calls


def written(calls: tuple[Call, ...]) -> str:
    def one(name: str, arguments: tuple) -> str:
        inside = written(arguments) if name == "residual" else ", ".join(map(str, arguments))
        return f"{name}({inside.lower()})" if arguments else name

    return " ".join(one(*call) for call in calls)


@dataclasses.dataclass(frozen=True)
class Stack:
    """It ends in a dense layer with an output for each class, and is trained by Adam."""

    calls: tuple[Call, ...]
    inputs: int
    classes: int
    batch: int
    precision: str
    runs: int
    tokens: int = 0
    batches: int = 12
    lr: float = 0.003

    def __str__(self) -> str:
        return f"{self.inputs} inputs, `{self.layers}`, batch {self.batch}, {self.precision}"

    @property
    def layers(self) -> str:
        return written((*self.calls, ("dense", (self.classes,))))

    @property
    def rows(self) -> int:
        return self.batch * self.batches

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Random inputs, and the classes that a random linear map gives them."""
        generator = np.random.default_rng(0)
        size = (self.rows, self.inputs)
        inputs = (
            generator.integers(self.tokens, size=size)
            if self.tokens
            else generator.normal(size=size)
        )
        scores = (inputs - inputs.mean()) @ generator.normal(size=(self.inputs, self.classes))
        labels = scores.argmax(1)
        labels[: self.classes] = range(self.classes)
        return inputs.astype(self.precision), labels.astype(np.int32)

    def keys(self, folder: Path) -> Keys:
        """Writes the data to `folder`. The epochs are left to be chosen."""
        with h5py.File(folder / "data.h5", "w") as file:
            file["x"], file["y"] = self.data()
        return (
            under("experiment", seeds=f"1..{self.runs}", precision=self.precision)
            | under("dataset", type="hdf5", path=folder / "data.h5", task="classification")
            | under("dataset", validation=0, test=0, scale="none")
            | under("model", type="network", layers=self.layers)
            | under("optimizer", type="adam", lr=self.lr)
            | under("train", batch=self.batch)
        )


def random_stack(generator: random.Random, family: int) -> Stack:
    """`family` counts through dense, 1-d and 2-d convolutional, recurrent and attention ones."""

    def between(low: int, high: int) -> int:
        return round(low * (high / low) ** generator.random())

    def sometimes(*calls: Call) -> list[Call]:
        return list(calls) if generator.random() < 0.4 else []

    activation: Call = (generator.choice(["relu", "relu", "tanh", "gelu", "silu"]), ())
    norm: Call = ("layer_norm", ())
    calls: list[Call] = []
    tokens = 0
    match family % 5:
        case 0:
            inputs, width = between(8, 200), between(12, 160)
            calls = [("dense", (width,)), *sometimes(norm), activation]
            for _ in range(generator.randint(1, 3)):
                block = (
                    *sometimes(norm),
                    ("dense", (width,)),
                    activation,
                    *sometimes(("dropout", (0.1,))),
                )
                calls += [("residual", block)] if generator.random() < 0.5 else block
        case 1 | 2 as axes:
            side, channels = (
                2 * between(*((10, 36), (4, 8))[axes - 1]),
                generator.choice([1, 1, 2, 3]),
            )
            inputs = side**axes * channels
            calls = [("reshape", (*[side] * axes, channels))]
            for depth in range(generator.randint(2, 3)):
                kernel = generator.choice([3, 3, 5])
                stride = generator.choice([1, 2]) if depth else 1
                calls += [
                    (f"conv{axes}d", (between(5, 36), kernel, stride, kernel // 2)),
                    activation,
                ]
                calls += sometimes(("max_pool", (2,))) if depth == 0 else []
            calls.append((generator.choice(["flatten", "mean"]), ()))
        case 3:
            steps, channels = between(8, 50), between(1, 8)
            inputs = steps * channels
            cell = (generator.choice(["gru", "lstm"]), (between(5, 48), generator.random() < 0.3))
            calls = [
                ("reshape", (steps, channels)),
                cell,
                (generator.choice(["last", "mean", "flatten"]), ()),
            ]
        case _:
            inputs, tokens, heads = between(6, 32), between(8, 64), generator.choice([1, 2, 3, 4])
            width = heads * between(5, 16)
            calls = [("embedding", (width, tokens)), ("positions", ())]
            for _ in range(generator.randint(1, 2)):
                calls.append(("residual", (norm, ("attention", (heads, generator.random() < 0.5)))))
                calls.append(
                    ("residual", (norm, ("dense", (2 * width,)), activation, ("dense", (width,))))
                )
            calls.append(("mean", ()))
    precision = generator.choice(["float32", "float32", "float64"])
    return Stack(tuple(calls), inputs, between(2, 12), between(16, 128), precision, 16, tokens)
