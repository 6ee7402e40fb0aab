"""The pseudo-inverse, and the linear associator."""

import re

import numpy as np
import pytest
from grids import ini, pairs, predict
from scipy.linalg import qr

LINEAR = {"type": "mlp", "hidden": "none"}
ASSOCIATOR = {"type": "linear_associator"}


def solve(trellis, inputs, targets, model=LINEAR, **options):
    optimizer = {"type": "least_squares"} | options
    return trellis.run(ini(dataset=pairs(inputs, targets), model=model, optimizer=optimizer))


def least_norm_solution(inputs, targets):
    """NumPy's, refined in extended precision, since its own error depends on the BLAS."""
    inverse = np.linalg.pinv(inputs, 1e-12)
    exact = inputs.astype(np.longdouble)
    shares = np.zeros_like(targets, np.longdouble)
    for _ in range(4):
        shares += inverse.T @ (inverse @ (targets - exact @ (exact.T @ shares)))
    return (exact.T @ shares).astype(float)


@pytest.mark.parametrize(
    ("rows", "columns", "rank"),
    [(40, 7, 7), (5, 23, 5), (37, 21, 9), (9, 9, 9)]
    # Several bands of columns: tall, wide, low in rank, regular, and all but regular.
    + [(301, 170, 170), (110, 203, 110), (230, 211, 130), (203, 203, 203), (150, 150, 149)],
)
def test_matches_the_pseudo_inverse(trellis, rows, columns, rank):
    random = np.random.default_rng(rows)
    left = random.normal(size=(rows, rank)).astype(np.longdouble)  # which no BLAS multiplies
    inputs = (left @ random.normal(size=(rank, columns))).astype(float)
    targets = random.normal(size=(rows, 3))
    results = solve(trellis, inputs, targets, ASSOCIATOR)
    expected = least_norm_solution(inputs, targets).T
    assert results.weights() == pytest.approx(expected.ravel(), rel=1e-9, abs=1e-12)
    singular = np.linalg.svd(inputs, compute_uv=False)
    assert results["metrics/rank"][0] == rank
    assert results["metrics/condition"][0] == pytest.approx(
        singular[0] / singular[rank - 1], rel=0.1
    )


@pytest.mark.parametrize("rows", [260, 330])
def test_fading_singular_values_give_lapacks_rank_and_fit_on_any_threads(trellis, rows):
    random = np.random.default_rng(rows)
    left, right = (np.linalg.qr(random.normal(size=(size, 260)))[0] for size in (rows, 260))
    inputs = left * np.logspace(0, -18, 260) @ right
    targets = inputs @ random.normal(size=260)
    grid = ini(
        dataset=pairs(inputs, targets), model=ASSOCIATOR, optimizer={"type": "least_squares"}
    )
    results = trellis.run(grid, "--threads", 1)
    pivots = np.abs(np.diag(qr(inputs, mode="r", pivoting=True)[0]))
    rank = (pivots > rows * 2.0**-52 * pivots[0]).sum()
    assert results["metrics/rank"][0] == pytest.approx(rank, abs=2)
    assert inputs @ results.weights() == pytest.approx(targets, abs=1e-12)
    assert trellis.run(grid, "--threads", 2).attribute("digest") == results.attribute("digest")


@pytest.mark.parametrize("rows", [2, 3])
def test_inputs_whose_squares_overflow_are_no_solution(trellis, rows):
    results = solve(trellis, 1e200 * np.eye(rows, 2), np.ones(rows), ASSOCIATOR)
    assert results["status"][0] == "diverged"


def test_inputs_of_zero_have_rank_zero(trellis):
    results = solve(trellis, np.zeros((3, 2)), [1, 2, 3], ASSOCIATOR)
    assert (results["metrics/rank"][0], results.weights().tolist()) == (0, [0, 0])


def test_ridge_spares_the_bias(trellis):
    random = np.random.default_rng(1)
    inputs, targets = random.normal(size=(12, 4)), 10 + random.normal(size=12)
    design = np.c_[inputs, np.ones(12)]
    expected = np.linalg.solve(design.T @ design + np.diag([3, 3, 3, 3, 0]), design.T @ targets)
    assert solve(trellis, inputs, targets, ridge=3).weights() == pytest.approx(expected)


