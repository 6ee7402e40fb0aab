"""How a network's weights start, and that `mlp` is the short form of a network."""

import math

import numpy as np
import pytest
from networks.stacks import experiment, write_data
from scipy import stats


def first_weights(trellis, layers, *options, seeds="1"):
    write_data(trellis.folder, layers)
    results = trellis.run(experiment(layers, seeds=seeds, epochs=0), *options)
    return np.array([results.weights(run) for run in range(len(results["run"]))])


def uniform(limit):
    return stats.uniform(-limit, 2 * limit)


def fan_in(inputs):
    return uniform(1 / math.sqrt(inputs))


@pytest.mark.parametrize(
    "layers, tensors",
    [
        ("dense(5)", [(210, fan_in(42)), (5, fan_in(42))]),
        ("reshape(7, 3, 2) conv2d(4, 3) flatten", [(72, fan_in(18)), (4, fan_in(18))]),
        ("reshape(14, 3) lstm(5) last", [(60, fan_in(5)), (100, fan_in(5)), (40, fan_in(5))]),
        (
            "reshape(7, 6) attention(2) last",
            [(108, uniform(math.sqrt(6 / 24))), (18, 0), (36, fan_in(6)), (6, 0)],
        ),
        ("embedding(4, 9) positions last", [(36, stats.norm()), (168, stats.norm(0, 0.02))]),
        ("layer_norm prelu snake(2, learn=a)", [(42, 1), (42, 0), (1, 0.25), (1, 2)]),
        (
            "dense(5, init=he(uniform))",
            [(210, stats.uniform(-math.sqrt(6 / 42), 2 * math.sqrt(6 / 42))), (5, 0)],
        ),
        ("dense(5, init=he)", [(210, stats.norm(0, math.sqrt(2 / 42))), (5, 0)]),
        ("embedding(4, 9, init=normal(0.02)) last", [(36, stats.norm(0, 0.02))]),
        ("dense(5, init_scale=3)", [(210, uniform(3 / math.sqrt(42))), (5, fan_in(42))]),
        ("dense(2, bias=false) dense(tie=1, init=zeros)", [(84, fan_in(42)), (42, 0)]),
    ],
)
def test_weights_start_from_pytorchs_distributions(trellis, layers, tensors):
    weights = first_weights(trellis, f"{layers} dense", seeds="1..64")
    for size, expected in tensors:
        drawn, weights = weights[:, :size].ravel(), weights[:, size:]
        if isinstance(expected, int | float):
            assert (drawn == expected).all()
        else:
            assert stats.kstest(drawn, expected.cdf).pvalue > 1e-3


def test_the_models_initialiser_leaves_norms_alone_but_given_sets_all(trellis):
    layers = "dense(2) layer_norm dense"
    weights = first_weights(trellis, layers, "--set", "model.init=zeros")[0]
    assert list(np.flatnonzero(weights)) == [86, 87]
    values = " ".join(map(str, range(99)))
    given = ("--set", "model.init=given", "--set", f"model.init.values={values}")
    assert list(first_weights(trellis, layers, *given)[0]) == list(range(99))


@pytest.mark.parametrize(
    "keys, layers",
    [
        ("hidden = 5x17\nactivation = gelu", "dense(5) gelu dense(17) gelu dense"),
        ("hidden = 6\nbias = false\noutput_activation = tanh", "dense(6, false) tanh dense tanh"),
        ("hidden = 6\ninit = he", "dense(6, init=he) tanh dense(init=he)"),
        (
            "hidden = 6\ninit = nguyen_widrow",
            "dense(6, init=nguyen_widrow) tanh dense(init=nguyen_widrow)",
        ),
        ("hidden = 6\nactivation.learn_each = beta", "dense(6) tanh(learn_each=beta) dense"),
    ],
)
def test_mlp_is_the_short_form(trellis, keys, layers):
    write_data(trellis.folder, layers)
    text = experiment(layers)
    network = trellis.run(text)
    mlp = trellis.run(text.replace(f"type = network\nlayers = {layers}", f"type = mlp\n{keys}"))
    assert mlp["parameters/model.type"][0] == "mlp"
    assert mlp.weights().tobytes() == network.weights().tobytes()


def test_a_formula_learns_as_the_plugin_with_that_formula_does(trellis):
    write_data(trellis.folder, "")
    spellings = ("snake(1.5,", 'formula("x + sin(a * x)^2 / a", a=1.5,')
    snake, formula = (
        trellis.run(experiment(f"dense(5) {call} learn_each=a) dense")).weights()
        for call in spellings
    )
    assert np.abs(snake[215:220] - 1.5).min() > 1e-6
    np.testing.assert_allclose(formula, snake, rtol=1e-12)
