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
