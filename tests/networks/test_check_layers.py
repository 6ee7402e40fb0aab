"""`trellis check` finds the slips in a layer. tests/plugins runs it on the built-in ones."""

import re

import pytest
from networks.stacks import experiment, write_data
from plugins.test_check import FAULTY, failed_checks


@pytest.mark.parametrize(
    ("slip", "story"),
    [
        ("input", "on flat inputs, .* by a weight of 0.dense.weight"),
        ("weight", "by a weight of 1.faulty_layer.gain is 0,"),
        ("share", "0.dense.weight"),
        ("training", "0.dense.weight"),
        ("picture", "on picture inputs"),
    ],
)
def test_a_wrong_detach_is_found(trellis, slip, story):
    output = trellis("check", f"faulty_layer(3, slip={slip})", *FAULTY, status=1).stdout
    assert failed_checks(output) == {"gradient"}
    assert re.search(story, output)


@pytest.mark.parametrize(
    ("slip", "failed"),
    [("eps", {"extreme inputs"}), ("precision", {"float32"}), ("static", {"reset", "lanes"})],
)
def test_other_slips_are_found(trellis, slip, failed):
    output = trellis("check", f"faulty_layer(3, slip={slip})", *FAULTY, status=1).stdout
    assert failed_checks(output) >= failed


@pytest.mark.parametrize(
    ("operand", "inputs"),
    [
        ("faulty_layer", "flat, picture, sequence, as faulty_layer(units=3)"),
        ("conv2d", "picture, as conv2d(channels=3, kernel=3)"),
        ("layer/gru(5, bidirectional=true)", "sequence, as gru(5, bidirectional=true)"),
        ("embedding", "tokens, as embedding(width=3)"),
        ("residual(dropout(0.2) attention(2))", "sequence, as residual(dropout(0.2) attention(2))"),
    ],
)
def test_inputs_and_arguments_are_found_or_given(trellis, operand, inputs):
    output = trellis("check", operand, *FAULTY).stdout
    assert re.search(f"inputs +ok +{re.escape(inputs)}\n", output)
    for check in ("gradient", "lanes", "checkpoints", "float32"):
        assert re.search(f"{check} +ok", output)


@pytest.mark.parametrize("form", ["flipped", "registers", "rounded"])
def test_unusual_maps_have_the_right_gradient(trellis, form):
    output = trellis("check", f"unusual_layer({form})", *FAULTY).stdout
    assert re.search("gradient +ok", output) and re.search("lanes +ok", output)

    write_data(trellis.folder, "")
    traced, untraced = (
        trellis.run(
            experiment(f"dense(12) reshape(3, 4) unusual_layer({form}, {flag}) flatten dense"),
            *("--set", "experiment.precision=float32", *FAULTY),
        )
        for flag in ("true", "false")
    )
    assert traced.weights().tobytes() == untraced.weights().tobytes()


def test_an_activation_is_checked_with_its_parameters_learned(trellis):
    assert re.search("learned +ok", trellis("check", "snake").stdout)
    assert re.search("learned +skipped", trellis("check", "relu").stdout)


def test_refusals(trellis):
    assert "did you mean 'kernel'" in trellis("check", "conv1d(2, kernal=3)", status=2).stderr
    assert "99" in trellis("check", "conv1d(2, 99)", status=2).stderr
    assert "--set" in trellis("check", "adam(0.1)", status=2).stderr
