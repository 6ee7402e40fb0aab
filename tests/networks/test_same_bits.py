"""A network's bits depend neither on the form of its pack nor on the size of a block."""

import numpy as np
import pytest
from networks.stacks import EACH_LAYER, experiment, random_stack, write_data

WITH_DROPOUT = [
    "dense(9) dropout(0.3) relu dense",
    "reshape(14, 3) dropout(0.2) gru(3) dropout(0.5) flatten dense",
]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    "layers", EACH_LAYER + WITH_DROPOUT + [random_stack(seed) for seed in range(20)]
)
def test_alone_and_in_a_pack(trellis, layers, precision):
    write_data(trellis.folder, layers)
    options = ("--set", f"experiment.precision={precision}", "--threads", "1")
    alone = trellis.run(experiment(layers, seeds="3"), *options)
    packed = trellis.run(experiment(layers, seeds="1..16"), *options)
    assert alone["status"][0] == "finished"
    assert alone.weights().tobytes() == packed.weights(2).tobytes()
    assert alone["metrics/train_loss"][0] == packed["metrics/train_loss"][2]
    assert not np.array_equal(packed.weights(1), packed.weights(2))


@pytest.mark.parametrize(
    "layers",
    [
        "dense(2, bias=false) tanh dense(tie=1) dropout(0.2) dense",
        "dense(2) snake(learn=a) layer_norm dense",
        "reshape(2, 1) conv1d(2, 2, padding=1) max_pool(2, 1) rnn(1) flatten dense",
        "dense(12) reshape(3, 4) rnn(4) prelu(each=true) flatten dense",
        "dense(2) batch_norm dense(40) tanh dense(1) dense",
    ],
)
def test_tiny_networks_in_wide_packs_and_over_several_blocks(trellis, layers):
    write_data(trellis.folder, layers, rows=1100, columns=2)
    for batch in (2, 1090):
        runs = [
            trellis.run(experiment(layers, seeds, 1, train=f"batch = {batch}"), "--threads", "1")
            for seeds in ("1", "1..16", "1..128")
        ]
        assert len({each.weights().tobytes() for each in runs}) == 1


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("activation", ["tanh", "relu", "gelu", "sigmoid(2)", "identity"])
@pytest.mark.parametrize(("columns", "units", "batch"), [(1, 19, 21), (3, 8, 70), (7, 40, 33)])
def test_a_lone_funnel(trellis, columns, units, batch, activation, precision):
    layers = f"dense({units}) {activation} dense(1) dense"
    write_data(trellis.folder, layers, rows=150, columns=columns)
    options = ("--set", f"experiment.precision={precision}", "--threads", "1")
    alone, packed = (
        trellis.run(experiment(layers, seeds, 2, train=f"batch = {batch}"), *options)
        for seeds in ("1", "1..16")
    )
    assert alone.weights().tobytes() == packed.weights(0).tobytes()
    assert alone["metrics/train_loss"][0] == packed["metrics/train_loss"][0]


def test_real_arguments_differ_within_a_pack(trellis):
    write_data(trellis.folder, "")
    layers = "dense(5, init_scale=${s}) snake(${s}, learn=a) layer_norm(${s}) dropout(${s}) dense"
    variables = "[variables]\ns = 0.05..0.8 step 0.05\n"
    together = trellis.run(variables + experiment(layers), "--threads", "1")
    for run, value in ((1, "0.1"), (15, "0.8")):
        alone = trellis.run(experiment(layers.replace("${s}", value)))
        assert alone["id"][0] == together["id"][run]
        assert alone.weights().tobytes() == together.weights(run).tobytes()


def test_threads_that_share_one_large_run_change_nothing(trellis):
    layers = "reshape(32, 32, 1) conv2d(24, 5, padding=1) relu conv2d(24, 3, stride=2) mean dense"
    write_data(trellis.folder, layers, rows=60, columns=1024)
    one, four = (trellis.run(experiment(layers), "--threads", count) for count in "14")
    assert one.weights().tobytes() == four.weights().tobytes()
