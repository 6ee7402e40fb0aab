"""Hopfield memories: storage, recall and pictures."""

import numpy as np
import pytest
from conftest import ROOT
from grids import ini, predict

PATTERNS = np.random.default_rng(1).choice([-1, 1], size=(6, 26))
OPPOSITES = np.array([[1, -1, 1], [-1, 1, -1]])


def memory(dataset, model=None, seeds=1, precision="float64", **optimizer):
    return ini(
        experiment={"seeds": seeds, "precision": precision},
        dataset={"type": "patterns"} | dataset,
        model={"type": "hopfield"} | (model or {}),
        optimizer={"type": "hebb"} | optimizer,
    )


def storkey(patterns):
    units = patterns.shape[1]
    matrix = np.zeros((units, units))
    for pattern in patterns:
        fields = (matrix @ pattern)[:, None] - matrix * pattern
        by_column = fields * pattern
        matrix += (np.outer(pattern, pattern) - by_column - by_column.T) / units
        np.fill_diagonal(matrix, 0)
    return matrix


def test_worked_example(trellis):
    results = trellis.run(memory({"patterns": OPPOSITES}))
    assert 3 * results.weights() == pytest.approx([0, -2, 2, -2, 0, -2, 2, -2, 0])
    assert results.ragged("outputs/recalled").tolist() == OPPOSITES.ravel().tolist()
    assert (results["status"][0], results["metrics/epochs"][0]) == ("converged", 1)
    assert results["metrics/energy"][0] == pytest.approx(-2)


def test_synchronous_recall_cycles_unless_the_diagonal_is_kept(trellis):
    data = {"patterns": OPPOSITES, "probes": "-1 1 1"}
    text = memory(data, {"update": "sync"}, diagonal=("zero", "keep"))
    results = trellis.run(text)
    assert results["status"].tolist() == ["stopped", "converged"]
    assert "2-cycle" in results["message"][0]
    assert results["metrics/cycling"].tolist() == [1, 0]
    assert results.ragged("outputs/recalled", 0).tolist() == [-1, 1, 1]
    assert results.ragged("outputs/recalled", 1).tolist() == [-1, 1, -1]
    one_sweep = trellis.run(text, "--set", "train.epochs=1")
    assert one_sweep.ragged("outputs/recalled").tolist() == [1, 1, -1]


def test_patterns_that_cancel(trellis):
    results = trellis.run(memory({"patterns": "1 1 | 1 -1"}))
    assert results.weights().tolist() == [0, 0, 0, 0]
    assert results.ragged("outputs/recalled").tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("rule", "matrix"),
    [
        ("hebb", lambda patterns: patterns.T @ patterns / patterns.shape[1]),
        ("projection", lambda patterns: np.linalg.pinv(patterns, 1e-12) @ patterns),
        ("storkey", storkey),
    ],
)
def test_storage_rules(trellis, rule, matrix):
    patterns = np.r_[PATTERNS, -PATTERNS[:1]]
    weights = trellis.run(memory({"patterns": patterns}, type=rule)).weights().reshape(26, 26)
    assert weights == pytest.approx(matrix(patterns) * (1 - np.eye(26)), abs=1e-12)
    assert (weights == weights.T).all()


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_ties_go_up_in_training_and_in_predict(trellis, precision):
    patterns = PATTERNS[:, :25]
    probes = np.random.default_rng(2).choice([-1, 1], size=(40, 25))
    whole = patterns.T @ patterns - 6 * np.eye(25, dtype=int)
    expected, ties = probes.copy(), 0
    for unit in list(range(25)) * 30:
        fields = expected @ whole[unit]
        expected[:, unit] = np.where(fields >= 0, 1, -1)
        ties += (fields == 0).sum()
    assert ties > 10
    data = {"patterns": patterns, "probes": probes}
    results = trellis.run(memory(data, {"shuffle": False}, precision=precision))
    assert (results.ragged("outputs/recalled") == expected.ravel()).all()
    assert (predict(trellis, results, probes) == expected).all()


