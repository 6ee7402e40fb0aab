"""`to_torch` gives a module that answers as `predict` does, and trains as Trellis does."""

import copy
import pickle

import numpy as np
import pytest
import trellis as package
from export.exported import STACKS, WITHOUT_GRADIENT, numbers, predicted, predicted_columns, trained
from export.tables import KINDS, LABELS, NEW_ROWS, SOILS, on_table, write_series, write_tables
from grids import ini
from networks.stacks import BATCH, experiment, random_stack, write_data

pytest.importorskip("pandas")
torch = pytest.importorskip("torch")
torch.set_num_threads(1)


def assert_answers_as_predict(trellis, results, inputs):
    module = package.load(results.path).to_torch()
    outputs = module(torch.tensor(inputs)).detach().numpy()
    expected = predicted(trellis, results, inputs)
    np.testing.assert_allclose(outputs, expected, rtol=1e-9, atol=1e-9, strict=True)
    flat = torch.nn.utils.parameters_to_vector(module.parameters()).detach().numpy()
    np.testing.assert_array_equal(flat, results.weights())
    return module


@pytest.mark.parametrize("layers", STACKS + WITHOUT_GRADIENT)
def test_each_layer(trellis, layers):
    results, inputs = trained(trellis, layers)
    module = assert_answers_as_predict(trellis, results, inputs)
    x = torch.tensor(inputs)
    assert torch.equal(pickle.loads(pickle.dumps(module))(x), module(x))
    in_float32 = copy.deepcopy(module).float()(x)
    torch.testing.assert_close(in_float32, module(x).float(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", range(100, 120))
def test_random_stacks_in_both_precisions(trellis, seed):
    precision = f"--set=experiment.precision=float{32 if seed % 2 else 64}"
    assert_answers_as_predict(trellis, *trained(trellis, random_stack(seed), precision))


def test_rms_norm_keeps_the_epsilon_of_float32(trellis):
    layers = "dense(4) scale(0.001) rms_norm dense"
    assert_answers_as_predict(
        trellis, *trained(trellis, layers, "--set=experiment.precision=float32")
    )


@pytest.mark.parametrize(
    "layers",
    [
        "dense(5) tanh dense(tie=1) relu dense(tie=2, bias=false) dense",
        "embedding(4) positions residual(attention(2, causal=true)) mean dense(tie=1) dense",
        "dense(7, lr_scale=0) batch_norm(momentum=0.3) snake(learn_each=a) dense",
        "reshape(7, 6, 1) conv2d(3, 2) batch_norm(lr_scale=0) elu(learn=alpha) mean dense",
        "reshape(14, 3) gru(3, bidirectional=true) softplus(learn=beta) last kan",
    ],
)
def test_it_trains_on_as_trellis_does(trellis, layers):
    """Which shows that ties, frozen layers and running statistics have come along."""
    inputs, targets = map(torch.tensor, write_data(trellis.folder, layers))
    text = experiment(layers, epochs="2, 4", optimizer="type = sgd\nlr = 0.02")
    results = package.load(trellis.run(text, "--set=train.shuffle=false").path)
    module, later = (results.to_torch(run) for run in results.runs["id"])
    rule = torch.optim.SGD(module.train().parameters(), 0.02)
    for x, y in 2 * list(zip(inputs.split(BATCH), targets.split(BATCH), strict=True)):
        rule.zero_grad()
        torch.nn.functional.mse_loss(module(x), y).backward()
        rule.step()
    torch.testing.assert_close(module.eval()(inputs), later(inputs), rtol=1e-9, atol=1e-9)


def test_it_is_made_of_pytorchs_own_layers_and_draws_no_random_numbers(trellis):
    results, _ = trained(trellis, "dense(4) batch_norm gelu dropout(0.2) dense(2) tanh dense")
    before = torch.get_rng_state()
    module = package.load(results.path).to_torch()
    assert torch.equal(torch.get_rng_state(), before)
    names = ["Linear", "BatchNorm1d", "GELU", "Dropout", "Linear", "Tanh", "Linear"]
    assert [type(layer) for layer in module.layers] == [getattr(torch.nn, name) for name in names]
    assert module.layers[3].p == 0.2


def one_hot(text, categories):
    return [float(text == each) if text in categories else np.nan for each in categories]


@pytest.mark.parametrize(
    ("target", "loss", "columns"),
    [
        ("kind", "cross_entropy", [f"kind.{kind}" for kind in KINDS]),
        ("kind", "binary_cross_entropy", [f"kind.{kind}" for kind in KINDS]),
        ("height", "mse", ["height"]),
    ],
)
def test_the_best_mlp_for_a_table(trellis, target, loss, columns):
    write_tables(trellis.folder)
    model = {"activation": "snake", "activation.learn_each": "a", "output_bias": False}
    results = trellis.run(on_table(target, {"loss": loss}, model, missing="mean"))
    rows = [
        [age, *one_hot(soil, SOILS), rain, *one_hot(label, LABELS)]
        for age, soil, rain, label in NEW_ROWS[:5]
    ]
    module = package.load(results.path).to_torch()
    assert (len(module), module.output_names) == (3, columns)
    expected = numbers(predicted_columns(trellis, results, "new.csv"), columns)[:5]
    outputs = module(torch.tensor(rows, dtype=torch.float64)).detach()
    np.testing.assert_allclose(outputs, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("model", [{"type": "mlp"}, {"layers": "gru(3) last dense"}])
def test_a_history(trellis, model):
    results, rows = write_series(trellis, model, features="level flow")
    samples = torch.tensor([[row[:2] for row in rows[at : at + 4]] for at in range(len(rows) - 3)])
    expected = numbers(predicted_columns(trellis, results, "series.csv"), ["level"])[3:]
    outputs = package.load(results.path).to_torch()(samples).detach()
    np.testing.assert_allclose(outputs, expected, rtol=1e-9, atol=1e-9)


def test_a_class_at_every_position(trellis):
    trellis.write("text.txt", "abcab cba" * 40)
    results = trellis.run(
        ini(
            dataset={"type": "text", "path": "text.txt", "context": 4},
            model={"type": "network", "layers": "embedding(4) rnn(4) dense(tie=1)"},
            optimizer={"type": "adam", "lr": 0.05},
            train={"epochs": 5},
        )
    )
    columns = predicted_columns(trellis, results, trellis.write("new.txt", "abc bbca"))
    expected = numbers(columns, [name for name in columns if "." in name]).reshape(2, 4, 4)
    outputs = package.load(results.path).to_torch()(torch.tensor([[1, 2, 3, 0], [2, 2, 3, 1]]))
    np.testing.assert_allclose(outputs.detach(), expected, rtol=1e-9, strict=True)
