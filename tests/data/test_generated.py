"""Datasets that come from a rule or are written in the experiment."""

import itertools

import numpy as np
import pytest

FRANKE = (
    "0.75*exp(-((9*x-2)^2 + (9*y-2)^2)/4) + 0.75*exp(-(9*x+1)^2/49 - (9*y+1)/10)"
    " + 0.5*exp(-((9*x-7)^2 + (9*y-3)^2)/4) - 0.2*exp(-(9*x-4)^2 - (9*y-7)^2)"
)


def evaluate(formula, **variables):
    functions = vars(np) | {"atan": np.arctan, "min": np.minimum, "max": np.maximum}
    return eval(formula.replace("^", "**"), functions | variables)


def test_runge_has_numpys_points(datasets):
    data, long = datasets("runge"), datasets("runge", points=1500)
    for part, points in ((data.train, 21), (data.test, 101), (long.train, 1500)):
        x = np.linspace(-1, 1, points)[:, None]
        assert (part.x == x).all()
        assert (part.y == 1 / (1 + 25 * x**2)).all()
    assert data.is_shared


def test_truth_tables(datasets):
    xor = datasets("xor")
    assert xor.train.x.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert xor.train.y.ravel().tolist() == [0, 1, 1, 0]
    assert (xor.two_values, xor.loss) == ([0, 1], "mse")
    gates = datasets.runs("logic", gate="and, or, xor, nand, nor, xnor")
    columns = ["".join(str(int(y)) for y in run.train.y.ravel()) for run in gates]
    assert columns == ["0001", "0111", "0110", "1110", "1000", "1001"]
    parity = datasets("parity", bits=8, coding="bipolar")
    assert parity.train.x.tolist() == [list(p) for p in itertools.product([-1, 1], repeat=8)]
    assert (parity.train.y.ravel() == -parity.train.x.prod(1)).all()


def test_random_labels(datasets):
    one, other = datasets.runs("random_labels", points=2000, inputs=5, seeds="1, 2")
    assert (one.train.x != other.train.x).all()
    np.testing.assert_allclose(
        np.cov(np.hstack([one.train.x, one.train.y]).T), np.eye(6), atol=0.12
    )
    assert set(one.train.y.ravel()) == {-1, 1}
    assert "may hold" in datasets.refusal("random_labels", points="1e9", inputs="1e9")


@pytest.mark.parametrize(
    "formula",
    [
        "-x^2 + 2^-x - 2^3^x",
        "x**3 / 2 / 3 - 1 - x",
        "sin(pi * x) * cos(x) + tan(x) + tanh(x) + atan(5 * x)",
        "log(2 + x) + sqrt(abs(x)) + (2 + x)^1.5 + e^x + floor(3 * x)",
        "min(x, 0.2) + max(x, 1e-1) + (x >= 0.5) + (x<0)",
    ],
)
def test_formulas_agree_with_numpy(datasets, formula):
    data = datasets("function", formula=f'"{formula}"')
    np.testing.assert_allclose(data.test.y, evaluate(formula, x=data.test.x), atol=1e-14)
    assert data.is_shared


def test_a_grid_of_more_rows_than_are_made_at_once(datasets):
    data = datasets("function", formula='"x > y ? x^-2 : y^3"', domain="1 2 0 3", points=101)
    points = np.array(list(itertools.product(np.linspace(1, 2, 101), np.linspace(0, 3, 101))))
    assert (data.train.x == points).all()
    x, y = points.T
    np.testing.assert_allclose(data.train.y.ravel(), np.where(x > y, x**-2, y**3), rtol=1e-15)


def test_a_formula_has_the_same_bits_in_fixed_rows_and_in_a_stream(datasets):
    """Fixed rows take each operation over many points, and a stream takes one point at a time."""
    calls = [
        "abs",
        "sqrt",
        "exp",
        "expm1",
        "log",
        "log1p",
        "sin",
        "cos",
        "tan",
        "tanh",
        "erf",
        "sigmoid",
        "softplus",
    ]
    formulas = [f"{name}(x)" for name in calls] + ["x^0.3", "x^-5", "x^70", "-x / 3 - x * x"]
    keys = {"domain": "0.1 2", "points": 50, "noise_inputs": 1, "stream": "true"}
    for run in datasets.runs("function", formula=", ".join(formulas), **keys):
        fixed = dict(zip(run.train.x[:, 0], run.train.y[:, 0], strict=True))
        assert run.stream.y[:, 0].tolist() == [fixed[x] for x in run.stream.x[:, 0]]


