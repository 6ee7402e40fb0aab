"""A user's own layers, activations, models and losses are exported, or refused by name."""

from pathlib import Path

import numpy as np
import pytest
from author import build_plugins
from export.exported import assert_answers_as_predict, trained
from networks.stacks import experiment, write_data

OPERATIONS = "dense(24) reshape(6, 4) every_operation{} dense"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    files = Path(__file__).with_name("plugins").glob("*.cpp.in")
    sources = {file.name.removesuffix(".cpp.in"): file.read_text() for file in files}
    return build_plugins(tmp_path_factory.mktemp("plugins"), sources)


@pytest.mark.parametrize(
    "layers",
    [
        "dense(9) every_function dense",
        "dense(9) leaning dense(4) leaning(1.3, 3, false, right, learn_each=a) dense",
        "dense(9) spike(2) dense(4) spike(learn=height) dense",
        OPERATIONS.format(""),
    ],
)
def test_layers_and_activations(trellis, own, layers):
    assert_answers_as_predict(trellis, *trained(trellis, layers, *own), *own)


def test_a_loss_brings_its_output_function(trellis, own):
    results, inputs = trained(trellis, "dense", "--set=train.loss=shares", *own)
    assert_answers_as_predict(trellis, results, inputs, *own)


def gated(trellis, own, activation):
    inputs, _ = write_data(trellis.folder, "")
    text = experiment("").replace("network\nlayers =", f"gated_model\nactivation = {activation}")
    return trellis.run(text, *own), inputs


def test_a_model(trellis, own):
    assert_answers_as_predict(trellis, *gated(trellis, own, "leaning"), *own)


def refusal(trellis, results, own):
    model = trellis.write("model.onnx", "earlier")
    said = trellis("export", results.path, "-o", model, *own, status=2).stderr
    assert model.read_text() == "earlier"
    assert list(trellis.folder.glob("model.onnx?*")) == []
    return said


@pytest.mark.parametrize("way", ["numbers", "registers", "bits"])
def test_a_formula_that_cannot_be_traced_trains_and_is_refused(trellis, own, way):
    results, _ = trained(trellis, f"dense(4) residual(raw_numbers({way})) dense", *own)
    twin, _ = trained(trellis, 'dense(4) residual(formula("abs(x)")) dense')
    np.testing.assert_allclose(results.weights(), twin.weights(), rtol=1e-12)
    assert "the activation 'raw_numbers' cannot be exported" in refusal(trellis, results, own)


def test_a_models_activation_is_refused_by_its_own_name(trellis, own):
    results, _ = gated(trellis, own, "raw_numbers")
    assert "the activation 'raw_numbers' cannot be exported" in refusal(trellis, results, own)


def test_an_answer_that_depends_on_other_rows_is_refused(trellis, own):
    results, _ = trained(trellis, OPERATIONS.format("(peeks=true)"), *own)
    said = refusal(trellis, results, own)
    assert "the layer 'every_operation' cannot be exported: it sums over the batch" in said


def test_a_plugin_that_is_not_at_hand_is_named(trellis, own):
    results, _ = trained(trellis, "dense(3) spike dense", *own)
    assert "'spike'" in refusal(trellis, results, [])


def test_a_learned_activation_keeps_its_authors_derivative(trellis, own):
    fixed, _ = trained(trellis, "dense(4) spike(2) dense", *own)
    frozen, _ = trained(trellis, "dense(4) spike(2, learn=height, lr_scale=0) dense", *own)
    untrained, _ = trained(trellis, "dense(4) spike(2) dense", "--set=train.epochs=0", *own)
    first = slice(4 * 43)
    assert np.abs(fixed.weights()[first] - untrained.weights()[first]).max() > 0.01
    np.testing.assert_allclose(frozen.weights()[first], fixed.weights()[first], rtol=1e-12)


@pytest.mark.parametrize(
    ("layers", "options", "named"),
    [
        (OPERATIONS.format(""), [], "the layer 'every_operation'"),
        ("dense(3) spike dense", [], "the activation 'spike'"),
        ('dense(3) formula("x^3") dense', [], "the activation 'formula'"),
        ("dense", ["--set=train.loss=shares"], "the loss 'shares'"),
        (None, [], "the model 'gated_model'"),
    ],
)
def test_pytorch_refuses_what_it_lacks(trellis, own, layers, options, named):
    pytest.importorskip("torch")
    import trellis as package

    results, _ = trained(trellis, layers, *options, *own) if layers else gated(trellis, own, "tanh")
    with pytest.raises(package.InputError, match=f"{named} has no counterpart in PyTorch"):
        package.load(results.path, own[1]).to_torch()
