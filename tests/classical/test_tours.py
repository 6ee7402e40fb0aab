"""Hopfield networks for the travelling salesman."""

import itertools

import numpy as np
import pytest
from grids import ini
from scipy.spatial.distance import cdist

PLACES = np.random.default_rng(1).uniform(size=(9, 2))
DISTANCES = cdist(PLACES, PLACES)


def tours(
    trellis, seeds, places=PLACES, dataset=None, precision="float64", epochs=None, **optimizer
):
    np.savetxt(trellis.folder / "cities.csv", places, delimiter=",", header="x,y", comments="")
    return trellis.run(
        ini(
            experiment={"seeds": f"1..{seeds}", "precision": precision},
            dataset={"type": "cities", "path": "cities.csv"} | (dataset or {}),
            model={"type": "hopfield_tsp"},
            optimizer={"type": "softassign"} | optimizer,
            train={"epochs": epochs, "record": "weights"} if epochs else {},
        )
    )


def length(tour):
    return DISTANCES[tour, np.roll(tour, 1)].sum()


def neighbour_costs(units):
    return DISTANCES / DISTANCES.max() @ (np.roll(units, 1, axis=1) + np.roll(units, -1, axis=1))


def test_a_tour_is_valid_only_if_the_units_round_to_it(trellis):
    results = tours(trellis, 40, type=("softassign", "hopfield_tank"))
    valid, lengths = results["metrics/valid"], results["metrics/tour_length"]
    assert set(valid) == {0, 1}
    for run in range(80):
        chosen = results.weights(run).reshape(9, 9) > 0.5
        assert valid[run] == ((chosen.sum(axis=0) == 1).all() and (chosen.sum(axis=1) == 1).all())
        tour = results.ragged("outputs/tour", run).astype(int) - 1
        assert tour.tolist() == (chosen.argmax(axis=0).tolist() if valid[run] else [])
        assert lengths[run] == pytest.approx(length(tour) if valid[run] else np.nan, nan_ok=True)


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_softassign_finds_the_shortest_of_all_tours(trellis, precision):
    orders = np.array([(0, *rest) for rest in itertools.permutations(range(1, 9))])
    shortest = DISTANCES[orders, np.roll(orders, 1, axis=1)].sum(axis=1).min()
    results = tours(trellis, 16, precision=precision)
    assert results["metrics/valid"].all()
    assert results["metrics/tour_length"].min() == pytest.approx(shortest)


def test_hopfield_tank_steps_down_its_energy(trellis):
    def energy(units):
        rows, columns = ((units.sum(axis) ** 2).sum() - (units**2).sum() for axis in (1, 0))
        tour = (units * neighbour_costs(units)).sum()
        return (400 * rows + 500 * columns + 200 * (units.sum() - 14) ** 2 + 500 * tour) / 2

    results = tours(trellis, 1, epochs=3, type="hopfield_tank", steps=1, city_penalty=400)
    history = results.ragged("outputs/weight_history").reshape(4, 9, 9)
    assert results["trajectories/energy"][0] == pytest.approx([energy(units) for units in history])
    nudges = 1e-4 * np.eye(81).reshape(81, 9, 9)
    slopes = np.array([energy(history[1] + n) - energy(history[1] - n) for n in nudges]) / 2e-4
    before, after = 0.02 * np.arctanh(2 * history[1:3].reshape(2, 81) - 1)
    assert (after - before) / 1e-5 == pytest.approx(-before - slopes, rel=1e-6)


def test_softassign_steps_without_noise(trellis):
    options = {"noise": 0, "steps": 2, "sweeps": 2, "damping": 0.4, "temperature": 0.1}
    results = tours(trellis, 1, epochs=3, **options)
    units, memory = np.full((9, 9), 1 / 9), np.zeros((9, 1))
    for temperature in np.repeat(0.1 * 0.99 ** np.arange(3), 2):
        goal = np.exp((0.1 * units + memory - neighbour_costs(units)) / temperature)
        for _ in range(2):
            goal /= goal.sum(axis=0)
            memory -= 0.4 * temperature * np.log(goal.sum(axis=1, keepdims=True))
            goal /= goal.sum(axis=1, keepdims=True)
        units += 0.3 * (goal - units)
    assert results.weights() == pytest.approx(units.ravel())
    energy = (units * (neighbour_costs(units) - 0.1 * units)).sum() / 2
    assert results["metrics/energy"][0] == pytest.approx(energy)


def test_the_31_capitals(trellis, public_data):
    data = {"path": public_data / "cities/ctsp31a.tsp", "rounded": False}
    results = tours(trellis, 1024, dataset=data)
    above = np.nan_to_num(results["metrics/tour_length"], nan=np.inf) / 15377.71 - 1
    assert results["metrics/valid"].mean() >= 0.99
    assert np.median(above) <= 0.015
    assert -1e-6 <= above.min() <= 0.003


def test_misfits_name_their_cause(trellis):
    def refusal(dataset, model):
        return trellis.refusal(
            ini(dataset=dataset, model={"type": model}, optimizer={"type": "softassign"})
        )

    assert "needs distances between cities" in refusal({"type": "xor"}, "hopfield_tsp")
    assert "positions of cities" in refusal({"type": "xor"}, "rbf")
    trellis.write(
        "odd.tsp",
        "TYPE: TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: WARP\n"
        "NODE_COORD_SECTION\n1 0 0\n2 0 1\n3 1 0\n",
    )
    assert "WARP" in refusal({"type": "cities", "path": "odd.tsp"}, "hopfield_tsp")