def test_solves_the_last_layer_of_an_mlp(trellis):
    random = np.random.default_rng(2)
    inputs, targets = random.normal(size=(20, 2)), random.normal(size=(20, 2))
    weights = solve(trellis, inputs, targets, {"type": "mlp", "hidden": 5}).weights()
    hidden = np.tanh(inputs @ weights[:10].reshape(5, 2).T + weights[10:15])
    best = np.linalg.lstsq(np.c_[hidden, np.ones(20)], targets, rcond=None)[0]
    assert weights[15:] == pytest.approx(np.r_[best[:5].T.ravel(), best[5]])


def test_an_exact_quintic_keeps_nine_digits(trellis):
    powers = np.arange(21.0)[:, None] ** np.arange(1, 6)
    assert solve(trellis, powers, 1 + powers.sum(axis=1)).weights() == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("name", ["Longley", "Norris", "Wampler1"])
def test_nist_coefficients_to_nine_digits(trellis, public_data, name):
    text = (public_data / f"nist/{name}.dat").read_text()
    certified = [float(value) for value in re.findall(r"^\s*B\d\s+(\S+)", text, re.MULTILINE)]
    table = np.loadtxt(text.rsplit("Data:", 1)[1].splitlines()[1:])
    inputs = table[:, 1:] ** (np.arange(1, 6) if name == "Wampler1" else 1)
    weights = solve(trellis, inputs, table[:, 0]).weights()
    assert np.roll(weights, 1) == pytest.approx(certified, rel=1e-9, abs=0)


def test_refuses_what_is_not_linear(trellis):
    def refusal(model, **train):
        optimizer = {"type": "least_squares"}
        return trellis.refusal(
            ini(dataset={"type": "xor"}, model=model, optimizer=optimizer, train=train)
        )

    assert "pass through an activation" in refusal(LINEAR | {"output_activation": "tanh"})
    assert "sum of squares" in refusal({"type": "rbf"}, loss="cross_entropy")
    assert "linear output layer" in refusal({"type": "gaussian_bar"})


def test_hebb_worked_example(trellis):
    results = trellis.run(
        ini(
            dataset=pairs([[1, 1], [-1, 1]], [[-1, 1, 1], [1, -1, 1]]),
            model=ASSOCIATOR | {"activation": ("identity", "sign")},
            optimizer={"type": "hebb"},
        )
    )
    assert results.weights().tolist() == [-2, 0, 2, 0, 0, 2]
    assert predict(trellis, results, [1, -1], 0).tolist() == [[-2, 2, -2]]
    assert predict(trellis, results, [1, -1], 1).tolist() == [[-1, 1, -1]]


def test_hebb_averages_without_changing_the_crosstalk(trellis):
    random = np.random.default_rng(3)
    inputs, targets = random.normal(size=(7, 53)), random.normal(size=(7, 5))
    optimizer = {"type": "hebb", "average": (False, True)}
    results = trellis.run(
        ini(dataset=pairs(inputs, targets), model=ASSOCIATOR, optimizer=optimizer)
    )
    matrix = targets.T @ inputs
    assert results.weights(0) == pytest.approx(matrix.ravel())
    assert results.weights(1) == pytest.approx(matrix.ravel() / 7)
    recalled = inputs @ matrix.T
    cosine = np.vdot(recalled, targets) / np.linalg.norm(recalled) / np.linalg.norm(targets)
    assert results["metrics/crosstalk"] == pytest.approx(np.tan(np.arccos(cosine)))


def test_hebb_recalls_orthonormal_inputs_perfectly(trellis):
    data = {"type": "random_pairs", "pairs": 17, "inputs": 64, "orthogonal": (True, False)}
    results = trellis.run(ini(dataset=data, model=ASSOCIATOR, optimizer={"type": "hebb"}))
    assert results["metrics/train_rmse"][0] < 1e-14
    assert results["metrics/crosstalk"] == pytest.approx([0, np.sqrt(16 / 64)], rel=0.25)
