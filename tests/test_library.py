"""A C++ program uses the runner through find_package, and the build keeps the folders in order."""

import re
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT, Results
from test_docs import BLOCK


def call(*words, cwd=None):
    return subprocess.run(
        list(map(str, words)), cwd=cwd, capture_output=True, text=True, check=False
    )


def output_of(*words, cwd=None):
    done = call(*words, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("tree", ["build", "install"])
def test_the_documented_program_trains_and_ranks_a_grid(trellis, tree):
    folder, root = trellis.folder, BUILD
    if tree == "install":
        output_of("cmake", "--install", BUILD, "--prefix", folder / "installed")
        root = (folder / "installed").rename(folder / "moved")
    (folder / "ranking").mkdir()
    for _, name, code in BLOCK.findall((ROOT / "docs/library.md").read_text()):
        if name:
            trellis.write(name, code)
    output_of("cmake", "-S", "ranking", "-B", "build", f"-DTrellis_ROOT={root}", cwd=folder)
    output_of("cmake", "--build", "build", cwd=folder)
    lines = output_of(folder / "build/ranking", cwd=folder).splitlines()

    expected = trellis.run(folder / "rates.ini", "--set", "train.epochs=200")
    assert Results(folder / "results/rates.h5").attribute("digest") == expected.attribute("digest")
    rates = expected["parameters/optimizer.lr"]
    losses = expected[f"metrics/{expected['ranking'][0]}"]
    medians = sorted((np.median(losses[rates == rate]), rate) for rate in set(rates))
    printed = [re.fullmatch(r"optimizer.lr = (\S+): (\S+)", line).group(2, 1) for line in lines]
    np.testing.assert_allclose(np.array(printed, float), medians, rtol=1e-5)


@pytest.mark.parametrize(
    ("file", "include", "is_allowed"),
    [
        ("engine/a.cpp", '"grid/grid.hpp"', True),
        ("runner/a.cpp", '"engine/plan.hpp"', True),
        ("grid/a.hpp", '"engine/plan.hpp"', False),
        ("runner/a.cpp", "<cli/support/command.hpp>", False),
        ("text/deep/a.cpp", '"../../graph/graph.hpp"', False),
        ("analysis/a.cpp", '"engine/network.hpp"', False),
        ("unlisted/a.cpp", "<vector>", False),
    ],
)
def test_a_folder_may_include_only_earlier_ones(tmp_path, file, include, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {include}\n")
    done = call("cmake", f"-DFRAMEWORK={tmp_path}", "-P", ROOT / "cmake/FolderOrder.cmake")
    assert (done.returncode == 0) == is_allowed, done.stderr
    assert (f"framework/{file.split('/')[0]}" in done.stderr) != is_allowed
