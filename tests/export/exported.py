"""What the tests of exported networks share: `predict`'s answers, and onnxruntime's."""

import csv
import io

import numpy as np
import pytest
from networks.stacks import EACH_LAYER, experiment, write_data

ACTIVATIONS = [
    *[
        "identity",
        "relu",
        "mish",
        "selu",
        "silu",
        "softsign",
        "gaussian",
        "square",
        "gelu",
        "sigmoid",
        "tanh",
    ],
    *[
        "elu(0.7)",
        "leaky_relu(0.2)",
        "gelu(tanh)",
        "sigmoid(1.5)",
        "tanh(0.6)",
        "sin(2)",
        "snake(1.5)",
    ],
    *["scale(0.3)", "softplus", "softplus(2,0.5)"],
    "elu(learn_each=alpha)",
    "leaky_relu(learn=negative_slope)",
    "scale(learn_each=factor)",
    "sigmoid(learn=beta)",
    "sin(learn_each=omega)",
    "snake(learn=a)",
    "softplus(threshold=0.5, learn_each=beta)",
    "tanh(learn=beta)",
]
STACKS = [
    *EACH_LAYER,
    *(f"dense(6) {activation} dense" for activation in ACTIVATIONS),
    "reshape(14, 3) scale(2) dense(3, bias=false) scale(0.3) flatten dense",
    "dense(7) dropout(0.3) dense",
    "reshape(7, 3, 2, 1) dense(3) batch_norm prelu(each=true) mean dense",
    "reshape(14, 3) conv1d(3, 14)",
]
WITHOUT_GRADIENT = ["dense(6) sign dense", "dense(6) step dense"]


def trained(trellis, layers, *options):
    """A briefly trained network of `layers`, and the inputs that it trained on."""
    inputs, _ = write_data(trellis.folder, layers)
    if layers in WITHOUT_GRADIENT:
        text = experiment(layers, optimizer="type = least_squares", train="\n", epochs=1)
    else:
        text = experiment(layers, optimizer="type = adam\nlr = 0.02")
    return trellis.run(text, *options), inputs


def predicted_columns(trellis, results, table, *options):
    said = trellis("predict", results.path, "--input", table, "--format=csv", *options).stdout
    rows = list(csv.DictReader(io.StringIO(said)))
    return {name: [row[name] for row in rows] for name in rows[0]}


def numbers(columns, names):
    return np.array([[float(cell or "nan") for cell in columns[name]] for name in names]).T


def predicted(trellis, results, inputs, *options):
    """The outputs of a regression for rows of numbers."""
    np.savetxt(trellis.folder / "rows.csv", inputs, delimiter=",")
    columns = predicted_columns(trellis, results, "rows.csv", *options)
    return numbers(columns, columns)


def exported(trellis, results, *options):
    """A session of onnxruntime for the model, once the checker has passed it."""
    onnx = pytest.importorskip("onnx")
    runtime = pytest.importorskip("onnxruntime")
    trellis("export", results.path, "-o", "model.onnx", *options)
    path = trellis.folder / "model.onnx"
    onnx.checker.check_model(path, full_check=True)
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads = 1
    return runtime.InferenceSession(path, settings)


def assert_answers_as_predict(trellis, results, inputs, *options):
    """In float64 to nearly all digits, whatever the batch, and in float32 to 1e-5."""
    expected = predicted(trellis, results, inputs, *options)
    assert np.isfinite(expected).all()
    model = exported(trellis, results, *options)
    for rows in (len(inputs), 1, 0):
        (outputs,) = model.run(None, {"inputs": inputs[:rows]})
        np.testing.assert_allclose(outputs, expected[:rows], rtol=1e-9, atol=1e-9, strict=True)
    model = exported(trellis, results, "--precision=float32", *options)
    (outputs,) = model.run(None, {"inputs": inputs.astype(np.float32)})
    np.testing.assert_allclose(outputs, expected, rtol=1e-5, atol=1e-5)