def test_asynchronous_energy_never_rises(trellis):
    data = {"type": "random_patterns", "units": 60, "patterns": 14, "probed": 1, "noise": 0.3}
    results = trellis.run(memory(data, seeds="1..20", type=("hebb", "projection", "storkey")))
    steps = np.diff(results["trajectories/energy"])
    assert np.nanmax(steps) <= 1e-12
    assert (steps[:, 0] < 0).all()
    assert set(results["status"]) == {"converged"}


def test_continuous_recall(trellis):
    probe = PATTERNS[:1] * np.where(np.arange(26) < 4, -1, 1)
    model = {"update": ("sync", "async"), "activation": "tanh", "activation.beta": 4}
    results = trellis.run(memory({"patterns": PATTERNS[:3], "probes": probe}, model))
    matrix, state = results.weights().reshape(26, 26), probe[0]
    for _ in range(200):
        state = np.tanh(4 * matrix @ state)
    assert set(results["status"]) == {"converged"}
    assert results.ragged("outputs/recalled", 0) == pytest.approx(state, abs=1e-4)
    assert results.ragged("outputs/recalled", 1) == pytest.approx(state, abs=1e-4)
    assert results["metrics/overlap"] == pytest.approx(state @ PATTERNS[0] / 26, abs=1e-4)


def test_capacity_of_a_thousand_units(trellis):
    """Beside each overlap, about three deviations of the difference of two means of 36 probes."""
    expected = {
        100: (0.999, 0.003),
        120: (0.993, 0.015),
        138: (0.96, 0.08),
        160: (0.80, 0.2),
        180: (0.50, 0.17),
        200: (0.37, 0.1),
    }
    data = {"type": "random_patterns", "units": 1000, "patterns": tuple(expected), "probed": 36}
    overlaps = trellis.run(memory(data))["metrics/overlap"]
    for overlap, (mean, margin) in zip(overlaps, expected.values(), strict=True):
        assert overlap == pytest.approx(mean, abs=margin)


def test_recalls_a_users_picture(trellis):
    image = pytest.importorskip("PIL.Image")
    letters = ROOT / "experiments/data/letters"
    data = {"type": "bitmaps", "images": letters / "*.bmp"}
    results = trellis.run(memory(data, type="projection"))
    clean = np.array(image.open(letters / "H.bmp").convert("1"))
    flips = np.random.default_rng(3).uniform(size=clean.shape) < 0.1
    image.fromarray(clean ^ flips).save(trellis.folder / "noisy.bmp")
    trellis("predict", results.path, "--input", "noisy.bmp", "-o", "recalled.bmp")
    assert (np.array(image.open(trellis.folder / "recalled.bmp").convert("1")) == clean).all()

    image.fromarray(clean[1:]).save(trellis.folder / "short.bmp")
    data["images"] = f"{letters / 'H.bmp'} short.bmp"
    assert "pictures must have one size" in trellis.refusal(memory(data))


def test_a_large_picture_is_refused_with_the_size_that_would_do(trellis):
    image = pytest.importorskip("PIL.Image")
    image.new("1", (640, 480)).save(trellis.folder / "photo.png")
    message = trellis.refusal(memory({"type": "bitmaps", "images": "photo.png"}))
    assert "pictures of 640 x 480 would take 755 GB" in message
    assert "100 x 100" in message


def test_misfits_name_their_cause(trellis):
    assert "stores patterns" in trellis.refusal(memory({"type": "xor"}))
    assert "associative memory" in trellis.refusal(memory({"type": "xor"}, {"type": "mlp"}))
    associator = {"type": "linear_associator"}
    assert "recall" in trellis.refusal(memory({"type": "xor"}, associator, type="storkey"))
    text = memory({"patterns": OPPOSITES}, type="sgd")
    assert "gradient" in trellis.refusal(text, "--set", "train.epochs=1")
