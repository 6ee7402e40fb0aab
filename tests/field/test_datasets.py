import h5py
import numpy as np
import pytest
from field import cases


def linear(dataset, **keys):
    """The settings for a network with no hidden layer."""
    settings = {f"dataset.{key}": value for key, value in (keys | {"type": dataset}).items()}
    model = {"model.type": "mlp", "model.hidden": "none", "optimizer.type": "lbfgs"}
    return settings | model


def test_spirals_are_lang_and_witbrocks(trellis):
    def loss(steps):
        angle, radius = steps * np.pi / 16, 6.5 * (104 - steps) / 104
        outputs = radius * (0.3 * np.sin(angle) - 0.2 * np.cos(angle))
        return np.mean([(outputs - 1) ** 2, outputs**2])

    given = {"model.init": "given", "model.init.values": "0.3 -0.2 0", "train.epochs": 0}
    results = trellis.run(cases.experiment(linear("spirals") | given))
    assert results["metrics/train_loss"][0] == pytest.approx(loss(np.arange(97)), rel=1e-12)
    assert results["metrics/test_loss"][0] == pytest.approx(loss(np.arange(96) + 0.5), rel=1e-12)


def test_eight_patterns_pass_through_three_units(trellis):
    results = trellis.run(cases.experiment(linear("encoder") | {"model.hidden": 3}))
    assert len(results.weights()) == 3 * 9 + 8 * 4
    assert results["metrics/train_accuracy"][0] == 1


def test_a_student_like_its_teacher_is_left_with_the_noise(trellis):
    grid = linear("teacher_student", inputs=3, units=1, points=2000, noise="0, 0.1")
    student = {"model.hidden": 1, "optimizer.type": "levenberg_marquardt"}
    results = trellis.run(cases.experiment(grid | student))
    assert results["metrics/train_rmse"] == pytest.approx([0, 0.1], abs=0.005)
    assert results["metrics/test_rmse"] == pytest.approx([0, 0], abs=0.02)


@pytest.fixture
def arrays(trellis):
    with h5py.File(trellis.folder / "arrays.h5", "w") as file:
        file.create_dataset("x", data=cases.INPUTS.reshape(-1, 3, 1), compression="gzip")
        file["y"] = cases.NUMBERS
        file["more/class"] = 10 * cases.CLASSES.astype(">i2") - 5
        file["turned"] = cases.NUMBERS.T
        file["words"] = ["a"] * cases.ROWS
        file["gaps"] = np.where(cases.CLASSES == 2, np.nan, 0.5)
        file["number"] = 1
        file.create_dataset("vast", shape=(10**9, 1000), dtype="f4", chunks=(10, 10))
    return linear("hdf5", path="arrays.h5", validation=0, test=0, scale="none")


@pytest.mark.parametrize(
    ("targets", "as_table"),
    [("y", {"train.loss": "mse"}), ("more/class", cases.CLASSIFY)],
)
def test_arrays_train_like_the_same_table(trellis, arrays, targets, as_table):
    table = cases.BASE | as_table | {"model.hidden": "none", "optimizer.type": "lbfgs"}
    start = {
        "model.init": "given",
        "model.init.values": " ".join(map(str, cases.first_weights(table))),
    }
    same = {"train.loss": table["train.loss"], "train.epochs": 100, "dataset.targets": targets}
    tested = {"dataset.test_inputs": "x", "dataset.test_targets": targets}
    results = trellis.run(cases.experiment(arrays | start | same | tested))
    assert list(results.weights()) == list(cases.train(trellis, table).weights())
    assert results["metrics/test_loss"] == results["metrics/train_loss"]


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("path", "refused.ini", "no HDF5 file"),
        ("targets", "z", "no array 'z'"),
        ("targets", "more/class", "task = classification"),
        ("targets", "turned", "first axis"),
        ("targets", "words", "as numbers"),
        ("targets", "gaps", "row 3"),
        ("targets", "number", "no rows"),
        ("inputs", "vast", "may hold"),
        ("test_inputs", "x", "test_targets"),
        ("task", "classification", "one-hot"),
    ],
)
def test_arrays_that_do_not_suit_are_refused(trellis, arrays, key, value, reason):
    assert reason in trellis.refusal(cases.experiment(arrays | {f"dataset.{key}": value}))
