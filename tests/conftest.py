"""Runs the built program as a user does. TRELLIS_BUILD names the build folder."""

import os
import signal
import subprocess
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TRELLIS_BUILD", ROOT / "build")).resolve()
# The package `trellis` comes from the sources and drives the built program, in child processes too.
os.environ["TRELLIS_PROGRAM"] = str(BUILD / "bin/trellis")
os.environ["PYTHONPATH"] = str(ROOT / "framework/python")
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Results:
    """A results file, read with h5py alone."""

    def __init__(self, path):
        self.path = path

    def __getitem__(self, name):
        """A dataset; text columns come as arrays of str."""
        with h5py.File(self.path) as file:
            values = file[name][()]
        if values.dtype.kind == "S":
            return np.array([row.tobytes().rstrip(b"\0").decode() for row in values])
        return values

    def attribute(self, name):
        with h5py.File(self.path) as file:
            value = file.attrs[name]
        return value.decode() if isinstance(value, bytes) else value

    def ragged(self, group, run=0):
        """One run's slice of `weights` or `outputs/NAME`."""
        offset, count = self[f"{group}/offset"][run], self[f"{group}/count"][run]
        return self[f"{group}/values"][offset : offset + count]

    def weights(self, run=0):
        return self.ragged("weights", run)


class Trellis:
    """The program, working in a folder of its own."""

    program = BUILD / "bin/trellis"

    def __init__(self, folder):
        self.folder = folder
        self.grids = 0

    def __call__(self, *words, status=0, env=None):
        done = subprocess.run(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr or done.stdout
        return done

    def write(self, name, text):
        path = self.folder / name
        path.write_text(textwrap.dedent(text))
        return path

    def run(self, experiment, *options, status=0, env=None):
        """Trains an INI file, or INI text, into a new results file."""
        self.grids += 1
        if isinstance(experiment, str):
            experiment = self.write(f"grid{self.grids}.ini", experiment)
        output = self.folder / f"grid{self.grids}.h5"
        self("run", experiment, "-o", output, *options, status=status, env=env)
        return Results(output)

    def refusal(self, experiment, *options):
        """The message with which INI text is refused."""
        return self("run", self.write("refused.ini", experiment), *options, status=2).stderr


@pytest.fixture
def trellis(tmp_path):
    return Trellis(tmp_path)


@pytest.fixture
def public_data():
    """Public data sets that the project does not ship; TRELLIS_PUBLIC_DATA names their folder."""
    folder = os.environ.get("TRELLIS_PUBLIC_DATA")
    if not folder:
        pytest.skip("TRELLIS_PUBLIC_DATA is not set")
    return Path(folder).resolve()
