"""A grid of many different networks, whose cells are checked in parallel."""

import numpy as np

GRID = """
    [variables]
    first = 1..30
    second = 1..30
    [dataset]
    type = xor
    [model]
    type = network
    layers = dense(${{first}}) relu dense(${{second}}) dense({outputs})
    [optimizer]
    type = adam
    lr = 0.1, 0.2
    [train]
    epochs = 1
    """


def test_each_cell_gets_its_own_network_on_any_number_of_threads(trellis):
    alone, shared = (trellis.run(GRID.format(outputs=1), "--threads", count) for count in (1, 4))
    first, second = (shared[f"parameters/variables.{name}"] for name in ("first", "second"))
    weights = 3 * first + (first + 1) * second + second + 1
    np.testing.assert_array_equal(shared["metrics/weight_count"], weights)
    assert len(set(shared["id"])) == 1800
    for name in ("digest", "grid_hash"):
        assert alone.attribute(name) == shared.attribute(name)


def test_the_first_faulty_cell_is_named(trellis):
    # From the 811th network on, each has the wrong number of outputs.
    grid = GRID.format(outputs="${max(1, 30 * first + second - 839)}")
    assert "the shape [2]," in trellis.refusal(grid, "--threads", 4, "--dry-run")
