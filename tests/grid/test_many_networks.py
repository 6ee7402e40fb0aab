"""A grid of many different networks, whose cells are checked in parallel."""

import os
import re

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


def test_more_threads_than_cores_draw_no_warning(trellis):
    grid = trellis.write("grid.ini", GRID.format(outputs=1))
    assert trellis("run", grid, "--dry-run", "--threads", os.cpu_count() + 3).stderr == ""


def test_a_network_late_in_a_large_grid_trains_as_it_does_alone(trellis):
    grid = GRID.format(outputs=1).replace("1..30", "1..40").replace("0.1, 0.2", "0.1")
    grid += "metrics = mae"
    whole = trellis.run(grid)
    alone = trellis.run(grid, "--set", "variables.first=40", "--set", "variables.second=40")
    assert whole["id"][-1] == alone["id"][0]
    assert whole["metrics/train_mae"][-1] == alone["metrics/train_mae"][0]
    np.testing.assert_array_equal(whole.weights(1599), alone.weights())


def test_networks_that_are_written_out_equal_those_of_a_formula(trellis):
    lists = [f"dense({a}) relu dense({b}) dense(1)" for a in range(1, 31) for b in range(1, 31)]
    written = re.sub(r"layers = .*", "layers = " + ", ".join(lists), GRID.format(outputs=1))
    written = written.replace("1..30", "1")
    assert list(trellis.run(written)["id"]) == list(trellis.run(GRID.format(outputs=1))["id"])
