"""A run's bits do not depend on its neighbours, its lane, the pack's width or what is recorded."""

import numpy as np
import pytest
from conftest import BUILD
from field import cases
from scipy import stats

GRID = {
    "experiment.seeds": "1..9",
    "dataset.type": "runge",
    "model.type": "mlp",
    "train.epochs": 60,
}
# Each grid has an axis, whose first value is then trained alone. Some of the neighbours diverge or
# end early, so that the others are repacked.
GRIDS = {
    **{name: cases.optimizer(name, lr="0.01, 0.03, 1e30") for name in cases.RULES},
    **{name: cases.optimizer(name, tolerance_grad="1e-7, 0.01") for name in cases.SOLVERS},
    "muon on matrices": cases.optimizer("muon", lr="0.01, 1e30") | {"model.hidden": "7x11"},
    "soap": cases.optimizer("soap", lr="0.01, 1e30") | {"model.hidden": "7x11"},
    "levenberg_marquardt on many rows": cases.optimizer("levenberg_marquardt", mu="0.1, 1e-9")
    | {"dataset.points": 101, "train.epochs": 15},
    "schedule": cases.schedule("cosine") | {"train.epochs": "60, 20", "train.batch": 8},
    "formula": cases.activation("formula", expression="x * sigmoid(a * x)", a="2, 0.5, 1"),
}


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("name", GRIDS)
def test_a_run_has_the_same_bits_alone_and_in_a_pack(trellis, name, precision):
    grid = GRID | GRIDS[name] | {"experiment.precision": precision}
    pack = trellis.run(cases.experiment(grid), "--threads", 1)
    first_values = {key: str(value).split(",")[0] for key, value in grid.items()}
    lone = first_values | {"experiment.seeds": 6, "train.record_every": 7}
    alone = trellis.run(cases.experiment(lone))

    run = list(pack["id"]).index(alone["id"][0])
    assert pack["status"][run] == alone["status"][0] != "diverged"
    assert pack.weights(run).tobytes() == alone.weights().tobytes()
    for metric in ["train_loss", "evaluations", "epochs"]:
        assert pack[f"metrics/{metric}"][run] == alone[f"metrics/{metric}"][0]
    assert np.isfinite(alone.weights()).all()


def test_a_rules_random_draws_belong_to_its_run(trellis):
    def train(seeds):
        grid = GRID | {"optimizer.type": "noisy", "experiment.seeds": seeds, "train.epochs": 200}
        return trellis.run(cases.experiment(grid), "--plugin-path", BUILD / "tests/field")

    pack, alone = train("1..9"), train(6)
    assert list(pack.weights(5)) == list(alone.weights())
    assert stats.kstest(pack["weights/values"], "norm").pvalue > 0.01
    for name, law in [("uniform", "uniform"), ("normal", "norm")]:
        draws = pack[f"trajectories/{name}"][:, 1:]
        assert list(draws[5]) == list(alone[f"trajectories/{name}"][0, 1:])
        assert len(np.unique(draws)) == draws.size
        assert stats.kstest(draws.ravel(), law).pvalue > 0.01