def test_nodes(datasets):
    grid = datasets("function", formula=FRANKE, domain="0 1 2 4", points=3)
    assert grid.train.x.tolist() == [[x, y] for x in (0, 0.5, 1) for y in (2, 3, 4)]
    assert grid.sizes[2] == 33 * 33
    chebyshev = datasets("function", formula="x", nodes="chebyshev", points=7, domain="0 4")
    np.testing.assert_allclose(
        chebyshev.train.x.ravel(), 2 + 2 * np.polynomial.chebyshev.chebpts1(7)
    )
    datasets.write("nodes.csv", "y,x\n0.25,0.5\n1,0\n")
    given = datasets("function", formula=FRANKE, domain="0 1", nodes="nodes.csv")
    assert given.train.x.tolist() == [[0.5, 0.25], [0, 1]]
    x, y = given.test.x.T
    np.testing.assert_allclose(given.test.y.ravel(), evaluate(FRANKE, x=x, y=y), atol=1e-15)


def test_noise_follows_the_seed_and_spares_the_test_set(datasets):
    keys = {"nodes": "random", "points": 1000, "noise": 0.1, "noise_inputs": 2, "domain": "2 3"}
    one, other = datasets.runs("function", formula="x1 + x4", seeds="1, 2", **keys)
    assert one.names == ["x1", "x2", "x3", "x4", "noise1", "noise2", "f"]
    assert (one.train.x != other.train.x).all()
    assert (one.test.x == other.test.x).all()
    np.testing.assert_allclose(one.train.x.mean(0), 2.5, atol=0.04)
    assert np.std(one.train.y[:, 0] - one.train.x[:, [0, 3]].sum(1)) == pytest.approx(0.1, rel=0.1)
    assert (one.test.y[:, 0] == one.test.x[:, [0, 3]].sum(1)).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "t^2"}, "'t' is unknown"),
        ({"formula": "x + x2"}, "either"),
        ({"formula": "sin(x"}, "parenthesis"),
        ({"formula": "x = 1"}, "formula"),
        ({"formula": '"0,5 * x"'}, "write 0.5"),
        ({"formula": "1 / x"}, "no finite value at x = 0"),
        ({"formula": "x", "domain": "1 0"}, "a low and a high end"),
        ({"formula": "x20"}, "may hold"),
    ],
)
def test_bad_functions_are_refused(datasets, keys, words):
    assert words in datasets.refusal("function", **keys)


def test_pairs(datasets):
    datasets.write("pairs.txt", "1 1 -1 1 1\n-1 1 1 -1 1\n")
    written = {"inputs": "1 1 | -1 1", "targets": "-1 1 1 | 1 -1 1"}
    for keys in (written, {"path": "pairs.txt", "target": "3..5"}):
        data = datasets("pairs", test_inputs="1 -1", test_targets="-1 1 -1", **keys)
        assert data.train.x.tolist() == [[1, 1], [-1, 1]]
        assert data.train.y.tolist() == [[-1, 1, 1], [1, -1, 1]]
        assert data.test.x.tolist() == [[1, -1]]
    assert "row 2 has 1 number," in datasets.refusal("pairs", inputs="1 1 | 2", targets="1 | 2")
    assert "1 target for 2 inputs" in datasets.refusal("pairs", inputs="1 | 2", targets="1 2")


def test_random_pairs(datasets):
    plain, orthogonal = datasets.runs("random_pairs", pairs=32, orthogonal="false, true")
    np.testing.assert_allclose(np.linalg.norm(plain.train.x, axis=1), 1)
    assert np.abs(plain.train.x @ plain.train.x.T - np.eye(32)).max() > 0.1
    np.testing.assert_allclose(orthogonal.train.x @ orthogonal.train.x.T, np.eye(32), atol=1e-14)
    assert (plain.train.y == orthogonal.train.y).all()


def test_a_given_probe_aims_at_the_nearest_pattern(datasets):
    datasets.write("patterns.csv", "1,0,1\n0,1,0\n")
    for keys in ({"patterns": "1 -1 1 | -1 1 -1"}, {"path": "patterns.csv"}):
        data = datasets("patterns", probes="-1 1 1", **keys)
        assert data.train.x.tolist() == [[1, -1, 1], [-1, 1, -1]]
        assert (data.test.x.tolist(), data.test.y.tolist()) == ([[-1, 1, 1]], [[-1, 1, -1]])
    assert "not 2" in datasets.refusal("patterns", patterns="1 2")
    assert "a probe has 1 unit," in datasets.refusal("patterns", patterns="1 1", probes="1")


def test_noisy_probes_flip_exactly_their_share(datasets):
    clean, noisy = datasets.runs("random_patterns", noise="0, 0.2", probed=3, copies=2)
    assert (clean.train.x == noisy.train.x).all()
    assert (clean.test.x == np.repeat(clean.train.x[:3], 2, axis=0)).all()
    assert (noisy.test.y == clean.test.x).all()
    assert (noisy.test.x != noisy.test.y).sum(1).tolist() == [20] * 6
    assert (noisy.test.x[0] != noisy.test.x[1]).any()
