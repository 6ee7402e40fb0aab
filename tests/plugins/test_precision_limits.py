"""A number that rounds to an end which its range excludes is refused before training."""

import pytest

XOR = """
    [dataset.xor]
    [model.mlp]
    [optimizer]
    type = adam
    [train]
    epochs = 3
"""


def options(*assignments):
    return [f"--set={each}" for each in assignments]


@pytest.mark.parametrize(
    ("assignments", "reason"),
    [
        (["optimizer.type=muon", "optimizer.eps=1e-40"], "is 0 in float32"),
        (["optimizer.beta2=0.9, 0.999999999"], "is 1 in float32"),
        (["optimizer.clip_norm=${1e-25 * 1e-25}"], "is 0 in float32"),
        (["model.activation=softplus", "model.activation.beta=1e-46"], "is 0 in float32"),
    ],
)
def test_only_the_precision_that_cannot_hold_it_is_refused(trellis, assignments, reason):
    both = options(*assignments, "experiment.precision=float64, float32")
    message = trellis.refusal(XOR, *both)
    assert reason in message and assignments[-1].split("=")[0] in message
    trellis.run(XOR, *options(*assignments, "experiment.precision=float64"))
    trellis.run(XOR, *both, *options('experiment.exclude=experiment.precision == "float32"'))


@pytest.mark.parametrize(
    "rule",
    [
        "adadelta",
        "adagrad",
        "adam",
        "adamax",
        "adamw",
        "muon",
        "nadam",
        "radam",
        "rmsprop",
        "schedule_free_adamw",
    ],
)
def test_no_rule_takes_an_eps_of_zero(trellis, rule):
    for eps, reason in [(0, "above 0"), (1e-39, "is 0 in float32")]:
        chosen = [f"optimizer.type={rule}", f"optimizer.eps={eps}", "experiment.precision=float32"]
        assert reason in trellis.refusal(XOR, *options(*chosen))


def test_a_denormal_number_is_zero_in_float64_too(trellis):
    tiny = options("optimizer.clip_norm=1e-310", "experiment.precision=float64")
    assert "is 0 in float64" in trellis.refusal(XOR, *tiny)
