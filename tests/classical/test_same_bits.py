"""The classical methods repeat bit for bit."""

import numpy as np
import pytest

FUNCTION = """
    [dataset]
    type = function
    formula = sin(3 * x) * y
    nodes = random
    points = 50
    noise_inputs = 1
    test_points = 3
    [optimizer]
    type = adam
    lr = 0.05
"""
GRIDS = {
    "perceptron": """
        [dataset]
        type = random_labels
        inputs = 19
        points = 38
        [model]
        type = perceptron
        init = normal
        [optimizer]
        type = perceptron_rule
        lr = 0.3
        pocket = false, true
        [train]
        epochs = 150
    """,
    "rbf": FUNCTION
    + """
        [model]
        type = rbf
        basis = gaussian, thin_plate, inverse_multiquadric
        centers = kmeans
        units = 7
        tail = linear
        normalize = false, true
        learn = weights, all
        [train]
        epochs = 100
        batch = full, 9
        target_loss = 0.1
    """,
    "gaussian_bar": FUNCTION
    + """
        [model]
        type = gaussian_bar
        units = 3
        prune = 0.2
        prune_every = 7
        [train]
        epochs = 300
        batch = 20
        target_loss = 0.1
    """,
    "linear_associator": FUNCTION
    + """
        [model]
        type = linear_associator
        activation = tanh
        [train]
        epochs = 50
        batch = full, 9
    """,
    "hopfield": """
        [dataset]
        type = random_patterns
        units = 37
        noise = 0.2
        [model]
        type = hopfield
        update = async, sync
        [optimizer]
        type = hebb, projection, storkey
    """,
    "tours": """
        [dataset]
        type = cities
        path = cities.csv
        [model]
        type = hopfield_tsp
        [optimizer.softassign]
        cooling = 0.95
        [optimizer.hopfield_tank]
        train.epochs = 20
    """,
}
OWN_METRICS = {"linear_associator": ["crosstalk"], "gaussian_bar": ["live_bars"]}


@pytest.mark.parametrize("family", GRIDS)
def test_threads_and_neighbours_change_nothing(trellis, family):
    cities = np.random.default_rng(1).uniform(size=(11, 2))
    np.savetxt(trellis.folder / "cities.csv", cities, delimiter=",", header="x,y", comments="")

    def run(seeds, threads):
        keys = (f"--set=experiment.seeds={seeds}", "--set=experiment.precision=float32,float64")
        return trellis.run(GRIDS[family], "--threads", threads, *keys)

    packed = run("1..35", 1)
    assert run("1..35", 2).attribute("digest") == packed.attribute("digest")
    assert "diverged" not in packed["status"]
    ids, epochs = packed["id"].tolist(), packed["metrics/epochs"]
    # The longest run has been repacked, if any has.
    alone = run(packed["parameters/seed"][epochs.argmax()], 1)
    for place, run_id in enumerate(alone["id"]):
        assert alone.weights(place).tobytes() == packed.weights(ids.index(run_id)).tobytes()
        for metric in ("epochs", *OWN_METRICS.get(family, ())):
            column = f"metrics/{metric}"
            assert alone[column][place] == packed[column][ids.index(run_id)]
