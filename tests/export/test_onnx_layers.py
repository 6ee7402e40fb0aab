"""onnxruntime answers as `predict` does, for every built-in layer and activation."""

import re

import pytest
from conftest import ROOT
from export.exported import STACKS, WITHOUT_GRADIENT, assert_answers_as_predict, trained
from networks.stacks import random_stack

FORMULAS = [
    "x * tanh(softplus(a * x)) + b * erf(x) - c * cos(x) * sigmoid(x)",
    "expm1(x / 4) + log1p(abs(x)) + log(1 + x^2) + exp(-x^2) + sqrt(1 + x^4) + sin(x) + atan(x)",
    "abs(x)^1.5 + 2^(x / 3) + (1 + x^2)^(x / 9) + tan(tanh(x)) + log2(1 + x^2) + log10(2 + x^2)",
    "x > 0 && x <= 1 || x < -1 ? max(x, 0.5) : min(x, -0.2) + !(x >= 0.5) + (x == a) + (x != b)",
    "x + floor(x) + ceil(2 * x) + round(x) + sign(x) + x % 0.7",
    "(a > 1 && x > 0) + (a > 9 || x > 1) + (a > 9 && x > 2) + x",
]


@pytest.mark.parametrize("layers", STACKS + WITHOUT_GRADIENT)
def test_each_layer(trellis, layers):
    assert_answers_as_predict(trellis, *trained(trellis, layers))


def test_no_built_in_layer_or_activation_is_left_out():
    used = set(re.findall(r"\w+", " ".join(STACKS + WITHOUT_GRADIENT)))
    sources = [*ROOT.glob("plugins/layers/*.cpp"), *ROOT.glob("plugins/activations/*.cpp")]
    assert {source.stem for source in sources} - used == {"formula"}


@pytest.mark.parametrize("learned", ["", ", learn=a, learn_each=c"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_formula_activations(trellis, formula, learned):
    layers = f'dense(6) formula("{formula}", a=1.5, b=0.3{learned}) dense'
    assert_answers_as_predict(trellis, *trained(trellis, layers))


@pytest.mark.parametrize("seed", range(40))
def test_random_stacks_in_both_precisions(trellis, seed):
    precision = f"--set=experiment.precision=float{32 if seed % 2 else 64}"
    assert_answers_as_predict(trellis, *trained(trellis, random_stack(seed), precision))
