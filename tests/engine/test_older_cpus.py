"""The program on emulated CPUs that have narrower vectors than this one."""

import platform
import shutil
import subprocess

import pytest
from grids import ini

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
GRID = ini(
    experiment={"seeds": "1..8"},
    dataset={"type": "runge"},
    model={"type": "mlp", "hidden": "2, 3"},
    optimizer={"type": "adam"},
    train={"epochs": 3},
)


def emulated(trellis, cpu, *words):
    command = ["qemu-x86_64", "-cpu", cpu, trellis.program, *words]
    return subprocess.run(command, cwd=trellis.folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("cpu", ["Nehalem", "Haswell"])
def test_a_comparison_draws_the_same_resamples_on_any_cpu(trellis, cpu):
    words = ["compare", trellis.run(GRID).path, "--by", "model.hidden"]
    done = emulated(trellis, cpu, *words)
    assert (done.returncode, done.stdout) == (0, trellis(*words).stdout)


def test_training_without_avx2_is_refused_with_the_reason(trellis):
    done = emulated(trellis, "Nehalem", "run", trellis.write("grid.ini", GRID))
    assert done.returncode == 2
    assert "AVX2" in done.stderr
