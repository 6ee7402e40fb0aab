"""The four networks of Greydanus and Kobak reach their published accuracies on their data."""

import numpy as np
import pytest

STRIDED = "stride=2, padding=1) relu"


@pytest.mark.parametrize(
    "layers, weights, accuracy",
    [
        ("dense", 410, 0.315),
        ("dense(100) relu residual(dense(100) relu) dense", 15210, 0.651),
        (
            f"reshape(40, 1) conv1d(25, 5, {STRIDED} repeat(2, conv1d(25, 3, {STRIDED}) "
            "flatten dense",
            5210,
            0.923,
        ),
        ("reshape(40, 1) gru(6, bidirectional=true) flatten dense", 5134, 0.891),
    ],
)
def test_published_accuracy(trellis, public_data, layers, weights, accuracy):
    results = trellis.run(f"""
        [experiment]
        seeds = 1..8
        precision = float32
        [dataset]
        type = hdf5
        path = {public_data}/tables/mnist1d.h5
        test_inputs = x_test
        test_targets = y_test
        task = classification
        validation = 0
        scale = none
        [model]
        type = network
        layers = {layers}
        [optimizer]
        type = adam
        lr = 0.01
        [train]
        steps = 6000
        batch = 100
        shuffle = false
        record_every = 6000
    """)
    assert len(results.weights()) == weights
    assert np.median(results["metrics/test_accuracy"]) == pytest.approx(accuracy, abs=0.025)
