"""`run` and `race`, which train grids."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._experiment import Overrides, Sections, ini_text, override_texts, sections_of
from ._program import FilePath, call, full_path, full_paths
from ._progress import Display, Progress, display_for
from .errors import InputError
from .results import Results, trained_results

if TYPE_CHECKING:
    from ._data import Samples

COLUMN_KEYS = ("target", "features", "ignore", "categorical", "group")


def run(
    experiment: Mapping[str, Any] | FilePath | Results,
    data: Any = None,
    target: Any = None,
    *,
    out: FilePath | None = None,
    test_data: Any = None,
    set: Overrides | None = None,
    threads: int | None = None,
    plugin_path: FilePath | Sequence[FilePath] | None = None,
    reuse: FilePath | Sequence[FilePath] | None = None,
    progress: Progress | Display = True,
) -> Results:
    """Trains those runs of a grid that `out` does not hold yet.

    After Ctrl-C or a crash, the same call resumes where it stopped.

    Args:
        experiment: A dict of sections, in which a list is an axis of the grid; or the path of an
            INI file; or earlier results, whose experiment then runs again with their data.
        data: A DataFrame, an array or `(X, y)`, which the results file keeps; or a table's path.
        target: The column to predict, or a list of them. By default it is the last.
        out: The results file. By default it is in the folder `results`, and is named after the INI
            file, or after a hash of the dict and the data.
        test_data: A test set, in the same form as `data`.
        set: Keys that override the experiment's, as `{"optimizer.lr": [0.1, 0.3]}`.
        threads: By default, every core trains.
        plugin_path: Folders with your own plugins. The results remember them.
        reuse: Other results files to take finished runs from.
        progress: Whether to show notes and progress; or a function, which gets the share of the
            work that is done, from 0 to 1.

    Raises:
        InputError: The experiment or the data is wrong. Nothing was trained.
        RunsFailed: A plugin threw an exception in some runs.
        TrellisError: A plugin crashed, or the results could not be written.
    """
    overrides = override_texts(set)
    plugin_folders = full_paths(plugin_path)
    with tempfile.TemporaryDirectory(prefix="trellis-") as folder:
        given = _GivenData(Path(folder), data, test_data, target)
        stdin = ""
        operand: str | Path = "-"
        if isinstance(experiment, Mapping):
            sections = sections_of(experiment)
            given.add_to(sections, overrides)
            stdin = ini_text(sections)
            name = hashlib.sha256(os.fsencode("\n".join([stdin, *overrides]))).hexdigest()[:8]
            output = full_path(out or f"results/grid-{name}.h5")
        elif isinstance(experiment, Results):
            text = "\n".join([experiment.experiment, experiment.info["overrides"]])
            overrides = given.as_overrides(text, overrides)
            operand, output = experiment.path, full_path(out or experiment.path)
            plugin_folders = plugin_folders or experiment.plugin_path
        else:
            operand = full_path(experiment)
            text = operand.read_text(errors="replace") if operand.is_file() else ""
            overrides = given.as_overrides(text, overrides)
            output = full_path(out or f"results/{operand.stem}.h5")
        reply = call(
            "run",
            operand,
            stdin=stdin,
            display=display_for(progress),
            again=isinstance(experiment, Results),
            data=given.tables,
            output=output,
            set=overrides,
            threads=threads,
            plugin_path=plugin_folders,
            reuse=full_paths(reuse),
        )
    return trained_results(reply, Results(output, plugin_folders))


def race(
    entrant: str,
    against: str | Sequence[str] | None = None,
    *,
    suite: FilePath | None = None,
    quick: bool = False,
    out: FilePath | None = None,
    set: Overrides | None = None,
    threads: int | None = None,
    plugin_path: FilePath | Sequence[FilePath] | None = None,
    progress: Progress = True,
) -> Results:
    """Races an optimizer, transform, activation or layer against others, with equal tuning.

    It shows the verdict with its progress. `compare(table="tasks")` of the results gives the table
    of methods by tasks, and `plot_profile()` draws it.

    Args:
        entrant: The entrant, such as `"lion"` or `"sgd(momentum=0.9)"`.
        against: Its rivals; by default the usual built-in ones.
        suite: A folder with an INI file for each task; by default the built-in suite.
        quick: Whether to train each task for a shorter time.

    The other arguments are those of `run`.
    """
    display = display_for(progress)
    reply = call(
        "race",
        entrant,
        display=display,
        against=against,
        suite=full_paths(suite),
        quick=quick,
        output=full_paths(out),
        set=override_texts(set),
        threads=threads,
        plugin_path=full_paths(plugin_path),
    )
    written = [note for note in reply.notes if note.startswith("Results in ")]
    if not written:
        reply.check()
    display.note(reply.text.rstrip())
    return trained_results(reply, Results(written[-1].removeprefix("Results in "), plugin_path))


class _GivenData:
    """The data of a call to `run`, as binary tables and as keys of the section `dataset`."""

    def __init__(self, folder: Path, data: Any, test_data: Any, target: Any) -> None:
        self.tables: list[Path] = []
        self._keys: dict[str, Any] = {}
        self._samples: Samples | None = None
        self._has_class_numbers = False
        self._last_has_class_numbers = False
        if target is not None:
            self._keys["target"] = target if isinstance(target, list) else [target]
        for key, given in (("path", data), ("test_path", test_data)):
            if isinstance(given, str | os.PathLike):
                self._keys[key] = Path(given)
            elif given is not None:
                self._add_table(key, given, folder)

    def _add_table(self, key: str, data: Any, folder: Path) -> None:
        from ._binary import write_table
        from ._data import samples_of, unpack_archive

        data, test_data = unpack_archive(data)
        samples = samples_of(data)
        self.tables.append(write_table(samples.table, folder))
        self._keys[key] = self.tables[-1].name
        if key != "path":
            return
        self._samples = samples
        if samples.targets and "target" in self._keys:
            raise InputError("with data=(X, y), y is the target; leave `target` out")
        labels = self._keys.get("target", [])
        places = [*samples.targets, *map(samples.place_of, labels)]
        if places:
            self._keys["target"] = [
                str(labels[index]) if place is None else samples.reference(place)
                for index, place in enumerate(places)
            ]
        elif not labels:
            self._last_has_class_numbers = samples.has_class_numbers(len(samples.table.columns) - 1)
        if len(places) == 1 and places[0] is not None:
            self._has_class_numbers = samples.has_class_numbers(places[0])
        if test_data is not None:
            self._add_table("test_path", test_data, folder)

    def add_to(self, sections: Sections, overrides: list[str]) -> None:
        for heading, keys in sections.items():
            if heading.partition(".")[0] == "dataset":
                if both := [key for key in self._keys if keys.get(key) is not None]:
                    raise InputError(f"{heading}.{both[0]} is also given by an argument of `run`")
                keys.update({key: self._columns(keys[key]) for key in COLUMN_KEYS if key in keys})
        if added := self._keys_for(ini_text(sections), overrides):
            sections.setdefault("dataset", {}).update(added)

    def as_overrides(self, experiment: str, overrides: list[str]) -> list[str]:
        return override_texts({"dataset": self._keys_for(experiment, overrides)}) + overrides

    def _columns(self, listed: Any) -> Any:
        """A string that names a column of the data means that column, whatever signs it holds."""
        if not isinstance(listed, str | range | int | None):
            return (
                [self._columns(each) for each in listed] if hasattr(listed, "__len__") else listed
            )
        if self._samples and isinstance(listed, str):
            place = self._samples.place_of(listed)
            return listed if place is None else self._samples.reference(place)
        return listed

    def _keys_for(self, experiment: str, overrides: list[str]) -> dict[str, Any]:
        """With the dataset's type and task, unless the experiment chooses them."""
        text = re.sub(r"[;#].*", "", "\n".join([experiment, *overrides])).lower()
        keys = dict(self._keys)
        has_type = r"\[\s*dataset\.|dataset\.type|\[\s*dataset\s*\]((?!^\s*\[).)*^\s*type\s*[=:]"
        if "path" in keys and not re.search(has_type, text, re.MULTILINE | re.DOTALL):
            keys = {"type": "csv"} | keys
        is_last = self._last_has_class_numbers and not re.search(r"\btarget\s*[=:]", text)
        if (self._has_class_numbers or is_last) and not re.search(r"\b(task|loss)\s*[=:]", text):
            keys["task"] = "classification"
        return keys
