"""Builds plugins as their author does, in a CMake project of their own."""

import os
import subprocess

from conftest import BUILD


def build_plugins(folder, sources):
    """The options that load the plugins whose source texts are given by name."""
    lines = [
        "cmake_minimum_required(VERSION 3.25)",
        "project(mine LANGUAGES CXX)",
        f"find_package(Trellis REQUIRED HINTS [=[{BUILD}]=])",
    ]
    for name, source in sources.items():
        (folder / f"{name}.cpp").write_text(source.replace("@name@", name))
        lines.append(f"trellis_add_plugin({name} {name}.cpp)")
    (folder / "CMakeLists.txt").write_text("\n".join(lines) + "\n")
    for words in (["-B", "build"], ["--build", "build", "--parallel", str(os.cpu_count())]):
        done = subprocess.run(
            ["cmake", *words], cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
    return ["--plugin-path", folder / "build"]
