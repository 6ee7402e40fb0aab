"""Finding, loading and describing plugins."""

import os
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

FAULTY = BUILD / "tests/faulty"


@pytest.fixture
def folder(trellis):
    path = trellis.folder / "mine"
    path.mkdir()
    return path


def compile_library(path, source):
    compiler = os.environ.get("CXX", "c++")
    command = [compiler, "-shared", "-fPIC", "-x", "c++", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)


def refusal(trellis, folder):
    return trellis("plugins", "--plugin-path", folder, status=2).stderr


def test_a_missing_library(trellis, folder):
    assert "does not exist" in refusal(trellis, "absent")
    assert "is it built?" in refusal(trellis, folder)
    (folder / "gone.so").symlink_to("nowhere.so")
    assert "gone.so" in refusal(trellis, folder)


def test_a_library_that_is_no_plugin(trellis, folder):
    (folder / "a.so").write_text("not a library")
    assert "a.so" in refusal(trellis, folder)
    compile_library(folder / "a.so", "int answer() { return 42; }")
    assert "not a Trellis plugin" in refusal(trellis, folder)


def test_another_abi_version(trellis, folder):
    compile_library(folder / "old.so", 'extern "C" const unsigned trellis_plugin[16] = {999};')
    message = refusal(trellis, folder)
    assert "old.so" in message and "ABI version 999" in message


def test_a_repeated_name(trellis, folder):
    shutil.copy(FAULTY / "wrong_slope.so", folder / "copy.so")
    twice = trellis("plugins", "--plugin-path", FAULTY, "--plugin-path", folder, status=2).stderr
    assert "copy.so" in twice and "wrong_slope.so" in twice and "taken" in twice
    # One folder named twice is no repeat.
    trellis("plugins", "--plugin-path", folder, env={"TRELLIS_PLUGIN_PATH": str(folder)})


def test_only_named_folders_are_searched(trellis):
    shutil.copy(FAULTY / "wrong_slope.so", trellis.folder)
    assert "wrong_slope" not in trellis("plugins", env={"TRELLIS_PLUGIN_PATH": ":"}).stdout
    assert "wrong_slope" in trellis("plugins", env={"TRELLIS_PLUGIN_PATH": "."}).stdout


def test_an_exception_fails_its_runs_and_the_grid_goes_on(trellis):
    text = """
        [experiment]
        seeds = 1..20
        [dataset.xor]
        [model.mlp]
        [optimizer.faulty_rule]
        slip = throw
        [optimizer.sgd]
        [train]
        epochs = 5
    """
    results = trellis.run(text, "--plugin-path", FAULTY, status=1)
    assert list(results["status"]) == ["finished", "failed"] + ["finished"] * 38
    assert "seed 2 is unlucky" in results["message"][1]


def test_a_plugin_is_described_by_its_declarations(trellis):
    assert "beta2 = 0.999  (number at least 0 and below 1)" in trellis("plugins", "Adam").stdout
    both = trellis("plugins", "step").stdout
    assert "activation step" in both and "schedule step" in both
    assert "schedule step" not in trellis("plugins", "activation/step").stdout


def test_the_reference_page_is_current(trellis):
    written = trellis("plugins", "--format", "markdown", env={"TRELLIS_PLUGIN_PATH": ""}).stdout
    remedy = "run: trellis plugins --format markdown > docs/plugins.md"
    assert (ROOT / "docs/plugins.md").read_text() == written, remedy
