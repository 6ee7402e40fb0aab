"""Runs the examples of each documentation page, in order, in an empty folder.

A block opened with `file=NAME` is written to NAME; `sh` and `python` blocks are run.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def has_commands(page):
    return any(language in INTERPRETERS for language, _, _ in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", list(filter(has_commands, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    text = page.read_text()
    imported = re.findall(r"^(?:import|from) (\w+)", text, re.MULTILINE)
    for module in {"xarray", "pandas", "torch", "sklearn", "onnxruntime"} & set(imported):
        pytest.importorskip(module)
    if "trellis" in imported:
        pytest.importorskip("pandas")
        pytest.importorskip("matplotlib")
    shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    environment = os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    python_so_far = ""
    for language, name, code in BLOCK.findall(text):
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(code)
        elif language in INTERPRETERS:
            python_so_far += code if language == "python" else ""
            done = subprocess.run(
                [*INTERPRETERS[language], python_so_far if language == "python" else code],
                cwd=tmp_path,
                env=environment,
                capture_output=True,
                text=True,
                check=False,
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#: ]+)(?:#[^)]*)?\)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
