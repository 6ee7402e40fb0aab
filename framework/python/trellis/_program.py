"""Calls the program `trellis`.

In a process of its own, a plugin that crashes cannot take Python with it, and the program's HDF5
and threads never meet those of h5py or PyTorch.
"""

from __future__ import annotations

import dataclasses
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ._progress import Display
from .errors import InputError, TrellisError

FilePath = str | os.PathLike[str]

BAD_INPUT = 2
INTERRUPTED = 130


def program_path() -> str:
    """`TRELLIS_PROGRAM`, or else the program that pip installed with this package."""
    wanted = os.environ.get("TRELLIS_PROGRAM") or Path(__file__).parent / "_install/bin/trellis"
    if found := shutil.which(wanted):
        return os.fspath(found)
    raise TrellisError(
        f"the program {wanted} is missing; install the package with pip, or set TRELLIS_PROGRAM "
        "to a built `trellis`"
    )


def full_path(path: FilePath) -> Path:
    """It holds if the working directory changes, and is never taken for an option."""
    return Path(path).expanduser().absolute()


def full_paths(paths: FilePath | Sequence[FilePath] | None) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return [full_path(path) for path in listed]


def option_words(options: Mapping[str, object]) -> Iterator[str]:
    """A value is joined to its option, so that it cannot be taken for another."""
    for name, given in options.items():
        option = "--" + name.rstrip("_").replace("_", "-")
        if given is True:
            yield option
        elif given is not None and given is not False:
            for value in given if isinstance(given, list | tuple) else [given]:
                yield f"{option}={value}"


@dataclasses.dataclass
class Reply:
    status: int
    output: bytes
    notes: list[str]
    complaint: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.output)

    def check(self) -> Reply:
        if self.status == 0:
            return self
        if self.status == INTERRUPTED:
            raise KeyboardInterrupt(self.complaint)
        if self.status < 0:
            ending = f"the program was ended by a signal: {signal.strsignal(-self.status)}"
            raise TrellisError("\n".join([*self.notes[-5:], ending]))
        message = self.complaint or self.text.strip() or "\n".join(self.notes)
        raise (InputError if self.status == BAD_INPUT else TrellisError)(message)


def call(
    command: str,
    *operands: str | Path,
    stdin: str = "",
    display: Display | None = None,
    **options: object,
) -> Reply:
    """Runs one command to its end, whatever its exit status."""
    words = [program_path(), command, *option_words(options), "--", *map(str, operands)]
    display = display or Display()
    notes: list[str] = []
    complaint: list[str] = []
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(os.fsencode(stdin))
        given.seek(0)
        environment = os.environ | {"TRELLIS_PROGRESS_LINES": "1"}
        with subprocess.Popen(
            words, stdin=given, stdout=output, stderr=subprocess.PIPE, env=environment
        ) as process:
            assert process.stderr is not None
            try:
                for raw in process.stderr:
                    line = os.fsdecode(raw).rstrip("\n")
                    if progress := re.fullmatch(r"progress ([01]\.\d+) (.*)", line):
                        display.progress(float(progress[1]), progress[2].strip())
                    elif complaint or line.startswith("trellis: "):
                        complaint.append(line)
                    elif line:
                        notes.append(line)
                        display.note(line)
                process.wait()
            except BaseException as reason:
                _stop(process)
                if isinstance(reason, KeyboardInterrupt):
                    display.note("Interrupted. Finished runs are kept; call it again to resume.")
                raise
            finally:
                display.close()
        output.seek(0)
        # The lines of a dict's INI text mean nothing to its author.
        message = re.sub(r"\Atrellis: (stdin(:\d+)?: )?", "", "\n".join(complaint))
        return Reply(process.returncode, output.read(), notes, message)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Waits until the program has saved its checkpoints, which takes it two seconds at most."""
    while process.poll() is None:
        try:
            process.terminate()
            process.communicate()
        except KeyboardInterrupt:
            continue
