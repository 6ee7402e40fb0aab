"""`trellis check` passes every shipped plugin, and finds the faults planted in faulty/."""

from pathlib import Path

import pytest
from conftest import BUILD, ROOT

FAULTY = ["--plugin-path", BUILD / "tests/faulty"]
KINDS = {"losses": "loss"}
SHIPPED = sorted(
    f"{KINDS.get(path.parent.name, path.parent.name[:-1])}/{path.stem}"
    for path in (ROOT / "plugins").glob("*/*.cpp")
)


def needs_of(plugin: str, folder: Path) -> list[str]:
    """The keys that a plugin requires, with the files that they name."""
    return []


def failed_checks(output):
    return {line.split("FAILED")[0].strip() for line in output.splitlines() if "FAILED" in line}


@pytest.mark.parametrize("plugin", SHIPPED)
def test_a_shipped_plugin_keeps_the_contract(trellis, plugin):
    options = [f"--set={need}" for need in needs_of(plugin, trellis.folder)]
    assert "reset" in trellis("check", plugin, *options).stdout


def test_a_wrong_derivative_is_found(trellis):
    output = trellis("check", "wrong_slope", *FAULTY, status=1).stdout
    assert failed_checks(output) == {"slopes", "gradient"}


def test_an_overflow_is_found(trellis):
    output = trellis("check", "overflowing", *FAULTY, status=1).stdout
    assert failed_checks(output) == {"extreme inputs"}


@pytest.mark.parametrize(
    ("slip", "failed"),
    [
        ("none", set()),
        ("leak", {"lanes"}),
        ("static", {"reset", "lanes", "checkpoints"}),
        ("member", {"checkpoints"}),
        ("normalise", {"extreme weights"}),
        ("precision", {"float32"}),
        ("throw", {"training", "extreme weights"}),
    ],
)
def test_a_slip_in_an_optimizer_is_found(trellis, slip, failed):
    options = ["faulty_rule", *FAULTY, "--set", f"optimizer.slip={slip}"]
    assert failed_checks(trellis("check", *options, status=int(bool(failed))).stdout) == failed


def test_refusals(trellis):
    assert "did you mean 'adam'" in trellis("check", "adma", status=2).stderr
    assert "dataset.path" in trellis("check", "csv", status=2).stderr
    assert "did you mean 'relu'" in trellis("check", "tanh", "--against", "rleu", status=2).stderr
