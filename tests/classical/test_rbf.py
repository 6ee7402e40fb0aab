"""Radial basis function networks: bases, centres and widths."""

import numpy as np
import pytest
from grids import ini, pairs, predict, spaced
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist, pdist

FRANKE = (
    "0.75*exp(-((9*x1-2)^2 + (9*x2-2)^2)/4) + 0.75*exp(-(9*x1+1)^2/49 - (9*x2+1)/10)"
    " + 0.5*exp(-((9*x1-7)^2 + (9*x2-3)^2)/4) - 0.2*exp(-(9*x1-4)^2 - (9*x2-7)^2)"
)
POINTS = np.random.default_rng(1).uniform(size=(45, 2))
HEIGHTS = np.sin(4 * POINTS[:, 0]) * POINTS[:, 1]
SCATTERED = pairs(POINTS, HEIGHTS)


def rbf(dataset, optimizer=None, train=None, **model):
    return ini(
        dataset=dataset,
        model={"type": "rbf"} | model,
        optimizer=optimizer or {"type": "least_squares"},
        train=train or {},
    )


def centres_of(results):
    return results.ragged("outputs/centers").reshape(-1, 2)


@pytest.mark.parametrize(
    ("optimizer", "train"),
    [(None, None), ({"type": "sgd", "lr": 0.1}, {"loss": "sse", "epochs": 5000})],
)
def test_xor_with_two_gaussians(trellis, optimizer, train):
    centres = {"centers": "given", "centers.values": "0 0 1 1"}
    results = trellis.run(rbf({"type": "xor"}, optimizer, train, **centres))
    assert results.weights() == pytest.approx([-2.5026503, -2.5026503, 2.8413472], abs=1e-7)
    assert results.ragged("outputs/widths") == pytest.approx(np.sqrt(0.5))


@pytest.mark.parametrize(
    ("nodes", "model", "largest", "rms"),
    [
        (100, {"basis": "multiquadric", "tail": "none", "width": 0.1853}, 0.022489, 0.0035703),
        (100, {"basis": "thin_plate", "tail": "linear"}, 0.051812, 0.0094663),
        (33, {"basis": "multiquadric", "tail": "none", "width": 0.3077}, 0.137126, 0.0269161),
        (33, {"basis": "thin_plate", "tail": "linear"}, 0.153451, 0.0420834),
    ],
)
def test_frankes_errors(trellis, public_data, nodes, model, largest, rms):
    path = public_data / f"franke/nodes{nodes}.csv"
    data = {"type": "function", "formula": FRANKE, "domain": "0 1", "nodes": path}
    results = trellis.run(rbf(data, **model))
    assert results["metrics/test_rmse"][0] == pytest.approx(rms, abs=1e-7)
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, 33)] * 2))
    truth = eval(FRANKE.replace("^", "**"), {"exp": np.exp, "x1": x, "x2": y})
    errors = predict(trellis, results, np.c_[x, y]).ravel() - truth
    assert np.abs(errors).max() == pytest.approx(largest, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "kernel", "epsilon", "degree"),
    [
        ({"basis": "gaussian", "width": 0.1, "tail": "none"}, "gaussian", 50**0.5, -1),
        ({"basis": "thin_plate", "tail": "linear"}, "thin_plate_spline", 1, 1),
        ({"basis": "multiquadric", "width": 0.2}, "multiquadric", 5, 0),
        ({"basis": "inverse_multiquadric", "width": 0.2}, "inverse_multiquadric", 5, 0),
    ],
)
def test_interpolates_as_scipy_does(trellis, model, kernel, epsilon, degree):
    elsewhere = np.random.default_rng(2).uniform(size=(90, 2))
    expected = RBFInterpolator(POINTS, HEIGHTS, kernel=kernel, epsilon=epsilon, degree=degree)
    got = predict(trellis, trellis.run(rbf(SCATTERED, **model)), elsewhere)
    assert got.ravel() == pytest.approx(expected(elsewhere), abs=1e-8)


