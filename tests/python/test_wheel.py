"""Installs the wheel that TRELLIS_WHEEL names into a new environment, and uses it there."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT

WHEEL = os.environ.get("TRELLIS_WHEEL") and Path(os.environ["TRELLIS_WHEEL"]).resolve()
pytestmark = pytest.mark.skipif(not WHEEL, reason="TRELLIS_WHEEL is not set")

# What PEP 600 lets a wheel expect of any Linux system.
EVERYWHERE = r"(ld-linux.*|libc|libm|libgcc_s|libstdc\+\+|libz|libdl|libpthread|librt)\.so"

NOTEBOOK = """
import h5py, numpy, onnxruntime, torch, trellis
assert trellis.__file__.startswith(__import__("sys").prefix)
x = torch.randn(60, 3, dtype=torch.float64, generator=torch.manual_seed(1))
with h5py.File("x.h5", "w") as file:
    file["x"], file["y"] = x, x.sum(1)
grid = {"experiment.seeds": [1, 2], "model.mlp": {}, "optimizer.adam": {}, "train.epochs": 5}
results = trellis.run(grid, data=(x, x.sum(1)))
results.verify()
results.report()
from_file = trellis.run(grid | {"dataset.hdf5": {"path": "x.h5"}})
with h5py.File(from_file.path) as file:
    assert list(file["metrics/test_loss"]) == list(results.runs["test_loss"])
results.to_onnx("model.onnx")
session = onnxruntime.InferenceSession("model.onnx")
answers = session.run(None, {session.get_inputs()[0].name: x.numpy()})[0]
numpy.testing.assert_allclose(answers, results.predict(x), atol=1e-5)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a command with nothing of the checkout in reach, and by default no compiler."""
    prefix = tmp_path_factory.mktemp("wheel") / "a venv"
    subprocess.run(
        [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", prefix],
        check=True,
    )

    def call(*words, path="", **variables):
        variables |= {"PATH": f"{prefix}/bin{path}", "HOME": str(prefix)}
        done = subprocess.run(words, env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    call("python", "-m", "pip", "install", "--no-index", WHEEL)
    call.prefix = prefix
    return call


def libraries_of_program():
    """From the loader's logs, one for each process."""
    logs = (log.read_text() for log in Path().glob("loaded.*"))
    ours = (log for log in logs if "_install/bin/trellis" in log)
    # The command starts as Python, which the program replaces.
    after_start = (log[log.index("find library=libtrellis_sdk") :] for log in ours)
    return {Path(path) for log in after_start for path in re.findall(r"calling init: (.*)", log)}


def test_it_trains_beside_h5py_and_pytorch_with_its_own_libraries_only(installed):
    logged = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": "loaded"}
    installed("python", "-c", NOTEBOOK, **logged)
    assert "bitmaps" in installed("trellis", "plugins", **logged)
    loaded = libraries_of_program()
    names = {path.name.partition("-")[0] for path in loaded}
    assert {"libtbb", "libboost_program_options", "libprotobuf", "hdf5.so"} <= names
    assert "libhdf5_serial" not in names  # the dataset uses the copy inside the program
    foreign = [path for path in loaded if not path.resolve().is_relative_to(installed.prefix)]
    assert [path for path in foreign if not re.match(EVERYWHERE, path.name)] == []


def test_it_reads_and_writes_pictures_as_the_build_does(installed, command):
    shutil.copytree(ROOT / "experiments", "experiments")
    for name, program in (
        ("wheel", lambda *words: installed("trellis", *words)),
        ("build", command),
    ):
        program("run", "experiments/letter_recall.ini", "-o", f"{name}.h5")
        program(
            "predict",
            f"{name}.h5",
            "--input",
            "experiments/data/letters/A.bmp",
            "-o",
            f"{name}.png",
        )
        program("predict", f"{name}.h5", "--input", f"{name}.png", "-o", f"{name}.bmp")
    assert Path("wheel.bmp").read_bytes() == Path("build.bmp").read_bytes()
    assert "the same bits" in installed("trellis", "verify", "build.h5")


def test_a_plugin_builds_from_its_headers_alone(installed):
    installed("trellis", "new", "activation", "mine")
    tools = {"path": ":" + os.defpath}
    hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"
    installed("cmake", "-S", "mine", "-B", "mine/build", "-G", "Unix Makefiles", hidden, **tools)
    installed("cmake", "--build", "mine/build", **tools)
    headers = next(Path("mine/build").rglob("mine.cpp.o.d")).read_text()
    assert "/xsimd/" in headers and not re.search(
        rf"/usr/include/(fmt|xsimd)|{ROOT}/framework", headers
    )
    assert "mine" in installed(
        "trellis",
        "run",
        "mine/mine.ini",
        "--plugin-path",
        "mine/build",
        "--set",
        "experiment.seeds=1",
    )


def test_it_is_small_and_carries_its_licences():
    names = zipfile.ZipFile(WHEEL).namelist()
    assert "-py3-none-manylinux" in WHEEL.name and WHEEL.stat().st_size < 60e6
    assert any(name.endswith("licenses/bundled/libhdf5-dev") for name in names)
    assert not any("fma128" in name for name in names)
    assert "trellis/py.typed" in names
