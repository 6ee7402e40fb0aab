"""Each metric against scikit-learn."""

import numpy as np
import pytest
from instruments.instrument_support import GRID, linear_outputs, write_rows, write_tables
from scipy.special import expit, softmax
from store.store_support import sets

scikit = pytest.importorskip("sklearn.metrics")
from sklearn.calibration import calibration_curve  # noqa: E402

OF_CLASSES = (
    "auc average_precision balanced_accuracy precision recall f1 calibration_error(7) error_rate"
)


def calibration_error(is_positive, probabilities, bins=7):
    observed, promised = calibration_curve(is_positive, probabilities, n_bins=bins)
    counts = np.bincount(np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], probabilities))
    return np.average(np.abs(observed - promised), weights=counts[counts > 0])


def expected_scores(actual, probabilities, positive):
    """For classes 0, 1 ..., of which `positive` is None if there are more than two."""
    predicted = probabilities.argmax(axis=1)
    labels = range(probabilities.shape[1]) if positive is None else [positive]
    counted = {"average": "macro"} if positive is None else {"pos_label": positive}
    counted["zero_division"] = 0

    def over_classes(metric):
        return np.mean([metric(actual == label, probabilities[:, label]) for label in labels])

    return {
        "accuracy": scikit.accuracy_score(actual, predicted),
        "error_rate": scikit.zero_one_loss(actual, predicted),
        "balanced_accuracy": scikit.balanced_accuracy_score(actual, predicted),
        "precision": scikit.precision_score(actual, predicted, **counted),
        "recall": scikit.recall_score(actual, predicted, **counted),
        "f1": scikit.f1_score(actual, predicted, **counted),
        "auc": over_classes(scikit.roc_auc_score),
        "average_precision": over_classes(scikit.average_precision_score),
        "calibration_error": over_classes(calibration_error),
    }


def assert_scores(results, tables, labels, positive, probabilities_of, tolerance=1e-9):
    for run in range(3):
        for split, (inputs, targets) in tables.items():
            outputs = linear_outputs(results.weights(run).astype(float), inputs)
            actual = np.searchsorted(labels, targets)
            for name, value in expected_scores(actual, probabilities_of(outputs), positive).items():
                found = results[f"metrics/{split}_{name}"][run]
                assert found == pytest.approx(value, abs=tolerance), f"{split}_{name}"
                assert results[f"trajectories/{split}_{name}"][run, -1] == found


@pytest.mark.parametrize(
    ("labels", "shares", "chosen", "positive"),
    [
        (["ill", "well"], [0.3, 0.7], None, 0),
        (["fine", "sick"], [0.7, 0.3], None, 1),
        (["ill", "well"], [0.3, 0.7], "well", 1),
        (["a", "b", "c", "d"], [0.4, 0.3, 0.25, 0.05], None, None),
    ],
)
@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-9), ("float32", 1e-6)])
def test_classes(trellis, labels, shares, chosen, positive, precision, tolerance):
    tables = write_tables(trellis, labels, shares)
    options = sets(train__metrics=OF_CLASSES, experiment__precision=precision)
    results = trellis.run(GRID, *options, *(sets(dataset__positive=chosen) if chosen else []))
    assert_scores(results, tables, labels, positive, lambda z: softmax(z, axis=1), tolerance)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_target_with_two_values(trellis, positive):
    tables = write_tables(trellis, [0, 1], [0.6, 0.4])
    inputs, targets = tables["train"]
    rows = " | ".join(f"{a} {b}" for a, b in inputs), " | ".join(map(str, targets))
    head, tail = GRID.split("[dataset]")[0], GRID.split("[model]")[1]
    grid = "{}[dataset.pairs]\ninputs = {}\ntargets = {}\n[model]{}".format(head, *rows, tail)
    options = sets(train__metrics=OF_CLASSES, train__loss="cross_entropy")
    results = trellis.run(grid, *options, *sets(dataset__positive=f"{positive}.0"))
    assert len(results.weights()) == 3
    assert_scores(
        results, {"train": tables["train"]}, [0, 1], positive, lambda z: expit(z * [-1, 1])
    )


def test_errors_are_in_the_targets_units(trellis):
    tables = write_tables(trellis)
    results = trellis.run(GRID, *sets(train__metrics="mae r2", dataset__scale="standard"))
    offset, scale, target_offset, target_scale = (
        results.ragged(f"outputs/{side}_{part}")
        for side in ("input", "target")
        for part in ("offset", "scale")
    )
    for split, (inputs, targets) in tables.items():
        outputs = linear_outputs(results.weights(), (inputs - offset) / scale)
        outputs = outputs[:, 0] * target_scale + target_offset
        for name, metric in [
            ("mae", scikit.mean_absolute_error),
            ("r2", scikit.r2_score),
            ("rmse", scikit.root_mean_squared_error),
        ]:
            expected = metric(targets, outputs)
            assert results[f"metrics/{split}_{name}"][0] == pytest.approx(expected, rel=1e-9)


def test_several_outputs_are_averaged_even_if_one_is_constant(trellis):
    inputs, targets = np.array([[0, 1], [1, 3], [2, 2]]), np.array([[1, 7], [4, 7], [2, 7]])
    results = trellis.run(
        "[dataset.pairs]\ninputs = 0 1 | 1 3 | 2 2\ntargets = 1 7 | 4 7 | 2 7\n[model.mlp]\n"
        "hidden = none\n[optimizer.adam]\n[train]\nepochs = 5\nmetrics = r2 mae"
    )
    outputs = linear_outputs(results.weights(), inputs)
    assert results["metrics/train_r2"][0] == pytest.approx(scikit.r2_score(targets, outputs), 1e-9)
    error = scikit.mean_absolute_error(targets, outputs)
    assert results["metrics/train_mae"][0] == pytest.approx(error, rel=1e-9)


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_a_class_that_a_split_lacks_counts_only_if_it_is_predicted(trellis):
    labels = ["a", "b", "c", "d"]
    inputs, targets = write_tables(trellis, labels, [0.4, 0.3, 0.29, 0.01], rows=400)["test"]
    kept = np.isin(targets, ["a", "b"])
    write_rows(trellis, "test.csv", inputs[kept], targets[kept])
    results = trellis.run(GRID, *sets(train__metrics=OF_CLASSES, train__epochs=100))
    predicted = np.array(labels)[linear_outputs(results.weights(), inputs[kept]).argmax(axis=1)]
    assert set(predicted) == {"a", "b", "c"}
    expected = scikit.f1_score(targets[kept], predicted, average="macro")
    assert results["metrics/test_f1"][0] == pytest.approx(expected, abs=1e-9)
    expected = scikit.balanced_accuracy_score(targets[kept], predicted)
    assert results["metrics/test_balanced_accuracy"][0] == pytest.approx(expected, abs=1e-9)
    assert np.isnan(results["metrics/test_auc"]).all()
    assert set(results["status"]) == {"finished"}


def test_each_position_is_a_row(trellis):
    trellis.write("text.txt", "abcabcabd" * 30)
    results = trellis.run(
        "[dataset.text]\npath = text.txt\ncontext = 4\n[model.network]\n"
        "layers = embedding(4) dense\n[optimizer.adam]\nlr = 0.1\n"
        "[train]\nepochs = 60\nmetrics = balanced_accuracy"
    )
    # A letter tells the next one, but that b is followed by c more often than by d.
    assert results["metrics/train_balanced_accuracy"][0] == 0.75
