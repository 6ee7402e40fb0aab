"""The generated tasks for networks, each against its description."""

import numpy as np
import pytest
from scipy import ndimage, stats

TEMPLATES = np.array(
    [
        [5, 6, 6.5, 6.75, 7, 7, 7, 7, 6.75, 6.5, 6, 5],
        [5, 3, 3, 3.4, 3.8, 4.2, 4.6, 5, 5.4, 5.8, 5, 5],
        [5, 6, 6.5, 6.5, 6, 5.25, 4.75, 4, 3.5, 3.5, 4, 5],
        [5, 6, 6.5, 6.5, 6, 5, 5, 6, 6.5, 6.5, 6, 5],
        [5, 4.4, 3.8, 3.2, 2.6, 2.6, 5, 5, 5, 5, 5, 5],
        [5, 3, 3, 3, 3, 5, 6, 6.5, 6.5, 6, 4.5, 5],
        [5, 4, 3.5, 3.25, 3, 3, 3, 3, 3.25, 3.5, 4, 5],
        [5, 7, 7, 6.6, 6.2, 5.8, 5.4, 5, 4.6, 4.2, 5, 5],
        [5, 4, 3.5, 3.5, 4, 5, 5, 4, 3.5, 3.5, 4, 5],
        [5, 4, 3.5, 3.5, 4, 5, 5, 5, 5, 4.7, 4.3, 5],
    ]
)


def resampled(x, length):
    return np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(x)), x)


def digit(label, draw):
    x = (TEMPLATES[label] - 5) / (6 * TEMPLATES[label].std()) + 1e-8
    x = resampled(np.append(x, np.zeros(draw.integers(36, 61))), 72) * draw.uniform(0.8, 1.2)
    x = np.roll(x, draw.integers(48))
    x = np.where(x == 0, ndimage.gaussian_filter(draw.normal(0, 0.25, 72), 2), x)
    x += draw.normal(0, 0.02, 72) + draw.uniform(-0.375, 0.375) * np.linspace(-0.5, 0.5, 72)
    return resampled(x, 40)


def traits(x):
    """Of each row: its height, level, roughness, place, shear, and the noise at its start."""
    steps = np.diff(x)
    return [
        x.max(1),
        x.min(1),
        x.mean(1),
        steps.max(1),
        steps.min(1),
        np.median(abs(np.diff(steps)), axis=1),
        abs(steps).argmax(1),
        x[:, -1] - x[:, 0],
        steps[:, 0],
    ]


def test_mnist1d_is_drawn_as_described(datasets):
    data = datasets("mnist1d")
    assert (data.sizes, data.widths, data.loss) == ([4000, 0, 1000], [40, 10], "cross_entropy")
    assert (data.train.y.sum(0) == 400).all() and (data.test.y.sum(0) == 100).all()
    x = np.vstack([data.train.x, data.test.x])
    labels = np.vstack([data.train.y, data.test.y]).argmax(1)
    np.testing.assert_allclose([x.mean(), x.std()], [0, 1], atol=1e-12)
    assert len(set(labels[:100])) == 10

    draw = np.random.default_rng(1)
    wanted = np.array([digit(label, draw) for label in labels])
    wanted = (wanted - wanted.mean()) / wanted.std()
    for rows in [labels >= 0, *(labels == label for label in range(10))]:
        for ours, theirs in zip(traits(x[rows]), traits(wanted[rows]), strict=True):
            assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-5


def test_permuted_mnist1d_has_the_same_rows_in_one_other_order(datasets):
    plain, permuted = datasets.runs("mnist1d", permuted="false, true", points=30, test_points=9)
    order = abs(permuted.train.x[0][:, None] - plain.train.x[0]).argmin(1)
    assert sorted(order) == list(range(40)) and (order != np.arange(40)).sum() > 30
    for one, other in (plain.train, permuted.train), (plain.test, permuted.test):
        np.testing.assert_allclose(other.x, one.x[:, order], atol=1e-12)
        assert (other.y == one.y).all()


@pytest.mark.parametrize(
    ("operation", "pairs", "result"),
    [
        ("add", 144, lambda a, b: a + b),
        ("subtract", 144, lambda a, b: a - b),
        ("multiply", 144, lambda a, b: a * b),
        ("divide", 48, lambda a, b: a * pow(b, -1, 12)),
    ],
)
def test_modular_has_every_pair_once(datasets, operation, pairs, result):
    data = datasets("modular", modulus=12, operation=operation)
    assert data.sizes == [pairs // 2, 0, pairs // 2]
    x = np.vstack([data.train.x, data.test.x]).astype(int).tolist()
    assert len({tuple(pair) for pair in x}) == pairs
    wanted = np.eye(12)[[result(a, b) % 12 for a, b in x]]
    assert (np.vstack([data.train.y, data.test.y]) == wanted).all()


def test_modular_one_hot_with_mse(datasets):
    keys = {"modulus": 7, "test": 0.25, "loss": "mse"}
    tokens, one_hot = datasets.runs("modular", coding="tokens, one_hot", **keys)
    assert (one_hot.sizes, one_hot.loss) == ([37, 0, 12], "mse")
    assert (one_hot.train.x == np.eye(7)[tokens.train.x.astype(int)].reshape(-1, 14)).all()
    assert (one_hot.train.y == tokens.train.y).all()
    assert (datasets("modular", seeds=2, **keys).train.x != tokens.train.x).any()


@pytest.mark.parametrize("length", [50, 5])
def test_adding(datasets, length):
    data = datasets("adding", length=length, points=2000, test_points=10)
    values, marks = data.train.x.reshape(2000, length, 2).transpose(2, 0, 1)
    assert stats.kstest(values.ravel(), "uniform").pvalue > 1e-4
    assert set(marks.ravel()) == {0, 1}
    for half in np.split(marks, [length // 2], axis=1):
        assert (half.sum(1) == 1).all()
        assert stats.chisquare(half.sum(0)).pvalue > 1e-4
    assert (data.train.y.ravel() == (values * marks).sum(1)).all()
    assert data.train.y.var() == pytest.approx(1 / 6, rel=0.1)


def test_sparse_features(datasets):
    data = datasets("sparse_features")
    assert (data.sizes, data.widths, data.loss) == ([10_000, 0, 1000], [5, 5], "mse")
    x = data.train.x
    assert (data.train.y == x).all() and (data.test.y == data.test.x).all()
    np.testing.assert_allclose((x > 0).mean(0), 0.05, atol=0.009)
    np.testing.assert_allclose(np.corrcoef(x.T), np.eye(5), atol=0.05)
    assert stats.kstest(x[x != 0], "uniform").pvalue > 1e-4
    assert (datasets("sparse_features", probability=1, inputs=2, points=50).train.x > 0).all()


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("mnist1d", "points"),
        ("modular", "modulus"),
        ("adding", "length"),
        ("sparse_features", "inputs"),
    ],
)
def test_too_large_is_refused(datasets, kind, key):
    assert "may hold" in datasets.refusal(kind, **{key: "1e9"})
