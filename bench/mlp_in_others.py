"""PyTorch, scikit-learn and FANN, each giving the seconds of one run's epoch on one core."""

import ctypes
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from harness import least_seconds
from mlp_workloads import RATES, Shape
from sklearn.neural_network import MLPClassifier, MLPRegressor

torch.set_num_threads(1)


def torch_epoch(shape: Shape, runs: int) -> float:
    """A plain loop for one run; for more, their matrices stacked for one batched product."""
    inputs, targets = (torch.from_numpy(each) for each in shape.data())
    stack = (runs,) if runs > 1 else ()
    layers = [
        [(torch.randn(*stack, rows, after) / before**0.5).requires_grad_() for rows in (before, 1)]
        for before, after in shape.layers
    ]
    weights, rate = [each for layer in layers for each in layer], RATES[shape.rule]
    rule = (
        torch.optim.Adam(weights, rate, fused=True)
        if shape.rule == "adam"
        else torch.optim.SGD(weights, rate, 0.9)
    )

    def epoch() -> None:
        for rows in torch.rand(*stack, shape.rows).argsort().split(shape.batch, -1):
            values = inputs[rows]
            for index, (matrix, bias) in enumerate(layers):
                values = getattr(torch, shape.activation)(values) if index else values
                values = (torch.baddbmm if stack else torch.addmm)(bias, values, matrix)
            if shape.has_classes:
                loss = torch.nn.functional.cross_entropy(
                    values.flatten(0, -2), targets[rows].ravel()
                )
            else:
                loss = torch.nn.functional.mse_loss(values, targets[rows])
            rule.zero_grad()
            (loss * runs).backward()
            rule.step()

    return least_seconds(epoch) / runs


def torch_loop(shape: Shape) -> float:
    return torch_epoch(shape, 1)


def torch_batched(shape: Shape) -> float:
    counts = (2, 4) if shape.weights > 10_000 else (16, 64) if shape.weights > 200 else (512, 4096)
    return min(torch_epoch(shape, runs) for runs in counts)


def scikit_learn(shape: Shape) -> float:
    inputs, targets = shape.data()
    epochs = max(3, 300 // shape.batches)
    network = (MLPClassifier if shape.has_classes else MLPRegressor)(
        hidden_layer_sizes=shape.sizes[1:-1],
        activation=shape.activation.replace("sigmoid", "logistic"),
        solver=shape.rule,
        batch_size=shape.batch,
        max_iter=epochs,
        n_iter_no_change=epochs,
    )
    with warnings.catch_warnings(action="ignore"):
        return least_seconds(lambda: network.fit(inputs, targets.ravel())) / epochs


def fann(shape: Shape) -> float:
    """FANN has no mini-batches, Adam or relu: this is its plain descent, online or on all rows,
    with its default activation."""
    library = ctypes.CDLL("libfloatfann.so.2")
    library.fann_create_standard_array.restype = ctypes.c_void_p
    library.fann_read_train_from_file.restype = ctypes.c_void_p
    inputs, targets = shape.data()
    targets = np.eye(shape.sizes[-1])[targets] if shape.has_classes else (targets + 1) / 2
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        header = f"{shape.rows} {shape.sizes[0]} {shape.sizes[-1]}"
        np.savetxt(path, np.column_stack([inputs, targets]), "%f", header=header, comments="")
        data = ctypes.c_void_p(library.fann_read_train_from_file(bytes(path)))
    sizes = (ctypes.c_uint * len(shape.sizes))(*shape.sizes)
    network = ctypes.c_void_p(library.fann_create_standard_array(len(sizes), sizes))
    incremental, whole_batch = 0, 1
    library.fann_set_training_algorithm(network, incremental if shape.batch == 1 else whole_batch)
    epochs = max(1, 10**7 // (shape.rows * shape.weights))
    no_goal = ctypes.c_float(-1)
    return (
        least_seconds(lambda: library.fann_train_on_data(network, data, epochs, 0, no_goal))
        / epochs
    )


PEERS: dict[str, Callable[[Shape], float]] = {
    "PyTorch batched": torch_batched,
    "PyTorch loop": torch_loop,
    "scikit-learn": scikit_learn,
    "FANN": fann,
}
