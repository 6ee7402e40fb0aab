"""Class weights and label smoothing shape training as PyTorch's do, and no measured loss."""

import numpy as np
import pytest
from grids import given, ini, spaced
from store.store_support import sets

RANDOM = np.random.default_rng(5)
ROWS = 700  # several blocks
X = RANDOM.normal(size=(ROWS, 2))
Y = np.digitize(X[:, 0] + RANDOM.normal(size=ROWS), [0.7, 2])
W = RANDOM.normal(size=9)


@pytest.fixture
def grid(trellis):
    def with_classes(labels, outputs, **dataset):
        table = np.column_stack([X, labels])
        np.savetxt(trellis.folder / "rows.csv", table, delimiter=",", header="a,b,y", comments="")
        whole = {"validation": 0, "test": 0, "scale": "none", "task": "classification"}
        return ini(
            dataset={"type": "csv", "path": "rows.csv"} | whole | dataset,
            model={"type": "mlp", "hidden": "none"} | given(W[: 3 * outputs]),
            optimizer={"type": "sgd", "lr": 0.3},
            train={"epochs": 4, "shuffle": False, "loss": "cross_entropy"},
        )

    return with_classes


def in_pytorch(labels, outputs, batch, weight, smoothing):
    """The last weights, and their plain loss. A single output is the logit of the second class."""
    torch = pytest.importorskip("torch")
    x, y = torch.tensor(X), torch.tensor(labels)
    weights = torch.tensor(W[: 3 * outputs], requires_grad=True)

    def loss(inputs, targets, **keys):
        logits = inputs @ weights[: 2 * outputs].view(outputs, 2).T + weights[2 * outputs :]
        logits = torch.nn.functional.pad(logits, (1 if outputs == 1 else 0, 0))
        return torch.nn.functional.cross_entropy(logits, targets, **keys)

    rule = torch.optim.SGD([weights], lr=0.3)
    weight = None if weight is None else torch.tensor(weight, dtype=torch.float64)
    for _ in range(4):
        for rows in zip(x.split(batch), y.split(batch), strict=True):
            rule.zero_grad()
            loss(*rows, weight=weight, label_smoothing=smoothing).backward()
            rule.step()
    return weights.detach().numpy(), loss(x, y).item()


@pytest.mark.parametrize("batch", [1, 33, ROWS])
@pytest.mark.parametrize("outputs", [3, 1])
@pytest.mark.parametrize("kind", ["none", "numbers", "balanced"])
def test_training_is_pytorchs_and_the_losses_stay_plain(trellis, grid, kind, outputs, batch):
    labels = Y if outputs == 3 else np.minimum(Y, 1)
    weight = None if kind == "none" else [0.5, 2, 7][: labels.max() + 1]
    if kind == "balanced":
        sklearn = pytest.importorskip("sklearn.utils.class_weight")
        weight = sklearn.compute_class_weight("balanced", classes=np.unique(labels), y=labels)
    text = grid(labels, outputs, **({"task": "regression"} if outputs == 1 else {}))
    keys = sets(
        train__batch=batch,
        train__class_weight=spaced(weight) if kind == "numbers" else kind,
        train__loss__label_smoothing="0, 0.2",
    )
    alone = trellis.run(text, *keys)
    packed = trellis.run(text, *keys, *sets(experiment__seeds="1..16"), "--threads=1")
    for run, smoothing in enumerate([0, 0.2]):
        weights, loss = in_pytorch(labels, outputs, batch, weight, smoothing)
        assert alone.weights(run) == pytest.approx(weights, rel=1e-9)
        assert alone["metrics/train_loss"][run] == pytest.approx(loss, rel=1e-9)
        assert packed.weights(16 * run).tobytes() == alone.weights(run).tobytes()


def test_a_solver_finds_scikit_learns_balanced_regression(trellis, grid):
    linear_model = pytest.importorskip("sklearn.linear_model")
    labels = np.minimum(Y, 1)
    fitted = linear_model.LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-12)
    fitted.fit(X, labels)
    text = grid(labels, 1, task="regression").replace("sgd\nlr = 0.3", "lbfgs")
    text = text.replace("shuffle = false\n", "")
    results = trellis.run(text, *sets(train__class_weight="balanced", train__epochs=200))
    assert results.weights() == pytest.approx([*fitted.coef_[0], *fitted.intercept_], abs=1e-5)


@pytest.mark.parametrize("optimizer", ["sgd\nlr = 0.3", "lbfgs"])
def test_the_target_loss_is_the_plain_one(trellis, grid, optimizer):
    text = grid(Y, 3).replace("sgd\nlr = 0.3", optimizer).replace("shuffle = false\n", "")
    keys = sets(train__loss__label_smoothing=0.5, train__epochs=30)
    curve = trellis.run(text, *keys)["trajectories/train_loss"][0]
    target = curve[:4].min() * (1 + 1e-9)
    results = trellis.run(text, *keys, *sets(train__target_loss=target))
    assert results["metrics/epochs"][0] == np.argmin(curve[:4]) > 0


def test_a_batch_without_weight_changes_nothing(trellis, grid):
    keys = sets(train__class_weight="0 0 1", train__batch=1)
    results = trellis.run(grid(Y, 3), *keys)
    assert results["status"][0] == "finished" and results.weights()[8] > W[8]


def test_the_defaults_keep_a_runs_id_and_other_values_compete(trellis, grid):
    plain = trellis.run(grid(Y, 3))
    keys = sets(train__class_weight="none, balanced, 1 2 3", train__loss__label_smoothing="0, 0.1")
    results = trellis.run(grid(Y, 3), *keys)
    assert results["id"][0] == plain["id"][0] and len(set(results["id"])) == 6
    ranks = trellis("summary", results.path, "--format=csv").stdout
    assert len(ranks.splitlines()) == 7
    said = trellis("compare", results.path, "--by=train.loss.label_smoothing").stdout
    assert "train_loss" in said


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"train__class_weight": "1 2"}, "in this order: 0, 1, 2"),
        ({"train__class_weight": "1, 2, 3"}, "spaces, not commas"),
        ({"train__class_weight": "1 -2 3"}, "negative"),
        ({"train__class_weight": "0 0 0"}, "at least one"),
        ({"train__class_weight": "1 2 3", "dataset__task": "regression"}, "no classes"),
        ({"train__class_weight": "1 2 3", "optimizer__type": "least_squares"}, "instead"),
        ({"train__class_weight": "1 2 3", "optimizer__type": "levenberg_marquardt"}, "instead"),
        ({"train__loss__label_smoothing": 0.1}, "belongs to cross_entropy"),
    ],
)
def test_weights_that_cannot_work_are_refused(trellis, grid, keys, words):
    text = grid(Y, 3).replace("lr = 0.3\n", "").replace("shuffle = false\n", "")
    assert words in trellis.refusal(text, *sets(train__loss="mse", **keys))