@pytest.mark.parametrize("tail", ["constant", "linear"])
def test_a_constant_input_leaves_the_default_width_positive(trellis, tail):
    inputs = [[1, 4], [2, 4], [3, 4]]
    results = trellis.run(rbf(pairs(inputs, [2, 5, 8]), tail=tail))
    assert results.ragged("outputs/widths") == pytest.approx(2 / np.sqrt(6))
    assert predict(trellis, results, inputs).ravel() == pytest.approx([2, 5, 8])


def test_a_huge_width_reports_its_rank(trellis):
    results = trellis.run(rbf(pairs([1, 2, 3], [2, 5, 8]), width=1e9, tail="none"))
    assert results["metrics/rank"][0] == 1
    assert predict(trellis, results, [[1], [2], [3]]).ravel() == pytest.approx(5)


def test_coinciding_centres_get_width_one_and_the_mean(trellis):
    results = trellis.run(rbf(pairs([2, 2, 2], [1, 2, 6]), width="cluster"))
    assert results.ragged("outputs/widths").tolist() == [1, 1, 1]
    assert predict(trellis, results, [[2]]).ravel() == pytest.approx(3)


def test_random_centres_are_distinct_rows(trellis):
    results = trellis.run(rbf(SCATTERED, centers="random", units=30))
    centres = centres_of(results)
    assert (cdist(centres, POINTS).min(axis=1) == 0).all()
    assert pdist(centres).min() > 0
    assert results.ragged("outputs/widths") == pytest.approx(pdist(centres).max() / np.sqrt(60))


def test_kmeans_is_still_and_cluster_widths_are_its_spreads(trellis):
    results = trellis.run(rbf(SCATTERED, centers="kmeans", units=19, width="cluster"))
    centres = centres_of(results)
    owners = cdist(POINTS, centres).argmin(axis=1)
    clusters = [POINTS[owners == unit] for unit in range(19)]
    assert centres == pytest.approx(np.array([cluster.mean(axis=0) for cluster in clusters]))
    spreads = np.sqrt([cluster.var(axis=0).sum() for cluster in clusters])
    assert (spreads == 0).any()
    spreads[spreads == 0] = pdist(centres).max() / np.sqrt(38)
    assert results.ragged("outputs/widths") == pytest.approx(spreads)


def test_online_kmeans_finds_two_clumps(trellis):
    points = 0.1 * POINTS + 5 * (np.arange(45) % 2)[:, None]
    results = trellis.run(rbf(pairs(points, HEIGHTS), centers="online_kmeans", units=2))
    means = np.array([points[::2].mean(axis=0), points[1::2].mean(axis=0)])
    assert np.sort(centres_of(results), axis=0) == pytest.approx(means, abs=0.01)


def test_normalised_gaussians_follow_the_nearest_centre_far_away(trellis):
    results = trellis.run(rbf(pairs([0, 1, 2], [3, 7, 4]), normalize=True, tail="none", width=0.05))
    assert predict(trellis, results, [[-1e3], [0.5], [1e3]]).ravel() == pytest.approx([3, 5, 4])


def test_given_centres_are_in_the_datas_units(trellis):
    centres = {"centers": "given", "centers.values": spaced(POINTS[:3])}
    results = trellis.run(rbf(SCATTERED | {"scale": "standard"}, **centres))
    assert centres_of(results) == pytest.approx((POINTS[:3] - POINTS.mean(0)) / POINTS.std(0))


def test_decay_leaves_fixed_centres_alone(trellis):
    optimizer = {"type": "sgd", "lr": 0.1, "weight_decay": 0.5}
    results = trellis.run(rbf(SCATTERED, optimizer, {"epochs": 20}))
    assert (centres_of(results) == POINTS).all()


def test_refuses_centres_that_cannot_be(trellis):
    message = trellis.refusal(rbf(SCATTERED, centers="kmeans", units=46))
    assert "46 centres cannot be chosen from 45 training samples" in message
    odd = {"centers": "given", "centers.values": "1 2 3"}
    assert "each centre needs 2" in trellis.refusal(rbf(SCATTERED, **odd))
